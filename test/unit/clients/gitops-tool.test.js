import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  compileTestPolicy,
  getMachineTemplateSchema,
  mutateObject,
  validateObject,
  withFieldManager,
} from '../../support/engine.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  getNodeFields,
  withParentTemplate,
  withTemplateRef,
} from '../../support/fixtures.js';

const createWorkers = (fields) => createMachineTemplate('ns', 'workers', fields);
const validateAsHelm = (object, options) =>
  validateObject(object, { request: withFieldManager('helm'), ...options });
const describeRequest = (fieldManager, dryRun) => `${fieldManager}${dryRun ? ' in a dry run' : ''}`;

const DANGLING_TEMPLATE = createWorkers(withTemplateRef('later'));

test("applies the policy's deferred-reference and missing-reference modes to a missing reference", async () => {
  const validateWithRules = (rules) =>
    validateAsHelm(DANGLING_TEMPLATE, { policy: compileTestPolicy({ rules }) });
  assert.deepEqual((await validateWithRules({ 'deferred-reference': 'deny' })).deniedRuleIds, [
    'deferred-reference',
  ]);
  assert.deepEqual((await validateWithRules({ 'missing-reference': 'off' })).warnedRuleIds, []);
});

test('allows a reference whose lookup fails, but denies an invalid or unauthorized reference', async () => {
  const outageResult = await validateAsHelm(DANGLING_TEMPLATE, {
    templateLookup: { state: 'unknown', reason: 'down' },
  });
  assert.deepEqual(outageResult.warnedRuleIds, ['unverified-reference']);
  const invalidNameResult = await validateAsHelm(createWorkers(withTemplateRef('A')));
  assert.deepEqual(invalidNameResult.deniedRuleIds, ['invalid-reference']);
  const unauthorizedResult = await validateAsHelm(createWorkers(withTemplateRef('nodes', 'other')), {
    isAuthorized: false,
  });
  assert.deepEqual(unauthorizedResult.deniedRuleIds, ['cross-namespace-reference']);
});

for (const [fieldManager, dryRun, expectedCode] of [
  ['kubectl-client-side-apply', false, 422],
  ['kubectl', true, 422],
  ['helm', false, 422],
  ['kustomize-controller', true, 403],
  ['kustomize-controller', false, 403],
  ['argocd-controller', false, 403],
  ['flux-operator', false, 403],
  ['timoni', false, 403],
  ['pulumi-kubernetes-1a2b', true, 403],
]) {
  test(`denies a spec change by ${describeRequest(fieldManager, dryRun)} with status ${expectedCode}`, async () => {
    const request = { ...withFieldManager(fieldManager), dryRun };
    const { response } = await validateObject(createWorkers({ instanceType: 'm5.large' }), {
      oldObject: createWorkers(),
      request,
    });
    assert.equal(response.status.code, expectedCode);
    assert.equal(/is immutable/.test(JSON.stringify(response.status)), expectedCode === 422);
  });
}

for (const [fieldManager, dryRun, isDeferred] of [
  ['flux-operator', false, true],
  ['timoni', false, true],
  ['pulumi-kubernetes-1a2b', true, true],
  ['pulumi-kubernetes-1a2b', false, false],
  ['kubectl', true, false],
  ['custom-operator-7', false, true],
]) {
  test(`${isDeferred ? 'defers' : 'denies'} a missing reference from ${describeRequest(fieldManager, dryRun)}`, async () => {
    const policy = compileTestPolicy({ writers: { setAppliers: ['custom-operator-*'] } });
    const request = { ...withFieldManager(fieldManager), dryRun };
    const { deniedRuleIds, warnedRuleIds } = await validateObject(DANGLING_TEMPLATE, { policy, request });
    assert.deepEqual(deniedRuleIds, isDeferred ? [] : ['missing-reference']);
    assert.deepEqual(warnedRuleIds, isDeferred ? ['deferred-reference'] : []);
  });
}

test('allows a missing parent template only in a dry run, and sets the fields that the CRD requires', async () => {
  const childTemplate = createBareMachineTemplate(
    'ns',
    'child',
    { labels: { a: 'b' } },
    withParentTemplate('base'),
  );
  const request = withFieldManager('kustomize-controller');
  const dryRunRequest = { ...request, dryRun: true };
  const { patchedObject, response } = await mutateObject(childTemplate, {
    request: dryRunRequest,
    schema: getMachineTemplateSchema('0.4'),
  });
  assert.deepEqual(Object.keys(getNodeFields(patchedObject)).toSorted(), [
    'instanceType',
    'labels',
    'nodeGroupRef',
    'workspaceTemplateRef',
  ]);
  assert.match(response.warnings[0], /the real request requires the parent template/);
  assert.deepEqual((await validateObject(patchedObject, { request: dryRunRequest })).deniedRuleIds, []);
  assert.equal((await mutateObject(childTemplate, { request })).response.allowed, false);
});
