// Real threads and processes on one table, beside stock Lance, with crashes.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonLines, openTable, peers, start, succeeded, tiltyard } from './support/peers.mjs';
import { manifests, records } from './support/rows.mjs';
import { range } from './support/staging.mjs';
import { Model, Writers } from './support/writers.mjs';

const LOST_A_RACE = /concurrent|conflict|contention/i;

/** Repeats a call that stock Lance gave up after losing races. It makes no promise to get through. */
async function insist(call) {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (tries === 20 || !LOST_A_RACE.test(error.message)) throw error;
    }
  }
}

/** Lance races `writers` for a second. It might never win, so they are then paused until it has. */
async function beside(writers, call) {
  const hold = setTimeout(() => writers.child.kill('SIGSTOP'), 1000);
  try {
    await insist(call);
  } finally {
    clearTimeout(hold);
    writers.child.kill('SIGCONT');
  }
}

/** The log has an entry for each commit, with no offset missing or repeated. */
function assertWholeLog(model, least, most = least) {
  const entries = jsonLines(succeeded(tiltyard('log', '--json', model.location)));
  assert.deepEqual(entries.map((entry) => entry.offset), range(0, entries.length));
  assert.equal(new Set(entries.map((entry) => entry.uuid)).size, entries.length);
  assert.ok(least <= entries.length && entries.length <= most, `${entries.length} entries for ${least} commits`);
}

test('64 threads lose nothing beside a stock writer', async (t) => {
  const model = await Model.create(t);
  // The interval leaves Lance a chance to win a version. Both sides change rows of fragment 0.
  const writers = new Writers(model, { threads: 64, intervalMs: 150, seedRows: 512 });
  const lance = await openTable(model.location);
  for (const round of range(0, 3)) {
    await writers.advance(64);
    const [deleted, updated] = model.lend(2);
    const added = -1 - round;
    await beside(writers, () => lance.add(records([added])));
    await beside(writers, () => lance.delete(`id = ${deleted}`));
    await beside(writers, () => lance.update({ where: `id = ${updated}`, valuesSql: { value: 'value + 7' } }));
    model.apply(added, 0);
    model.apply(deleted, undefined);
    model.apply(updated, 7);
  }
  // How many commits fall into one interval depends on the machine. So go on until they have shared
  // versions, four to one on average. If they never do, this fails when the writers are timed out.
  do await writers.advance(64);
  while (manifests(model.location).length >= writers.committed / 4);
  await writers.stop();
  assert.deepEqual(writers.refusals, []);
  await model.check();
  assertWholeLog(model, writers.committed);
});

test('several processes share a table', async (t) => {
  const model = await Model.create(t);
  const all = range(0, 3).map(() => new Writers(model, { threads: 8 }));
  // Otherwise one process might be through before another has started.
  await Promise.all(all.map((writers) => writers.advance(1)));
  await Promise.all(all.map(async (writers) => {
    await writers.advance(200);
    await writers.stop();
  }));
  assert.deepEqual(all.flatMap((writers) => writers.refusals), []);
  await model.check();
  assertWholeLog(model, all.reduce((sum, writers) => sum + writers.committed, 0));
});

test('kill -9 at any moment loses no acknowledged row', async (t) => {
  const model = await Model.create(t);
  const threads = 8;
  let committed = 0;
  const crash = async () => {
    const writers = new Writers(model, { threads, seedRows: 64 });
    await writers.advance(Math.floor(Math.random() * 60));
    await sleep(Math.random() * 30);
    await writers.kill();
    assert.deepEqual(writers.refusals, []);
    committed += writers.committed;
  };
  for (const round of range(1, 7)) {
    await Promise.all([crash(), crash()]);
    await model.check();
    assertWholeLog(model, committed, committed + round * 2 * threads);
  }
});

test('stock cleanup, running all the while, loses no acknowledged row', async (t) => {
  const model = await Model.create(t);
  const all = range(0, 2).map(() => new Writers(model, { threads: 8, intervalMs: 20 }));
  await Promise.all(all.map((writers) => writers.advance(1)));
  const script = `
import datetime, re, sys, lance
removed = passes = 0
while removed < 100 or passes < 10:
    try:
        removed += lance.dataset(sys.argv[1]).cleanup_old_versions(datetime.timedelta(0)).old_versions
        passes += 1
    except OSError as error:
        # Lance gives up if a file that it has listed is gone, and a writer that loses a race removes its own.
        if not re.search(r'/_(transactions|deletions|versions)/\\S+ not found', str(error)):
            raise`;
  succeeded(await start(path.join(peers, 'py', 'bin', 'python'), ['-c', script, model.location]).ended);
  await Promise.all(all.map(async (writers) => {
    await writers.advance(50);
    await writers.stop();
  }));
  // Once cleanup has removed versions, a change may be too old to rebase, or it may be impossible to
  // tell whether it landed. No other refusal is allowed.
  assert.deepEqual(all.flatMap((writers) => writers.refusals).filter((line) => !/^(conflict|unknown) /.test(line)), []);
  await model.check();
});

test('stock compaction and cleanup between commits lose no row, and revive none', async (t) => {
  const model = await Model.create(t);
  const writers = new Writers(model, { threads: 8 });
  for (let round = 0; round < 3; round++) {
    await writers.advance(100);
    // The writers are paused at any point of a commit. By the time they go on, cleanup has removed the
    // version that they are about to put, so its name is free again.
    writers.child.kill('SIGSTOP');
    const lance = await openTable(model.location);
    await insist(() => lance.optimize());
    await lance.add(records([-1 - round]));
    model.apply(-1 - round, 0);
    assert.ok((await lance.optimize({ cleanupOlderThan: new Date() })).prune.oldVersionsRemoved > 0);
    writers.child.kill('SIGCONT');
  }
  await writers.advance(100);
  await writers.stop();
  await model.check();
});
