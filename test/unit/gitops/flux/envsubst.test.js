import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { envsubst } from '../../../../src/gitops/flux/envsubst.ts';

test('returns the original text if every $ is escaped as $$', () => {
  const textArbitrary = fc.string({ unit: fc.constantFrom('$', '{', '}', 'a', ':', '=', '.', '\\') });
  const failingResolver = { getValue: assert.fail, createToken: assert.fail };
  fc.assert(
    fc.property(textArbitrary, (text) => envsubst(text.split('$').join('$$'), failingResolver) === text),
    { seed: 1 },
  );
});
