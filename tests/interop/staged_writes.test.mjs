// Lance reads from a staging area's view exactly the rows that it reads after the commit.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import test from 'node:test';
import { driver, lancedb, openTable, python, scratchTable, start, succeeded, tiltyard } from './support/peers.mjs';

const STAMPS = ['_row_created_at_version', '_row_last_updated_at_version'];

/** Ids 0 to 19 in two fragments, less id 1, with an index on `value`. */
async function createTable(t, { stableRowIds = false, v1Names = false }) {
  const location = scratchTable(t);
  const db = await lancedb.connect(path.dirname(location), {
    storageOptions: {
      new_table_enable_stable_row_ids: `${stableRowIds}`,
      new_table_enable_v2_manifest_paths: `${!v1Names}`,
      new_table_data_storage_version: '2.0',
    },
  });
  const tenFrom = (first) => Array.from({ length: 10 }, (_, i) => ({ id: BigInt(first + i), value: 0n }));
  const table = await db.createTable('t', tenFrom(0));
  await table.add(tenFrom(10));
  await table.delete('id = 1');
  await table.createIndex('value', { config: lancedb.Index.btree() });
  return location;
}

/** Starts a staging area. Gives a function that sends it a command, and returns its answer. */
function openArea(t, location) {
  const { child, ended } = start(driver('staging_area'), [location]);
  t.after(async () => {
    child.stdin.end();
    succeeded(await ended);
  });
  const answers = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return async (...words) => {
    child.stdin.write(`${words.join(' ')}\n`);
    return (await answers.next()).value;
  };
}

/** What Lance 13 reads, in order of id: from the latest version, or from a detached one. */
async function scan(location, { detached, stableRowIds, filter = 'id >= 0' } = {}) {
  const table = await openTable(location);
  if (detached) await table.checkout(Number(BigInt.asIntN(64, BigInt(detached))));
  const columns = ['id', 'value', '_rowaddr', '_rowid', ...(stableRowIds ? STAMPS : [])];
  const rows = await table.query().where(filter).select(columns).toArray();
  return rows.map((row) => Object.fromEntries(columns.map((name) => [name, Number(row[name])]))).sort((a, b) => a.id - b.id);
}

/** What pylance reads from a serialized manifest. */
const scanManifest = (location, manifest) => JSON.parse(python(`
import base64
view = lance.LanceDataset(sys.argv[1], serialized_manifest=base64.b64decode(sys.argv[2]))
print(json.dumps(view.to_table(with_row_id=True, with_row_address=True).sort_by("id").to_pylist()))
`, location, manifest));

const only = (rows, ...names) => rows.map((row) => names.map((name) => row[name]));

/** Each write finds its rows by having Lance read the view, and so may take rows of earlier ones. */
async function stageWrites(area, location, stableRowIds) {
  const view = async (filter) => scan(location, { detached: await area('detach'), stableRowIds, filter });
  const matching = async (filter) => only(await view(filter), '_rowaddr', 'id', '_rowid');
  const stage = async (...words) => assert.equal(await area(...words), 'staged');
  await stage('append', 20, 21, 22);
  await stage('update', 5, ...await matching('id IN (2, 12, 20)'));
  await stage('append', 23);
  await stage('delete', ...await matching('id IN (3, 12, 21, 23)'));
  await stage('update', 6, ...await matching('value = 5 OR id = 19'));
  return view;
}

const EXPECTED = [0, 2, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16, 17, 18, 19, 20, 22]
  .map((id) => [id, [2, 19, 20].includes(id) ? 6 : 0]);

for (const stableRowIds of [false, true]) {
  test(`a view is the table after the commit, with stable row ids: ${stableRowIds}`, async (t) => {
    const location = await createTable(t, { stableRowIds });
    const before = await scan(location, { stableRowIds });
    const area = openArea(t, location);
    const view = await stageWrites(area, location, stableRowIds);

    const viewed = await view();
    assert.deepEqual(only(viewed, 'id', 'value'), EXPECTED);
    assert.equal(await area('count'), `${EXPECTED.length}`);
    assert.deepEqual(only(await view('value = 6'), 'id'), [[2], [19], [20]]);
    const placed = (rows) => only(rows, 'id', 'value', '_rowid', '_rowaddr');
    assert.deepEqual(placed(scanManifest(location, await area('manifest'))), placed(viewed));
    assert.deepEqual(await scan(location, { stableRowIds }), before);

    assert.match(await area('commit'), /^committed as version 5/);
    for (const file of (await area('unused')).split(' ')) fs.rmSync(path.join(location, file));
    assert.deepEqual(await scan(location, { stableRowIds }), viewed);
    assert.deepEqual(fs.readdirSync(path.join(location, '_versions')).filter((name) => name.startsWith('d')), []);
    succeeded(tiltyard('verify', location));
  });

  test(`Lance takes the provisional ids meanwhile, with stable row ids: ${stableRowIds}`, async (t) => {
    const location = await createTable(t, { stableRowIds });
    const area = openArea(t, location);
    const viewed = await (await stageWrites(area, location, stableRowIds))();
    const rival = await openTable(location);
    await rival.add([100n, 101n].map((id) => ({ id, value: 6n })));
    await rival.delete('id IN (3, 4, 100)');

    assert.match(await area('commit'), /^committed as version 7/);
    const rows = await scan(location, { stableRowIds });
    assert.deepEqual(only(rows, 'id', 'value'), [...EXPECTED.filter(([id]) => id !== 4), [101, 6]]);
    assert.deepEqual(only(await scan(location, { filter: 'value = 6' }), 'id'), [[2], [19], [20], [101]]);
    if (stableRowIds) {
      const lineage = (from, id) => only(from.filter((row) => row.id === id), '_rowid', ...STAMPS)[0];
      assert.deepEqual([lineage(viewed, 2), lineage(viewed, 20)], [[2, 1, 5], [20, 5, 5]]);
      assert.deepEqual([lineage(rows, 2), lineage(rows, 20), lineage(rows, 101)], [[2, 1, 7], [22, 7, 7], [21, 5, 5]]);
    }
    await (await openTable(location)).optimize();
    assert.deepEqual(only(await scan(location), 'id', 'value'), only(rows, 'id', 'value'));
    succeeded(tiltyard('verify', location));
  });

  test(`pylance upserts against a view, with stable row ids: ${stableRowIds}`, async (t) => {
    const location = await createTable(t, { stableRowIds });
    const area = openArea(t, location);
    assert.equal(await area('append', 20, 21), 'staged');
    // pylance has no serializer for a transaction, but writes one when it commits on a copy.
    const copy = scratchTable(t);
    const file = python(`
import base64, glob, shutil
view = lance.LanceDataset(sys.argv[1], serialized_manifest=base64.b64decode(sys.argv[3]))
upsert = view.merge_insert("id").when_matched_update_all().when_not_matched_insert_all()
staged, _ = upsert.execute_uncommitted(pa.table({"id": [2, 20, 30], "value": [9, 9, 9]}))
shutil.copytree(sys.argv[1], sys.argv[2])
lance.LanceDataset.commit(sys.argv[2], staged, detached=True)
print(glob.glob(f"{sys.argv[2]}/_transactions/{view.version}-*")[0])
`, location, copy, (await area('detach')) && await area('manifest')).trim();
    assert.equal(await area('file', file), 'staged');

    const viewed = await scan(location, { detached: await area('detach'), stableRowIds });
    assert.deepEqual(only(viewed.filter((row) => row.id > 19 || row.value), 'id', 'value'), [[2, 9], [20, 9], [21, 0], [30, 9]]);
    assert.match(await area('commit'), /^committed/);
    assert.deepEqual(await scan(location, { stableRowIds }), viewed);
  });
}

test('a table with V1 names takes no detached manifest, but its view can be handed to Lance', async (t) => {
  const location = await createTable(t, { v1Names: true });
  const area = openArea(t, location);
  assert.equal(await area('delete', '0,0,0'), 'staged');
  assert.match(await area('detach'), /V1/);
  assert.equal(scanManifest(location, await area('manifest'))[0].id, 2);
});
