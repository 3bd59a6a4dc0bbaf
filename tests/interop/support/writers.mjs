// Runs drivers/writers.cpp, and keeps the model of what its receipts promise.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { createInterface } from 'node:readline';
import { driver, openTable, rowsIn, start, succeeded, tiltyard } from './peers.mjs';
import { seededTable } from './rows.mjs';
import { range } from './staging.mjs';

const ROWS_EACH = 1000;
const FRAGMENTS = 4;

export class Model {
  static async create(test) {
    const model = new Model();
    model.test = test;
    model.location = await seededTable(test, { fragments: FRAGMENTS, rowsEach: ROWS_EACH });
    /** By id, the acknowledged value. */
    model.rows = new Map(range(0, FRAGMENTS * ROWS_EACH).map((id) => [id, 0]));
    /** By id, a value that may have replaced it. `undefined` is a delete. */
    model.doubts = new Map();
    model.lent = 0;
    return model;
  }

  open() { return openTable(this.location); }

  /** Ids of seeded rows that no other writer changes. */
  lend(count) {
    this.lent += count;
    assert.ok(this.lent <= FRAGMENTS * ROWS_EACH);
    return range(this.lent - count, this.lent);
  }

  apply(id, value) {
    if (value === undefined) this.rows.delete(id);
    else this.rows.set(id, value);
  }

  /** Lance reads every acknowledged change, no refused one, and each row once. */
  async check() {
    const rows = await rowsIn(await this.open());
    const found = new Map(rows);
    assert.equal(found.size, rows.length, 'an id appears twice');
    for (const id of new Set([...found.keys(), ...this.rows.keys()])) {
      if (this.doubts.has(id) && found.get(id) === this.doubts.get(id)) this.apply(id, found.get(id));
      assert.equal(found.get(id), this.rows.get(id), `row ${id} is ${found.get(id)}, and should be ${this.rows.get(id)}`);
    }
    this.doubts.clear();
    succeeded(tiltyard('verify', this.location));
  }
}

/** One process of many threads. */
export class Writers extends EventEmitter {
  committed = 0;
  /** The lines of all other outcomes. */
  refusals = [];

  constructor(model, { threads, intervalMs = 0, seedRows = 256 }) {
    super();
    const settings = [threads, intervalMs, model.lend(seedRows)[0], seedRows];
    Object.assign(this, start(driver('writers'), [model.location, ...settings.map(String)]));
    model.test.after(() => this.child.kill('SIGKILL'));
    createInterface({ input: this.child.stdout }).on('line', (line) => this.#note(model, line));
  }

  #note(model, line) {
    const [word, key, value] = line.split(' ');
    const id = Number(key);
    if (word === 'try') {
      model.doubts.set(id, value === '-' ? undefined : Number(value));
      return;
    }
    if (word === 'committed') {
      model.apply(id, model.doubts.get(id));
      this.committed++;
    } else {
      this.refusals.push(line);
    }
    if (word !== 'unknown') model.doubts.delete(id);
    this.emit('outcome');
  }

  /** Waits for this many more commits. */
  async advance(count) {
    const goal = this.committed + count;
    const died = this.ended.then(({ stderr }) => `the writers ended: ${stderr} ${this.refusals.slice(-3)}`);
    while (this.committed < goal) {
      assert.equal(await Promise.race([once(this, 'outcome').then(() => ''), died]), '');
    }
  }

  async stop() {
    this.child.stdin.end();
    succeeded(await this.ended);
  }

  async kill() {
    this.child.kill('SIGKILL');
    assert.equal((await this.ended).signal, 'SIGKILL');
  }
}
