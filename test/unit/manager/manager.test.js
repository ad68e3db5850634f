import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Manager } from '../../../src/manager/manager.ts';
import { waitForAbort } from '../../../src/util/async.ts';

function createTestManager() {
  const lifecycleEvents = [];
  const runTask = async (name, stopSignal, onStarted) => {
    lifecycleEvents.push(`start ${name}`);
    onStarted?.();
    await waitForAbort(stopSignal);
    lifecycleEvents.push(`stop ${name}`);
  };
  const manager = new Manager({ cache: { run: (stopSignal) => runTask('cache', stopSignal) } });
  const addRunnable = (name, stage) =>
    manager.add({ name, stage, run: (stopSignal, onStarted) => runTask(name, stopSignal, onStarted) });
  return { manager, lifecycleEvents, addRunnable };
}

test('starts probes, caches, serving and leader runnables in order, and stops them in reverse', async () => {
  const { manager, lifecycleEvents, addRunnable } = createTestManager();
  const controller = new AbortController();
  addRunnable('controller', 'leader');
  addRunnable('server');
  addRunnable('probes', 'probes');
  manager.requireSync({ options: { resource: {} }, waitForSync: async () => lifecycleEvents.push('synced') });
  manager.add({ name: 'shutdown', stage: 'leader', run: async () => controller.abort() });
  await manager.run(controller.signal);
  assert.deepEqual(lifecycleEvents, [
    'start probes',
    'start cache',
    'synced',
    'start server',
    'start controller',
    'stop controller',
    'stop server',
    'stop cache',
    'stop probes',
  ]);
});

for (const stage of ['probes', 'serving', 'leader']) {
  test(`stops all runnables and rejects with the name of a failed ${stage} runnable`, async () => {
    const { manager, lifecycleEvents, addRunnable } = createTestManager();
    addRunnable('probes', 'probes');
    manager.add({ name: 'mirror', stage, run: () => Promise.reject(new Error('disk full')) });
    await assert.rejects(manager.run(new AbortController().signal), /mirror: disk full/);
    assert.equal(lifecycleEvents.at(-1), 'stop probes');
  });
}
