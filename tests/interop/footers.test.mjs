// A new data file must hold what its entry says, and every file that Lance writes for a table does.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertInvalid, assertUnsound, replay, stageOnCopy } from './support/copies.mjs';
import { lancedb, openTable, python, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { commit } from './support/rows.mjs';

/**
 * Gives a change that runs `code` on the table at `uri`, or `table`. `foreign(columns)` writes a
 * fragment as if for another table, and moves its file into this one.
 */
const byPylance = (code) => (location) => python(`
import os, shutil, tempfile
from lance import LanceOperation as Op
uri = sys.argv[1]
table = lance.dataset(uri) if os.path.exists(uri + "/_versions") else None
def foreign(columns, **options):
    with tempfile.TemporaryDirectory() as elsewhere:
        [fragment] = lance.fragment.write_fragments(pa.table(columns), elsewhere, **options)
        shutil.copy(f"{elsewhere}/data/{fragment.files[0].path}", uri + "/data")
    return fragment
def commit(operation):
    lance.LanceDataset.commit(uri, operation, read_version=table.version)
${code}`, location);

function tableOfAB(t) {
  const location = scratchTable(t);
  byPylance('lance.write_dataset(pa.table({"id": [0], "a": [1], "b": [2]}), uri)')(location);
  return location;
}

const SWAPPED = 'foreign({"id": [0], "b": [2], "a": [1]})';
const READS_B_AS_A = /would read its column \\?"b\\?" as the table's \\?"a/;

/** Stock Lance commits each of these. */
const mismatches = {
  'columns in another order': [`commit(Op.Append([${SWAPPED}]))`, READS_B_AS_A],
  'the same in an overwrite': [`commit(Op.Overwrite(table.schema, [${SWAPPED}]))`, READS_B_AS_A],
  'the same in an update': [`commit(Op.Update([0], [], [${SWAPPED}], [], []))`, READS_B_AS_A],
  'the same in a compaction': [`commit(Op.Rewrite([Op.RewriteGroup([table.get_fragment(0).metadata], [${SWAPPED}])], []))`, READS_B_AS_A],
  'the same in a replacement': [`commit(Op.DataReplacement([Op.DataReplacementGroup(0, ${SWAPPED}.files[0])]))`, READS_B_AS_A],
  'the same in new columns': [`
fragment = table.get_fragment(0).metadata
fragment.files.append(foreign({"d": [4], "c": [3]}).files[0])
fragment.files[1].fields = [3, 4]
schema = table.schema.append(pa.field("c", pa.int64())).append(pa.field("d", pa.int64()))
commit(Op.Merge([fragment], lance.schema.LanceSchema.from_pyarrow(schema)))`, /column "d" as the table's "c"/],
  'a column that is left out': ['commit(Op.Append([foreign({"id": [0], "b": [2]})]))', READS_B_AS_A],
  'another name': ['commit(Op.Append([foreign({"id": [0], "a": [1], "c": [2]})]))', /column "c" as the table's "b"/],
  'another type': ['commit(Op.Append([foreign({"id": [0], "a": [1.5], "b": [2]})]))', /"a" is double/],
  'fewer rows': [`
fragment = foreign({"id": [0], "a": [1], "b": [2]})
fragment.physical_rows = 2
commit(Op.Append([fragment]))`, /it has 1 rows/],
  'another file version': [`
fragment = foreign({"id": [0], "a": [1], "b": [2]}, data_storage_version="2.1")
fragment.files[0].file_minor_version = 0
commit(Op.Append([fragment]))`, /of format 2\.1/],
  'no column for a field': [`
fragment = foreign({"id": [0], "a": [1], "b": [2]})
fragment.files[0].column_indices = [0, -1, 2]
commit(Op.Append([fragment]))`, /field a cannot have column index -1/],
  'no footer': [`
fragment = foreign({"id": [0], "a": [1], "b": [2]})
with open(f"{uri}/data/{fragment.files[0].path}", "r+b") as file:
    file.write(bytes(fragment.files[0].file_size_bytes))
commit(Op.Append([fragment]))`, /does not end as a Lance data file does/],
};

for (const [title, [code, cause]] of Object.entries(mismatches)) {
  test(`a file with ${title} is refused, and found if Lance committed it`, async (t) => {
    const location = tableOfAB(t);
    const { copy, files } = await stageOnCopy(t, location, byPylance(code));
    assertInvalid(commit(location, [files.at(-1)]), cause);
    succeeded(tiltyard('verify', location));
    assertUnsound(copy, cause);
  });
}

test('verify tells exchanged columns from renamed ones, for as long as the versions can', async (t) => {
  const location = tableOfAB(t);
  for (const [from, to] of [['a', 'x'], ['b', 'a'], ['x', 'b']]) {
    await replay(t, location, byPylance(`table.alter_columns({"path": "${from}", "name": "${to}"})`));
    assert.doesNotMatch(succeeded(tiltyard('verify', location)), /would read/);
  }
  const cleanUp = byPylance('import datetime; table.cleanup_old_versions(datetime.timedelta(0))');
  cleanUp(location);
  assert.match(succeeded(tiltyard('verify', location)), /right only if it was renamed before version 4/);

  const other = tableOfAB(t);
  byPylance('table.insert(table.to_table())')(other);
  cleanUp(other);
  byPylance(`commit(Op.Append([${SWAPPED}]))`)(other);
  assertUnsound(other, READS_B_AS_A);
});

test('a file is judged by the version that it read, not by a later rename or drop', async (t) => {
  const location = tableOfAB(t);
  const { files } = await stageOnCopy(t, location, byPylance('table.insert(pa.table({"id": [1], "a": [3], "b": [4]}))'));
  const table = await openTable(location);
  await table.alterColumns([{ path: 'a', rename: 'z' }]);
  await table.dropColumns(['b']);
  succeeded(commit(location, files));
  assert.deepEqual(JSON.parse(byPylance('print(table.to_table()["z"].to_pylist())')(location)), [1, 3]);
  succeeded(tiltyard('verify', location));
});

test('verify notes a file that may hold nulls where the table allows none', async (t) => {
  const location = scratchTable(t);
  byPylance('lance.write_dataset(pa.table({"id": [0]}, pa.schema([pa.field("id", pa.int64(), False)])), uri)')(location);
  await replay(t, location, byPylance('table.insert(pa.table({"id": [1]}))'));
  assert.doesNotMatch(succeeded(tiltyard('verify', location)), /nulls/);
  await replay(t, location, byPylance('commit(Op.Append([foreign({"id": [2]})]))'));
  assert.match(succeeded(tiltyard('verify', location)), /allows nulls in "id"/);
});

const LOOSELY_PACKED = `
point = pa.struct([("x", pa.int32()), ("y", pa.int32())])
schema = pa.schema([pa.field("point", point, metadata={"lance-encoding:packed": "yes"})])
rows = pa.table({"point": [{"x": 1, "y": 2}]}, schema)
`;
const pointsIn = async (location) => (await (await openTable(location)).query().toArray()).map(({ point }) => point?.y);

test('a struct that is marked as packed in other words is accepted in format 2.0', async (t) => {
  const location = scratchTable(t);
  await replay(t, location, byPylance(`${LOOSELY_PACKED}lance.write_dataset(rows, uri, data_storage_version="2.0")`));
  await replay(t, location, byPylance(`${LOOSELY_PACKED}table.insert(rows)`));
  const data = path.join(location, 'data');
  fs.copyFileSync(path.join(data, fs.readdirSync(data)[0]), path.join(data, 'third.lance'));
  succeeded(tiltyard('append', location, 'data/third.lance'));
  assert.doesNotMatch(succeeded(tiltyard('verify', location)), /not checked/);
  assert.deepEqual(await pointsIn(location), [2, 2, 2]);
});

test('and refused in format 2.1, where Lance 13 misreads it whoever wrote it', async (t) => {
  const byLance13 = async (copy) => {
    const source = scratchTable(t);
    byPylance(`${LOOSELY_PACKED}lance.write_dataset(rows, uri, data_storage_version="2.0")`)(source);
    const database = await lancedb.connect(path.dirname(copy), { storageOptions: { new_table_data_storage_version: '2.1' } });
    await database.createTable(path.basename(copy, '.lance'), await (await openTable(source)).toArrow());
  };
  for (const write of [byPylance(`${LOOSELY_PACKED}lance.write_dataset(rows, uri, data_storage_version="2.1")`), byLance13]) {
    const location = scratchTable(t);
    const { copy, files } = await stageOnCopy(t, location, write);
    assert.notDeepEqual(await pointsIn(copy).catch(() => 'unreadable'), [2]);
    assertInvalid(commit(location, files), /point|columns/);
    assertUnsound(copy, /point/);
  }
});

const EVERY_TYPE = `
import datetime, decimal
point = pa.struct([("x", pa.int32()), ("y", pa.int32())])
def rows(first):
    columns = [
        (pa.field("id", pa.int64()), first), (pa.field("a", pa.int32()), 1), (pa.field("b", pa.int32()), 2),
        (pa.field("text", pa.string()), "t"), (pa.field("point", point), {"x": 1, "y": 2}),
        (pa.field("packed", point, metadata={"packed": "true"}), {"x": 1, "y": 2}),
        (pa.field("points", pa.list_(pa.field("element", point))), [{"x": 1, "y": 2}]),
        (pa.field("lists", pa.list_(pa.list_(pa.string()))), [["s"]]),
        (pa.field("vector", pa.list_(pa.float32(), 2)), [1, 2]),
        (pa.field("kind", pa.dictionary(pa.int8(), pa.string())), "k"),
        (pa.field("at", pa.timestamp("us", "UTC")), datetime.datetime(2020, 1, 1)),
        (pa.field("price", pa.decimal128(9, 2)), decimal.Decimal(1)), (pa.field("nothing", pa.null()), None),
    ]
    columns += [(pa.field(f"wide{i}", pa.int8()), 0) for i in range(200)]
    return pa.table([pa.array([value], field.type) for field, value in columns], schema=pa.schema([field for field, _ in columns]))
`;

for (const version of ['2.0', '2.1']) {
  test(`all that Lance writes for a wide table of format ${version} is accepted`, async (t) => {
    const location = scratchTable(t);
    const pylance = (code) => byPylance(EVERY_TYPE + code);
    const lance13 = (change) => async (copy) => change(await openTable(copy));
    const upsert = (row) => lance13((table) => table.mergeInsert('id').whenMatchedUpdateAll().execute([row]));
    for (const change of [
      pylance(`lance.write_dataset(rows(0), uri, data_storage_version="${version}")`),
      pylance('table.insert(rows(1).select(rows(1).column_names[::-1]))'),
      pylance('table.update({"a": "7"}, "id = 0")'),
      pylance('table.merge_insert("id").when_matched_update_all().execute(rows(1).select(["b", "id", "a"]))'),
      upsert({ b: 8, id: 0n }),
      pylance('table.add_columns({"c": "a + 1", "d": "a + 2"})'),
      pylance('table.alter_columns({"path": "c", "name": "long", "data_type": pa.int64()})'),
      lance13((table) => table.alterColumns([{ path: 'd', rename: 'longer', dataType: 'int64' }])),
      lance13((table) => table.alterColumns([{ path: 'point.x', rename: 'z' }])),
      pylance('table.drop_columns(["b", "points.element.y"])'),
      lance13((table) => table.update({ where: 'id = 1', valuesSql: { a: '9' } })),
      lance13((table) => table.optimize()),
      pylance('table.insert(rows(2).select(["text", "id"]))'),
    ]) {
      const copy = await replay(t, location, change);
      for (const table of [location, copy]) assert.doesNotMatch(succeeded(tiltyard('verify', table)), /not checked/);
      fs.rmSync(copy, { recursive: true });
    }
    assert.equal((await (await openTable(location)).query().toArray()).length, 3);
  });
}
