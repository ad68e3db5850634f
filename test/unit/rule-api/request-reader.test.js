import assert from 'node:assert/strict';
import { describe, mock, test } from 'node:test';
import { MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../../../src/capt/kinds.ts';
import { ABSENT, toLookupResult } from '../../../src/kube/objects.ts';
import { LookupError } from '../../../src/rule-api/lookup-error.ts';
import { RequestReader } from '../../../src/rule-api/request-reader.ts';

const DEADLINE = 1234;
const NAME = { namespace: 'ns', name: 'nodes' };
const UNKNOWN = { state: 'unknown', reason: 'timeout' };
const LIVE_RESULT = toLookupResult('live value');

/** Every method of the source is `readSource`, and every method of its cache returns `cachedResult`. */
function createReader({ getResult = () => LIVE_RESULT, cachedResult } = {}) {
  const readSource = mock.fn(async () => getResult());
  const cache = new Proxy({}, { get: () => () => cachedResult });
  const source = new Proxy({}, { get: (_target, key) => (key === 'cache' ? cache : readSource) });
  return { reader: new RequestReader(source, DEADLINE), sourceMock: readSource.mock };
}

describe('memoization', () => {
  test('reads each distinct query once, and returns its own result', async () => {
    const names = [NAME, { ...NAME, namespace: 'other' }, { ...NAME, name: 'other' }];
    const namespacedMethods = [
      'getTemplateMetadata',
      'getTemplateSummary',
      'listAppliesByWorkspace',
      'listAppliesByTemplate',
      'listApplyOwners',
      'getWorkspace',
      'getWorkspaceSummary',
      'listSecretWriters',
    ];
    const queries = [
      ...names.flatMap((name) => [
        ...namespacedMethods.map((method) => [method, name]),
        ...[WORKSPACE_TEMPLATE, MACHINE_TEMPLATE].flatMap((resource) => [
          ['getObject', resource, name],
          ['getMetadata', resource, name],
          ['listReferrers', { kind: resource.kind, ...name }],
        ]),
        ['hasSecret', name],
        ['checkAccess', { username: 'a' }, { verb: 'get', ...name }],
        ['checkAccess', { username: 'a' }, { verb: 'list', ...name }],
        ['checkAccess', { username: 'b' }, { verb: 'get', ...name }],
      ]),
      ...['a', 'b'].flatMap((name) => [
        ['getNamespace', name],
        ['isNamespaceTerminating', name],
        ['getProviderConfig', name],
        ['getSchema', { kind: name, version: 'v1' }],
        ['getSchema', { kind: name, version: 'v2' }],
        ['parseModule', { text: name }, 'the module'],
      ]),
      ['getCaptFeatures'],
      ['areWorkspacesNamespaced'],
    ];
    let readCount = 0;
    const { reader } = createReader({ getResult: () => toLookupResult(readCount++) });
    const runQueries = () => structuredClone(queries).map(([method, ...args]) => reader[method](...args));
    const expectedValues = [...queries.keys()];
    const concurrentValues = await Promise.all([...runQueries(), ...runQueries()]);
    assert.deepEqual(concurrentValues, [...expectedValues, ...expectedValues]);
    assert.deepEqual(await Promise.all(runQueries()), expectedValues);
    assert.equal(readCount, queries.length);
  });

  test('does not share a result between getTemplateMetadata and getMetadata of a WorkspaceTemplate', async () => {
    const { reader, sourceMock } = createReader();
    await reader.getTemplateMetadata(NAME);
    await reader.getMetadata(WORKSPACE_TEMPLATE, NAME);
    assert.deepEqual(
      sourceMock.calls.map((call) => call.arguments),
      [
        [NAME, DEADLINE],
        [{ resource: WORKSPACE_TEMPLATE, ...NAME, metadataOnly: true }, DEADLINE],
      ],
    );
  });

  test('memoize calls a function once per context, and again after disableCacheReads', async () => {
    const { reader } = createReader();
    let callCount = 0;
    const deriveValue = async () => ++callCount;
    const context = {};
    assert.equal(await reader.memoize(deriveValue, context), 1);
    assert.equal(await reader.memoize(deriveValue, context), 1);
    assert.equal(await reader.memoize(deriveValue, {}), 2);
    assert.equal(await reader.memoize(async () => 'other', context), 'other');
    reader.disableCacheReads();
    assert.equal(await reader.memoize(deriveValue, context), 3);
  });
});

test('converts an absent result to undefined, false or an empty list', async () => {
  const { reader } = createReader({ getResult: () => ABSENT });
  assert.equal(await reader.getObject(MACHINE_TEMPLATE, NAME), undefined);
  assert.equal(await reader.hasSecret(NAME), false);
  assert.deepEqual(await reader.listApplyOwners(NAME), []);
});

describe('cached reads', () => {
  for (const [method, argument] of [
    ['getTemplateMetadata', NAME],
    ['getTemplateSummary', NAME],
    ['listAppliesByWorkspace', NAME],
    ['listApplyOwners', NAME],
    ['getWorkspaceSummary', NAME],
    ['getProviderConfig', 'default'],
    ['listSecretWriters', NAME],
  ]) {
    test(`${method} returns the cached value until disableCacheReads`, async () => {
      const { reader, sourceMock } = createReader({ cachedResult: toLookupResult('cached value') });
      assert.equal(reader.hasUsedCache, false);
      assert.equal(await reader[method](argument), 'cached value');
      assert.equal(reader.hasUsedCache, true);
      assert.equal(sourceMock.callCount(), 0);
      reader.disableCacheReads();
      assert.equal(await reader[method](argument), 'live value');
    });
  }

  test('a cached absent result sets hasUsedCache', async () => {
    const { reader } = createReader({ cachedResult: ABSENT });
    assert.equal(await reader.getWorkspaceSummary(NAME), undefined);
    assert.equal(reader.hasUsedCache, true);
  });

  test('reads the source if the cached result is undefined or unknown', async () => {
    for (const cachedResult of [undefined, UNKNOWN]) {
      const { reader } = createReader({ cachedResult });
      assert.equal(await reader.getTemplateMetadata(NAME), 'live value');
      assert.equal(reader.hasUsedCache, false);
    }
  });

  test('disableCacheReads keeps the results of live reads', async () => {
    const { reader, sourceMock } = createReader();
    await reader.getTemplateMetadata(NAME);
    reader.disableCacheReads();
    await reader.getTemplateMetadata(NAME);
    assert.equal(sourceMock.callCount(), 1);
  });
});

describe('errors', () => {
  test('an unknown result rejects with a LookupError, and is neither retried nor recorded', async () => {
    const { reader, sourceMock } = createReader({ getResult: () => ({ ...UNKNOWN, isForbidden: true }) });
    const expectedError = {
      message: 'WorkspaceTemplate "nodes" in namespace "ns" (timeout)',
      category: 'templateRef',
      isForbidden: true,
    };
    await assert.rejects(reader.getTemplateMetadata(NAME), LookupError);
    await assert.rejects(reader.getTemplateMetadata(NAME), expectedError);
    assert.equal(sourceMock.callCount(), 1);
    assert.deepEqual(reader.errors, []);
  });

  test('a partial result resolves to its value, and records its error', async () => {
    const { reader } = createReader({ getResult: () => ({ ...LIVE_RESULT, partialError: UNKNOWN }) });
    assert.equal(await reader.listSecretWriters(NAME), 'live value');
    assert.deepEqual(
      reader.errors.map(({ message }) => message),
      ['which Workspaces write Secret "nodes" in namespace "ns" (timeout)'],
    );
  });

  test('recordError merges errors with the same message, and collects their rule ids', () => {
    const { reader } = createReader();
    reader.recordError(new LookupError({ description: 'A' }, UNKNOWN), 'rule-1');
    reader.recordError(new LookupError({ description: 'B' }, UNKNOWN));
    reader.recordError(new LookupError({ description: 'A' }, UNKNOWN), 'rule-2');
    assert.deepEqual(
      reader.errors.map(({ message, ruleIds }) => [message, [...ruleIds]]),
      [
        ['A (timeout)', ['rule-1', 'rule-2']],
        ['B (timeout)', []],
      ],
    );
  });

  test('recordError rethrows an error that is not a LookupError', () => {
    const { reader } = createReader();
    assert.throws(() => reader.recordError(new TypeError('bug')), TypeError);
    assert.deepEqual(reader.errors, []);
  });
});
