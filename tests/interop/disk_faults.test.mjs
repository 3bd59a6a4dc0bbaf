// A disk that fails, and a process that dies, at each step of a commit.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { readRows, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { commit, dataFiles, manifests, operations, records, seededTable, seedFile, stagedAppend, stageFile, transactionFile, zeros } from './support/rows.mjs';
import { meminfoWith, shimmed } from './support/shim.mjs';
import { range } from './support/staging.mjs';

const { EIO, ENOSPC, EROFS } = os.constants.errno;
const KILL = 0;
const FOR_GOOD = 1e9;

/** Gives a file the same bytes again, in place. Its time is set too, since the clock may not have moved on. */
function writeAgain(file) {
  const { atime, mtimeMs } = fs.statSync(file);
  fs.writeFileSync(file, fs.readFileSync(file));
  fs.utimesSync(file, atime, new Date(mtimeMs + 1000));
}

/**
 * Commits an append and a delete on fresh copies of a table, with the fault at the first call, then
 * at the second, and so on. Gives every receipt.
 */
async function sweep(t, { kinds, errno, lasting }) {
  const original = await seededTable(t);
  const seed = seedFile(original);
  const files = [await stagedAppend(t, original, [10]), transactionFile(original, 1, operations.deleteRow(original, 1, seed, 3))];
  const all = [];
  for (let first = 1; ; first++) {
    const location = scratchTable(t);
    fs.cpSync(original, location, { recursive: true });
    const { receipts, stderr } = commit(location, files, shimmed({ kinds, errno, first, last: lasting ? FOR_GOOD : first }));
    if (!stderr.includes('shim: struck')) {
      assert.ok(first > 2, 'the shim sees the calls');
      return all;
    }
    all.push(...receipts);
    const context = `fault at call ${first}: ${JSON.stringify(receipts)}`;

    const ids = (await readRows(location)).map(([id]) => id);
    [ids.includes(10), !ids.includes(3)].forEach((applied, i) => {
      const status = receipts[i]?.status ?? 'unknown';
      assert.ok((applied ? ['committed', 'unknown'] : ['failed', 'unknown']).includes(status), context);
    });

    // On a sound disk the same transactions commit, once. A file that the disk failed to take is named.
    const lost = receipts.map(({ message }) => message?.match(/(\/\S+): .*write the file again/)).find(Boolean);
    if (lost) writeAgain(lost[1]);
    succeeded(commit(location, files));
    assert.deepEqual(await readRows(location), zeros(range(0, 11).filter((id) => id !== 3)), context);
    succeeded(tiltyard('verify', location));
  }
}

function assertRefusalsSay(receipts, cause) {
  const refusals = receipts.filter((receipt) => receipt.status !== 'committed');
  assert.ok(refusals.some((receipt) => receipt.status === 'failed'));
  for (const { message } of refusals) {
    assert.match(message, cause);
    assert.match(message, /t\.lance/, 'the message names the file');
  }
}

test('a disk that fills up', async (t) => {
  assertRefusalsSay(await sweep(t, { kinds: 'create write link', errno: ENOSPC, lasting: true }), /No space left/);
});

test('a disk that turns read-only', async (t) => {
  assertRefusalsSay(await sweep(t, { kinds: 'create link', errno: EROFS, lasting: true }), /Read-only/);
});

test('one sync that fails', async (t) => {
  await sweep(t, { kinds: 'sync', errno: EIO });
});

test('a crash at each step', async (t) => {
  await sweep(t, { kinds: 'create write sync link', errno: KILL });
});

test('nothing is acknowledged while no sync works', async (t) => {
  const location = await seededTable(t);
  const file = await stagedAppend(t, location, [10]);
  const { receipts } = commit(location, [file], shimmed({ kinds: 'sync', errno: EIO, first: 1, last: FOR_GOOD }));
  assertRefusalsSay(receipts, /Input\/output error/);
  assert.equal(manifests(location).length, 1);
});

function assertMustWriteAgain({ status, retryable, message }, file) {
  assert.deepEqual([status, retryable], ['failed', false], message);
  assert.ok(message.includes(file) && message.includes('write the file again'), message);
}

// With eight files or more, a quiet filesystem is synced as a whole and each file is then asked.
for (const [others, dirtyMiB] of [[0, 0], [8, 0], [8, 1024]]) {
  test(`a file whose sync failed, beside ${others} others and ${dirtyMiB} MiB unwritten, is refused until it is written again`, async (t) => {
    const location = await seededTable(t);
    const staged = await stageFile(t, location, records([-1]));
    const files = [transactionFile(location, 1, operations.append(staged))];
    for (const id of range(10, 10 + others)) files.push(await stagedAppend(t, location, [id]));

    const meminfo = meminfoWith(location, { dirtyMiB });
    const { receipts } = commit(location, files, shimmed({ kinds: 'sync', within: staged.name, errno: EIO, first: 1, last: 1, meminfo }));
    assertMustWriteAgain(receipts[0], staged.name);
    assert.deepEqual(receipts.slice(1).map(({ status }) => status), Array(others).fill('committed'));

    // Each of these is another process, whose sync succeeds.
    assertMustWriteAgain(commit(location, files).receipts[0], staged.name);
    const moved = path.join(location, 'data', 'moved.lance');
    fs.linkSync(staged.file, moved);
    assertMustWriteAgain(JSON.parse(tiltyard('append', '--json', location, moved).stdout), 'moved.lance');
    assert.deepEqual(await readRows(location), zeros(range(0, 10 + others)));

    writeAgain(staged.file);
    succeeded(commit(location, files));
    assert.deepEqual(await readRows(location), zeros(range(-1, 10 + others)));
  });
}

test('a failure that cannot be marked on the file is remembered by the process', async (t) => {
  const location = await seededTable(t);
  const staged = await stageFile(t, location, records([10]));
  const twice = [0, 1].map(() => transactionFile(location, 1, operations.append(staged)));
  const { receipts, stderr } = commit(location, twice, shimmed({ kinds: 'sync mark', within: staged.name, errno: EIO, first: 1, last: 2 }));
  assert.equal(stderr.match(/shim: struck/g).length, 2);
  for (const receipt of receipts) assertMustWriteAgain(receipt, staged.name);
  assert.ok(receipts.some(({ message }) => message.includes('an earlier sync failed')));
  assert.equal(manifests(location).length, 1);
});

test("nothing is built on another writer's file whose sync failed", async (t) => {
  const location = await seededTable(t);
  const { name } = seedFile(location);
  const files = [await stagedAppend(t, location, [10])];
  for (const options of [shimmed({ kinds: 'sync', within: name, errno: EIO, first: 1, last: 1 }), {}]) {
    const [{ status, message }] = commit(location, files, options).receipts;
    assert.equal(status, 'failed');
    assert.match(message, new RegExp(`${name}.*write the file again`));
  }
  writeAgain(path.join(location, 'data', name));
  succeeded(commit(location, files));
});

test('all that a version needs is synced before it appears, and its name after', async (t) => {
  const location = fs.realpathSync(await seededTable(t));
  const [inherited] = dataFiles(location);
  const staged = await stageFile(t, location, records([10]));
  const result = commit(location, [transactionFile(location, 1, operations.append(staged))], shimmed());
  succeeded(result);
  const calls = result.stderr.split('\n');
  const link = calls.findIndex((call) => /^shim: link .*\.manifest$/.test(call));
  assert.ok(link > 0, result.stderr);
  const synced = (from, to, prefix) => calls.slice(from, to).some((call) => `${call}\n`.startsWith(`shim: sync ${location}/${prefix}`));
  for (const prefix of [`data/${staged.name}\n`, `data/${inherited}\n`, 'data\n', '_versions/.tmp']) {
    assert.ok(synced(0, link, prefix), `${prefix} is not synced first:\n${result.stderr}`);
  }
  assert.ok(synced(link, Infinity, '_versions\n'), result.stderr);
});

test('an empty head that another writer left is named, and left alone', async (t) => {
  const location = await seededTable(t, { fragments: 2 });
  const file = await stagedAppend(t, location, [20]);
  const [head] = manifests(location);
  fs.truncateSync(path.join(location, '_versions', head));

  const refused = commit(location, [file]);
  assert.equal(refused.status, 1);
  assert.ok(refused.receipts[0].message.includes(head), refused.stdout);
  const verified = tiltyard('verify', location);
  assert.equal(verified.status, 1);
  assert.ok((verified.stdout + verified.stderr).includes(head));
  assert.deepEqual([manifests(location)[0], manifests(location).length], [head, 2]);

  fs.rmSync(path.join(location, '_versions', head));
  succeeded(commit(location, [file]));
  assert.deepEqual(await readRows(location), zeros([...range(0, 10), 20]));
});
