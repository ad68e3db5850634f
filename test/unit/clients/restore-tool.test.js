import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mutateObject, withFieldManager } from '../../support/engine.js';
import {
  createApply,
  createMachineTemplate,
  getNodeFields,
  withTemplateRef,
} from '../../support/fixtures.js';

const DEFAULTED_NAMESPACE_ANNOTATION = 'capt-webhook/defaulted-namespace';
const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

/** Restores a template with a reference to namespace `old` into namespace `new`. Returns the resulting reference. */
async function restoreTemplateRef(annotations) {
  const template = createMachineTemplate('new', 'workers', withTemplateRef('nodes', 'old'), { annotations });
  const { patchedObject } = await mutateObject(template, { request: withFieldManager('velero-server') });
  return getNodeFields(patchedObject).workspaceTemplateRef;
}

test('remaps a reference namespace that 0.1.0 defaulted, if the last-applied configuration omits it', async () => {
  const lastAppliedObject = createMachineTemplate('old', 'workers');
  const templateRef = await restoreTemplateRef({
    [LAST_APPLIED_ANNOTATION]: JSON.stringify(lastAppliedObject),
  });
  assert.equal(templateRef.namespace, 'new');
});

test('keeps an explicit reference namespace, despite a stale defaulted-namespace annotation', async () => {
  const lastAppliedObject = createMachineTemplate('old', 'workers', withTemplateRef('nodes', 'old'));
  const templateRef = await restoreTemplateRef({
    [DEFAULTED_NAMESPACE_ANNOTATION]: 'old',
    [LAST_APPLIED_ANNOTATION]: JSON.stringify(lastAppliedObject),
  });
  assert.equal(templateRef.namespace, 'old');
});

test('records the defaulted reference namespace of a WorkspaceTemplateApply for a later restore', async () => {
  const { spec, metadata } = (await mutateObject(createApply('ns', 'a'))).patchedObject;
  assert.equal(spec.templateRef.namespace, 'ns');
  assert.equal(metadata.annotations[DEFAULTED_NAMESPACE_ANNOTATION], 'ns');
});
