// Runs a program under fault_shim.cpp, which describes the settings.
import fs from 'node:fs';
import path from 'node:path';
import { binary } from './peers.mjs';

/** Writes a stand-in for `/proc/meminfo` beside a table, and gives its path. */
export function meminfoWith(location, { dirtyMiB = 0, writebackMiB = 0 } = {}) {
  const file = path.join(path.dirname(location), 'meminfo');
  fs.writeFileSync(file, `MemTotal:  8000000 kB\nDirty:  ${dirtyMiB * 1024} kB\nWriteback:  ${writebackMiB * 1024} kB\n`);
  return file;
}

/** The options of such a run. */
export function shimmed({ kinds = '', within = '', first = 0, last = 0, errno = 0, filesystem = 0, meminfo = '' } = {}) {
  const shim = path.join(path.dirname(binary), 'libfault_shim.so');
  const faults = { FAULT_KINDS: kinds, FAULT_PATH: within, FAULT_FIRST: first, FAULT_LAST: last, FAULT_ERRNO: errno };
  return { env: { ...process.env, LD_PRELOAD: shim, ...faults, FAKE_FILESYSTEM: filesystem, FAKE_MEMINFO: meminfo } };
}
