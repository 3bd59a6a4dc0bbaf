// Lance 13 for the tests that are written in Python. It answers each line of JSON with one.
//
// Rows come and go as Arrow IPC files, straight to and from the native library. Its JavaScript
// wrapper would rebuild them in Arrow for Node, which loses some types and nulls.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { peers } from './peers.mjs';

const native = createRequire(import.meta.url)(path.join(peers, 'node/node_modules/@lancedb/lancedb/dist/native.js'));

const connect = (table, storageOptions = {}) => native.Connection.new(path.dirname(table), { storageOptions });
const nameOf = (table) => path.basename(table, '.lance');
/** By table, handles that stay at the version where they were opened, until they write. */
const held = new Map();
const open = async (table) => held.get(table) ?? (await connect(table)).openTable(nameOf(table), []);

/** Writes each batch to a file of its own beside `file`, and gives their paths. */
async function save(query, file) {
  const batches = await query.execute();
  const files = [];
  for (let batch = await batches.next(); batch !== null; batch = await batches.next()) {
    files.push(`${file}.${files.length}`);
    fs.writeFileSync(files.at(-1), batch);
  }
  return files;
}

const commands = {
  async create({ table, file, version, stable }) {
    const options = { new_table_data_storage_version: version, new_table_enable_stable_row_ids: String(stable) };
    await (await connect(table, options)).createTable(nameOf(table), fs.readFileSync(file), 'create', []);
  },
  hold: async ({ table }) => { held.set(table, await open(table)); },
  letGo: async ({ table }) => held.delete(table),
  update: async ({ table, where, values }) => (await open(table)).update(where, Object.entries(values)),
  branch: async ({ table, name }) => { await (await (await open(table)).branches()).create(name); },
  append: async ({ table, file }) => (await open(table)).add(fs.readFileSync(file), 'append'),
  upsert: async ({ table, file, on }) => (await open(table)).mergeInsert(on).whenMatchedUpdateAll().whenNotMatchedInsertAll().execute(fs.readFileSync(file)),
  delete: async ({ table, where }) => (await open(table)).delete(where),
  index: async ({ table, column, kind }) => (await open(table)).createIndex(native.Index[kind](), column, true),
  /** It also brings the indices up to date. */
  compact: async ({ table }) => (await (await open(table)).optimize()).compaction,
  take: async ({ table, file, offsets }) => save((await open(table)).takeOffsets(offsets), file),
  /** A search for a vector is exact: it reads every partition, and refines every candidate. */
  async search({ table, file, text, vector, limit }) {
    const plain = (await open(table)).query();
    const query = vector ? plain.nearestTo(Float32Array.from(vector)) : plain;
    if (vector) query.refineFactor(1000); else query.fullTextSearch({ query: text });
    query.limit(limit);
    return save(query, file);
  },
  async scan({ table, file, where, columns }) {
    const query = (await open(table)).query();
    if (where) query.onlyIf(where);
    if (columns) query.selectColumns(columns.filter((name) => name !== '_rowid'));
    if (columns?.includes('_rowid')) query.withRowId();
    return { plan: where ? await query.explainPlan(false) : '', files: await save(query, file) };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { command, ...options } = JSON.parse(line);
  const answer = await commands[command](options).then((result) => ({ result }), (error) => ({ error: error.message }));
  console.log(JSON.stringify(answer));
}
