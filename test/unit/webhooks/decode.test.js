import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MACHINE_TEMPLATE } from '../../../src/capt/kinds.ts';
import { decodeReview } from '../../../src/webhooks/decode.ts';
import { createMachineTemplate, createWorkspaceTemplate } from '../../support/fixtures.js';
import { createAdmissionReview } from '../../support/requests.js';

const TEMPLATE = createMachineTemplate('ns', 'workers');

const decodeBody = (body) =>
  decodeReview(Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)), MACHINE_TEMPLATE);
const createReview = (requestOverrides) => createAdmissionReview(TEMPLATE, null, requestOverrides);
const createBodyWithValue = (valueJson) =>
  JSON.stringify(createReview()).replace('"ManagedNodeGroup"', valueJson);
const createNestedBody = (depth) => createBodyWithValue('['.repeat(depth) + ']'.repeat(depth));

for (const [description, body, messagePattern] of [
  ['an empty body', '', /not valid JSON/],
  ['malformed JSON', '{"secret": ', /^Error: the body is not valid JSON$/],
  ['a JSON array', [], /not an admission.k8s.io\/v1 AdmissionReview/],
  ['a v1beta1 AdmissionReview', { ...createReview(), apiVersion: 'admission.k8s.io/v1beta1' }, /apiVersion/],
  [
    'a different request.kind',
    createAdmissionReview(createWorkspaceTemplate('ns', 'a')),
    /accepts only kind CaptMachineTemplate/,
  ],
  [
    'a different request.object.kind',
    createReview({ object: createWorkspaceTemplate('ns', 'a') }),
    /accepts only kind CaptMachineTemplate/,
  ],
  [
    'a different request.resource',
    createReview({ resource: { group: MACHINE_TEMPLATE.group, resource: 'other' } }),
    /accepts only/,
  ],
  [
    'a different API group',
    createAdmissionReview({ ...TEMPLATE, apiVersion: 'example.com/v1beta1' }),
    /accepts only/,
  ],
  ['a CREATE without object', createReview({ object: null }), /CREATE requires request.object/],
  [
    'an UPDATE without object',
    createReview({ operation: 'UPDATE', object: null, oldObject: TEMPLATE }),
    /UPDATE requires request.object/,
  ],
  ['an UPDATE without oldObject', createReview({ operation: 'UPDATE' }), /UPDATE requires request.oldObject/],
  [
    'a CREATE with oldObject',
    createReview({ oldObject: TEMPLATE }),
    /CREATE must not have request.oldObject/,
  ],
  [
    'a null managedFields entry',
    createReview({ object: { ...TEMPLATE, metadata: { managedFields: [null] } } }),
    /managedFields/,
  ],
  ['a namespace with path segments', createReview({ namespace: '../x' }), /namespace/],
  ['nesting one level above the limit', createNestedBody(95), /nested deeper than 100/],
  ['50,000 levels of nesting', createNestedBody(50_000), /nested deeper/],
  ['too many JSON values', `[${'{},'.repeat(2e6)}0]`, /more than 200000 values/],
]) {
  test(`rejects ${description} with status 400`, () => {
    assert.throws(
      () => decodeBody(body),
      (error) => error.statusCode === 400 && messagePattern.test(String(error)),
    );
  });
}

test('decodes an unknown API version, a DELETE, the maximum depth, and a string with many commas', () => {
  for (const body of [
    createAdmissionReview({ ...TEMPLATE, apiVersion: `${MACHINE_TEMPLATE.group}/v9` }),
    createAdmissionReview(null, TEMPLATE),
    createNestedBody(94),
    createBodyWithValue(JSON.stringify(','.repeat(300_000))),
  ]) {
    assert.equal(decodeBody(body).request.name, 'workers');
  }
});

test('heapBytes accounts for both the number of values and the string length', () => {
  assert.ok(decodeBody(createBodyWithValue(`[${'{},'.repeat(10_000)}0]`)).heapBytes > 20 * 30_000);
  assert.ok(decodeBody(createBodyWithValue(`"${'x'.repeat(100_000)}"`)).heapBytes > 200_000);
});
