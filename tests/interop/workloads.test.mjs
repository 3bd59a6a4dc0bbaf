// `bench` and `demo` leave real tables, whose rows Lance finds as they say.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertSameRows, binary, openTable, readRows, run, scratchTable, succeeded, tiltyard } from './support/peers.mjs';
import { manifests, seededTable } from './support/rows.mjs';

const SEED_ROWS = 64_000;

function bench(table, ...args) {
  const report = JSON.parse(succeeded(tiltyard('bench', '--json', '--keep-free', '100', ...args, table)));
  assert.deepEqual([report.failed, report.check], [0, 'ok']);
  assert.ok(report.ok > 0 && report.p50_ms <= report.p99_ms && report.peak_rss_mib > 0, JSON.stringify(report));
  return report;
}

const readModel = (file) => fs.readFileSync(file, 'utf8').trimEnd().split('\n').map((line) => line.split(',').map(Number));

for (const width of ['--writers', '--in-flight']) {
  for (const [workload, seeded, added] of [['append', 1, 1], ['commit', 1, 1], ['delete', SEED_ROWS, -1], ['update', SEED_ROWS, 0]]) {
    test(`bench --workload ${workload} ${width} 8`, async (t) => {
      const table = scratchTable(t);
      const report = bench(table, '--workload', workload, width, '8', '--seconds', '0.2', '--fragments', '5');
      const lance = await openTable(table);
      assert.equal(await lance.countRows(), seeded + 5 + added * report.ok + report.rows_refilled);
      assert.equal(await lance.countRows('value = 1'), workload === 'update' ? report.ok : 0);
      const written = manifests(table).slice(0, report.versions_added);
      assert.equal(report.manifest_bytes, written.reduce((sum, name) => sum + fs.statSync(path.join(table, '_versions', name)).size, 0));
      assert.ok(Object.values(report.stages).every((stage) => stage.batches > 0));
    });
  }
}

test('bench --workload mixed commits every compaction and every row change', async (t) => {
  const table = scratchTable(t);
  const model = `${table}.csv`;
  const { compactions, crossed_compaction: crossed } = bench(table, '--workload', 'mixed', '--writers', '8', '--seconds', '2', '--model', model);
  assert.ok(compactions.ok > 0);
  assert.equal(compactions.failed, 0);
  assert.ok(crossed + compactions.crossed_compaction > 0, 'the two sides met');
  assertSameRows(await readRows(table), readModel(model));
  succeeded(tiltyard('verify', table));
});

test('bench and demo refuse a table that exists, and bench a disk without room', async (t) => {
  const table = await seededTable(t);
  for (const command of ['bench', 'demo']) assert.equal(tiltyard(command, table).status, 1);
  assert.equal(manifests(table).length, 1);

  const unmade = scratchTable(t);
  const { status, stderr } = tiltyard('bench', '--keep-free', `${2 ** 40}`, unmade);
  assert.equal(status, 1);
  assert.match(stderr, /free/);
  assert.equal(fs.existsSync(unmade), false);
});

test('demo checks its rows, and stays under 200 MiB', async (t) => {
  const table = scratchTable(t);
  const output = succeeded(tiltyard('demo', table));
  assert.equal((await readRows(table)).length, Number(/ok: all (\d+) rows/.exec(output)[1]));
  assert.ok(parseInt(succeeded(run('du', ['-sm', table]))) < 200);
});

test('demo without a table leaves nothing behind', (t) => {
  const folder = path.dirname(scratchTable(t));
  assert.match(succeeded(run(binary, ['demo'], { env: { ...process.env, TMPDIR: folder } })), /check +ok/);
  assert.deepEqual(fs.readdirSync(folder), []);
});
