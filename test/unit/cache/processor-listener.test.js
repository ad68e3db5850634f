import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ProcessorListener } from '../../../src/cache/processor-listener.ts';
import { waitUntil } from '../../../testenv/processes.js';

const createEntry = (name) => ({ namespace: 'a', name, uid: name });

test('preserves additions and deletions when coalescing, and dispatches nothing after close', async () => {
  const handlerCalls = [];
  const listener = new ProcessorListener({
    onAdd: ({ name }) => handlerCalls.push(`+${name}`),
    onDelete: ({ name }) => handlerCalls.push(`-${name}`),
  });
  listener.add({ newEntry: createEntry('first') });
  listener.add({ newEntry: createEntry('added') });
  listener.add({ oldEntry: createEntry('deleted') });
  for (let index = 0; index < 4999; index++) {
    listener.add({ newEntry: createEntry('transient') });
    listener.add({ oldEntry: createEntry('transient') });
  }
  await waitUntil('three handler calls', () => handlerCalls.length >= 3);
  assert.deepEqual(handlerCalls, ['+first', '+added', '-deleted']);

  listener.add({ newEntry: createEntry('discarded') });
  listener.close();
  // A second listener dispatches after the closed listener has drained its queue.
  await new Promise((resolve) =>
    new ProcessorListener({ onAdd: resolve }).add({ newEntry: createEntry('sentinel') }),
  );
  assert.equal(handlerCalls.length, 3);
});
