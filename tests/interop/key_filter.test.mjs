// A version has a filter of inserted keys only where Lance 13's upserts use one, and leaving it out
// lets no duplicate in.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { binary, lancedb, openTable, python, scratchTable, start } from './support/peers.mjs';

const FILTER_BYTES = 32_768;
const CLIENT = fileURLToPath(new URL('../../python', import.meta.url));

/** `checks` is whether Lance's own upsert looks for a racing key, and `filter` whether ours should help it to. */
const cases = [
  { name: 'int64', types: ['int64'], checks: true, filter: true },
  { name: 'uint32', types: ['uint32'], checks: true, filter: true },
  { name: 'string', types: ['string'], checks: true, filter: true },
  { name: 'composite', types: ['int32', 'large_string'], checks: true, filter: true },
  { name: 'half_indexed', types: ['int64', 'int64'], indexed: 1, checks: true, filter: true },
  { name: 'int16', types: ['int16'], checks: true, filter: false },
  { name: 'no_primary_key', types: ['int64'], primary: false, checks: false, filter: false },
  { name: 'indexed', types: ['int64'], indexed: 1, checks: false, filter: false },
  { name: 'all_indexed', types: ['int64', 'int64'], indexed: 2, checks: false, filter: false },
];

/** Runs `code` for each case, with its `uri`, its key columns `on`, and `row(key)`. */
const forEachCase = (root, code, ...args) => python(`
for case in json.loads(sys.argv[2]):
    uri, on = f"{sys.argv[1]}/{case['name']}.lance", [f"k{at}" for at in range(len(case["types"]))]
    marks = {"lance-schema:unenforced-primary-key": "true"} if case.get("primary", True) else None
    schema = pa.schema([pa.field(name, kind, False, marks) for name, kind in zip(on, case["types"])])
    row = lambda key: pa.table({name: [key] for name in on}).cast(schema)
    ${code}`, root, JSON.stringify(cases), ...args);

async function withServer(root, use) {
  const { child, ended } = start(binary, ['serve', '--root', root, '--listen', '127.0.0.1:0']);
  try {
    for await (const line of createInterface({ input: child.stderr })) {
      const address = / serves .* on (\S+)$/.exec(line)?.[1];
      if (address) return use(address);
    }
    return assert.fail(`the server ended: ${(await ended).stderr}`);
  } finally {
    child.kill();
    child.stderr.resume();
    await ended;
  }
}

function upsertByLance(handle, types, key) {
  const spelt = (type) => (type.endsWith('string') ? `${key}` : type === 'int64' ? BigInt(key) : key);
  const row = Object.fromEntries(types.map((type, at) => [`k${at}`, spelt(type)]));
  return handle.mergeInsert(Object.keys(row)).whenMatchedUpdateAll().whenNotMatchedInsertAll().execute([row]);
}

function hasFilter(location, version) {
  const folder = path.join(location, '_transactions');
  return fs.readdirSync(folder)
    .some((name) => parseInt(name) === version - 1 && fs.statSync(path.join(folder, name)).size > FILTER_BYTES);
}

test('stale upserts by Lance, over one through tiltyard', async (t) => {
  const root = path.dirname(scratchTable(t));
  const at = (name) => path.join(root, `${name}.lance`);
  forEachCase(root, 'lance.write_dataset(row(1), uri)');
  const stale = new Map();
  for (const { name, indexed = 0 } of cases) {
    const handle = await openTable(at(name));
    for (let key = 0; key < indexed; key++) await handle.createIndex(`k${key}`, { config: lancedb.Index.btree() });
    stale.set(name, [handle, await openTable(at(name))]);
  }
  await withServer(root, (address) => forEachCase(root, `sys.path.insert(0, sys.argv[4]); import tiltyard
    tiltyard.Client(sys.argv[3], timeout=300).table(case["name"] + ".lance").append(row(100), on=on)`, address, CLIENT));

  for (const { name, types, indexed = 0, checks, filter } of cases) {
    await t.test(name, async () => {
      const ours = indexed + 2;
      const [other, same] = stale.get(name);
      const { numAttempts } = await upsertByLance(other, types, 200);
      await upsertByLance(same, types, 100);
      assert.equal(await (await openTable(at(name))).countRows(), checks ? 3 : 4);
      assert.equal(numAttempts, checks && !filter ? 2 : 1);
      assert.equal(hasFilter(at(name), ours), filter);
    });
  }
});
