// Lance's queries through its indices stay right after tiltyard's commits.
import assert from 'node:assert/strict';
import test from 'node:test';
import { change, IndexedTable, kinds } from './support/indexed.mjs';
import { editManifest } from './support/manifests.mjs';
import { driver, python, run, succeeded, tiltyard } from './support/peers.mjs';
import { range } from './support/staging.mjs';

const ALL = Object.keys(kinds);
const ORDERED = ['--ordered-rewrites'];
const each = (rows, names = ALL) => Object.fromEntries(names.map((kind) => [kind, rows]));
const allowDeferral = (list) => change.byPylance(`d.update_config({"tiltyard.defer_index_remap": "${list}"})`);
const idsByPylance = (table, filter) => JSON.parse(python(
  'print(sorted(lance.dataset(sys.argv[1]).to_table(["id"], filter=sys.argv[2])["id"].to_pylist()))', table.dir, filter));

function commitDeferred(table, staged, form) {
  succeeded(run(driver('deferred_remap'), [table.dir, staged.file, form]));
}

for (const stableRowIds of [false, true]) {
  const ids = stableRowIds ? 'stable row ids' : 'addresses';

  test(`an update in place withdraws its fragment from every kind of index (${ids})`, async (t) => {
    const table = await IndexedTable.create(t, ALL, { stableRowIds });
    assert.equal(table.land(await table.stage(change.inPlace([103, 110], 50))).warnings.length, ALL.length);
    await table.checkIndices(each(200));
    assert.match(succeeded(tiltyard('show', table.dir)), /v_idx on v: covers 2 of 3 fragments, with 66% of live rows \(200 of 300\)/);
  });

  test(`new indices give up what was updated in place while they were built (${ids})`, async (t) => {
    const table = await IndexedTable.create(t, [], { stableRowIds });
    const builds = [];
    for (const kind of ALL) builds.push(await table.stage(change.index(kind)));
    await table.byLance(change.inPlace([103, 110], 50));
    for (const build of builds) assert.match(table.land(build).warnings.join(), /fragments \{1\}/);
    await table.checkIndices(each(200));
  });

  test(`a fold indexes no appended row, and moved ones only by stable id (${ids})`, async (t) => {
    const table = await IndexedTable.create(t, ALL, { stableRowIds });
    const staged = [];
    for (const one of [change.append(range(300, 310)), change.move([5, 205]), change.remove([7])]) staged.push(await table.stage(one));
    assert.equal(new Set(table.commit(staged).map((receipt) => receipt.version)).size, 1);
    await table.checkIndices(each(stableRowIds ? 299 : 297));
  });

  test(`a compaction by Lance keeps its coverage, with deletes on both sides (${ids})`, async (t) => {
    const table = await IndexedTable.create(t, ALL, { stableRowIds });
    const [early, late] = [await table.stage(change.remove([3, 110])), await table.stage(change.remove([10, 206]))];
    const compaction = await table.stage(change.optimize());
    table.land(early);
    assert.deepEqual(table.land(compaction, ORDERED).warnings, []);
    assert.ok(table.land(late).crossed_compaction);
    await table.checkIndices(each(296));
  });
}

test('a commit by Lance 0.38 does not undo a withdrawal', async (t) => {
  const table = await IndexedTable.create(t, ['btree', 'bitmap']);
  table.land(await table.stage(change.inPlace([103], 50)));
  await table.byLance(change.byPylance('d.update_config({"any": "commit"})'));
  await table.checkIndices(each(200, ['btree', 'bitmap']));
});

/** pylance joins an upsert through the index on its key, and fails if it finds a row twice. */
const rowsMatchedByUpsert = (table, id) => Number(python(`
d = lance.dataset(sys.argv[1])
row = d.to_table(filter="id = ${id}", use_scalar_index=False)
print(d.merge_insert("id").when_matched_update_all().execute_uncommitted(row)[1]["num_updated_rows"])`, table.dir));

test('a B-tree that cannot follow a record keeps a bitmap from having one', async (t) => {
  const table = await IndexedTable.create(t, ['bitmap']);
  const { warnings } = table.land(await table.stage(change.copyInOrder('1:')), ORDERED);
  assert.equal(rowsMatchedByUpsert(table, 103), 1);
  assert.match(warnings.join('\n'), /^index "tag_idx".*would mislead index "id_idx".*$/);
  await table.checkIndices({ bitmap: 100 });
});

test('verify reports a B-tree that a record misleads, until it is built again', async (t) => {
  const table = await IndexedTable.create(t, ['bitmap']);
  table.land(await table.stage(allowDeferral('btree')));
  table.land(await table.stage(change.copyInOrder('1:')), ORDERED);
  succeeded(tiltyard('verify', table.dir));
  // Portable Roaring for {0}, which is what release f7a450d left the B-tree.
  editManifest(table.dir, 'indices[0].fragment_bitmap = struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, 0)');
  assert.throws(() => rowsMatchedByUpsert(table, 103), /Ambiguous merge insert/);
  const reported = /problem: a reuse record leads index "id_idx".*build the index again/;
  assert.match(tiltyard('verify', table.dir).stdout, reported);
  python('import datetime; lance.dataset(sys.argv[1]).cleanup_old_versions(datetime.timedelta(0))', table.dir);
  assert.match(tiltyard('verify', table.dir).stdout, reported);

  await table.byLance(change.byPylance('d.create_scalar_index("id", "BTREE", replace=True)'));
  assert.equal(rowsMatchedByUpsert(table, 103), 1);
  succeeded(tiltyard('verify', table.dir));
});

test('an index that holds rows which it no longer covers keeps them from having a record', async (t) => {
  const table = await IndexedTable.create(t, ['btree']);
  await (await table.open()).dropIndex('id_idx');
  await table.byLance(change.byPylance('d.create_scalar_index("note", "BITMAP")'));
  table.land(await table.stage(change.inPlaceByPylance(101, 50)));
  table.land(await table.stage(change.copyInOrder('1:2')), ORDERED);
  // This keeps the B-tree's old entries. A record would have moved them to rows that are live.
  await table.byLance(change.byPylance('d.optimize.optimize_indices()'));
  await table.checkIndices({ btree: 300 });
});

test("a job's record is left out if an index of unknown kind holds its rows", async (t) => {
  const table = await IndexedTable.create(t, ['bitmap']);
  // pylance commits an index that it has staged without saying what kind it is.
  await table.byLance(change.byPylance(`
from lance.dataset import Index
old = next(index for index in d.list_indices() if index["name"] == "id_idx")
new = Index(old["uuid"], "id_idx", [0], d.version, old["fragment_ids"], 0)
lance.LanceDataset.commit(d, lance.LanceOperation.CreateIndex([new], [new]), read_version=d.version)`));
  commitDeferred(table, await table.stage(change.copyInOrder('1:')), 'legacy');
  assert.equal(rowsMatchedByUpsert(table, 103), 1);
  await table.checkIndices({ bitmap: 100 });
});

test('an ordered rewrite is recorded for a bitmap', async (t) => {
  const table = await IndexedTable.create(t, ['bitmap']);
  await (await table.open()).dropIndex('id_idx');
  await table.byLance(change.remove([0, 150]));
  const [early, late] = [await table.stage(change.remove([3, 110])), await table.stage(change.remove([10, 206]))];
  const rewrite = await table.stage(change.copyInOrder());
  table.land(early);
  const { warnings, crossed_compaction: crossed } = table.land(rewrite, ORDERED);
  assert.ok(crossed);
  assert.deepEqual(warnings, []);
  assert.ok(table.land(late).crossed_compaction);
  await table.checkIndices({ bitmap: 294 });
  for (const filter of ['v = 3', "tag = 't3'"]) assert.deepEqual(idsByPylance(table, filter), table.idsWith(3));

  // The bitmap index covers the compacted fragments only by way of the reuse record. A change in
  // place must still withdraw that coverage.
  table.land(await table.stage(change.inPlaceByPylance(290, 50)));
  await table.checkIndices({ bitmap: 197 });
  await table.byLance(change.optimize());
  await table.checkIndices({ bitmap: 294 });
  await table.byLance(change.optimize());
  await table.checkIndices({ bitmap: 294 });
});

test('every kind follows ordered rewrites where the table allows it', async (t) => {
  const table = await IndexedTable.create(t, ALL);
  table.land(await table.stage(allowDeferral('btree,fulltext,vector')));
  const [early, late] = [await table.stage(change.remove([3, 110])), await table.stage(change.remove([10, 206]))];
  table.land(await table.stage(change.copyInOrder()), ORDERED);
  const second = await table.stage(change.copyInOrder());
  table.land(early);
  assert.deepEqual(table.land(second, ORDERED).warnings, []);
  table.land(late);
  await table.checkIndices(each(296));
});

test('a rewrite with no proof of order costs coverage, says so, and leaves answers right', async (t) => {
  const table = await IndexedTable.create(t, ALL);
  assert.equal(table.land(await table.stage(change.copyInOrder())).warnings.length, ALL.length);
  await table.checkIndices(each(0));
});

for (const form of ['legacy', 'tagged']) {
  test(`a job that defers remapping keeps coverage through its ${form} entry`, async (t) => {
    const table = await IndexedTable.create(t, ALL);
    await table.byLance(change.remove([0, 150]));
    const [early, late] = [await table.stage(change.remove([3, 110])), await table.stage(change.remove([10, 206]))];
    const rewrite = await table.stage(change.copyInOrder());
    table.land(early);
    commitDeferred(table, rewrite, form);
    assert.ok(table.land(late).crossed_compaction);
    await table.checkIndices(each(294));

    table.land(await table.stage(change.inPlace([290], 50)));
    // Under a tagged history, Lance refuses to search a full-text index that covers nothing.
    await table.checkIndices(form === 'legacy' ? each(197) : each(0, ['btree', 'bitmap', 'vector']));
  });
}

// This pins a bug of Lance's. Once it fails, deferring a B-tree's remap can become the default.
test("Lance's own compaction loses the rows of a B-tree whose remapping was deferred", async (t) => {
  const table = await IndexedTable.create(t, ['btree']);
  table.land(await table.stage(allowDeferral('btree')));
  table.land(await table.stage(change.copyInOrder()), ORDERED);
  await table.checkIndices({ btree: 300 });
  await table.byLance(change.optimize());
  assert.equal(await (await table.open()).countRows('v = 3'), 0);
});
