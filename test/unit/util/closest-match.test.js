import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { findClosestName } from '../../../src/util/closest-match.ts';

test('finds a name at a single edit in a large set without iterating the set', () => {
  const names = {
    size: 10_000,
    has: (name) => name === 'workers',
    keys: () => assert.fail('unexpected call of keys()'),
  };
  const editArbitrary = fc.tuple(fc.nat(6), fc.nat(1), fc.constantFrom('', 'x', '-', '7'));
  const property = fc.property(editArbitrary, ([index, deleteCount, insertedText]) => {
    const editedName = 'workers'.slice(0, index) + insertedText + 'workers'.slice(index + deleteCount);
    assert.equal(findClosestName(editedName, names), editedName === 'workers' ? undefined : 'workers');
  });
  fc.assert(property, { seed: 20_270_104 });
  assert.equal(findClosestName('wrokers', names), 'workers');
});

test('finds a name at two edits in a small set', () => {
  assert.equal(findClosestName('wrkrs', new Set(['workers'])), 'workers');
});
