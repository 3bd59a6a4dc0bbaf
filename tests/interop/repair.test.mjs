// Damage to tiltyard's own files, on tables that Lance writes to and cleans up.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { Minio, TABLE, asFlags, openOnS3 } from './support/minio.mjs';
import { jsonLines, openTable, python, readRows, rowsIn, succeeded, tiltyard } from './support/peers.mjs';
import { manifests, records, seededTable, stageFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

/** Appends a new file with one row, under a key. */
async function append(t, table, id, key = `key-${id}`) {
  const result = tiltyard('append', '--json', '--id', key, table, (await stageFile(t, table, records([id]))).file);
  return { ...result, ...jsonLines(result.stdout)[0], exit: result.status };
}

/** Lance makes version 1. Versions 2 to 4 add the ids 10 to 12, each with a segment of its own. */
async function loggedTable(t) {
  const table = await seededTable(t);
  const uuids = [];
  for (const id of range(10, 13)) uuids.push((await append(t, table, id)).uuid);
  const folder = path.join(table, '_tiltyard', 'log');
  return { table, uuids, segments: fs.readdirSync(folder).sort().map((name) => path.join(folder, name)) };
}

const cleanUp = (table) => python('import datetime\nlance.dataset(sys.argv[1]).cleanup_old_versions(datetime.timedelta(0))', table);

function flip(file, text) {
  const bytes = fs.readFileSync(file);
  assert.ok(bytes.includes(text));
  bytes[bytes.indexOf(text)] ^= 1;
  fs.writeFileSync(file, bytes);
  return bytes;
}

const filesOf = (table) => fs.readdirSync(table, { recursive: true }).sort();
const repair = (table) => jsonLines(succeeded(tiltyard('repair', '--json', '--apply', table)))[0];

function assertNamesRemedy({ stdout, stderr }, file) {
  for (const text of [path.basename(file), '`tiltyard repair`']) assert.ok((stdout + stderr).includes(text), stdout + stderr);
}

function assertSoundWithANote(table) {
  const [{ problems, notes }] = jsonLines(succeeded(tiltyard('verify', '--json', table)));
  assert.deepEqual(problems, []);
  assert.match(notes.join('\n'), /_tiltyard\/damaged/);
}

test('a flipped bit in an old segment is set aside on request, and its key never commits again', async (t) => {
  const { table, uuids, segments } = await loggedTable(t);
  cleanUp(table);
  const damaged = flip(segments[1], uuids[1]);
  assertNamesRemedy(await append(t, table, 13), segments[1]);
  assertNamesRemedy(tiltyard('verify', table), segments[1]);
  assertNamesRemedy(tiltyard('log', table), segments[1]);

  const before = filesOf(table);
  const plan = tiltyard('repair', table);
  assert.equal(plan.status, 1);
  assert.match(plan.stdout, /would forget: offsets 1 to 1, in versions 3 to 3.*`unknown`[^]*nothing was changed/);
  assert.deepEqual(filesOf(table), before);

  const done = repair(table);
  assert.deepEqual(done.damage.map((file) => file.path), [path.relative(table, segments[1])]);
  assert.deepEqual(done.forgotten, [{ first_offset: 1, end_offset: 2, first_version: 3, last_version: 3, resubmission: 'unknown' }]);
  assert.equal((await append(t, table, 13)).offset, 3);
  assert.equal((await append(t, table, 99, 'key-11')).status, 'unknown');
  assert.deepEqual(await readRows(table), zeros(range(0, 14)));

  await (await openTable(table)).optimize({ cleanupOlderThan: new Date(Date.now() + 60_000), deleteUnverified: true });
  const aside = path.join(table, '_tiltyard', 'damaged');
  assert.deepEqual(fs.readdirSync(aside).map((name) => fs.readFileSync(path.join(aside, name))), [damaged]);
  assertSoundWithANote(table);
  assert.match(succeeded(tiltyard('repair', table)), /nothing to repair/);
});

test('before cleanup, a repair forgets nothing', async (t) => {
  const { table, uuids, segments } = await loggedTable(t);
  for (const [i, segment] of segments.entries()) flip(segment, uuids[i]);
  const [verified] = jsonLines(tiltyard('verify', '--json', table).stdout);
  assert.equal(verified.sound, false);
  assert.deepEqual(repair(table).forgotten, []);
  assert.deepEqual(jsonLines(succeeded(tiltyard('log', '--json', table))).map((entry) => entry.uuid), uuids);
  assertSoundWithANote(table);
});

test('both Lances read and build on the version that leaves a damaged frame behind', async (t) => {
  const { table, uuids } = await loggedTable(t);
  await (await openTable(table)).createIndex('id');
  await append(t, table, 13);
  const head = path.join(table, '_versions', manifests(table)[0]);
  flip(head, Buffer.from([3, 0, 0, 0, 0, 0, 0, 0]));
  assertNamesRemedy(await append(t, table, 14), head);

  assert.equal(repair(table).new_version, 7);
  assertSoundWithANote(table);
  assert.deepEqual((await (await openTable(table)).listIndices()).map((index) => index.name), ['id_idx']);
  await (await openTable(table)).add(records([14]));
  python('lance.dataset(sys.argv[1], 6).delete("id = 0")', table);
  assert.equal((await append(t, table, 15)).offset, 4);
  assert.deepEqual(await readRows(table), zeros(range(1, 16)));
  assert.equal(jsonLines(succeeded(tiltyard('log', '--json', table)))[0].uuid, uuids[0]);
});

test('a log that outlived the return of a backup gives up the commits that the table lacks', async (t) => {
  const { table } = await loggedTable(t);
  for (const name of manifests(table).slice(0, 2)) fs.rmSync(path.join(table, '_versions', name));
  fs.rmSync(path.join(table, '_versions', 'latest_version_hint.json'));
  await (await openTable(table)).add(records([11]));
  assert.match(tiltyard('verify', table).stdout, /problem: .*`tiltyard repair`/);

  assert.deepEqual(repair(table).forgotten, [{ first_offset: 1, end_offset: 3, first_version: 3, last_version: 4, resubmission: 'undone' }]);
  const { offset, duplicate } = await append(t, table, 12);
  assert.deepEqual([offset, duplicate], [1, undefined]);
  assert.deepEqual(await readRows(table), zeros(range(0, 13)));
  assertSoundWithANote(table);
});

test('a table on S3 is repaired in the same way', async (t) => {
  const { table, uuids, segments } = await loggedTable(t);
  cleanUp(table);
  flip(segments[0], uuids[0]);
  flip(path.join(table, '_versions', manifests(table)[0]), uuids[2]);
  const minio = await Minio.start(t);
  minio.upload(table, TABLE);
  const onS3 = (...args) => jsonLines(succeeded(tiltyard(...args, '--json', ...asFlags(minio.options), TABLE)));

  const [{ forgotten, new_version: added }] = onS3('repair', '--apply');
  assert.deepEqual([forgotten.map((loss) => [loss.first_offset, loss.resubmission]), added], [[[0, 'unknown']], 5]);
  assert.deepEqual(onS3('log').map((entry) => entry.uuid), uuids.slice(1));
  assert.deepEqual(onS3('verify')[0].problems, []);
  assert.deepEqual(await rowsIn(await openOnS3(minio.options)), zeros(range(0, 13)));
});

for (const counters of ['18446744073709551615 0', '4 18446744073709551615']) {
  test(`a marker that Lance was told to set to ${counters} is refused, and put right`, async (t) => {
    const { table } = await loggedTable(t);
    python('lance.dataset(sys.argv[1]).update_metadata({"tiltyard.log": sys.argv[2]})', table, `1 5 group ${counters}`);
    assertNamesRemedy(await append(t, table, 13), manifests(table)[0]);
    assert.deepEqual(repair(table).forgotten, []);
    assert.equal((await append(t, table, 13)).offset, 3);
    assert.deepEqual(jsonLines(succeeded(tiltyard('log', '--json', table))).map((entry) => entry.epoch), [0, 0, 0, 0]);
    assert.deepEqual(await readRows(table), zeros(range(0, 14)));
    assertSoundWithANote(table);
  });
}
