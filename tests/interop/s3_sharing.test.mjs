// A busy coordinator on MinIO, 20 ms away: what a version costs, and sharing the table with stock Lance.
import assert from 'node:assert/strict';
import { on } from 'node:events';
import readline from 'node:readline';
import test from 'node:test';
import { FaultProxy, isManifestPut } from './support/fault_proxy.mjs';
import { Minio, TABLE, asVariables, connectOnS3, openOnS3 } from './support/minio.mjs';
import { assertSameRows, driver, jsonLines, peers, sortRows, start, succeeded } from './support/peers.mjs';

const ROUND_TRIP_MS = 20;
/** A coordinator that has not listed the versions for this long lists them again before it puts. */
const IDLE_MS = 1000;
const TURNS = 6;
const row = (id) => [{ id: BigInt(id), value: 0n }];

async function distantTable(t) {
  const minio = await Minio.start(t);
  await (await connectOnS3({ ...minio.options, new_table_data_storage_version: '2.0' })).createTable('events', row(-1));
  const proxy = await FaultProxy.start(t, minio.port, { roundTripMs: ROUND_TRIP_MS });
  return { proxy, options: { ...minio.options, aws_endpoint: proxy.endpoint } };
}

/** `versions(n)` waits for n more of its versions. `stop` gives the ids that it committed. */
function busyCoordinator(t, options, writers) {
  const { child, ended } = start(driver('steady_appends'), [TABLE, writers], { env: asVariables(options) });
  t.after(() => child.kill('SIGKILL'));
  const lines = readline.createInterface(child.stdout);
  return {
    async versions(count) {
      const seen = new Set();
      for await (const [line] of on(lines, 'line', { close: ['close'] })) {
        if (seen.add(JSON.parse(line)[1]).size === count) return;
      }
      assert.fail(`the coordinator ended after ${seen.size} versions: ${(await ended).stderr}`);
    },
    async stop() {
      child.stdin.end();
      return jsonLines(succeeded(await ended)).map(([id]) => id);
    },
  };
}

test('a version takes three round trips', async (t) => {
  const { proxy, options } = await distantTable(t);
  const coordinator = busyCoordinator(t, options, 1);
  await coordinator.versions(TURNS);
  await coordinator.stop();

  // The archive is written in the background, and the data files by the caller.
  const requests = proxy.requests.filter(({ method, url }) => !url.includes('_tiltyard') && !(method === 'PUT' && url.includes('/data/')));
  const puts = requests.flatMap((request, i) => (isManifestPut(request) ? [i] : []));
  assert.ok(puts.length >= TURNS);
  const named = ({ method, url }) => `${method} ${url.match(/_versions|_transactions|data/)}`;
  // The listing that finds rivals' attempts is sent beside a put, so it costs no round trip.
  const seeksRivals = (request) => request === 'GET _transactions';
  assert.ok(requests.slice(puts[0], puts[TURNS - 1]).map(named).filter(seeksRivals).length <= TURNS);
  for (let turn = 1; turn < TURNS; turn++) {
    const [from, to] = [puts[turn - 1], puts[turn]];
    const [put, confirmation, ...together] = requests.slice(from, to).map(named).filter((request) => !seeksRivals(request));
    assert.deepEqual([put, confirmation], ['PUT _versions', 'GET _versions']);
    // The next version's requests are sent at once, and arrive in any order.
    together.sort();
    const mayHaveIdled = requests[to].arrivedMs - requests[from].arrivedMs >= IDLE_MS;
    if (mayHaveIdled && together[0] === 'GET _versions') together.shift();
    const headIsStillThere = ['HEAD _transactions', 'HEAD _versions', 'HEAD data', 'HEAD data'];
    assert.deepEqual(together, ['GET data', ...headIsStillThere, 'PUT _transactions']);
  }
});

async function assertTableHolds(options, ids) {
  const rows = await (await openOnS3(options)).query().toArray();
  assertSameRows(sortRows(rows.map(({ id }) => [Number(id), 0])), sortRows(ids.map((id) => [id, 0])));
}

for (const newcomer of ['the coordinator', 'stock Lance']) {
  test(`neither side starves when ${newcomer} comes second`, async (t) => {
    const { proxy, options } = await distantTable(t);
    const ids = [-1];
    const stock = await openOnS3(options);
    // It throws if Lance gives up, after 20 tries or 30 seconds.
    const append = () => stock.add(row(-ids.length - 1)).then(() => ids.push(-ids.length - 1));
    if (newcomer === 'the coordinator') await append();
    const coordinator = busyCoordinator(t, options, 4);
    if (newcomer === 'stock Lance') await coordinator.versions(3 * TURNS);

    // Each goes on until the other has had its turns, so neither gets through just because the other stopped.
    let served = false;
    await Promise.all([
      coordinator.versions(TURNS).finally(() => { served = true; }),
      (async () => { while (!served || ids.length <= 2 * TURNS) await append(); })(),
    ]);
    const ours = await coordinator.stop();
    t.diagnostic(`${ids.length - 1} stock commits, ${ours.length} of ours, ${proxy.requests.filter(({ status }) => status === 412).length} lost races`);
    await assertTableHolds(options, [...ids, ...ours]);
  });
}

test('pylance, whose lost attempts stay in the store, gets through a busy coordinator', async (t) => {
  const { options } = await distantTable(t);
  const coordinator = busyCoordinator(t, options, 4);
  await coordinator.versions(TURNS);
  const ids = Array.from({ length: TURNS }, (_, i) => -2 - i);
  const script = `
import json, sys, lance, pyarrow
table = lance.dataset(sys.argv[1], storage_options=json.loads(sys.argv[2]))
for id in json.loads(sys.argv[3]):
    rows = pyarrow.table({"id": [id], "value": [0]}, table.schema)
    table = lance.write_dataset(rows, table, mode="append", storage_options=json.loads(sys.argv[2]))
`;
  const { child, ended } = start(`${peers}/py/bin/python`, ['-c', script, TABLE, JSON.stringify(options), JSON.stringify(ids)]);
  t.after(() => child.kill('SIGKILL'));
  succeeded(await ended);
  await coordinator.versions(TURNS);
  await assertTableHolds(options, [-1, ...ids, ...await coordinator.stop()]);
});
