// Manifests as other writers leave them, made by editing those that today's writers make.
import { fileURLToPath } from 'node:url';
import { python } from './peers.mjs';

const client = fileURLToPath(new URL('../../../python', import.meta.url));

/** Runs Python that changes `manifest` and its list `indices`, in the file of the newest version. */
export function editManifest(location, code) {
  python(`
import pathlib, struct
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[2])
from tiltyard import table_pb2

version = lance.dataset(sys.argv[1]).version
names = [f"{version}.manifest", f"{2**64 - 1 - version}.manifest"]
path = next(path for path in pathlib.Path(sys.argv[1], "_versions").iterdir() if path.name in names)
old = path.read_bytes()
read = lambda at: old[at + 4 : at + 4 + struct.unpack_from("<I", old, at)[0]]
framed = lambda message: struct.pack("<I", message.ByteSize()) + message.SerializeToString()
(position,) = struct.unpack("<Q", old[-16:-8])
manifest = table_pb2.Manifest.FromString(read(position))
section = table_pb2.IndexSection.FromString(read(manifest.index_section) if manifest.HasField("index_section") else b"")
indices = section.indices
${code}
front = old[:position]
if indices:
    manifest.index_section = len(front)
    front += framed(section)
path.write_bytes(front + framed(manifest) + struct.pack("<Q", len(front)) + old[-8:])`, location, client);
}
