// A file is committed only under a name that Lance opens as it is.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertInvalid, assertUnsound } from './support/copies.mjs';
import { python, readRows, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { commit, operations, records, seededTable, stagedAppend, stageFile, transactionFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

/** A file with the row 10, under `data/NAME`. */
async function stageAs(t, location, name) {
  const staged = await stageFile(t, location, records([10]));
  const file = path.join(location, 'data', name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.renameSync(staged.file, file);
  return { ...staged, name, file };
}

/** pylance appends each `[table, name]`, whatever the name. Gives whether it can then scan each table. */
const appendWithPylance = (pairs) => JSON.parse(python(`
import os
def scans(location, name):
    file = lance.fragment.DataFile(name, [0, 1], [0, 1], 2, 0, os.path.getsize(f"{location}/data/{name}"))
    append = lance.LanceOperation.Append([lance.FragmentMetadata(0, [file], 1)])
    table = lance.LanceDataset.commit(location, append, read_version=1)
    try:
        return table.to_table().num_rows == 11
    except (OSError, ValueError):
        return False
print(json.dumps([scans(*pair) for pair in json.loads(sys.argv[1])]))`, JSON.stringify(pairs)));

test('append takes exactly the names that both Lances can open', async (t) => {
  const punctuation = range(32, 127).map((code) => String.fromCharCode(code)).filter((c) => !/[a-z0-9]/i.test(c));
  const names = [...punctuation.map((c) => `a${c}b.lance`), 'day=1/part.lance', 'données.lance', 'a%20b.lance', '...', 'plain'];
  const original = await seededTable(t);
  const copyWith = async (name) => {
    const location = scratchTable(t);
    fs.cpSync(original, location, { recursive: true });
    await stageAs(t, location, name);
    return location;
  };
  const theirs = [];
  for (const name of names) theirs.push([await copyWith(name), name]);
  const opens = appendWithPylance(theirs);
  assert.ok(opens.includes(true) && opens.includes(false));

  for (const [i, [stock, name]] of theirs.entries()) {
    assert.equal(await readRows(stock).then(() => true, () => false), opens[i], `the two Lances differ on ${name}`);
    const location = await copyWith(name);
    const result = tiltyard('append', '--json', location, `data/${name}`);
    if (opens[i]) {
      succeeded(result);
      succeeded(tiltyard('verify', stock));
    } else {
      assertInvalid(result, /Lance cannot open/);
      assertUnsound(stock, /Lance cannot open/);
    }
    assert.deepEqual(await readRows(location), zeros(range(0, opens[i] ? 11 : 10)), name);
  }
});

test('every kind of file is held to that', async (t) => {
  const location = await seededTable(t, { rowsEach: 1 });
  const [good, bad] = [await stageAs(t, location, 'good.lance'), await stageAs(t, location, 'é.lance')];
  const fragment = (file) => operations.append(file)[100][1];
  const uuid = 'AAAAAAAAAAAAAAAA';
  const indexFolder = path.join(location, '_indices', '41414141-4141-4141-4141-414141414141');
  fs.mkdirSync(indexFolder, { recursive: true });
  fs.writeFileSync(path.join(indexFolder, 'é.lance'), 'index');
  const ROW_0 = String.fromCharCode(...new Uint8Array(new Uint16Array([12346, 0, 1, 0, 0, 0, 16, 0, 0]).buffer));
  const kinds = {
    append: operations.append(bad),
    update: { 108: { 3: fragment(bad) } },
    replacement: { 111: { 1: { 1: 0, 2: fragment(bad)[2] } } },
    overlay: { 115: { 1: { 1: 0, 2: { 1: fragment(bad)[2], 2: ROW_0 } } } },
    'row ids': { 100: { 1: { ...fragment(good), 6: { 1: 'é' } } } },
    'update stamps': { 100: { 1: { ...fragment(good), 8: { 1: 'é' } } } },
    'creation stamps': { 100: { 1: { ...fragment(good), 10: { 1: 'é' } } } },
    index: { 103: { 1: { 1: { 1: uuid }, 2: 0, 3: 'by_id', 4: 1, 5: ROW_0, 10: { 1: 'é.lance' } } } },
  };
  for (const [kind, operation] of Object.entries(kinds)) {
    await t.test(kind, () => assertInvalid(commit(location, [transactionFile(location, 1, operation)]), /cannot open a file named "é/));
  }
});

test('a table takes commits once such a file has been moved to where Lance looks', async (t) => {
  const location = await seededTable(t);
  const { file } = await stageAs(t, location, 'é.lance');
  assert.deepEqual(appendWithPylance([[location, 'é.lance']]), [false]);
  fs.renameSync(file, path.join(location, 'data', '%C3%A9.lance'));
  succeeded(commit(location, [await stagedAppend(t, location, [11])]));
  assert.deepEqual(await readRows(location), zeros(range(0, 12)));
});

test('a table that already has such a name takes commits, and can be rid of it', async (t) => {
  const location = await seededTable(t);
  await stageAs(t, location, 'day=1/part.lance');
  assert.deepEqual(appendWithPylance([[location, 'day=1/part.lance']]), [false]);
  succeeded(commit(location, [await stagedAppend(t, location, [11])]));
  succeeded(commit(location, [transactionFile(location, 3, operations.dropFragment(1))]));
  assertInvalid(commit(location, [transactionFile(location, 4, { 106: { 1: 2 } })]), /Lance cannot open/);
  assert.deepEqual(await readRows(location), zeros([...range(0, 10), 11]));
  succeeded(tiltyard('verify', location));
});
