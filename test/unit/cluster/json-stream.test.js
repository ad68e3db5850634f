import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { readLines, readList } from '../../../src/cluster/json-stream.ts';

function splitIntoChunks(text, chunkSize) {
  const bytes = Buffer.from(text);
  return Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
}

test('readList and readLines return the same items for any chunk size', () => {
  const textArbitrary = fc.string({
    unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', ',', '\n', 'é', '😀'),
  });
  const itemsArbitrary = fc.array(
    fc.record(
      { text: textArbitrary, list: fc.array(fc.record({ text: textArbitrary })) },
      { noNullPrototype: true },
    ),
  );
  const chunkSizeArbitrary = fc.integer({ min: 1, max: 40 });
  const property = fc.asyncProperty(itemsArbitrary, chunkSizeArbitrary, async (generatedItems, chunkSize) => {
    const items = JSON.parse(JSON.stringify(generatedItems));
    const metadata = { resourceVersion: '[7', nested: { list: [{}] } };
    const listBody = JSON.stringify({ kind: 'L', items, metadata }, null, chunkSize % 2);
    const listItems = [];
    const envelope = await readList(splitIntoChunks(listBody, chunkSize), (item) => listItems.push(item));
    assert.deepEqual(envelope, { kind: 'L', items: [], metadata });
    assert.deepEqual(listItems, items);

    const watchBody = items.map((item) => `${JSON.stringify(item)}\n`).join('');
    const watchItems = [];
    await readLines(splitIntoChunks(watchBody, chunkSize), (item) => watchItems.push(item));
    assert.deepEqual(watchItems, items);
  });
  return fc.assert(property, { seed: 3, numRuns: 300 });
});

test('readList rejects a truncated list without quoting the body', async () => {
  await assert.rejects(
    readList([Buffer.from('{"items":[{"a":1},{"secret')], () => {}),
    /^SyntaxError: the body is not valid JSON$/,
  );
});
