import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import { findAddedPaths } from '../../../src/defaulting/defaulted-paths.ts';
import { getNestedField, withNestedField } from '../../../src/util/json.ts';
import { compileTestPolicy, mutateObject, validateObject } from '../../support/engine.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  getNodeFields,
  withParentTemplate,
  withTemplateRef,
} from '../../support/fixtures.js';

const PROPERTY_OPTIONS = { seed: 20_270_102, numRuns: 400 };
const NODE_FIELDS_PATH = ['spec', 'template', 'spec'];

const createChildTemplate = (fields) =>
  createBareMachineTemplate('ns', 'child', fields, withParentTemplate('parent'));

const toJsonArbitrary = (arbitrary) => arbitrary.map((value) => JSON.parse(JSON.stringify(value)));
const generatePartialRecord = (arbitrariesByKey, requiredKeys = []) =>
  fc.record(arbitrariesByKey, { requiredKeys });

const stringMapArbitrary = fc.dictionary(
  fc.constantFrom('a', 'b', 'x.io/c', 'toString'),
  fc.constantFrom('1', '2'),
);
const scalingArbitraries = {
  minSize: fc.nat(1),
  desiredSize: fc.constant(2),
  maxSize: fc.integer({ min: 2, max: 4 }),
};
const fieldArbitraries = {
  nodeType: fc.constantFrom('ManagedNodeGroup', 'ManagedNodeGroup', 'Fargate'),
  workspaceTemplateRef: generatePartialRecord(
    { name: fc.constant('nodes'), namespace: fc.constantFrom('', 'ns', 'other') },
    ['name'],
  ),
  instanceType: fc.constantFrom('', 't3.medium', 'm5.large'),
  labels: stringMapArbitrary,
  additionalTags: stringMapArbitrary,
  taints: fc.subarray([
    { key: 'a', effect: 'NoSchedule' },
    { key: 'b', effect: 'NoExecute' },
  ]),
};
const partialFieldsArbitrary = toJsonArbitrary(
  generatePartialRecord({ ...fieldArbitraries, scaling: generatePartialRecord(scalingArbitraries) }),
);
const completeFieldsArbitrary = toJsonArbitrary(
  generatePartialRecord({ ...fieldArbitraries, scaling: fc.record(scalingArbitraries) }, [
    'nodeType',
    'workspaceTemplateRef',
  ]),
);
const conditionArbitrary = fc.constantFrom(
  'true',
  'false',
  'has(object.spec.template.spec.instanceType)',
  '!has(object.spec.template.spec.labels)',
);
// Compilation rejects a default that a rule denies, so `fargate-field` warns only during compilation.
const policyArbitrary = fc
  .array(fc.record({ when: conditionArbitrary, spec: partialFieldsArbitrary }), { maxLength: 3 })
  .map((defaults) => compileTestPolicy({ defaults, rules: { 'fargate-field': 'warn' } }))
  .map((policy) => ({ ...policy, modes: new Map() }));

const scenarioArbitrary = fc
  .tuple(partialFieldsArbitrary, fc.option(completeFieldsArbitrary), policyArbitrary)
  .map(([fields, parentFields, policy]) => {
    if (!parentFields)
      return { manifest: createBareMachineTemplate('ns', 'child', fields), options: { policy } };
    const parentTemplates = { parent: createBareMachineTemplate('ns', 'parent', parentFields) };
    return { manifest: createChildTemplate(fields), options: { policy, parentTemplates } };
  });

/** Calls `assertProperty(manifest, storedObject, extraValue)` for each scenario whose CREATE is allowed. */
function assertForAllowedScenarios(assertProperty, extraArbitrary = fc.constant()) {
  const property = fc.asyncProperty(
    scenarioArbitrary,
    extraArbitrary,
    async ({ manifest, options }, extraValue) => {
      const { patchedObject: storedObject } = await mutateObject(manifest, options);
      fc.pre((await validateObject(storedObject, options)).response.allowed);
      await assertProperty(manifest, storedObject, extraValue);
    },
  );
  return fc.assert(property, PROPERTY_OPTIONS);
}

/** Runs the mutating phase and then the validating phase of an UPDATE. */
async function evaluateUpdate(manifest, oldObject, options) {
  const { patchedObject } = await mutateObject(manifest, { oldObject, ...options });
  return { patchedObject, ...(await validateObject(patchedObject, { oldObject, ...options })) };
}

const getUpdateStatus = async (manifest, oldObject, options) =>
  (await evaluateUpdate(manifest, oldObject, options)).response.status;

describe('for any manifest, parent template and policy', () => {
  test('the JSON patch produces the defaulted object, and defaulting is idempotent', () => {
    const malformedScenarioArbitrary = fc
      .tuple(
        scenarioArbitrary,
        fc.constantFrom(1, 2, 3, 4),
        fc.constantFrom(...Object.keys(fieldArbitraries)),
        toJsonArbitrary(fc.jsonValue({ maxDepth: 2 })),
      )
      .map(([{ manifest, options }, depth, field, value]) => ({
        manifest: withNestedField(manifest, [...NODE_FIELDS_PATH, field].slice(0, depth), value),
        options,
      }));
    const property = fc.asyncProperty(
      fc.oneof(scenarioArbitrary, malformedScenarioArbitrary),
      async ({ manifest, options }) => {
        const originalManifest = structuredClone(manifest);
        const { object, patchedObject } = await mutateObject(manifest, options);
        assert.deepEqual(manifest, originalManifest);
        assert.deepEqual(patchedObject, object);
        assert.deepEqual((await mutateObject(patchedObject, options)).patch, []);
      },
    );
    return fc.assert(property, { ...PROPERTY_OPTIONS, numRuns: 2000 });
  });

  test('a field of the manifest takes precedence over every default', () =>
    assertForAllowedScenarios((manifest, storedObject) => {
      for (const path of findAddedPaths(undefined, manifest.spec)) {
        if (path.at(-1) === 'namespace') continue;
        assert.deepEqual(getNestedField(storedObject.spec, path), getNestedField(manifest.spec, path));
      }
    }));

  test('reapplying the manifest is a no-op after the parent template is deleted and the policy changes', () =>
    assertForAllowedScenarios(async (manifest, storedObject, policy) => {
      const { patchedObject, response } = await evaluateUpdate(manifest, storedObject, { policy });
      assert.equal(response.allowed, true);
      assert.deepEqual(patchedObject, storedObject);
    }, policyArbitrary));

  test('a copy of the stored object in another namespace needs no parent template', () =>
    assertForAllowedScenarios(async (_manifest, storedObject) => {
      const copy = withNestedField(storedObject, ['metadata', 'namespace'], 'destination');
      const { patchedObject, response } = await mutateObject(copy);
      assert.deepEqual(patchedObject.spec, copy.spec);
      assert.equal(response.allowed, true);
    }));

  test('immutable-spec denies the removal of a field from the manifest', () =>
    assertForAllowedScenarios(async (manifest, storedObject, index) => {
      // Removing an empty value or the default namespace leaves the spec semantically equal.
      const removablePaths = findAddedPaths(undefined, manifest.spec, ['spec']).filter((path) => {
        const value = getNestedField(manifest, path);
        return value.length !== 0 && value !== 'ns';
      });
      fc.pre(removablePaths.length > 0);
      const changedManifest = withNestedField(
        manifest,
        removablePaths[index % removablePaths.length],
        undefined,
      );
      const { deniedRuleIds } = await evaluateUpdate(changedManifest, storedObject);
      assert.ok(deniedRuleIds.includes('immutable-spec'));
    }, fc.nat()));
});

describe('inheritance', () => {
  const parentTemplate = createMachineTemplate('ns', 'parent', {
    ...withTemplateRef('nodes', 'shared'),
    instanceType: 'm5.large',
    scaling: { minSize: 1, desiredSize: 1, maxSize: 2 },
    labels: { a: 'parent', b: 'parent' },
    taints: [{ key: 'parent', effect: 'NoSchedule' }],
  });
  const parentTemplates = { parent: parentTemplate };
  const createDefaultedChild = async (fields, options) =>
    (await mutateObject(createChildTemplate(fields), { parentTemplates, ...options })).patchedObject;

  test('merges maps, replaces lists, and prefers the parent template to policy defaults', async () => {
    const policy = compileTestPolicy({
      defaults: [{ spec: { instanceType: 't3.nano', labels: { b: 'policy', 'x.io/c': 'policy' } } }],
    });
    const childTemplate = await createDefaultedChild(
      { labels: { a: 'child' }, taints: [], scaling: { maxSize: 9 } },
      { policy },
    );
    assert.deepEqual(getNodeFields(childTemplate), {
      ...getNodeFields(parentTemplate),
      labels: { a: 'child', b: 'parent', 'x.io/c': 'policy' },
      taints: [],
      scaling: { minSize: 1, desiredSize: 1, maxSize: 9 },
    });
    assert.equal(
      childTemplate.metadata.annotations['capt-webhook/filled'],
      '["/instanceType","/labels/b","/labels/x.io~1c","/nodeType","/scaling/desiredSize","/scaling/minSize","/workspaceTemplateRef/name","/workspaceTemplateRef/namespace"]',
    );
  });

  test("does not add the parent template's reference namespace to the child's own reference", async () => {
    const childTemplate = await createDefaultedChild(withTemplateRef('custom'));
    assert.deepEqual(getNodeFields(childTemplate).workspaceTemplateRef, { name: 'custom', namespace: 'ns' });
  });

  test('does not add fields that Fargate forbids to a Fargate child', async () => {
    const childTemplate = await createDefaultedChild({ nodeType: 'Fargate' });
    assert.deepEqual((await validateObject(childTemplate)).deniedRuleIds, []);
  });

  test('does not default a Cluster API clone, even without the capt-webhook/filled annotation', async () => {
    const annotations = {
      ...withParentTemplate('parent').annotations,
      'cluster.x-k8s.io/cloned-from-name': 'child',
    };
    const clone = createMachineTemplate('ns', 'clone', withTemplateRef('nodes', 'ns'), { annotations });
    assert.deepEqual((await mutateObject(clone, { parentTemplates })).patch, []);
  });

  test("does not restore a removed inherited field in the topology controller's dry run", async () => {
    const oldObject = await createDefaultedChild({});
    const desiredObject = withNestedField(
      structuredClone(oldObject),
      [...NODE_FIELDS_PATH, 'taints'],
      undefined,
    );
    desiredObject.metadata.annotations['topology.cluster.x-k8s.io/dry-run'] = '';
    assert.deepEqual((await mutateObject(desiredObject, { oldObject, request: { dryRun: true } })).patch, []);
  });

  test('denies a spec change with 403 instead of 422 if the parent template is deleted', async () => {
    const storedObject = await createDefaultedChild({});
    const changedManifest = createChildTemplate({ instanceType: 't3.nano' });
    assert.equal((await getUpdateStatus(changedManifest, storedObject, { parentTemplates })).code, 422);
    assert.equal((await getUpdateStatus(changedManifest, storedObject)).code, 403);
  });

  test('denies a spec change with 403 if a CREATE would fail with the current parent template', async () => {
    const storedObject = await createDefaultedChild({ scaling: { desiredSize: 1 } });
    const changedManifest = createChildTemplate({ scaling: { desiredSize: 2 } });
    assert.equal((await getUpdateStatus(changedManifest, storedObject, { parentTemplates })).code, 422);
    const changedParent = withNestedField(parentTemplate, [...NODE_FIELDS_PATH, 'scaling', 'maxSize'], 1);
    const status = await getUpdateStatus(changedManifest, storedObject, {
      parentTemplates: { parent: changedParent },
    });
    assert.equal(status.code, 403);
    assert.match(status.message, /if recreated without.*: 2 is above maxSize 1/s);
  });

  test('denies a spec change with 403 if a CREATE would fail with the current policy', async () => {
    const policy = compileTestPolicy({ defaults: [{ spec: { nodeType: 'ManagedNodeGroup' } }] });
    const createManifest = (instanceType) =>
      createBareMachineTemplate('ns', 'workers', { ...withTemplateRef('nodes'), instanceType });
    const { patchedObject: storedObject } = await mutateObject(createManifest('t3.nano'), { policy });
    assert.equal((await getUpdateStatus(createManifest('m5.large'), storedObject, { policy })).code, 422);
    assert.equal((await getUpdateStatus(createManifest('m5.large'), storedObject)).code, 403);
  });

  for (const annotationValue of ['not-json', '{}', '[1]', '[""]', '["/__proto__/x","/labels/a/b"]']) {
    test(`restores no field for the malformed capt-webhook/filled value ${annotationValue}`, async () => {
      const annotations = { 'capt-webhook/filled': annotationValue };
      const storedObject = createMachineTemplate('ns', 'child', { labels: { a: '1' } }, { annotations });
      const { deniedRuleIds } = await evaluateUpdate(createMachineTemplate('ns', 'child'), storedObject);
      assert.deepEqual(deniedRuleIds, ['immutable-spec']);
    });
  }
});
