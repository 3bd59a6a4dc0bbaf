import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { binary, readRows, run, succeeded } from './support/peers.mjs';
import { records, seededTable, stageFile, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

test('examples/quick_start.cpp appends its files and deletes a row', async (t) => {
  const table = await seededTable(t);
  const files = [];
  for (const id of range(10, 14)) files.push(`data/${(await stageFile(t, table, records([id]))).name}`);
  const output = succeeded(run(path.join(path.dirname(binary), 'example_quick_start'), [table, ...files]));
  assert.equal(output.match(/^committed/gm).length, files.length, output);
  assert.deepEqual(await readRows(table), zeros(range(0, 14).filter((id) => id !== 3)));
});
