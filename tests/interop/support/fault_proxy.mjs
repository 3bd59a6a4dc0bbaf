// An HTTP proxy between two loopback ports that misbehaves on purpose, and records what it sees.
// It runs in the test's own process, so whatever uses it must be awaited, not run synchronously.
import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const refusal = (status, code) => ({ status, headers: {}, body: Buffer.from(`<Error><Code>${code}</Code></Error>`) });

/** Each is given `ask`, which passes the request on and gives the reply, and the client's side. */
const FAULTS = {
  delay: async ({ ask, answer }) => answer(await sleep(150).then(ask)),
  reset: ({ socket }) => socket.resetAndDestroy(),
  'dropped reply': ({ ask, socket }) => ask().then(() => socket.destroy()),
  'cut reply': async ({ ask, answer }) => answer(await ask(), { cut: true }),
  'late arrival': ({ ask, socket }) => { socket.resetAndDestroy(); return sleep(150).then(ask); },
  '500 after acting': ({ ask, answer }) => ask().then(() => answer(refusal(500, 'InternalError'))),
  500: ({ answer }) => answer(refusal(500, 'InternalError')),
  503: ({ answer }) => answer(refusal(503, 'SlowDown')),
};
export const ALL_FAULTS = Object.keys(FAULTS);
const faithfully = async ({ ask, answer }) => answer(await ask());

export const isManifestPut = ({ method, url }) => method === 'PUT' && url.endsWith('.manifest');

/** For `choose`: the `faults` in turn, on every `period`th request. */
export function inTurn(faults, period) {
  let seen = 0;
  return () => (++seen % period === 0 ? faults[(seen / period) % faults.length] : undefined);
}

export class FaultProxy {
  /** Each has `method`, `url`, `arrivedMs`, `fault`, and the `status` that the server gave, if it was asked. */
  requests = [];
  #pending = new Set();
  #agent = new http.Agent({ keepAlive: true });

  /** `choose(request)` names a fault, or none. Every request takes `roundTripMs` longer. */
  static async start(test, port, { choose = () => undefined, roundTripMs = 0 } = {}) {
    const proxy = Object.assign(new FaultProxy(), { port, choose, roundTripMs });
    const server = http.createServer((request, response) => {
      // Whatever goes wrong on either side reaches the client as one more broken connection.
      const work = proxy.#serve(request, response).catch(() => response.destroy());
      proxy.#pending.add(work);
      work.then(() => proxy.#pending.delete(work));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    proxy.endpoint = `http://127.0.0.1:${server.address().port}`;
    test.after(() => {
      server.close().closeAllConnections();
      proxy.#agent.destroy();
    });
    return proxy;
  }

  /** Waits until no request is held back any more. */
  async drain() { await Promise.all(this.#pending); }

  async #serve(request, response) {
    const { method, url, headers, socket } = request;
    const record = { method, url, arrivedMs: performance.now(), fault: this.choose(request) };
    this.requests.push(record);
    const body = await buffer(request);
    const halfTrip = () => this.roundTripMs > 0 && sleep(this.roundTripMs / 2);
    const ask = async () => {
      await halfTrip();
      const target = { host: '127.0.0.1', port: this.port, agent: this.#agent, method, path: url, headers };
      const [reply] = await once(http.request(target).end(body), 'response');
      record.status = reply.statusCode;
      const whole = { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
      await halfTrip();
      return whole;
    };
    const answer = (reply, { cut = false } = {}) => {
      response.writeHead(reply.status, reply.headers);
      if (cut) response.write(reply.body.subarray(0, reply.body.length >> 1), () => socket.destroy());
      else response.end(reply.body);
    };
    await (FAULTS[record.fault] ?? faithfully)({ ask, answer, socket });
  }
}
