// A branch and a shallow clone are tables of their own, whose older files lie in their parent.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { jsonLines, lancedb, openTable, readRows, succeeded, tiltyard } from './support/peers.mjs';
import { records, stageFile } from './support/rows.mjs';
import { Model, Writers } from './support/writers.mjs';

/** Each forks `parent`, and gives the fork's path and a way for Lance to open it. */
const forks = {
  async branch(parent) {
    await (await (await openTable(parent)).branches()).create('trial');
    return { location: path.join(parent, 'tree', 'trial'), open: async () => (await (await openTable(parent)).branches()).checkout('trial') };
  },
  async 'shallow clone'(parent) {
    await (await lancedb.connect(path.dirname(parent))).cloneTable('copy', parent);
    const location = path.join(path.dirname(parent), 'copy.lance');
    return { location, open: () => openTable(location) };
  },
};

for (const [kind, fork] of Object.entries(forks)) {
  test(`commits to a ${kind} leave its parent alone`, async (t) => {
    const model = await Model.create(t);
    const parent = model.location;
    // The fork inherits a deletion file, and a manifest of ours with its place in the parent's log.
    const [gone] = model.lend(1);
    await (await openTable(parent)).delete(`id = ${gone}`);
    succeeded(tiltyard('append', parent, (await stageFile(t, parent, records([-1]))).file));
    model.apply(gone, undefined);
    model.apply(-1, 0);
    const inherited = await readRows(parent);

    Object.assign(model, await fork(parent));
    const writers = new Writers(model, { threads: 4 });
    await writers.advance(40);
    await writers.stop();
    assert.deepEqual(writers.refusals, []);
    await model.check();
    assert.equal(jsonLines(succeeded(tiltyard('log', '--json', model.location))).length, writers.committed);

    const lance = await model.open();
    await lance.add(records([-2]));
    await lance.optimize();
    model.apply(-2, 0);
    await model.check();
    assert.deepEqual(await readRows(parent), inherited);
    succeeded(tiltyard('verify', parent));
  });
}
