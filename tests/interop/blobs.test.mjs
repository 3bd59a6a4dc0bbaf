// Lance 13 keeps larger blobs in files beside their data file, and a commit needs those too.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { assertInvalid, assertUnsound, replay, stageOnCopy } from './support/copies.mjs';
import { lancedb, openTable, peers, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { commit, dataFiles } from './support/rows.mjs';
import { shimmed } from './support/shim.mjs';

const { Field, Int64, List, Schema, Struct } = createRequire(path.join(peers, 'node', 'package.json'))('apache-arrow');

// Sizes that are stored inline, packed with others, and alone.
const [INLINE, PACKED, ALONE] = [5, 100, 2000];
const blob = (name) => lancedb.blob(name, { inlineSizeThreshold: 10, dedicatedSizeThreshold: 1000 });
const bytes = (size) => (size === null ? null : Buffer.alloc(size, size));
const rowsOf = (sizes) => sizes.map((size, id) => ({ id: BigInt(id), video: bytes(size) }));
const add = (sizes) => async (copy) => (await openTable(copy)).add(rowsOf(sizes));

async function blobTable(t, rows, field = blob('video')) {
  const location = scratchTable(t);
  const database = await lancedb.connect(path.dirname(location));
  await database.createTable('t', rows, { schema: new Schema([new Field('id', new Int64()), field]) });
  return fs.realpathSync(location);
}

const blobFiles = (location) => fs.readdirSync(location, { recursive: true }).filter((name) => name.endsWith('.blob')).map((name) => path.join(location, name));

async function assertHolds(location, sizes) {
  const table = await openTable(location);
  const rows = await table.query().select(['id']).withRowId().toArray();
  assert.deepEqual(await table.fetchBlobs('video', rows.map((row) => row._rowid)), sizes.map(bytes));
  assert.doesNotMatch(succeeded(tiltyard('verify', location)), /not checked/);
}

test('a commit is refused while any blob file is missing or short', async (t) => {
  const location = await blobTable(t, rowsOf([INLINE]));
  const sizes = [PACKED, null, ALONE, INLINE, PACKED + 1, ALONE + 1];
  const { files } = await stageOnCopy(t, location, add(sizes));
  assert.equal(blobFiles(location).length, 3);
  for (const file of blobFiles(location)) {
    const whole = fs.readFileSync(file);
    const named = new RegExp(path.basename(file));
    fs.truncateSync(file, whole.length - 1);
    assertInvalid(commit(location, files), named);
    fs.rmSync(file);
    assertInvalid(commit(location, files), named);
    fs.writeFileSync(file, whole);
  }
  succeeded(commit(location, files));
  await assertHolds(location, [INLINE, ...sizes]);
});

test('verify misses no blob file, however the column is nested', async (t) => {
  const data = (size) => ({ data: bytes(size) });
  for (const [field, values] of [
    [blob('v'), [bytes(PACKED), bytes(ALONE)]],
    [new Field('v', new Struct([blob('b')]), true), [{ b: bytes(PACKED) }, null, { b: null }, { b: bytes(ALONE) }]],
    [new Field('v', new List(blob('b')), true), [[], [null, data(PACKED)], null, [data(INLINE), data(ALONE)]]],
  ]) {
    const location = await blobTable(t, values.map((v) => ({ id: 0n, v })), field);
    succeeded(tiltyard('verify', location));
    assert.equal(blobFiles(location).length, 2);
    for (const file of blobFiles(location)) {
      fs.renameSync(file, `${file}.away`);
      assertUnsound(location, new RegExp(path.basename(file)));
      fs.renameSync(`${file}.away`, file);
    }
  }
});

test("blob files are synced before the version appears, another writer's too", async (t) => {
  const location = await blobTable(t, rowsOf([ALONE]));
  const { files } = await stageOnCopy(t, location, add([PACKED, ALONE]));
  const result = commit(location, files, shimmed());
  succeeded(result);
  const calls = result.stderr.split('\n');
  const before = calls.slice(0, calls.findIndex((call) => /^shim: link .*\.manifest$/.test(call)));
  assert.equal(blobFiles(location).length, 3);
  for (const name of blobFiles(location).flatMap((file) => [file, path.dirname(file)])) {
    assert.ok(before.includes(`shim: sync ${name}`), `${name} is not synced first:\n${result.stderr}`);
  }
});

test('a file whose blobs are all inline or null needs no folder', async (t) => {
  const location = await blobTable(t, rowsOf([INLINE]));
  await replay(t, location, add([INLINE, null]));
  await replay(t, location, add([null]));
  assert.deepEqual(blobFiles(location), []);
  await assertHolds(location, [INLINE, INLINE, null, null]);
});

test('append makes a table of such files, and Lance goes on with it', async (t) => {
  const location = scratchTable(t);
  for (const sizes of [[INLINE, PACKED], [ALONE, null]]) {
    const donor = await blobTable(t, rowsOf(sizes));
    fs.cpSync(path.join(donor, 'data'), path.join(location, 'data'), { recursive: true });
    succeeded(tiltyard('append', location, `data/${dataFiles(donor).find((name) => name.endsWith('.lance'))}`));
  }
  await replay(t, location, add([ALONE]));
  await replay(t, location, async (copy) => (await openTable(copy)).optimize());
  await assertHolds(location, [INLINE, PACKED, ALONE, null, ALONE]);
});
