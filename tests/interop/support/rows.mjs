// Tables of `id` and `value`, and transactions on them that are written by hand.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { binary, jsonLines, lancedb, run, scratchTable } from './peers.mjs';
import { range } from './staging.mjs';

export const records = (ids, value = 0) => ids.map((id) => ({ id: BigInt(id), value: BigInt(value) }));
/** What `readRows` gives for unchanged rows. */
export const zeros = (ids) => ids.map((id) => [id, 0]);

async function create(location, rows) {
  const storageOptions = { new_table_data_storage_version: '2.0', new_table_enable_v2_manifest_paths: 'true' };
  const database = await lancedb.connect(path.dirname(location), { storageOptions });
  return database.createTable(path.basename(location, '.lance'), rows);
}

/** Lance makes a table with ids from 0, one version for each fragment. Gives its path. */
export async function seededTable(test, { fragments = 1, rowsEach = 10 } = {}) {
  const location = scratchTable(test);
  const handle = await create(location, records(range(0, rowsEach)));
  for (const i of range(1, fragments)) await handle.add(records(range(i * rowsEach, (i + 1) * rowsEach)));
  return location;
}

export const dataFiles = (location) => fs.readdirSync(path.join(location, 'data'));

/** The file of a table that has only one, of ten rows. */
export function seedFile(location) {
  const [name] = dataFiles(location);
  return { name, size: fs.statSync(path.join(location, 'data', name)).size, rows: 10 };
}

/** Newest first. */
export const manifests = (location) => fs.readdirSync(path.join(location, '_versions')).filter((name) => name.endsWith('.manifest')).sort();

/** Lance writes `rows` as a file, which is put under the table's `data/`. */
export async function stageFile(test, location, rows) {
  const donor = scratchTable(test);
  await create(donor, rows);
  const [name] = dataFiles(donor);
  const file = path.join(location, 'data', name);
  fs.cpSync(path.join(donor, 'data', name), file);
  return { name, file, size: fs.statSync(file).size, rows: rows.length };
}

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

/** Protobuf bytes, from field numbers to numbers, strings, messages or lists of them. */
function encode(message) {
  const field = (number, value) => {
    if (typeof value === 'number') return Buffer.from([...varint(number * 8), ...varint(value)]);
    const bytes = typeof value === 'string' ? Buffer.from(value) : encode(value);
    return Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length), ...bytes]);
  };
  return Buffer.concat(Object.entries(message).flatMap(([number, values]) => [values].flat().map((value) => field(Number(number), value))));
}

const fragment = ({ name, size, rows, fields = [0, 1] }) => ({ 2: { 1: name, 2: fields, 3: [0, 1], 4: 2, 6: size }, 4: rows });

export const operations = {
  append: (file) => ({ 100: { 1: fragment(file) } }),
  dropFragment: (id) => ({ 101: { 2: id } }),
  /** Writes the deletion file too. `file` is that of fragment 0. */
  deleteRow(location, readVersion, file, offset) {
    const bitmap = Buffer.from(new Uint16Array([12346, 0, 1, 0, 0, 0, 16, 0, offset]).buffer);
    fs.mkdirSync(path.join(location, '_deletions'), { recursive: true });
    fs.writeFileSync(path.join(location, '_deletions', `0-${readVersion}-${offset}.bin`), bitmap);
    return { 101: { 1: { ...fragment(file), 3: { 1: 1, 2: readVersion, 3: offset, 4: 1 } } } };
  },
};

/** Writes a `.txn` file beside the table, and gives its path. */
export function transactionFile(location, readVersion, operation, uuid = randomUUID()) {
  const file = path.join(path.dirname(location), `${randomUUID()}.txn`);
  fs.writeFileSync(file, encode({ 1: readVersion, 2: uuid, ...operation }));
  return file;
}

/** A `.txn` file that appends `ids`, staged on version 1. */
export async function stagedAppend(test, location, ids) {
  return transactionFile(location, 1, operations.append(await stageFile(test, location, records(ids))));
}

/** Runs `tiltyard commit --json`, and adds its `receipts` to the result. */
export function commit(location, files, { flags = [], ...options } = {}) {
  const result = run(binary, ['commit', '--json', ...flags, location, ...files], options);
  return { ...result, receipts: jsonLines(result.stdout) };
}
