// A table with four kinds of index, on columns that all follow from one number in the model.
import assert from 'node:assert/strict';
import path from 'node:path';
import { lancedb, python, scratchTable, succeeded, tiltyard } from './peers.mjs';
import { op, range, Table } from './staging.mjs';

const valuesOf = (id, v) => ({ id: BigInt(id), v: BigInt(v), tag: `t${v}`, text: `word${v} filler`, vector: [v, 1] });
const rowsOf = (ids) => ids.map((id) => ({ ...valuesOf(id, id % 7), note: 'not indexed' }));
/** The values of the rows that the tests change, before and after. */
const PROBED = [3, 5, 50];
const put = (model, ids, v) => ids.forEach((id) => model.set(id, v ?? id % 7));

/** By kind: the column, its index, the query for one value, and the plan's step that reads the index. */
export const kinds = {
  btree: { column: 'v', config: () => lancedb.Index.btree(), step: /ScalarIndexQuery/, query: (t, v) => t.query().where(`v = ${v}`) },
  bitmap: { column: 'tag', config: () => lancedb.Index.bitmap(), step: /ScalarIndexQuery/, query: (t, v) => t.query().where(`tag = 't${v}'`) },
  fulltext: { column: 'text', config: () => lancedb.Index.fts(), step: /MatchQuery/, query: (t, v) => t.query().fullTextSearch(`word${v}`) },
  vector: {
    column: 'vector',
    config: () => lancedb.Index.ivfFlat({ numPartitions: 1 }),
    step: /ANNSubIndex/,
    query: (t, v) => t.vectorSearch([v, 1]).distanceRange(0, 0.5),
  },
};

/** Operations as in staging.mjs, for this table's columns. */
export const change = {
  remove: op.remove,
  optimize: op.compact,
  append: (ids) => ({ run: (t) => t.add(rowsOf(ids)), apply: (m) => put(m, ids) }),
  index: (kind) => ({ run: (t) => t.createIndex(kinds[kind].column, { config: kinds[kind].config() }), apply() {} }),
  /** Gives fragments new column files, as Lance does when it joins through an index on the key. */
  inPlace: (ids, v) => ({
    run: (t) => t.mergeInsert('id').whenMatchedUpdateAll().execute(ids.map((id) => valuesOf(id, v))),
    apply: (m) => put(m, ids, v),
  }),
  /** The same by pylance, for the two filtered columns alone. */
  inPlaceByPylance: (id, v) => ({
    ...change.byPylance(`d.merge_insert("id").when_matched_update_all().execute(pa.table({"id": [${id}], "v": [${v}], "tag": ["t${v}"]}))`),
    apply: (m) => put(m, [id], v),
  }),
  /** Moves rows, and changes no indexed column. */
  move: (ids) => ({ run: (t) => t.update({ where: `id IN (${ids})`, values: { note: 'moved' } }), apply() {} }),
  byPylance: (code) => ({ run: (t, dir) => python(`d = lance.dataset(sys.argv[1])\n${code}`, dir), apply() {} }),
  /** All that pylance can stage: every live row of some fragments copied in order, and no index remapped. */
  copyInOrder: (slice = ':') => change.byPylance(`
old = d.get_fragments()[${slice}]
new = lance.fragment.write_fragments(d.scanner(fragments=old, scan_in_order=True).to_table(), d, max_rows_per_file=200)
group = lance.LanceOperation.RewriteGroup([f.metadata for f in old], new)
lance.LanceDataset.commit(d, lance.LanceOperation.Rewrite([group], []), read_version=d.version)`),
};

export class IndexedTable extends Table {
  /** Ids 0..299 in three fragments, with a B-tree on the key and an index of each of `indexed`. */
  static async create(test, indexed, { stableRowIds = false } = {}) {
    const table = new IndexedTable();
    table.dir = scratchTable(test);
    table.root = path.dirname(table.dir);
    table.model = new Map();
    const storageOptions = { new_table_enable_stable_row_ids: `${stableRowIds}`, new_table_data_storage_version: '2.0' };
    const handle = await (await lancedb.connect(table.root, { storageOptions })).createTable('t', rowsOf(range(0, 100)));
    put(table.model, range(0, 100));
    for (const from of [100, 200]) await table.byLance(change.append(range(from, from + 100)), handle);
    await handle.createIndex('id', { config: lancedb.Index.btree() });
    for (const kind of indexed) await table.byLance(change.index(kind), handle);
    return table;
  }

  /** Commits one staged transaction, which must succeed, and gives its receipt. Warnings about the key's index are left out. */
  land(staged, flags = []) {
    const [receipt] = this.commit([staged], flags);
    assert.equal(receipt.status, 'committed', receipt.message);
    return { ...receipt, warnings: (receipt.warnings ?? []).filter((text) => !text.startsWith('index "id_idx"')) };
  }

  /**
   * `covered` gives, by kind, the live rows that the index should answer for. Lance and tiltyard
   * must both count that many, Lance must plan to use the index, and its answers must be the model's.
   */
  async checkIndices(covered) {
    const handle = await this.open();
    const shown = JSON.parse(succeeded(tiltyard('show', '--json', this.dir))).indices;
    for (const [kind, rows] of Object.entries(covered)) {
      const { column, query, step } = kinds[kind];
      assert.equal(shown.find((index) => index.name === `${column}_idx`).covered_rows, rows, `${kind}: tiltyard's count`);
      assert.equal((await handle.indexStats(`${column}_idx`))?.numIndexedRows ?? 0, rows, `${kind}: Lance's count`);
      if (rows > 0) assert.match(await query(handle, 3).explainPlan(true), step);
      for (const v of PROBED) {
        const found = (await query(handle, v).select(['id']).limit(1000).toArray()).map((row) => Number(row.id));
        assert.deepEqual(found.sort((a, b) => a - b), this.idsWith(v), `${kind}: the rows with ${v}`);
      }
    }
    succeeded(tiltyard('verify', this.dir));
  }

  idsWith(v) {
    return [...this.model.keys()].filter((id) => this.model.get(id) === v).sort((a, b) => a - b);
  }
}
