// Stages real transactions with Lance 13, commits them through the tiltyard command,
// and checks what Lance then reads against a row model.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { jsonLines, lancedb, openTable, python, succeeded, tiltyard } from './peers.mjs';

export const range = (from, to) => Array.from({ length: to - from }, (_, i) => from + i);
const rowsOf = (ids, v) => ids.map((id) => ({ id: BigInt(id), v: BigInt(v ?? id % 7), s: `r${id}` }));
const among = (ids) => `id IN (${ids.join(',')})`;
const put = (model, ids, v) => ids.forEach((id) => model.set(id, v ?? id % 7));

/** An operation is how Lance performs it (`run`, given a handle and its path) and what it means for id -> v (`apply`). */
export const op = {
  append: (ids) => ({ run: (t) => t.add(rowsOf(ids)), apply: (m) => put(m, ids) }),
  remove: (ids) => ({ run: (t) => t.delete(among(ids)), apply: (m) => ids.forEach((id) => m.delete(id)) }),
  update: (ids, v) => ({
    run: (t) => t.update({ where: among(ids), valuesSql: { v: `${v}` } }),
    apply: (m) => put(m, ids.filter((id) => m.has(id)), v),
  }),
  upsert: (ids, v) => ({
    run: (t) => t.mergeInsert('id').whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(rowsOf(ids, v)),
    apply: (m) => put(m, ids, v),
  }),
  overwrite: (ids) => ({
    run: (t) => t.add(rowsOf(ids), { mode: 'overwrite' }),
    apply: (m) => { m.clear(); put(m, ids); },
    renumbers: true,
  }),
  restoreFirst: () => ({
    run: async (t) => { await t.checkout(1); await t.restore(); },
    apply: (m) => { m.clear(); put(m, range(0, 100)); },
    renumbers: true,
  }),
  compact: () => ({ run: (t) => t.optimize(), apply() {} }),
  index: () => ({ run: (t) => t.createIndex('v', { config: lancedb.Index.btree(), replace: true }), apply() {} }),
  addColumn: () => ({ run: (t) => t.addColumns([{ name: 'w', valueSql: 'nullif(id * 2, -1)' }]), apply() {} }),
  dropColumn: () => ({ run: (t) => t.dropColumns(['s']), apply() {} }),
};

/** The field number of a serialized Transaction's operation. */
function operationField(bytes) {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  };
  for (;;) {
    const tag = varint();
    if (tag >> 3 >= 100) return tag >> 3;
    const length = varint();
    if ((tag & 7) === 2) at += length;
  }
}
const REWRITE = 104;
const RESERVE_FRAGMENTS = 107;

const newRoot = () => fs.mkdtempSync(path.join(os.tmpdir(), 'tiltyard-conformance-'));

export class Table {
  /** Ids 0..399 in four fragments of 100, with ids 1, 2 and 150 already deleted. */
  static async create({ stableRowIds = false, indexed = false, primaryKey = false, v1Names = false, fileVersion = '2.0' } = {}) {
    const table = new Table();
    table.root = newRoot();
    table.dir = path.join(table.root, 'db', 't.lance');
    table.stableRowIds = stableRowIds;
    table.fileVersion = fileVersion;
    table.model = new Map();
    put(table.model, range(0, 100));
    const db = await lancedb.connect(path.dirname(table.dir), {
      storageOptions: {
        new_table_enable_stable_row_ids: `${stableRowIds}`,
        new_table_enable_v2_manifest_paths: `${!v1Names}`,
        new_table_data_storage_version: fileVersion,
      },
    });
    const fields = ['id', 'v'].map((name) => ({ name, type: 'int64', nullable: name !== 'id' }));
    const schema = { fields: [...fields, { name: 's', type: 'utf8', nullable: true }], metadata: new Map(), names: ['id', 'v', 's'] };
    const handle = await db.createTable('t', rowsOf(range(0, 100)), { schema });
    if (primaryKey) await handle.setUnenforcedPrimaryKey('id');
    for (const from of [100, 200, 300]) await table.byLance(op.append(range(from, from + 100)), handle);
    await table.byLance(op.remove([1, 2, 150]), handle);
    if (indexed) await table.byLance(op.index(), handle);
    table.rowIds = stableRowIds ? new Map((await table.scan()).map((r) => [r.id, r.rowId])) : null;
    return table;
  }

  open() { return openTable(this.dir); }
  async version() { return (await this.open()).version(); }
  dispose() { fs.rmSync(this.root, { recursive: true, force: true }); }

  /** Another table in the same state, which is disposed of with this one. */
  copy() {
    const dir = path.join(fs.mkdtempSync(path.join(this.root, 'copy-')), 't.lance');
    fs.cpSync(this.dir, dir, { recursive: true });
    return Object.assign(new Table(), this, { dir, model: new Map(this.model), rowIds: this.rowIds && new Map(this.rowIds) });
  }

  /** The same, but it is disposed of by itself. */
  copyApart() {
    return Object.assign(new Table(), this, { root: newRoot() }).copy();
  }

  applied(operation) {
    operation.apply(this.model);
    if (operation.renumbers) this.rowIds?.clear();
    for (const id of this.rowIds?.keys() ?? []) if (!this.model.has(id)) this.rowIds.delete(id);
  }

  /** Lance commits `operation` itself, from `handle` (which may be stale) or from the latest version. */
  async byLance(operation, handle) {
    await operation.run(handle ?? (await this.open()), this.dir);
    this.applied(operation);
  }

  /** Runs `operation` on a copy, brings its files over, and returns its uncommitted transaction. */
  async stage(operation) {
    const copy = this.copy().dir;
    const before = new Set(fs.readdirSync(path.join(copy, '_transactions')));
    await operation.run(await openTable(copy), copy);
    for (const folder of ['data', '_deletions', '_indices']) {
      const from = path.join(copy, folder);
      if (fs.existsSync(from)) fs.cpSync(from, path.join(this.dir, folder), { recursive: true, force: false });
    }
    const files = fs.readdirSync(path.join(copy, '_transactions'))
      .filter((name) => !before.has(name))
      .sort((a, b) => parseInt(a) - parseInt(b))
      .map((name) => path.join(copy, '_transactions', name));
    const having = (field) => files.find((file) => operationField(fs.readFileSync(file)) === field);
    // A compaction reserves its fragment ids in a transaction of its own, ahead of any race.
    const reserve = having(RESERVE_FRAGMENTS);
    if (reserve) assert.equal(this.commit([{ file: reserve, operation: { apply() {} } }])[0].status, 'committed');
    return { operation, file: having(REWRITE) ?? files[0] };
  }

  /** One `tiltyard commit` call. Returns its receipts and applies the committed ones to the model. */
  commit(staged, flags = []) {
    const run = tiltyard('commit', '--json', ...flags, this.dir, ...staged.map((s) => s.file));
    const receipts = jsonLines(run.stdout);
    assert.equal(receipts.length, staged.length, `one receipt per file; stderr: ${run.stderr}`);
    assert.equal(run.status === 0, receipts.every((r) => r.status === 'committed'), `exit status ${run.status}`);
    receipts.forEach((receipt, i) => {
      if (receipt.status !== 'committed' || staged[i].done) return;
      staged[i].done = true;
      this.applied(staged[i].operation);
    });
    return receipts;
  }

  async scan(filter, handle) {
    let query = (handle ?? (await this.open())).query().select(['id', 'v']).withRowId();
    if (filter) query = query.where(filter);
    const rows = (await query.toArray()).map((r) => ({ id: Number(r.id), v: Number(r.v), rowId: r._rowid }));
    return rows.sort((a, b) => a.id - b.id);
  }

  /** Scans, counts, index look-ups and stable row ids, as Lance 13 sees them, equal the model. */
  async check() {
    const want = [...this.model].sort((a, b) => a[0] - b[0]);
    const pairs = (rows) => rows.map((r) => [r.id, r.v]);
    const handle = await this.open();
    const rows = await this.scan(undefined, handle);
    assert.deepEqual(pairs(rows), want, 'the scan differs from the model');
    assert.equal(await handle.countRows(), want.length, 'countRows differs from the model');
    assert.equal(new Set(rows.map((r) => r.rowId)).size, rows.length, 'two rows share a row id');
    for (const row of rows) {
      if (this.rowIds?.has(row.id)) assert.equal(row.rowId, this.rowIds.get(row.id), `id ${row.id} changed its stable row id`);
    }
    for (const v of new Set([...range(0, 7), ...this.model.values()])) {
      assert.deepEqual(pairs(await this.scan(`v = ${v}`, handle)), want.filter((r) => r[1] === v), `the filter v = ${v} differs from the model`);
    }
  }

  /** Lance can go on writing and compacting, and tiltyard finds the result sound. */
  async checkAndContinue() {
    await this.check();
    await this.byLance(op.remove([5, 105, 305]));
    await this.byLance(op.compact());
    await this.check();
    succeeded(tiltyard('verify', this.dir));
  }

  /** pylance 0.38 reads the same rows (file version 2.0 only). */
  checkWithPylance() {
    const code = 't=lance.dataset(sys.argv[1]).to_table(columns=["id","v"]).sort_by("id");' +
      'print(json.dumps(list(zip(t["id"].to_pylist(),t["v"].to_pylist()))))';
    assert.deepEqual(JSON.parse(python(code, this.dir)), [...this.model].sort((a, b) => a[0] - b[0]), 'pylance reads other rows');
  }
}
