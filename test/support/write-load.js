import assert from 'node:assert/strict';
import { waitUntil } from '../../testenv/processes.js';
import { createMachineTemplate } from './fixtures.js';

const WRITE_BATCH_SIZE = 20;

/**
 * Sends dry-run creates continuously while `runScenario` runs, and asserts that all of them succeeded.
 * `runScenario` receives `waitForWrites`, which resolves after `WRITE_BATCH_SIZE` further creates.
 */
export async function runUnderWriteLoad(
  controlPlane,
  namespace,
  runScenario,
  { concurrency = 4, afterEachWrite } = {},
) {
  let isDone = false;
  let successCount = 0;
  const failureMessages = [];

  async function runWorker() {
    while (!isDone) {
      const template = createMachineTemplate(namespace, undefined, {}, { generateName: 'w-' });
      const { status, text } = await controlPlane.tryCreate(template, { query: '?dryRun=All' });
      if (status === 201) successCount++;
      else failureMessages.push(text);
      await afterEachWrite?.();
    }
  }

  function waitForWrites() {
    const targetCount = successCount + WRITE_BATCH_SIZE;
    return waitUntil(
      `${WRITE_BATCH_SIZE} successful writes`,
      () => successCount >= targetCount || failureMessages.length > 0,
    );
  }

  const workersPromise = Promise.all(Array.from({ length: concurrency }, runWorker));
  try {
    await runScenario(waitForWrites);
    await waitForWrites();
  } finally {
    isDone = true;
  }
  await workersPromise;
  assert.deepEqual(failureMessages, []);
}
