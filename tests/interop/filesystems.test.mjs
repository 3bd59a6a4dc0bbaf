// Filesystems other than the test's own, and a disk that others write to, as the shim fakes them.
import assert from 'node:assert/strict';
import os from 'node:os';
import { test } from 'node:test';
import { binary, readRows, run, succeeded } from './support/peers.mjs';
import { commit, manifests, records, seededTable, stagedAppend, stageFile, zeros } from './support/rows.mjs';
import { meminfoWith, shimmed } from './support/shim.mjs';
import { range } from './support/staging.mjs';

const count = (text, pattern) => text.match(pattern)?.length ?? 0;

for (const [others, figures, syncsAll] of [
  ['nothing unwritten', {}, true],
  ['1 GiB dirty', { dirtyMiB: 1024 }, false],
  ['1 GiB on its way to the disk', { writebackMiB: 1024 }, false],
  ['who knows what', { dirtyMiB: '?' }, false],
]) {
  test(`eight files are synced ${syncsAll ? 'with their filesystem' : 'one by one'} when others have ${others}`, async (t) => {
    const location = await seededTable(t);
    const files = [];
    for (const id of range(10, 18)) files.push((await stageFile(t, location, records([id]))).file);
    const result = run(binary, ['append', location, ...files], shimmed({ meminfo: meminfoWith(location, figures) }));
    succeeded(result);
    assert.equal(count(result.stderr, /^shim: syncfs /gm) > 0, syncsAll, result.stderr);
    for (const file of files) assert.ok(result.stderr.includes(`shim: sync ${file}\n`), result.stderr);
    assert.deepEqual(await readRows(location), zeros(range(0, 18)));
  });
}

for (const [name, filesystem, isWatched] of [
  ['ext4', 0xef53, true],
  ['overlayfs', 0x794c7630, true],
  ['ZFS', 0x2fc12fc1, true],
  ['FUSE', 0x65735546, false],
  ['NFS', 0x6969, false],
]) {
  test(`on ${name} the versions are scanned ${isWatched ? 'only once' : 'after the put too'}`, async (t) => {
    const location = await seededTable(t);
    const result = commit(location, [await stagedAppend(t, location, [10])], shimmed({ filesystem }));
    succeeded(result);
    const [before, after] = result.stderr.split(/^shim: link .*\.manifest$/m).map((calls) => count(calls, /^shim: scan .*_versions$/gm));
    assert.ok(isWatched ? before === 1 && after === 0 : after > 0, result.stderr);
    assert.deepEqual(await readRows(location), zeros(range(0, 11)));
  });
}

test('a filesystem without hard links is refused for good', async (t) => {
  const location = await seededTable(t);
  // The first link is the identity's. On a table that has one, it is the manifest's.
  for (const id of [10, 11]) {
    const files = [await stagedAppend(t, location, [id])];
    const versions = manifests(location);
    for (const cause of ['EPERM', 'EOPNOTSUPP', 'ENOSYS', 'EMLINK', 'EXDEV']) {
      const { receipts } = commit(location, files, shimmed({ kinds: 'link', errno: os.constants.errno[cause], first: 1, last: 1e9 }));
      const [{ status, retryable, message }] = receipts;
      assert.deepEqual([status, retryable], ['failed', false], `${cause}: ${message}`);
      assert.match(message, /t\.lance.*needs hard links/);
    }
    assert.deepEqual(manifests(location), versions);
    succeeded(commit(location, files));
  }
});
