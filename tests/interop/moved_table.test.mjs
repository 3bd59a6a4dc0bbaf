// A table whose folder is renamed in the midst of a commit.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { binary, readRows, scratchTable } from './support/peers.mjs';
import { commit, seededTable, stagedAppend, zeros } from './support/rows.mjs';
import { range } from './support/staging.mjs';

test('a commit that landed just before its table was moved is unknown', async (t) => {
  const [location, moved] = [await seededTable(t), scratchTable(t)];
  const file = await stagedAppend(t, location, [10]);
  const shim = path.join(path.dirname(binary), 'libfault_shim.so');
  const { receipts } = commit(location, [file], { env: { ...process.env, LD_PRELOAD: shim, MOVE_FROM: location, MOVE_TO: moved } });
  assert.deepEqual(await readRows(moved), zeros(range(0, 11)));
  assert.deepEqual([receipts[0].status, receipts[0].retryable], ['unknown', false]);

  // Where the table is now, the same transaction gets its receipt.
  assert.equal(commit(moved, [file]).receipts[0].duplicate, true);
});
