// `tiltyard drop` removes all of one table, and nothing that another needs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { followLog, json, openTable, python, readRows, scratchTable, tiltyard } from './support/peers.mjs';
import { records, seededTable, stageFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

const createBranch = async (table, name) => (await (await openTable(table)).branches()).create(name);

function assertSpared(location, cause) {
  const files = () => fs.readdirSync(location, { recursive: true }).sort();
  const before = files();
  const { status, stderr } = tiltyard('drop', location);
  assert.equal(status, 1);
  assert.match(stderr, cause);
  assert.deepEqual(files(), before);
}

test('drop removes a table with its branches and its keys', async (t) => {
  const table = await seededTable(t);
  const key = ['--id', 'monday', table];
  json('append', ...key, (await stageFile(t, table, records([10]))).file);
  await createBranch(table, 'team/trial');
  const nextEntry = followLog(t, table);
  await nextEntry();

  assert.deepEqual(json('drop', table), [{ dropped: table }]);
  assert.equal(fs.existsSync(table), false);
  await assert.rejects(nextEntry(), /dropped|removed/);
  fs.cpSync(await seededTable(t), table, { recursive: true });
  assert.deepEqual(json('append', ...key, (await stageFile(t, table, records([21]))).file).map(({ offset, duplicate }) => [offset, duplicate]), [[0, undefined]]);
  assert.deepEqual(await readRows(table), zeros([...range(0, 10), 21]));
});

test('drop removes the dataset in which pylance keeps a column of the storage class blob', (t) => {
  const table = scratchTable(t);
  python(`
schema = pa.schema([("id", pa.int64()), pa.field("b", pa.large_binary(), metadata={"lance-schema:storage-class": "blob"})])
lance.write_dataset(pa.table({"id": [1], "b": [b"x"]}, schema), sys.argv[1])`, table);
  assert.ok(fs.existsSync(path.join(table, '_blobs')));
  json('drop', table);
  assert.equal(fs.existsSync(table), false);
});

test('drop spares a table that has another inside it', async (t) => {
  for (const inner of ['data/inner.lance', 'tree/oak']) {
    const table = await seededTable(t);
    await createBranch(table, 'trial');
    fs.cpSync(await seededTable(t), path.join(table, inner), { recursive: true });
    assertSpared(table, new RegExp(`holds the table ${inner}`));
  }
});

test('drop spares a branch, which its table would go on listing', async (t) => {
  const table = await seededTable(t);
  await createBranch(table, 'team/trial');
  assertSpared(path.join(table, 'tree/team/trial'), /is a branch/);
});

test('drop spares a table whose folders are links', async (t) => {
  const [table, view] = [await seededTable(t), scratchTable(t)];
  fs.mkdirSync(view, { recursive: true });
  for (const folder of ['_versions', 'data']) fs.symlinkSync(path.join(table, folder), path.join(view, folder));
  assertSpared(view, /_versions is a link/);
  assert.deepEqual(await readRows(table), zeros(range(0, 10)));
});

test('drop spares a folder that only has the same subfolders as a table', (t) => {
  const shop = scratchTable(t);
  for (const file of ['_transactions/2024.csv', 'data/customers.parquet']) {
    fs.mkdirSync(path.dirname(path.join(shop, file)), { recursive: true });
    fs.writeFileSync(path.join(shop, file), 'mine');
  }
  assertSpared(shop, /no table/);
});
