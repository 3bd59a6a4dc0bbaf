// Has stock Lance change a copy of a table, and gives tiltyard the same work to commit.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { scratchTable, tiltyard } from './peers.mjs';
import { commit } from './rows.mjs';

/** Runs `change` on a copy's path, and brings its files over. Gives the copy, and its new `.txn` files in order. */
export async function stageOnCopy(test, location, change) {
  const copy = scratchTable(test);
  const folder = path.join(copy, '_transactions');
  if (fs.existsSync(location)) fs.cpSync(location, copy, { recursive: true });
  const before = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  await change(copy);
  for (const name of ['data', '_deletions', '_indices'].filter((it) => fs.existsSync(path.join(copy, it)))) {
    fs.cpSync(path.join(copy, name), path.join(location, name), { recursive: true, force: false });
  }
  // A compaction's reservation has the same read version, and must go first. It is the smaller file.
  const size = (name) => fs.statSync(path.join(folder, name)).size;
  const names = fs.readdirSync(folder).filter((name) => !before.includes(name));
  names.sort((a, b) => parseInt(a) - parseInt(b) || size(a) - size(b));
  return { copy, files: names.map((name) => path.join(folder, name)) };
}

/** The same, and commits the transactions one by one. Gives the copy. */
export async function replay(test, location, change) {
  const { copy, files } = await stageOnCopy(test, location, change);
  assert.ok(files.length > 0);
  for (const file of files) {
    const { receipts, stderr } = commit(location, [file]);
    assert.equal(receipts[0]?.status, 'committed', JSON.stringify(receipts) + stderr);
  }
  return copy;
}

/** The run gave one receipt: `invalid`, with a message that matches `cause`. */
export function assertInvalid({ stdout }, cause) {
  const receipt = JSON.parse(stdout);
  assert.equal(receipt.status, 'invalid', stdout);
  assert.match(receipt.message, cause);
}

/** `tiltyard verify` fails, and says why. */
export function assertUnsound(location, cause) {
  const { status, stdout, stderr } = tiltyard('verify', location);
  assert.equal(status, 1, stdout + stderr);
  assert.match(stdout + stderr, cause);
}
