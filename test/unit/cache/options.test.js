import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getReadKey } from '../../../src/cache/options.ts';

test('getReadKey differs by namespace, metadataOnly and version', () => {
  const name = { namespace: 'a', name: 'b' };
  const resource = { plural: 'widgets' };
  const keys = [
    getReadKey({ resource }, name),
    getReadKey({ resource }, { ...name, namespace: 'c' }),
    getReadKey({ resource, metadataOnly: true }, name),
    getReadKey({ resource: { ...resource, version: 'v2' } }, name),
  ];
  assert.equal(new Set(keys).size, keys.length);
});
