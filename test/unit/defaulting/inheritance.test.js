import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ABSENT, toLookupResult } from '../../../src/kube/objects.ts';
import { mutateObject, validateObject, withFieldManager } from '../../support/engine.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  getNodeFields,
  withParentTemplate,
} from '../../support/fixtures.js';

const PARENT_TEMPLATE = createMachineTemplate('ns', 'parent', { instanceType: 'm5.large' });
const CHILD_TEMPLATE = createBareMachineTemplate('ns', 'child', {}, withParentTemplate('parent'));
const UNKNOWN = { state: 'unknown', reason: 'timeout' };

/** Mutates `CHILD_TEMPLATE` with a reader in which the parent template is absent for the first read. */
async function mutateWithDelayedParent(request) {
  let readCount = 0;
  const getObject = async () => (++readCount === 1 ? ABSENT : toLookupResult(PARENT_TEMPLATE));
  const { patchedObject } = await mutateObject(CHILD_TEMPLATE, { request, reader: { getObject } });
  return { patchedObject, readCount };
}

test('retries the read of a missing parent template only for Helm and Argo CD, outside a dry run', async () => {
  for (const fieldManager of ['helm', 'argocd-controller', 'argocd-application-controller']) {
    const { patchedObject } = await mutateWithDelayedParent(withFieldManager(fieldManager));
    assert.equal(getNodeFields(patchedObject).instanceType, 'm5.large');
  }
  for (const request of [
    withFieldManager('kubectl'),
    withFieldManager('kustomize-controller'),
    { ...withFieldManager('helm'), dryRun: true },
  ]) {
    assert.equal((await mutateWithDelayedParent(request)).readCount, 1);
  }
});

test("allows a GitOps tool's dry run without the parent template, and explains the order when denying a CREATE", async () => {
  const fluxRequest = withFieldManager('kustomize-controller');
  const fluxDryRunRequest = { ...fluxRequest, dryRun: true };
  const { response, patchedObject } = await mutateObject(CHILD_TEMPLATE, { request: fluxDryRunRequest });
  assert.match(response.warnings.join(), /extends\]: .*"parent" not found.*this dry run is allowed/);
  assert.deepEqual((await validateObject(patchedObject, { request: fluxDryRunRequest })).deniedRuleIds, []);
  const getDenialMessage = async (request) =>
    (await mutateObject(CHILD_TEMPLATE, { request })).response.status.message;
  assert.match(await getDenialMessage(fluxRequest), /Flux creates templates in the order/);
  assert.match(
    await getDenialMessage({ dryRun: true }),
    /create the parent template first.*a dry run cannot see/,
  );
});

test('denies with 503 if the read of the parent template fails', async () => {
  const { response } = await mutateObject(CHILD_TEMPLATE, { reader: { getObject: async () => UNKNOWN } });
  assert.equal(response.status.code, 503);
});

test('denies an invalid parent template name with 422, without a read', async () => {
  const template = createBareMachineTemplate('ns', 'child', {}, withParentTemplate('../x'));
  const { response } = await mutateObject(template, { reader: { getObject: assert.fail } });
  assert.equal(response.status.code, 422);
});

test('allows a restore without a read of the parent template', async () => {
  for (const fieldManager of ['velero', 'velero-server', 'clusterctl']) {
    const options = { reader: { getObject: assert.fail }, request: withFieldManager(fieldManager) };
    assert.equal((await mutateObject(CHILD_TEMPLATE, options)).response.allowed, true);
  }
});

test('denies a spec change with 403 if the schema for the simulated CREATE is unreadable', async () => {
  const changedTemplate = createMachineTemplate('ns', 'parent', { instanceType: 't3.large' });
  const { response } = await validateObject(changedTemplate, { oldObject: PARENT_TEMPLATE, schema: UNKNOWN });
  assert.equal(response.status.code, 403);
  assert.match(response.status.message, /could not read the schema of CaptMachineTemplate \(timeout\)/);
});
