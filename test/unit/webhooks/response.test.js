import assert from 'node:assert/strict';
import { test } from 'node:test';
import { formatRemediation } from '../../../src/rule-api/finding.ts';
import { createResponse } from '../../../src/webhooks/response.ts';
import { validateObject, withFieldManager } from '../../support/engine.js';
import { ALLOW_MISSING_ANNOTATIONS, createMachineTemplate, withTemplateRef } from '../../support/fixtures.js';

const createTemplate = (fields, metadata) => createMachineTemplate('ns', 'workers', fields, metadata);
const createStringMap = (keyCount, value) =>
  Object.fromEntries(Array.from({ length: keyCount }, (_, index) => [`k${index}`, value]));

/** Returns `FIELD REASON MESSAGE_PREFIX` for each status cause. */
async function summarizeCauses(object, options) {
  const { causes } = (await validateObject(object, options)).response.status.details;
  return causes.map(
    ({ field, reason, message }) =>
      `${field.replace('spec.template.spec.', '')} ${reason} ${message.split(':')[0]}`,
  );
}

test("formats each cause with the field path, reason and message prefix of the API server's errors", async () => {
  const taint = { key: 'a', effect: 'NoSchedule' };
  const INVALID_VALUE = 'FieldValueInvalid Invalid value';
  for (const [fields, expectedCause] of [
    [{ labels: { 'a b': 'v' } }, `labels[a b] ${INVALID_VALUE}`],
    [{ taints: [{ ...taint, key: 'a b' }] }, `taints[0].key ${INVALID_VALUE}`],
    [{ taints: [{ ...taint, value: 'a b' }] }, `taints[0].value ${INVALID_VALUE}`],
    [{ taints: [taint, taint] }, 'taints[1] FieldValueDuplicate Duplicate value'],
    [{ additionalTags: createStringMap(51, 'v') }, 'additionalTags FieldValueTooMany Too many'],
    [{ scaling: { minSize: 3, desiredSize: 2, maxSize: 4 } }, `scaling.desiredSize ${INVALID_VALUE}`],
    [{ nodeType: 'Fargate', instanceType: 't3.small' }, 'instanceType FieldValueForbidden Forbidden'],
    [withTemplateRef('nodes', 'A B'), `workspaceTemplateRef.namespace ${INVALID_VALUE}`],
  ]) {
    assert.deepEqual(await summarizeCauses(createTemplate(fields)), [expectedCause]);
  }
  assert.deepEqual(await summarizeCauses({ ...createTemplate(), spec: {} }), [
    'spec FieldValueRequired Required value',
  ]);
  const templateLookup = { state: 'unknown', reason: 'timeout' };
  assert.deepEqual(await summarizeCauses(createTemplate(), { templateLookup }), [
    'workspaceTemplateRef.name InternalError Unverified',
  ]);
});

test('truncates the denials of each rule separately', async () => {
  const { deniedRuleIds, response } = await validateObject(
    createTemplate({ labels: createStringMap(300, ''), taints: [{ key: 'a', effect: 'no_schedul' }] }),
  );
  assert.equal(deniedRuleIds.filter((ruleId) => ruleId === 'empty-label-value').length, 200);
  assert.equal(response.status.details.causes.length, 12);
  assert.match(response.status.message, /did you mean "NoSchedule"\?\n.*and 190 more$/);
});

test('returns ten warnings and the count of the omitted warnings', async () => {
  const { response } = await validateObject(createTemplate({ additionalTags: createStringMap(14, '#') }));
  assert.equal(response.warnings.length, 11);
  assert.equal(response.warnings.at(-1), 'and 4 more warnings');
});

test('reports a removed list item, and prints the remediation once for several changed fields', async () => {
  const taints = ['a', 'b'].map((key) => ({ key, effect: 'NoSchedule' }));
  const oldObject = createTemplate({ instanceType: 't3.small', taints });
  const newObject = createTemplate({ instanceType: 't3.large', taints: taints.slice(0, 1) });
  const { message } = (await validateObject(newObject, { oldObject })).response.status;
  assert.match(message, /taints\[1\]/);
  assert.equal(message.match(/create a template with a new name/g).length, 1);
});

test('adapts the remediation of a missing reference to the client', async () => {
  const getRemediation = async (request) => {
    const { denials, warnings } = await validateObject(createTemplate(withTemplateRef('absent')), {
      request,
    });
    return formatRemediation([...denials, ...warnings][0]);
  };
  assert.match(await getRemediation({}), /allow-missing-reference: "true"$/);
  assert.match(await getRemediation({ dryRun: true }), /a dry run cannot see/);
  assert.match(
    await getRemediation({ dryRun: true, ...withFieldManager('helm') }),
    /^no action is needed if the same release/,
  );
});

test('allow-missing-reference downgrades a missing reference, but not an invalid reference', async () => {
  const validateReference = (name) =>
    validateObject(createTemplate(withTemplateRef(name), { annotations: ALLOW_MISSING_ANNOTATIONS }));
  assert.deepEqual((await validateReference('absent')).warnedRuleIds, ['missing-reference']);
  const { deniedRuleIds, denials } = await validateReference('Not A Name');
  assert.deepEqual(deniedRuleIds, ['invalid-reference']);
  assert.doesNotMatch(formatRemediation(denials[0]), /annotation/);
});

test('omits warnings beyond the total length at which the API server truncates them', () => {
  const message = 'x'.repeat(1000);
  const finding = { path: ['spec'], message, remediation: '' };
  const { warnings } = createResponse({}, { denials: [], warnings: Array(5).fill(finding) });
  assert.deepEqual(warnings, [...Array(3).fill(`spec: ${message}`), 'and 2 more warnings']);
});
