import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mutateObject } from '../../support/engine.js';
import { createMachineTemplate, getNodeFields, withTemplateRef } from '../../support/fixtures.js';

const createTemplate = (fields) => createMachineTemplate('ns', 'workers', fields);

const MALFORMED_SPECS = [
  undefined,
  'text',
  [],
  { template: 3 },
  { template: { spec: [] } },
  { template: { spec: { workspaceTemplateRef: 'x' } } },
];

for (const spec of MALFORMED_SPECS) {
  test(`returns no patch for the spec ${JSON.stringify(spec)}, which schema validation rejects`, async () => {
    const { response } = await mutateObject({ ...createTemplate(), spec }, { request: { uid: 'u' } });
    assert.deepEqual(response, { uid: 'u', allowed: true });
  });
}

test('a CREATE gets only the reference namespace and the defaulted-namespace annotation', async () => {
  const { patch, response } = await mutateObject(createTemplate());
  assert.equal(response.patchType, 'JSONPatch');
  assert.deepEqual(patch, [
    { op: 'add', path: '/spec/template/spec/workspaceTemplateRef/namespace', value: 'ns' },
    { op: 'add', path: '/metadata/annotations', value: { 'capt-webhook/defaulted-namespace': 'ns' } },
  ]);
});

for (const [oldFields, newFields, expectedNamespace] of [
  [withTemplateRef('nodes', 'ns'), withTemplateRef('nodes'), 'ns'],
  [withTemplateRef('nodes'), withTemplateRef('nodes'), undefined],
  [withTemplateRef('nodes'), withTemplateRef('spare'), 'ns'],
  [withTemplateRef('nodes', 'other'), withTemplateRef('nodes'), 'ns'],
]) {
  test(`an UPDATE from ${JSON.stringify(oldFields)} to ${JSON.stringify(newFields)} gets the namespace ${expectedNamespace}`, async () => {
    const { patchedObject } = await mutateObject(createTemplate(newFields), {
      oldObject: createTemplate({ ...oldFields, labels: {} }),
    });
    assert.equal(getNodeFields(patchedObject).workspaceTemplateRef.namespace, expectedNamespace);
  });
}
