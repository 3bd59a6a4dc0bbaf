// The contract of the commands, as docs/cli.md gives it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { binary, followLog, json, lancedb, openTable, readRows, run, scratchTable, start, succeeded, tiltyard } from './support/peers.mjs';
import { commit, dataFiles, manifests, operations, records, seededTable, stagedAppend, stageFile, transactionFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

const statuses = ({ receipts }) => receipts.map((receipt) => receipt.status);

test('help and the version', () => {
  assert.match(succeeded(tiltyard('--version')), /^tiltyard \d+\.\d+\.\d+\n$/);
  const help = succeeded(tiltyard('--help'));
  for (const command of ['commit', 'append', 'write', 'show', 'log', 'verify', 'repair', 'drop', 'demo', 'bench']) {
    assert.match(help, new RegExp(`^ +${command} `, 'm'));
    assert.match(succeeded(tiltyard(command, '--help')), /--storage-option/);
  }
});

test('bad usage is exit status 2, and touches nothing', (t) => {
  const table = scratchTable(t);
  const usages = [
    [], ['frobnicate'], ['commit'], ['commit', table], ['append', table], ['show'], ['show', ''], ['show', table, 'more'],
    ['show', '--version', '0', table], ['show', '--version', '-1', table], ['show', '--storage-option', 'secret', table],
    ['commit', '--expect-version', 'x', table, 'a.txn'], ['append', '--id', '', table, 'a.lance'],
    ['log', '--frames', '--follow', table], ['bench', '--workload', 'sleep', table], ['bench', '--writers', '0', table],
    ['bench', '--seconds', 'nan', table], ['bench', '--writers', '2', '--in-flight', '2', table], ['bench', '--sync', 'maybe', table],
  ];
  for (const args of usages) {
    const { status, stdout, stderr } = tiltyard(...args);
    assert.deepEqual([status, stdout], [2, ''], args.join(' '));
    assert.match(stderr, /--help/);
    assert.doesNotMatch(stderr, /secret/);
  }
  assert.equal(fs.existsSync(table), false);
});

test('a table that is not there is exit status 1, and is not made', (t) => {
  const table = scratchTable(t);
  for (const args of [['show', table], ['verify', table], ['log', table], ['log', '--follow', table], ['repair', '--apply', table], ['drop', table], ['show', 'ftp://t.lance']]) {
    const { status, stderr } = tiltyard(...args);
    assert.equal(status, 1);
    assert.match(stderr, /t\.lance|ftp/);
  }
  assert.equal(fs.existsSync(table), false);
});

test('a table may be spelled in many ways', async (t) => {
  const parent = path.join(path.dirname(scratchTable(t)), 'två ord 100%');
  const table = path.join(parent, '表 é.lance');
  fs.cpSync(await seededTable(t), table, { recursive: true });
  fs.symlinkSync(table, path.join(parent, 'link'));
  const spellings = [table, `${table}/`, `${table}//`, '表 é.lance', './表 é.lance/', '../två ord 100%/表 é.lance', 'link', pathToFileURL(table).href, `${pathToFileURL(table).href}/`];
  for (const [i, spelling] of spellings.entries()) {
    const { name } = await stageFile(t, table, records([10 + i]));
    succeeded(run(binary, ['append', spelling, `data/${name}`], { cwd: parent }));
    assert.equal(JSON.parse(succeeded(run(binary, ['show', '--json', spelling], { cwd: parent }))).rows, 11 + i, spelling);
  }
  const plain = scratchTable(t);
  fs.renameSync(table, plain);
  assert.deepEqual(await readRows(plain), zeros(range(0, 10 + spellings.length)));
});

test('commit prints a receipt for each file, and the first receipt again for a repeat', async (t) => {
  const table = await seededTable(t);
  const uuids = ['00000000-0000-4000-8000-000000000001', '00000000-0000-4000-8000-000000000002'];
  const files = [];
  for (const [i, uuid] of uuids.entries()) files.push(transactionFile(table, 1, operations.append(await stageFile(t, table, records([10 + i]))), uuid));
  const receipts = uuids.map((uuid, offset) => ({ status: 'committed', uuid, version: 2, offset }));
  assert.deepEqual(json('commit', table, ...files), receipts);
  assert.deepEqual(json('commit', table, ...files), receipts.map((receipt) => ({ ...receipt, duplicate: true })));
  assert.match(succeeded(tiltyard('commit', table, files[1])), /already committed in version 2 at offset 1\n$/);
  assert.deepEqual(await readRows(table), zeros(range(0, 12)));
});

test('commit --expect-version admits only the first after that version', async (t) => {
  const table = await seededTable(t);
  const files = [await stagedAppend(t, table, [10]), await stagedAppend(t, table, [11])];
  assert.deepEqual(statuses(commit(table, files, { flags: ['--expect-version', '7'] })), ['conflict', 'conflict']);
  assert.deepEqual(statuses(commit(table, files, { flags: ['--expect-version', '1'] })), ['committed', 'conflict']);
  assert.deepEqual(await readRows(table), zeros(range(0, 11)));
});

test('commit --atomic commits all or none', async (t) => {
  const table = await seededTable(t);
  const files = [await stagedAppend(t, table, [10]), await stagedAppend(t, table, [11])];
  const flags = ['--atomic'];
  for (const bad of [transactionFile(table, 1, operations.dropFragment(99)), `${table}.txn`]) {
    assert.deepEqual(statuses(commit(table, [...files, bad], { flags })), ['invalid', 'invalid', 'invalid']);
  }
  assert.equal(manifests(table).length, 1);
  assert.deepEqual(commit(table, files, { flags }).receipts.map(({ version, offset }) => [version, offset]), [[2, 0], [2, 0]]);
  assert.deepEqual(await readRows(table), zeros(range(0, 12)));
});

test('append creates a table, and --id commits once', async (t) => {
  const table = scratchTable(t);
  const [a, b, c] = [await stageFile(t, table, records([0])), await stageFile(t, table, records([1])), await stageFile(t, table, records([2]))];
  const [first] = json('append', '--id', 'monday', table, a.file, b.file);
  assert.deepEqual([first.version, first.offset], [1, 0]);
  assert.deepEqual(json('append', '--id', 'monday', table, a.file, b.file), [{ ...first, duplicate: true }]);
  assert.equal(JSON.parse(tiltyard('append', '--json', '--id', 'monday', table, c.file).stdout).status, 'invalid');

  const [second] = json('append', '--id', 'tuesday', table, c.file);
  await (await openTable(table)).optimize({ cleanupOlderThan: new Date(Date.now() + 60_000) });
  assert.equal(fs.existsSync(c.file), false);
  assert.deepEqual(json('append', '--id', 'tuesday', table, c.file), [{ ...second, duplicate: true }]);
  assert.deepEqual(await readRows(table), zeros([0, 1, 2]));
});

test('of appends that race to create a table, none is lost', async (t) => {
  const table = scratchTable(t);
  const files = [];
  for (const id of range(0, 6)) files.push((await stageFile(t, table, records([id]))).file);
  for (const result of await Promise.all(files.map((file) => start(binary, ['append', table, file]).ended))) succeeded(result);
  assert.deepEqual(await readRows(table), zeros(range(0, 6)));
});

test('show gives the schema, fragments, rows and coverage of any version', async (t) => {
  const table = await seededTable(t, { fragments: 2 });
  const lance = await openTable(table);
  await lance.createIndex('value', { config: lancedb.Index.btree() });
  await lance.add(records([20]));
  await lance.delete('id IN (3, 4)');

  const [shown] = json('show', table);
  assert.deepEqual([shown.version, shown.rows, shown.file_version, shown.stable_row_ids], [5, 19, '2.0', false]);
  assert.deepEqual(shown.schema.map(({ name, type }) => [name, type]), [['id', 'int64'], ['value', 'int64']]);
  assert.deepEqual(shown.fragments.map((f) => [f.id, f.physical_rows, f.deleted_rows]), [[0, 10, 2], [1, 10, 0], [2, 1, 0]]);
  assert.deepEqual(shown.fragments.flatMap((f) => f.files).sort(), dataFiles(table).sort());
  const segments = fs.readdirSync(path.join(table, '_indices'));
  assert.deepEqual(shown.indices, [{ name: 'value_idx', columns: ['value'], segments, covered: [0, 1], covered_rows: 18 }]);
  assert.match(succeeded(tiltyard('show', table)), /19 rows in 3 fragments[^]*value_idx on value: covers 2 of 3 fragments/);

  assert.deepEqual(json('show', '--version', '1', table).map(({ rows, indices }) => [rows, indices]), [[10, []]]);
  const future = tiltyard('show', '--version', '66', table);
  assert.equal(future.status, 1);
  assert.match(future.stderr, /66/);
});

test("a table's text cannot steer the terminal", async (t) => {
  const table = scratchTable(t);
  const name = 'a\u001b[2J"\nb';
  succeeded(tiltyard('append', table, (await stageFile(t, table, [{ [name]: 1n }])).file));
  assert.equal(json('show', table)[0].schema[0].name, name);
  assert.ok(succeeded(tiltyard('show', table)).includes('a\\x1b[2J"\\x0ab'));
});

test('verify names a missing file', async (t) => {
  const table = await seededTable(t, { fragments: 2 });
  assert.deepEqual(json('verify', table).map(({ sound, rows, problems }) => [sound, rows, problems]), [[true, 20, []]]);
  const [lost] = dataFiles(table);
  fs.rmSync(path.join(table, 'data', lost));
  const { status, stdout } = tiltyard('verify', table);
  assert.equal(status, 1);
  assert.ok(stdout.includes(lost), stdout);
});

test('log lists transactions, and follows new ones', async (t) => {
  const table = await seededTable(t);
  const receipts = json('commit', table, await stagedAppend(t, table, [10]), transactionFile(table, 1, operations.dropFragment(0)));
  const entries = receipts.map(({ offset, version, uuid }, i) => ({ offset, epoch: 0, version, uuid, operation: ['Append', 'Delete'][i], properties: {} }));
  assert.deepEqual(json('log', table), entries);
  assert.deepEqual(json('log', '--from', '1', table), entries.slice(1));
  assert.deepEqual(json('log', '--from', '2', table), []);
  for (const flags of [[], ['--follow']]) {
    const { status, stderr } = tiltyard('log', '--from', '3', ...flags, table);
    assert.equal(status, 1);
    assert.match(stderr, /offset 3 is past the end of the log, which is at 2/);
  }

  // The last entry shows that it has read all there is, so the next one can only come by following.
  const nextEntry = followLog(t, table, '--from', '1');
  assert.deepEqual(await nextEntry(), entries[1]);
  const [{ uuid }] = json('commit', table, await stagedAppend(t, table, [11]));
  assert.equal((await nextEntry()).uuid, uuid);
});

test('log --frames reads the whole frames of a torn segment, and refuses damage before a frame', async (t) => {
  const table = await seededTable(t);
  for (const id of [10, 11]) succeeded(commit(table, [await stagedAppend(t, table, [id])]));
  const folder = path.join(table, '_tiltyard', 'log');
  const names = fs.readdirSync(folder).sort().filter((name) => tiltyard('log', '--frames', path.join(folder, name)).stdout !== '');
  const frames = Buffer.concat(names.map((name) => fs.readFileSync(path.join(folder, name))));
  const segment = `${table}.segment`;
  const offsetsIn = (bytes) => {
    fs.writeFileSync(segment, bytes);
    return json('log', '--frames', segment).map((frame) => [frame.min_tx_offset, frame.n]);
  };
  assert.deepEqual(offsetsIn(fs.readFileSync(path.join(folder, names[0]))), [[0, 1]]);
  assert.deepEqual(offsetsIn(fs.readFileSync(path.join(folder, names[0])).subarray(0, -1)), []);
  frames[60] ^= 1;
  fs.writeFileSync(segment, frames);
  const damaged = tiltyard('log', '--frames', segment);
  assert.equal(damaged.status, 1);
  assert.match(damaged.stderr, /byte \d+/);
});

test('output that cannot be written is exit status 1', async (t) => {
  const full = fs.openSync('/dev/full', 'w');
  t.after(() => fs.closeSync(full));
  assert.equal(run(binary, ['show', await seededTable(t)], { stdio: ['ignore', full, 'pipe'] }).status, 1);
});
