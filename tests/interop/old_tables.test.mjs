// Tables as early Lance releases left them, and what stock Lance reads from them.
import assert from 'node:assert/strict';
import test from 'node:test';
import { editManifest } from './support/manifests.mjs';
import { openTable, python, readRows, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { commit, operations, records, stageFile, transactionFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

/** pylance makes a table of `rows` rows in one version, and runs `then` on it as `ds`. */
function createTable(t, format, rows, then = '') {
  const location = scratchTable(t);
  python(`
rows = pa.table({"id": pa.array(range(${rows}), pa.int64()), "value": pa.array([0] * ${rows}, pa.int64())})
ds = lance.write_dataset(rows, sys.argv[1], data_storage_version="${format}")
${then}`, location);
  return location;
}

const show = (location) => JSON.parse(succeeded(tiltyard('show', '--json', location)));

const UNCOUNTED = {
  'no counts': 'fragment.physical_rows = fragment.deletion_file.num_deleted_rows = 0',
  'live rows given as physical ones': 'fragment.physical_rows = 90',
};
for (const [name, edit] of Object.entries(UNCOUNTED)) {
  test(`a legacy table with ${name} has an unknown number of rows`, async (t) => {
    const location = createTable(t, 'legacy', 100, 'ds.delete("id < 10")');
    assert.equal(show(location).rows, 90);
    editManifest(location, `
manifest.ClearField("writer_version")
manifest.ClearField("data_format")
fragment = manifest.fragments[0]
${edit}`);
    assert.equal((await readRows(location)).length, 90);
    const shown = show(location);
    assert.deepEqual([shown.rows, shown.fragments[0].physical_rows, shown.file_version], [null, null, '0.1']);
    assert.match(succeeded(tiltyard('show', location)), /an unknown number of rows in 1 fragments/);
    assert.equal(JSON.parse(succeeded(tiltyard('verify', '--json', location))).rows, null);
    const [receipt] = commit(location, [transactionFile(location, 2, operations.dropFragment(0))]).receipts;
    assert.equal(receipt.status, 'invalid');
    assert.match(receipt.message, /data_format is "0.1"/);
  });
}

const UNLABELLED = {
  'its files': [3, 'manifest.ClearField("data_format")'],
  'a flag': [0, 'manifest.ClearField("data_format"); manifest.writer_feature_flags = 4'],
};
for (const [name, [rows, edit]] of Object.entries(UNLABELLED)) {
  test(`a table without a data_format is of 2.0 by ${name}`, async (t) => {
    const location = createTable(t, '2.0', rows);
    editManifest(location, `
${edit}
manifest.writer_version.version = "0.15.0"
for fragment in manifest.fragments:
    fragment.files[0].file_major_version, fragment.files[0].file_minor_version = 0, 3`);
    assert.equal(show(location).file_version, '2.0');
    const file = await stageFile(t, location, records([7]));
    succeeded(commit(location, [transactionFile(location, 1, operations.append(file))]));
    assert.deepEqual(await readRows(location), zeros([...range(0, rows), 7]));
    assert.equal(python('print(lance.dataset(sys.argv[1]).data_storage_version)', location), '2.0\n');
    succeeded(tiltyard('verify', location));
  });
}

test('files of 2.0 under the legacy label are a problem, until Lance 13 commits', async (t) => {
  const location = createTable(t, '2.0', 3);
  editManifest(location, `
manifest.data_format.version = "0.1"
manifest.fragments[0].files[0].file_major_version, manifest.fragments[0].files[0].file_minor_version = 0, 3`);
  assert.throws(() => python('lance.dataset(sys.argv[1]).delete("id = 1")', location), /legacy function/);
  assert.match(tiltyard('verify', location).stdout, /problem: .* is of format 2.0, but the table's data_format is "0.1"/);
  await (await openTable(location)).delete('false');
  succeeded(tiltyard('verify', location));
});

test('segments of one index that overlap are a problem, as they are to Lance', (t) => {
  const location = createTable(t, '2.0', 3, `
ds.create_scalar_index("id", "BTREE", name="a")
ds.create_scalar_index("id", "BTREE", name="b")`);
  succeeded(tiltyard('verify', location));
  editManifest(location, 'indices[1].name = "a"');
  assert.throws(() => python('lance.dataset(sys.argv[1]).validate()', location), /Overlapping fragments/);
  const { status, stdout } = tiltyard('verify', location);
  assert.equal(status, 1);
  assert.match(stdout, /both cover fragments \{0\}.*build the index again/);
});
