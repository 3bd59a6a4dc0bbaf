// A busy coordinator on MinIO, 20 ms away: what a version costs, and sharing the table with stock Lance.
import assert from 'node:assert/strict';
import { on } from 'node:events';
import readline from 'node:readline';
import test from 'node:test';
import { FaultProxy, isManifestPut } from './support/fault_proxy.mjs';
import { Minio, TABLE, asVariables, connectOnS3, openOnS3 } from './support/minio.mjs';
import { assertSameRows, driver, jsonLines, sortRows, start, succeeded } from './support/peers.mjs';

const ROUND_TRIP_MS = 20;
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

test('a version takes three requests, beside one check of each file', async (t) => {
  const { proxy, options } = await distantTable(t);
  const coordinator = busyCoordinator(t, options, 1);
  await coordinator.versions(TURNS);
  await coordinator.stop();

  // The archive is written in the background, and the data files by the caller.
  const requests = proxy.requests.filter(({ method, url }) => !url.includes('_tiltyard') && !(method === 'PUT' && url.includes('/data/')));
  const puts = requests.flatMap((request, i) => (isManifestPut(request) ? [i] : []));
  const steady = requests.slice(puts[0], puts[TURNS - 1]).map(({ method, url }) => `${method} ${url.match(/_versions|_transactions|data/)}`);
  const each = ['PUT _versions', 'GET _versions', 'HEAD data', 'PUT _transactions'];
  // A stalled machine makes the coordinator look for the head again before a put.
  const expected = new RegExp(`^(${each.join()},(GET _versions,)?){${TURNS - 1}}$`);
  assert.match(`${steady},`, expected);
});

test('neither side starves when a coordinator joins a busy stock writer', async (t) => {
  const { proxy, options } = await distantTable(t);
  const ids = [-1];
  const stock = await openOnS3(options);
  // Stock Lance gives up after 30 seconds, which on a crowded machine are only a few tries.
  let givenUp = 0;
  const append = () => stock.add(row(-ids.length - 1)).then(() => ids.push(-ids.length - 1), (error) => {
    assert.match(error.message, /retry_timeout/);
    ++givenUp;
  });
  await append();
  const coordinator = busyCoordinator(t, options, 4);

  // Each goes on until the other has had its turns, so neither gets through just because the other stopped.
  let served = false;
  await Promise.all([
    coordinator.versions(TURNS).finally(() => { served = true; }),
    (async () => { while (!served || ids.length <= TURNS) await append(); })(),
  ]);
  const ours = await coordinator.stop();
  t.diagnostic(`${ids.length - 1} stock commits (${givenUp} given up), ${ours.length} of ours, ${proxy.requests.filter(({ status }) => status === 412).length} lost races`);

  const rows = await (await openOnS3(options)).query().toArray();
  assertSameRows(sortRows(rows.map(({ id }) => [Number(id), 0])), sortRows([...ids, ...ours].map((id) => [id, 0])));
});
