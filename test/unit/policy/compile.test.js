import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MACHINE_TEMPLATE } from '../../../src/capt/kinds.ts';
import { simulateCreateOrUpdate } from '../../../src/kube/admission.ts';
import {
  compileTestPolicy,
  getMachineTemplateSchema,
  mutateObject,
  validateObject,
  withFieldManager,
} from '../../support/engine.js';
import { ALLOW_MISSING_ANNOTATIONS, createMachineTemplate, getNodeFields } from '../../support/fixtures.js';

const SPEC_PATH = 'object.spec.template.spec';
const TEMPLATE = createMachineTemplate('ns', 'workers', {
  scaling: { minSize: 1, desiredSize: 2, maxSize: 3 },
  additionalTags: JSON.parse(`{"constructor": "c", "__proto__": "p", "long": "${'a'.repeat(200)}!"}`),
});
const validateWithExpression = (expression, object = TEMPLATE, options = {}) =>
  validateObject(object, {
    policy: compileTestPolicy({ validations: [{ name: 'rule', expression, message: 'denied' }] }),
    ...options,
  });

for (const expression of [
  `${SPEC_PATH}.scaling.maxSize + 1 == 4 && type(${SPEC_PATH}.scaling.maxSize) == int`,
  `${SPEC_PATH}.?instanceType.orValue('none') == 'none'`,
  `${SPEC_PATH}.additionalTags.constructor == 'c' && ${SPEC_PATH}.additionalTags['__proto__'] == 'p'`,
  `${SPEC_PATH}.additionalTags.all(key, key.matches('(?i)^[A-Z_]+$'))`,
  `!${SPEC_PATH}.additionalTags.long.matches('^(a+)+$')`,
  `object.metadata.name.matches('^' + object.metadata.name)`,
  `oldObject == null && request.operation == 'CREATE' && 'system:masters' in request.userInfo.groups`,
]) {
  test(`allows an object that satisfies ${expression}`, async () =>
    assert.deepEqual((await validateWithExpression(expression)).denials, []));
}

for (const [expression, messagePattern] of [
  [`${SPEC_PATH}.instanceType == 'x'`, /No such key: instanceType/],
  [`${SPEC_PATH}.scaling.maxSize`, /not a bool/],
  [`${SPEC_PATH}.scaling.maxSize.matches('1')`, /expected a string/],
]) {
  test(`denies the object and reports the evaluation error of ${expression}`, async () => {
    const { deniedRuleIds, response } = await validateWithExpression(expression);
    assert.deepEqual(deniedRuleIds, ['policy/rule']);
    assert.match(response.status.message, messagePattern);
  });
}

test('aborts an evaluation over a large map at the timeout, and evaluates the next object normally', async () => {
  const labels = Object.fromEntries(Array.from({ length: 5000 }, (_, index) => [`k${index}`, 'v']));
  const cubicExpression = `cel.bind(m, ${SPEC_PATH}.labels, m.all(a, m.all(b, m.all(c, a != ''))))`;
  const policy = compileTestPolicy({ validations: [{ name: 'cubic', expression: cubicExpression }] });
  assert.match(
    (await validateObject(createMachineTemplate('ns', 'w', { labels }), { policy })).response.status.message,
    /exceeded the timeout of 500 ms/,
  );
  assert.deepEqual(
    (await validateObject(createMachineTemplate('ns', 'w', { labels: { a: 'b' } }), { policy }))
      .deniedRuleIds,
    [],
  );
});

test('aborts expensive function calls on a small object at the timeout', async () => {
  const object = createMachineTemplate('ns', 'w', {}, { annotations: { text: 'a'.repeat(3000) } });
  const quadraticExpression =
    "object.metadata.annotations.text.replace('a', object.metadata.annotations.text)";
  const { response } = await validateWithExpression(
    `lists.range(9000).distinct().all(i, ${quadraticExpression}.size() > 0)`,
    object,
  );
  assert.match(response.status.message, /exceeded the timeout of 500 ms/);
});

test('skips a validation for an unchanged spec, but not for any annotation, label or field manager', async () => {
  const annotatedTemplate = createMachineTemplate(
    'ns',
    'w',
    {},
    { annotations: ALLOW_MISSING_ANNOTATIONS, labels: { 'velero.io/restore-name': 'r' } },
  );
  for (const fieldManager of ['kubectl', 'helm', 'kustomize-controller', 'velero-server', 'clusterctl']) {
    assert.deepEqual(
      (await validateWithExpression('false', annotatedTemplate, { request: withFieldManager(fieldManager) }))
        .deniedRuleIds,
      ['policy/rule'],
    );
  }
  assert.deepEqual(
    (await validateWithExpression('false', annotatedTemplate, { oldObject: annotatedTemplate }))
      .deniedRuleIds,
    [],
  );
});

for (const [expression, isDenied, isSkipped] of [
  ["request.userInfo.username == 'x'", false, true],
  ["cel.bind(r, request, r.userInfo.username != 'x')", false, true],
  ["request['user' + 'Info'].groups.exists(group, group == 'x')", false, true],
  ["request.?userInfo.?username.orValue('') == 'x'", false, true],
  ["has(request.userInfo.extra) || 'uid' in request.userInfo", false, true],
  ["request.options.fieldManager != 'x'", false, true],
  ["request.options.kind == 'CreateOptions' && request.requestKind == request.kind", false, false],
  ["request.requestResource.resource == 'other'", true, false],
  ["[request].all(r, r.userInfo.username == 'x')", false, true],
  ["request.userInfo.username == 'x' || object.metadata.name == 'workers'", false, false],
  ["request.userInfo.username == 'x' && object.metadata.name == 'other'", true, false],
  ["object.metadata.name == 'request.userInfo'", true, false],
]) {
  test(`${isSkipped ? 'skips' : 'evaluates'} ${expression} in a request without userInfo`, async () => {
    const policy = compileTestPolicy({ validations: [{ name: 'rule', expression }] });
    const { denials } = await validateObject(TEMPLATE, {
      policy,
      request: { ...simulateCreateOrUpdate(MACHINE_TEMPLATE, TEMPLATE), userInfo: undefined },
    });
    assert.equal(denials.length > 0, isDenied);
    assert.equal(policy.skipReasons.has('policy/rule'), isSkipped);
  });
}

test('applies the modes deny, warn and off to built-in rules and validations', async () => {
  const policy = compileTestPolicy(
    'rules: {unknown-instance-type: deny, reserved-tag: warn, empty-label-value: off}\nvalidations: [{name: a, expression: "false", mode: warn}, {name: b, expression: "false", mode: off}]',
  );
  const object = createMachineTemplate('ns', 'w', {
    instanceType: 'z9.big',
    labels: { a: '' },
    additionalTags: { 'aws:x': '' },
  });
  const { deniedRuleIds, warnedRuleIds } = await validateObject(object, { policy });
  assert.deepEqual(deniedRuleIds, ['unknown-instance-type']);
  assert.deepEqual(warnedRuleIds, ['reserved-tag', 'policy/a']);
});

test('skips a default with a warning if its condition throws, and skips all defaults in a restore', async () => {
  const policy = compileTestPolicy({
    defaults: [
      { when: 'object.nothing', spec: { labels: { a: 'b' } } },
      { spec: { instanceType: 'm5.large' } },
    ],
  });
  const { patchedObject, response } = await mutateObject(createMachineTemplate('ns', 'w'), { policy });
  assert.equal(getNodeFields(patchedObject).labels, undefined);
  assert.equal(getNodeFields(patchedObject).instanceType, 'm5.large');
  assert.match(response.warnings[0], /default 1 was skipped.*No such key/);
  const restoreResult = await mutateObject(createMachineTemplate('ns', 'w'), {
    policy,
    request: withFieldManager('velero-server'),
  });
  assert.equal(getNodeFields(restoreResult.patchedObject).instanceType, undefined);
});

test('warns about a default that the CRD would prune, and neither applies nor records it', async () => {
  const policy = compileTestPolicy({
    defaults: [{ spec: { additionalTags: { a: 'old' }, tags: { a: 'new' } } }],
  });
  for (const [captVersion, defaultedField, prunedField] of [
    ['0.3', 'additionalTags', 'tags'],
    ['0.4', 'tags', 'additionalTags'],
  ]) {
    const { patchedObject, response } = await mutateObject(createMachineTemplate('ns', 'w'), {
      policy,
      schema: getMachineTemplateSchema(captVersion),
    });
    assert.equal(getNodeFields(patchedObject)[prunedField], undefined);
    assert.equal(patchedObject.metadata.annotations['capt-webhook/filled'], `["/${defaultedField}/a"]`);
    assert.match(
      response.warnings.join(),
      new RegExp(`^spec.template.spec.${prunedField}: .*default 1 is not applied`),
    );
  }
  const { response } = await mutateObject(createMachineTemplate('ns', 'w'), {
    policy,
    schema: { state: 'unknown', reason: 'timeout' },
  });
  assert.match(response.warnings.join(), /could not check that the installed CRD has/);
});

test('accepts a default that violates a rule in warn mode', () => {
  assert.equal(
    compileTestPolicy('rules: {reserved-tag: warn}\ndefaults: [{spec: {tags: {"aws:x": a}}}]').defaults
      .length,
    1,
  );
});

for (const [text, errorPattern] of [
  [
    'defaults:\n  - spec:\n      tags: {"aws:x": a}',
    /policy.yaml:3:14: .*rule reserved-tag would deny every CaptMachineTemplate/,
  ],
  ['defaults:\n  - spec:\n      workspaceTemplateRef: {name: A}', /policy.yaml:3:\d+: .*invalid-reference/],
  ['defaults:\n  - spec:\n      scaling: {minSize: 3, maxSize: 2}', /scaling-order/],
  ['defaults:\n  - spec:\n      tag: {a: b}', /policy.yaml:3:7: .*unknown field/],
  ['defaults:\n  - spec:\n      taints: [{key: a}]', /effect: a required field is missing/],
  ['rules:\n  missing-refrence: warn', /policy.yaml:2:3: rules\[missing-refrence\]: unknown field/],
  [
    'rules:\n  missing-reference: maybe',
    /policy.yaml:2:3: .*"maybe" is not supported; use one of deny, warn, off$/,
  ],
  ['validations:\n  - name: a\n    expression: "1 +"', /policy.yaml:3:5: validations\[0\].expression/],
  ['validations:\n  - name: a\n    expression: objet.x', /policy.yaml:3:5: .*Unknown variable: objet/],
  ['validations:\n  - name: a\n    expression: "1 + 1"', /policy.yaml:3:5: .*must evaluate to bool, not int/],
  ["validations:\n  - name: a\n    expression: \"'a'.matches('(')\"", /policy.yaml:3:5: .*missing closing/],
  [
    'validations:\n  - {name: a, expression: "true"}\n  - {name: a, expression: "true"}',
    /policy.yaml:3:6: .*duplicate name/,
  ],
  ['defaults:\n  - spec:\n      labels: {a: 1}', /policy.yaml:3:16: .*put the value in quotes/],
  ['rules: {}\nrules: {}', /policy.yaml:2:1: rules: duplicate key/],
  ['rules: {}\n---\nrules: {}', /policy.yaml:3:1: the policy file must contain only one YAML document/],
  ['rules: [', /policy.yaml:\d:\d+: /],
]) {
  test(`reports the location and cause of the error in ${JSON.stringify(text)}`, () =>
    assert.throws(() => compileTestPolicy(text), errorPattern));
}

test('an empty policy, or one with null values, overrides no mode', () => {
  for (const text of ['', '# nothing\n', '\ufeff---\r\nrules:\r\nvalidations:\r\n']) {
    assert.equal(compileTestPolicy(text).modes.size, 0);
  }
});
