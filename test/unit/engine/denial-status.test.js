import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { WORKSPACE_TEMPLATE } from '../../../src/capt/kinds.ts';
import { createWorkersTemplate, withTemplateRef } from '../../support/fixtures.js';
import { evaluateCase } from '../../support/rule-tester.js';

test('a denied CREATE gets status 422, with the remediation in both the message and the causes', async () => {
  const { response } = await evaluateCase({
    object: createWorkersTemplate(withTemplateRef('ndoes')),
    request: { uid: 'u' },
    phases: ['validate'],
  });
  const field = 'spec.template.spec.workspaceTemplateRef.name';
  const message =
    'Invalid value: WorkspaceTemplate "ndoes" not found in namespace "default" (did you mean "nodes"?); create it first, or set the annotation capt-webhook/allow-missing-reference: "true"';
  assert.deepEqual(response, {
    uid: 'u',
    allowed: false,
    status: {
      status: 'Failure',
      code: 422,
      reason: 'Invalid',
      message: `CaptMachineTemplate "workers" is invalid:\n* ${field}: ${message}`,
      details: {
        group: 'infrastructure.cluster.x-k8s.io',
        kind: 'CaptMachineTemplate',
        name: 'workers',
        causes: [{ reason: 'FieldValueNotFound', field, message }],
      },
    },
  });
});

test('an UPDATE of an immutable field gets status 422 in the format of the API server', async () => {
  const { response } = await evaluateCase({
    oldObject: createWorkersTemplate(),
    object: createWorkersTemplate({ additionalTags: { k: '' } }),
    phases: ['validate'],
  });
  assert.equal(response.status.code, 422);
  assert.match(
    response.status.message,
    /additionalTags\[k\]: Forbidden: field is immutable \(<none> -> ""\)/,
  );
});

// Flux deletes and recreates an object if the denial of an UPDATE says that a field is immutable.
describe('an UPDATE whose object could not be recreated gets status 403 without the text that Flux matches', () => {
  const invalidScaling = { scaling: { minSize: 2, desiredSize: 1, maxSize: 1 } };
  const newTag = { additionalTags: { k: 'v' } };
  const validations = [
    { name: 'creation', expression: "request.operation != 'CREATE'", message: 'an immutable field' },
  ];
  const cases = [
    {
      name: 'a tag contains the text',
      fields: { additionalTags: { 'is immutable': 'immutable field' }, ...invalidScaling },
    },
    { name: 'a policy validation message contains the text', fields: newTag, policy: { validations } },
    { name: 'the WorkspaceTemplate lookup fails', fields: newTag, unreadableResource: WORKSPACE_TEMPLATE },
    { name: 'immutable-spec is off', fields: invalidScaling, policy: { rules: { 'immutable-spec': 'off' } } },
  ];
  for (const { name, fields, ...options } of cases) {
    test(name, async () => {
      const { response } = await evaluateCase({
        oldObject: createWorkersTemplate(),
        object: createWorkersTemplate(fields),
        phases: ['validate'],
        ...options,
      });
      assert.equal(response.status.code, 403);
      assert.doesNotMatch(JSON.stringify(response.status), /is\simmutable|immutable\sfield/);
    });
  }
});
