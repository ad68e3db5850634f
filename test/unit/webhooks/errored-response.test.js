import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WEBHOOKS } from '../../../src/webhooks/definitions.ts';
import { createErroredResponse } from '../../../src/webhooks/errored-response.ts';
import { compileTestPolicy } from '../../support/engine.js';
import { createApply, createMachineTemplate } from '../../support/fixtures.js';
import { createAdmissionReview } from '../../support/requests.js';

const TEMPLATE_CREATE = createAdmissionReview(createMachineTemplate('ns', 'a'));
const TEMPLATE_DELETE = createAdmissionReview(null, createMachineTemplate('ns', 'a'));
const APPLY_CREATE = createAdmissionReview(createApply('ns', 'a'));

const findCreateWebhook = (action, kind) =>
  WEBHOOKS.find(
    (webhook) =>
      webhook.action === action && webhook.resource.kind === kind && webhook.operations.includes('CREATE'),
  );

const CASES = [
  { description: 'a CaptMachineTemplate CREATE', review: TEMPLATE_CREATE, code: 413, isAllowed: false },
  { description: 'a CaptMachineTemplate DELETE', review: TEMPLATE_DELETE, code: 413, isAllowed: true },
  { description: 'a CaptMachineTemplate DELETE', review: TEMPLATE_DELETE, code: 429, isAllowed: false },
  { description: 'a kind that fails open', review: APPLY_CREATE, code: 500, isAllowed: true },
  {
    description: 'a kind with a policy validation',
    review: APPLY_CREATE,
    code: 413,
    policy: { validations: [{ name: 'v', kinds: ['WorkspaceTemplateApply'], expression: 'true' }] },
    isAllowed: false,
  },
  {
    description: 'a request to the authorize webhook',
    action: 'authorize',
    review: APPLY_CREATE,
    code: 413,
    isAllowed: false,
  },
  {
    description: 'a request to the authorize webhook in warn mode',
    action: 'authorize',
    review: APPLY_CREATE,
    code: 413,
    policy: { rules: { 'cross-namespace-reference': 'warn' } },
    isAllowed: true,
  },
];

for (const { description, action = 'validate', review, code, policy = {}, isAllowed } of CASES) {
  test(`${isAllowed ? 'warns about' : 'denies'} ${description} if evaluation fails with ${code}`, () => {
    const response = createErroredResponse(
      JSON.stringify(review),
      findCreateWebhook(action, review.request.kind.kind),
      { code, reason: 'REASON' },
      compileTestPolicy(policy),
    );
    assert.equal(response.uid, review.request.uid);
    assert.equal(response.allowed, isAllowed);
    assert.match(
      isAllowed ? response.warnings[0] : response.status.message,
      /could not be checked, because REASON/,
    );
    assert.equal(response.status?.details?.retryAfterSeconds, code === 429 ? 1 : undefined);
  });
}
