// Each bad transaction gets its outcome and a message that names the cause. The rest of its group
// commits, and nothing else changes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { readRows, succeeded, tiltyard } from './support/peers.mjs';
import { commit, manifests, operations, records, seededTable, seedFile, stagedAppend, stageFile, transactionFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

/** Each makes a bad `.txn` file, and gives it with text that the message must have. */
const cases = {
  'a truncated transaction': ({ append }) => {
    const file = append({});
    fs.truncateSync(file, fs.statSync(file).size - 5);
    return [file, file];
  },
  'an empty transaction': ({ append }) => {
    const file = append({});
    fs.truncateSync(file);
    return [file, file];
  },
  'a file that is no transaction': ({ staged }) => [staged.file, staged.file],
  'a transaction that is not there': ({ location }) => [`${location}.txn`, `${location}.txn`],
  'a folder for a transaction': ({ location }) => [location, location],
  'an operation that is newer than we are': ({ location }) => [transactionFile(location, 1, { 190: { 1: 1 } }), 'unsupported'],
  'a missing data file': ({ append }) => [append({ name: 'missing.lance' }), 'missing.lance'],
  'a data file of another size': ({ append, staged }) => [append({ size: staged.size + 1 }), staged.name],
  'a truncated data file': ({ append, staged }) => {
    fs.truncateSync(staged.file, 100);
    return [append({}), staged.name];
  },
  'a data file that is live': ({ append, seed }) => [append(seed), seed.name],
  'a path that climbs out of the table': ({ append, staged, location }) => {
    fs.cpSync(staged.file, path.join(location, '..', 'outside.lance'));
    return [append({ name: '../../outside.lance' }), '../../outside.lance'];
  },
  'an absolute path': ({ append, staged }) => [append({ name: staged.file }), staged.file],
  'a field that the schema lacks': ({ append }) => [append({ fields: [0, 77] }), '77'],
  'a fragment that does not exist': ({ location }) => [transactionFile(location, 1, operations.dropFragment(99)), '99'],
  'a row that does not exist': ({ location, seed }) => [transactionFile(location, 1, operations.deleteRow(location, 1, seed, 10)), 'fragment 0'],
  'a damaged deletion file': ({ location, seed }) => {
    const operation = operations.deleteRow(location, 1, seed, 4);
    fs.truncateSync(path.join(location, '_deletions', '0-1-4.bin'), 17);
    return [transactionFile(location, 1, operation), '0-1-4.bin'];
  },
  'a read version from the future': ({ location, staged }) => [transactionFile(location, 4321, operations.append(staged)), '4321', 'conflict'],
};

for (const [title, make] of Object.entries(cases)) {
  test(title, async (t) => {
    const location = await seededTable(t);
    const seed = seedFile(location);
    const staged = await stageFile(t, location, records([-1]));
    const append = (changes) => transactionFile(location, 1, operations.append({ ...staged, ...changes }));
    const [bad, cause, outcome = 'invalid'] = make({ location, seed, staged, append });

    const { status, receipts } = commit(location, [await stagedAppend(t, location, [10]), bad, await stagedAppend(t, location, [11])]);
    assert.deepEqual(receipts.map((receipt) => receipt.status), ['committed', outcome, 'committed'], JSON.stringify(receipts));
    assert.ok(receipts[1].message.includes(cause), receipts[1].message);
    assert.equal(receipts[1].retryable, false);
    assert.equal(status, 1);
    assert.deepEqual([receipts[0].offset, receipts[2].offset], [0, 1]);
    assert.deepEqual(await readRows(location), zeros(range(0, 12)));
    succeeded(tiltyard('verify', location));
  });
}

/** Each makes a file that `append` must refuse, and gives text that the message must have. */
const badFiles = {
  'cut short': ({ file, size, name }) => { fs.truncateSync(file, size - 1); return name; },
  'of another kind': ({ file, name }) => { fs.writeFileSync(file, 'id,value\n'.repeat(50)); return name; },
  'empty': ({ file, name }) => { fs.truncateSync(file); return name; },
  'missing': ({ file, name }) => { fs.rmSync(file); return name; },
};

function assertAppendRefused(location, file, cause) {
  const { status, stdout } = tiltyard('append', '--json', location, file);
  const receipt = JSON.parse(stdout);
  assert.deepEqual([status, receipt.status], [1, 'invalid'], stdout);
  assert.ok(receipt.message.includes(cause), receipt.message);
  assert.equal(manifests(location).length, 1);
}

for (const [title, spoil] of Object.entries(badFiles)) {
  test(`append refuses a file that is ${title}`, async (t) => {
    const location = await seededTable(t);
    const staged = await stageFile(t, location, records([10]));
    assertAppendRefused(location, staged.file, spoil(staged));
  });
}

test('append refuses a schema that does not match, and names the column', async (t) => {
  const location = await seededTable(t);
  assertAppendRefused(location, (await stageFile(t, location, [{ id: 1n, value: 'text' }])).file, 'value');
  assertAppendRefused(location, (await stageFile(t, location, [{ id: 1n, value: 1n, colour: 1n }])).file, 'colour');
});

test('append refuses a file outside the table', async (t) => {
  const location = await seededTable(t);
  const elsewhere = await stageFile(t, `${location}-other`, records([10]));
  assertAppendRefused(location, elsewhere.file, elsewhere.name);
  assertAppendRefused(location, `data/../../t.lance-other/data/${elsewhere.name}`, elsewhere.name);
});

test('a truncated or foreign manifest is named by every command', async (t) => {
  const location = await seededTable(t);
  const file = await stagedAppend(t, location, [10]);
  const [name] = manifests(location);
  const manifest = path.join(location, '_versions', name);
  for (const bytes of [fs.readFileSync(manifest).subarray(0, -3), Buffer.from('PAR1'.repeat(40))]) {
    fs.writeFileSync(manifest, bytes);
    for (const args of [['commit', location, file], ['show', location], ['verify', location], ['log', location]]) {
      const { status, stdout, stderr } = tiltyard(...args);
      assert.equal(status, 1, args[0]);
      assert.ok((stdout + stderr).includes(name), stdout + stderr);
    }
    assert.deepEqual(manifests(location), [name]);
  }
});
