import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Store } from '../../../src/cache/store.ts';

test('matches an array model after any sequence of upserts and deletes', () => {
  const keyArbitrary = fc.constantFrom('a', 'b');
  const entryArbitrary = fc.record({
    namespace: keyArbitrary,
    name: keyArbitrary,
    tags: fc.uniqueArray(keyArbitrary),
  });
  const property = fc.property(fc.array(fc.tuple(fc.boolean(), entryArbitrary)), (operations) => {
    const store = new Store([{ name: 'tag', indexFunc: ({ tags }) => tags }]);
    let expectedEntries = [];
    for (const [isUpsert, entry] of operations) {
      expectedEntries = expectedEntries.filter(
        ({ namespace, name }) => namespace !== entry.namespace || name !== entry.name,
      );
      if (isUpsert) {
        expectedEntries.push(entry);
        store.upsert(entry);
      } else {
        store.delete(entry);
      }
      assert.equal(store.get(entry), isUpsert ? entry : undefined);
    }
    assert.equal(store.size, expectedEntries.length);
    assert.deepEqual(
      [...store.listByIndex('tag', 'a')],
      expectedEntries.filter(({ tags }) => tags.includes('a')),
    );
    assert.deepEqual(
      [...store.listByNamespace('a').keys()],
      expectedEntries.filter(({ namespace }) => namespace === 'a').map(({ name }) => name),
    );
  });
  fc.assert(property, { seed: 4 });
});
