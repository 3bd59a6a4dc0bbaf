#!/usr/bin/env node
// Usage: run.mjs [--part K/N] [REGEX]. Runs the cases whose name matches; see README.md.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { op, range, Table } from '../interop/support/staging.mjs';

const ORDERED = ['--ordered-rewrites'];
const tables = {
  plain: {},
  indexed: { indexed: true },
  stable: { stableRowIds: true, indexed: true, fileVersion: '2.2' },
  stablebare: { stableRowIds: true },
};

// Two transactions made with different k touch the same fragments but no common row.
const operations = (k) => ({
  append: op.append(range(1000 * k, 1000 * k + 10)),
  remove: op.remove([10 + k, 110 + k]),
  update: op.update([20 + k, 220 + k], 50 + k),
  upsert: op.upsert([30 + k, 5000 + k], 60 + k),
  compact: op.compact(),
  index: op.index(),
  addColumn: op.addColumn(),
  dropColumn: op.dropColumn(),
  overwrite: op.overwrite(range(9000 * k, 9000 * k + 5)),
  restore: op.restoreFirst(),
});
const names = Object.keys(operations(1));
const rowOperations = ['append', 'remove', 'update', 'upsert'];

// Row: the transaction that commits second. Column: the one that won, in the order of `names`.
// C commits, X conflicts, ? may do either, O commits once rewrites are declared ordered.
const outcomes = {
  append:     'C C C C C C C C X X',
  remove:     'C C C C O C ? C X X',
  update:     'C C C C O C X C X X',
  upsert:     'C C C C O C X C X X',
  compact:    'C O O O X ? X C X X',
  index:      'C C C C ? ? C C X X',
  addColumn:  '? ? X X X C X X X X',
  dropColumn: 'C C C C C C X X X X',
  overwrite:  'C C C C C C C C X C',
  restore:    'C C C C C C C C C C',
};

function expect(receipt, ...statuses) {
  assert.ok(statuses.includes(receipt.status), `expected ${statuses.join(' or ')}, got ${JSON.stringify(receipt)}`);
}

const cases = [];
const add = (name, table, body) => cases.push({ name, table, body });

for (const [kind, options] of Object.entries({ ...tables, v1names: { v1Names: true } })) {
  for (const name of names) {
    add(`single/${kind}/${name}`, options, async (table) => {
      expect(table.commit([await table.stage(operations(1)[name])])[0], 'committed');
      if (table.fileVersion === '2.0') table.checkWithPylance();
      await table.checkAndContinue();
    });
  }
}

for (const [kind, options] of Object.entries(tables)) {
  for (const second of names) {
    outcomes[second].split(' ').forEach((outcome, column) => {
      const first = names[column];
      const race = (flags, statuses) => async (table) => {
        const a = await table.stage(operations(1)[first]);
        const b = await table.stage(operations(2)[second]);
        expect(table.commit([a], flags)[0], 'committed');
        expect(table.commit([b], flags)[0], ...statuses);
        await table.checkAndContinue();
      };
      const statuses = { C: ['committed'], X: ['conflict'] }[outcome] ?? ['committed', 'conflict'];
      add(`pair/${kind}/${second}-after-${first}`, options, race([], statuses));
      if (outcome === 'O') add(`across/${kind}/${second}-after-${first}`, options, race(ORDERED, ['committed']));
    });
  }

  add(`overlap/${kind}/two-updates-of-one-row`, options, async (table) => {
    const staged = [await table.stage(op.update([40, 41], 70)), await table.stage(op.update([41, 42], 71))];
    const [a, b] = table.commit(staged);
    expect(a, 'committed');
    expect(b, 'conflict');
    assert.equal(b.retryable, true);
    await table.checkAndContinue();
  });

  add(`overlap/${kind}/update-of-a-deleted-row`, options, async (table) => {
    const [a, b] = table.commit([await table.stage(op.remove([40])), await table.stage(op.update([40], 71))]);
    expect(a, 'committed');
    expect(b, 'conflict');
    await table.checkAndContinue();
  });

  add(`fold/${kind}/twenty-appends-and-deletes`, options, async (table) => {
    const staged = [];
    for (const i of range(0, 10)) {
      staged.push(await table.stage(op.append(range(1000 + 10 * i, 1010 + 10 * i))));
      staged.push(await table.stage(op.remove([10 + i, 210 + i])));
    }
    const before = await table.version();
    const receipts = table.commit(staged);
    receipts.forEach((receipt) => expect(receipt, 'committed'));
    assert.deepEqual(receipts.map((r) => r.offset - receipts[0].offset), range(0, 20), 'offsets follow argument order');
    assert.ok((await table.version()) - before <= 4, 'twenty transactions share at most four versions');
    await table.checkAndContinue();
  });

  add(`fold/${kind}/a-stale-lance-writer-sees-the-conflict`, options, async (table) => {
    const stale = await table.open();
    const staged = [];
    for (const o of [op.append([1000]), op.remove([10]), op.update([11], 70), op.remove([312])]) staged.push(await table.stage(o));
    table.commit(staged).forEach((receipt) => expect(receipt, 'committed'));
    await table.byLance(op.update([10, 11, 13, 312], 71), stale);
    await table.checkAndContinue();
  });

  for (const name of rowOperations) {
    add(`foreign/${kind}/delete-after-lance-${name}`, options, async (table) => {
      const staged = await table.stage(op.remove([12, 112, 222]));
      await table.byLance(operations(1)[name]);
      expect(table.commit([staged])[0], 'committed');
      await table.checkAndContinue();
    });
  }

  add(`once/${kind}/a-resubmitted-append`, options, async (table) => {
    const staged = await table.stage(op.append(range(1000, 1010)));
    const [first] = table.commit([staged]);
    await table.byLance(op.append([2000]));
    const [again] = table.commit([staged]);
    expect(again, 'committed');
    assert.deepEqual([again.version, again.offset], [first.version, first.offset]);
    await table.checkAndContinue();
  });
}

/** By their options, tables that no case has touched. Copying one is quicker than having Lance make it. */
const originals = new Map();

async function newTable(options) {
  const key = JSON.stringify(options);
  if (!originals.has(key)) originals.set(key, await Table.create(options));
  return originals.get(key).copyApart();
}

/** Whether the case passed. */
async function attempt({ name, table: options, body }) {
  const table = await newTable(options);
  try {
    await body(table);
    table.dispose();
    return true;
  } catch (error) {
    console.log(`FAIL ${name}: ${error.message.split('\n').slice(0, 3).join(' ').slice(0, 300)}`);
    if (process.env.KEEP) console.log(`  kept ${table.dir}`);
    else table.dispose();
    return false;
  }
}

const { values, positionals } = parseArgs({ options: { part: { type: 'string', default: '1/1' } }, allowPositionals: true });
const [part, parts] = values.part.split('/').map(Number);
const pattern = new RegExp(positionals[0] ?? '');
const chosen = cases.filter((c) => pattern.test(c.name)).filter((_, i) => i % parts === part - 1);
let passed = 0;
for (const each of chosen) if (await attempt(each)) passed++;
for (const table of originals.values()) table.dispose();
console.log(`${passed} passed, ${chosen.length - passed} failed`);
process.exitCode = passed > 0 && passed === chosen.length ? 0 : 1;
