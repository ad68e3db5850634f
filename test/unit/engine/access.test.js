import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileTestPolicy, validateObject, withFieldManager } from '../../support/engine.js';
import {
  ALLOW_MISSING_ANNOTATIONS,
  createApply,
  createMachineTemplate,
  withTemplateRef,
} from '../../support/fixtures.js';

const UNKNOWN = { state: 'unknown', reason: 'timeout' };

const createCrossNamespaceTemplate = (templateName, metadata) =>
  createMachineTemplate('ns', 'workers', withTemplateRef(templateName, 'other'), metadata);
const createApplyWithRef = (templateRef) => createApply('ns', 'net', { templateRef });
const createAccessPolicy = (mode) => compileTestPolicy({ rules: { 'cross-namespace-reference': mode } });

/** Asserts the status code and all triggered rules. The default expectation is an allowed request without warnings. */
async function assertDecision(object, options, expectedDecision = {}) {
  const { response, deniedRuleIds, warnedRuleIds } = await validateObject(object, options);
  assert.deepEqual(
    { code: response.status?.code, deniedRuleIds, warnedRuleIds },
    { code: undefined, deniedRuleIds: [], warnedRuleIds: [], ...expectedDecision },
  );
}
const assertDenied = (object, options, code, ruleId) =>
  assertDecision(object, options, { code, deniedRuleIds: [ruleId] });
const assertWarned = (object, options, ruleId) =>
  assertDecision(object, options, { warnedRuleIds: [ruleId] });

test('denies an unauthorized cross-namespace reference without a lookup, for any client or annotation', async () => {
  const options = { isAuthorized: false, reader: { getTemplateMetadata: assert.fail } };
  const annotatedTemplate = createCrossNamespaceTemplate('nodes', { annotations: ALLOW_MISSING_ANNOTATIONS });
  for (const fieldManager of ['kubectl', 'helm', 'velero-server']) {
    const request = withFieldManager(fieldManager);
    await assertDenied(annotatedTemplate, { ...options, request }, 403, 'cross-namespace-reference');
  }
  const { response } = await validateObject(createCrossNamespaceTemplate('nodes'), options);
  const [cause] = response.status.details.causes;
  assert.match(
    `${cause.field} ${cause.message}`,
    /Ref.namespace Forbidden: you may not get WorkspaceTemplate "nodes" in namespace "other"; request that permission/,
  );
});

test('skips the access check for a local reference, a request without userInfo, or a disabled rule', async () => {
  const reader = { checkAccess: assert.fail };
  await assertDecision(createMachineTemplate('ns', 'workers', withTemplateRef('nodes', 'ns')), { reader });
  await assertDecision(createCrossNamespaceTemplate('nodes'), { reader, request: { userInfo: undefined } });
  await assertDecision(createCrossNamespaceTemplate('nodes'), { reader, policy: createAccessPolicy('off') });
});

test('looks up the WorkspaceTemplate if the user is authorized, or the access rule only warns', async () => {
  const template = createCrossNamespaceTemplate('absent');
  await assertDenied(template, {}, 422, 'missing-reference');
  await assertDecision(
    template,
    { isAuthorized: false, policy: createAccessPolicy('warn') },
    { code: 422, deniedRuleIds: ['missing-reference'], warnedRuleIds: ['cross-namespace-reference'] },
  );
});

test('denies a CaptMachineTemplate if the access check fails, and defers other kinds to the authorize phase', async () => {
  const ruleId = 'cross-namespace-reference';
  await assertDenied(createCrossNamespaceTemplate('nodes'), { isAuthorized: UNKNOWN }, 503, ruleId);
  const crossNamespaceApply = createApplyWithRef({ name: 'nodes', namespace: 'other' });
  await assertWarned(crossNamespaceApply, { isAuthorized: UNKNOWN }, ruleId);
  await assertDenied(crossNamespaceApply, { phase: 'authorize' }, 403, ruleId);
  await assertDecision(crossNamespaceApply, { phase: 'authorize', policy: createAccessPolicy('off') });
  await assertDecision(createApplyWithRef({ name: 'nodes' }), { phase: 'authorize' });
});

test('ignores an allow-missing-reference annotation with a value other than "true"', async () => {
  for (const value of ['false', '', 'yes']) {
    const annotations = { 'capt-webhook/allow-missing-reference': value };
    const template = createMachineTemplate('ns', 'workers', withTemplateRef('absent'), { annotations });
    await assertDenied(template, {}, 422, 'missing-reference');
  }
});

test('warns about the reference of a related kind by default, and denies a new or changed one in deny mode', async () => {
  const ruleId = 'related-missing-reference';
  const policy = compileTestPolicy({ rules: { [ruleId]: 'deny' } });
  const danglingApply = createApplyWithRef({ name: 'absent' });
  const malformedApply = createApplyWithRef({ name: 'A' });
  await assertWarned(danglingApply, {}, ruleId);
  await assertWarned(malformedApply, {}, 'invalid-reference');
  await assertDenied(danglingApply, { policy }, 422, ruleId);
  await assertDenied(malformedApply, { policy }, 422, 'invalid-reference');
  await assertWarned(danglingApply, { policy, templateLookup: UNKNOWN }, 'unverified-reference');
  await assertDecision(danglingApply, {
    policy,
    oldObject: createApplyWithRef({ name: 'absent', namespace: 'ns' }),
  });
  await assertDenied(
    danglingApply,
    { policy, oldObject: createApplyWithRef({ name: 'nodes' }) },
    403,
    ruleId,
  );
});

test('warns about a reference to a terminating WorkspaceTemplate', async () => {
  const templateLookup = { state: 'found', value: { isTerminating: true } };
  await assertWarned(createMachineTemplate('ns', 'workers'), { templateLookup }, 'terminating-reference');
});
