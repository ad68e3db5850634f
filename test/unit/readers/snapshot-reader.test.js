import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { DEFAULT_CAPT_FEATURES } from '../../../src/capt/features.ts';
import {
  APPLY,
  CAPT_CLUSTER,
  MACHINE_SET,
  MACHINE_TEMPLATE,
  PROVIDER_CONFIG,
  WORKSPACE,
  WORKSPACE_TEMPLATE,
} from '../../../src/capt/kinds.ts';
import { getResourceKey } from '../../../src/capt/references.ts';
import { ABSENT, NAMESPACE, SECRET, toLookupResult } from '../../../src/kube/objects.ts';
import { SnapshotReader } from '../../../src/readers/snapshot-reader.ts';
import { getMachineTemplateSchema } from '../../support/engine.js';
import {
  API_VERSION,
  createApply,
  createCaptCluster,
  createCaptMachineSet,
  createMachineTemplate,
  createWorkspace,
  createWorkspaceTemplate,
  withMetadata,
} from '../../support/fixtures.js';

const UNKNOWN = { state: 'unknown', reason: 'timeout' };
const FALLBACK_RESULT = toLookupResult('fallback value');
/** A fallback reader whose every method fails the test. */
const UNUSED_FALLBACK = new Proxy({}, { get: (_target, method) => () => assert.fail(`called ${method}`) });

const toName = (name, namespace = 'ns') => ({ namespace, name });
const toContextObjects = (resource, object) => ({ contextObjects: [{ resource, object }] });
/** Creates a reader whose fallback is empty, except that `method` resolves to `result`. */
const createReader = (snapshot, method, result) =>
  new SnapshotReader(snapshot, Object.assign(new SnapshotReader(), { [method]: async () => result }));

const NODES_KEY = getResourceKey(WORKSPACE_TEMPLATE, toName('nodes'));
const NODES_TEMPLATE = createWorkspaceTemplate('ns', 'nodes');

describe('the snapshot takes precedence over the fallback', () => {
  const machineTemplate = createMachineTemplate('ns', 'nodes');
  const toQuery = (name) => ({ resource: MACHINE_TEMPLATE, ...toName(name) });
  const cases = [
    {
      method: 'getObject',
      snapshot: { findObject: (_resource, { name }) => (name === 'nodes' ? machineTemplate : undefined) },
      toArgument: toQuery,
      assertValue: (object) => assert.equal(object, machineTemplate),
    },
    {
      method: 'getTemplateMetadata',
      snapshot: { workspaceTemplates: [NODES_TEMPLATE] },
      toArgument: toName,
      assertValue: ({ isTerminating }) => assert.equal(isTerminating, false),
    },
    {
      method: 'getNamespace',
      snapshot: toContextObjects(NAMESPACE, { metadata: { name: 'nodes', labels: { a: 'b' } } }),
      assertValue: ({ metadata }) =>
        assert.deepEqual(metadata.labels, { a: 'b', 'kubernetes.io/metadata.name': 'nodes' }),
    },
    {
      method: 'hasSecret',
      snapshot: toContextObjects(SECRET, { metadata: toName('nodes') }),
      toArgument: toName,
      assertValue: (exists) => assert.equal(exists, true),
    },
    {
      method: 'getProviderConfig',
      snapshot: toContextObjects(PROVIDER_CONFIG, {
        metadata: { name: 'nodes' },
        spec: { configuration: 'variable "region" {}' },
      }),
      assertValue: ({ declaredNames }) => assert.deepEqual(declaredNames, ['region']),
    },
  ];
  for (const { method, snapshot, toArgument = (name) => name, assertValue } of cases) {
    test(`${method} reads the fallback only after a miss`, async () => {
      assertValue((await new SnapshotReader(snapshot, UNUSED_FALLBACK)[method](toArgument('nodes'))).value);
      for (const result of [FALLBACK_RESULT, UNKNOWN]) {
        assert.equal(await createReader(snapshot, method, result)[method](toArgument('other')), result);
      }
      assert.deepEqual(await new SnapshotReader()[method](toArgument('nodes')), ABSENT);
    });
  }

  test('getTemplateSummary summarizes the object that getObject returns', async () => {
    const snapshotReader = new SnapshotReader({ findObject: () => NODES_TEMPLATE }, UNUSED_FALLBACK);
    const snapshotResult = await snapshotReader.getTemplateSummary(toName('nodes'), Infinity);
    assert.equal(snapshotResult.state, 'found');
    const readFromFallback = (result) =>
      createReader({}, 'getObject', result).getTemplateSummary(toName('nodes'), Infinity);
    assert.deepEqual(await readFromFallback(toLookupResult(NODES_TEMPLATE)), snapshotResult);
    assert.equal(await readFromFallback(UNKNOWN), UNKNOWN);
  });

  test('a miss in a complete snapshot is absent', async () => {
    const reader = new SnapshotReader({ isComplete: () => true }, UNUSED_FALLBACK);
    assert.deepEqual(await reader.getObject(toQuery('other')), ABSENT);
    assert.deepEqual(await reader.getTemplateMetadata(toName('other')), ABSENT);
  });

  test('mayDefineTemplate overrides an absent fallback result, but not an unknown result', async () => {
    const readMetadata = (result) =>
      createReader({ mayDefineTemplate: () => true }, 'getTemplateMetadata', result).getTemplateMetadata(
        toName('nodes'),
      );
    assert.deepEqual(await readMetadata(ABSENT), toLookupResult({ isTerminating: false }));
    assert.equal(await readMetadata(UNKNOWN), UNKNOWN);
  });

  test("getProviderConfig suggests one of the snapshot's names for a missing ProviderConfig", async () => {
    const reader = new SnapshotReader(toContextObjects(PROVIDER_CONFIG, { metadata: { name: 'default' } }));
    const { value } = await reader.getProviderConfig('defualt');
    assert.partialDeepStrictEqual(value, { exists: false, suggestedName: 'default' });
  });
});

describe('the fallback takes precedence over the snapshot', () => {
  test('getWorkspaceSummary reads the snapshot only if the fallback result is absent', async () => {
    const snapshot = toContextObjects(WORKSPACE, createWorkspace('net', { deletionPolicy: 'Orphan' }));
    const readSummary = (result, name = 'net') =>
      createReader(snapshot, 'getWorkspaceSummary', result).getWorkspaceSummary(toName(name));
    assert.equal(await readSummary(FALLBACK_RESULT), FALLBACK_RESULT);
    assert.equal(await readSummary(UNKNOWN), UNKNOWN);
    assert.equal((await readSummary(ABSENT)).value.retainsInfrastructure, true);
    assert.deepEqual(await readSummary(ABSENT, 'other'), ABSENT);
  });

  const createSummary = (namespace, source) => ({
    namespace,
    name: 'net',
    templateKeys: [NODES_KEY],
    source,
  });
  const applies = [createSummary('both', 'manifest'), createSummary('snapshot', 'manifest')];
  for (const [method, name] of [
    ['listAppliesByWorkspace', toName('net')],
    ['listAppliesByTemplate', toName('nodes')],
  ]) {
    test(`${method} prefers the fallback's WorkspaceTemplateApply of the same namespace and name`, async () => {
      const storedApplies = [createSummary('both'), createSummary('fallback')];
      const { value } = await createReader({ applies }, method, toLookupResult(storedApplies))[method](name);
      assert.deepEqual(value, [storedApplies[0], applies[1], storedApplies[1]]);
    });

    test(`${method} returns a partial result if the fallback fails`, async () => {
      const result = await createReader({ applies }, method, UNKNOWN)[method](name);
      assert.deepEqual(result, { state: 'found', value: applies, partialError: UNKNOWN });
    });

    test(`${method} skips the fallback if hasAllApplies is set`, async () => {
      const reader = new SnapshotReader({ applies, hasAllApplies: true }, UNUSED_FALLBACK);
      assert.deepEqual((await reader[method](name)).value, applies);
    });
  }
});

test('listSecretWriters returns the union, or a partial result if the fallback fails', async () => {
  const apply = createApply('ns', 'net-apply', { writeConnectionSecretToRef: toName('outputs') });
  const snapshot = { referrers: [{ kind: APPLY, object: apply }] };
  const listWriters = (result) =>
    createReader(snapshot, 'listSecretWriters', result).listSecretWriters(toName('outputs'));
  assert.deepEqual(await listWriters(toLookupResult(['stored'])), {
    state: 'found',
    value: ['net', 'stored'],
    partialError: undefined,
  });
  assert.deepEqual(await listWriters(UNKNOWN), { state: 'found', value: ['net'], partialError: UNKNOWN });
});

describe('only the snapshot is read', () => {
  const createSnapshotReader = (snapshot) => new SnapshotReader(snapshot, UNUSED_FALLBACK);

  test('listReferrers omits terminating referrers, and counts those in other namespaces', async () => {
    const objects = [
      createApply('ns', 'local'),
      withMetadata(createApply('ns', 'terminating'), { deletionTimestamp: '2027-01-01T00:00:00Z' }),
      createApply('other', 'remote', { templateRef: toName('nodes') }),
    ];
    const reader = createSnapshotReader({ referrers: objects.map((object) => ({ kind: APPLY, object })) });
    const { value } = await reader.listReferrers({ ...toName('nodes'), templateKeys: [NODES_KEY] });
    assert.deepEqual(value, {
      localReferrers: [{ kind: APPLY.kind, ...toName('local') }],
      otherNamespaceCount: 1,
      unreadableKinds: [],
    });
  });

  test('listApplyOwners finds the owner in the same namespace', async () => {
    const reader = createSnapshotReader({
      referrers: [{ kind: CAPT_CLUSTER, object: createCaptCluster('ns', 'shop') }],
    });
    assert.deepEqual((await reader.listApplyOwners(toName('shop-vpc'))).value, [
      { resource: CAPT_CLUSTER, name: 'shop', uid: undefined },
    ]);
    assert.deepEqual((await reader.listApplyOwners(toName('shop-vpc', 'other'))).value, []);
  });

  test('listMachineSetNames finds the CaptMachineSets of a CaptMachineDeployment', () => {
    const ownerReferences = [
      { apiVersion: API_VERSION, kind: 'CaptMachineDeployment', name: 'pool', controller: true },
    ];
    const object = withMetadata(createCaptMachineSet('ns', 'pool-1'), { ownerReferences });
    const reader = createSnapshotReader({ referrers: [{ kind: MACHINE_SET, object }] });
    assert.deepEqual(reader.listMachineSetNames(toName('pool')), ['pool-1']);
    assert.deepEqual(reader.listMachineSetNames(toName('pool', 'other')), []);
  });

  test('findSimilarTemplateName searches the same namespace', () => {
    const reader = createSnapshotReader({ workspaceTemplates: [NODES_TEMPLATE] });
    assert.equal(reader.findSimilarTemplateName(toName('ndoes')), 'nodes');
    assert.equal(reader.findSimilarTemplateName(toName('ndoes', 'other')), undefined);
  });

  test('findSimilarDependency suggests a planned Workspace, unless the name is planned', async () => {
    const snapshot = { referrers: [{ kind: APPLY, object: createApply('ns', 'network-apply') }] };
    const reader = createReader(snapshot, 'findSimilarDependency', 'fallback name');
    assert.equal(await reader.findSimilarDependency({ kind: 'Workspace', ...toName('netwrok') }), 'network');
    assert.equal(await reader.findSimilarDependency({ kind: 'Workspace', ...toName('network') }), undefined);
  });

  test('findInheritanceCycle returns the cycle of a member', () => {
    const reader = createSnapshotReader({ inheritanceCycles: new Map([['ns/a', ['a', 'b']]]) });
    assert.deepEqual(reader.findInheritanceCycle(toName('a')), ['a', 'b']);
    assert.equal(reader.findInheritanceCycle(toName('c')), undefined);
  });
});

describe('schemas and CAPT features', () => {
  const kind = { kind: MACHINE_TEMPLATE.kind, version: 'v1beta1' };

  test('come only from crds if it is set', async () => {
    const schema = getMachineTemplateSchema('0.4');
    const crds = new Map([[MACHINE_TEMPLATE, { kind: kind.kind, schemas: { v1beta1: schema } }]]);
    const reader = new SnapshotReader({ crds }, UNUSED_FALLBACK);
    assert.equal((await reader.getSchema(kind)).value, schema);
    assert.deepEqual(await reader.getSchema({ ...kind, version: 'v1beta2' }), ABSENT);
    assert.deepEqual(await reader.getSchema({ ...kind, kind: APPLY.kind }), ABSENT);
    const featuresResult = await reader.getCaptFeatures();
    assert.equal(featuresResult.state, 'found');
    assert.notDeepEqual(featuresResult.value, DEFAULT_CAPT_FEATURES);
  });

  test('come from the fallback if crds is not set', async () => {
    assert.equal(await createReader({}, 'getSchema', FALLBACK_RESULT).getSchema(kind), FALLBACK_RESULT);
    assert.equal(
      await createReader({}, 'getCaptFeatures', FALLBACK_RESULT).getCaptFeatures(),
      FALLBACK_RESULT,
    );
  });
});
