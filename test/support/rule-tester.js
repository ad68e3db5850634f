// A tester for the built-in rules, modeled on typescript-eslint's RuleTester. Every case runs all rules
// through the engine in process, so a case also fails if a rule that it does not name reports a finding.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { formatPath } from '../../src/capt/field-path.ts';
import { serializeDiagnostic } from '../../src/cli/serializers.ts';
import { checkRepository } from '../../src/commands/check/check-repository.ts';
import { createSchemaCandidateResolver } from '../../src/commands/schema-selection.ts';
import { evaluateRequest, evaluateStoredObject } from '../../src/engine/index.ts';
import { readManifests } from '../../src/gitops/read-manifests.ts';
import { DEFAULT_POLICY } from '../../src/policy/policy.ts';
import { formatMessage, formatRemediation } from '../../src/rule-api/finding.ts';
import { isDeletionRule } from '../../src/rule-api/rule.ts';
import { COMMON_OBJECTS, SPOT_TEMPLATES } from '../../src/rules/examples.ts';
import { RULES } from '../../src/rules/index.ts';
import { createResponse } from '../../src/webhooks/response.ts';
import { getResourceByKind } from '../../testenv/crds.js';
import { compileTestPolicy } from './engine.js';
import { createTempDirectory } from './files.js';
import { createAdmissionReview } from './requests.js';
import { createSnapshotReader } from './snapshot-reader.js';

/**
 * @typedef {object} TestCase
 * @property {string} name
 *
 * The operation is a CREATE with `object`, a DELETE with `oldObject`, and an UPDATE with both.
 * The default namespace of all objects is `default`.
 * @property {object} [object]
 * @property {object} [oldObject]
 * @property {object[]} [objects] Other existing objects. They add to or replace `DEFAULT_OBJECTS`.
 * @property {string[]} [absentTemplates] Names of WorkspaceTemplates to omit from `DEFAULT_OBJECTS`.
 * @property {'server' | 'check' | 'audit'} [enforcementPoint] Defaults to the first that the rule declares.
 * @property {string} [captVersion] Defaults to 0.3.
 * @property {object} [policy] The content of the policy file.
 *
 * The complete input of `check`, instead of objects. A file's content is a string or a list of objects.
 * @property {Record<string, string | object[]>} [files]
 * @property {Record<string, string | object[]>} [baseFiles] The input of `--base`.
 *
 * Options for the enforcement point `server`.
 * @property {string[]} [phases] The admission phases to run.
 * @property {string} [fieldManager]
 * @property {string} [username]
 * @property {object} [request] Overrides fields of the admission request.
 * @property {boolean} [isAuthorized] The result of every SubjectAccessReview. Defaults to true.
 * @property {object} [unreadableResource] A resource whose reads fail.
 * @property {object} [reader] Overrides methods of the `ResourceReader`.
 *
 * Expectations.
 * @property {ExpectedError[]} [errors] The findings of the rule under test, with denials first.
 * @property {string[]} [otherRules] The IDs of the other rules that report a finding. Defaults to none.
 * @property {number} [statusCode] The status code of the denial.
 * @property {string} [undisclosedText] A string that the findings and the response must not contain.
 */

/**
 * @typedef {object} ExpectedError
 * @property {'error' | 'warning'} severity
 * @property {string} field
 * @property {string} message
 * @property {string} [remediation] Compared only if set.
 * @property {string} [downgradeReason] Required if the finding has one.
 */

const DEFAULT_OBJECTS = [...COMMON_OBJECTS, ...SPOT_TEMPLATES];
const DEFAULT_NAMESPACE = 'default';
const CLUSTER_SCOPED_KINDS = ['Workspace', 'ProviderConfig'];

export const ruleTester = {
  /**
   * Registers a test for each case, and for the examples of the rule at each of its enforcement points.
   *
   * @param {string} ruleId
   * @param {{ valid: TestCase[], invalid: TestCase[] }} cases
   */
  run(ruleId, { valid, invalid }) {
    const rule = RULES.find(({ id }) => id === ruleId);
    assert.ok(rule, `"${ruleId}" is not a built-in rule`);
    assert.ok(valid.length > 0 && invalid.length > 0, `${ruleId} needs valid and invalid cases`);

    describe(ruleId, () => {
      for (const enforcementPoint of rule.enforcementPoints) {
        test(`${enforcementPoint} reports nothing for the valid example`, () =>
          assertExample(rule, rule.examples.valid, enforcementPoint, []));
        test(`${enforcementPoint} reports only this rule for the invalid example`, () =>
          assertExample(rule, rule.examples.invalid, enforcementPoint, [ruleId]));
      }
      for (const testCase of valid) {
        assert.equal(testCase.errors, undefined, `the valid case "${testCase.name}" has errors`);
        test(`valid: ${testCase.name}`, () => assertCase(rule, testCase));
      }
      for (const testCase of invalid) {
        assert.ok(testCase.errors?.length > 0, `the invalid case "${testCase.name}" has no errors`);
        test(`invalid: ${testCase.name}`, () => assertCase(rule, testCase));
      }
    });
  },
};

async function assertExample(rule, example, enforcementPoint, expectedRuleIds) {
  const { findings } = await evaluateCase({ ...toTestCase(rule, example), enforcementPoint });
  assert.deepEqual(listRuleIds(findings), expectedRuleIds);
}

async function assertCase(rule, testCase) {
  const { errors: expectedErrors = [], otherRules = [], statusCode, undisclosedText } = testCase;
  const { findings, response } = await evaluateCase({
    enforcementPoint: rule.enforcementPoints[0],
    // Only the defaulting rules report in the mutate phase. The other rules get the object unmodified.
    phases: rule.category === 'defaulting' ? ['mutate', 'validate'] : ['validate'],
    ...testCase,
  });

  const actualErrors = findings
    .filter(({ ruleId }) => ruleId === rule.id)
    .map(({ severity, field, message, remediation, downgradeReason }, index) => ({
      severity,
      field,
      message,
      ...(expectedErrors[index]?.remediation !== undefined && { remediation }),
      ...(downgradeReason && { downgradeReason }),
    }));
  assert.deepEqual(actualErrors, expectedErrors);
  assert.deepEqual(listRuleIds(findings.filter(({ ruleId }) => ruleId !== rule.id)), otherRules);

  if (response) assert.equal(response.allowed, !findings.some(({ severity }) => severity === 'error'));
  if (statusCode) assert.equal(response.status.code, statusCode);
  if (undisclosedText) {
    const output = JSON.stringify({ findings, response });
    assert.ok(!output.includes(undisclosedText), `"${undisclosedText}" appears in ${output}`);
  }
}

const listRuleIds = (findings) => [...new Set(findings.map(({ ruleId }) => ruleId))];

/** Converts an example of `rule` to a `TestCase`. See `Example.objects` for the operation. */
export function toTestCase(rule, { objects = [], isTenantRequest, ...options }) {
  if (options.files) return options;
  const exampleObjects = objects.map(withDefaultNamespace);
  const lastObject = exampleObjects.pop();
  return {
    ...options,
    object: isDeletionRule(rule) ? undefined : lastObject,
    oldObject: exampleObjects.find((object) => isSameObject(object, lastObject)),
    objects: exampleObjects.filter((object) => !isSameObject(object, lastObject)),
    absentTemplates: SPOT_TEMPLATES.map(({ metadata }) => metadata.name),
    isAuthorized: !isTenantRequest,
  };
}

/** Returns the findings of all rules for a `TestCase`, and the admission response if there is a request. */
export async function evaluateCase(testCase) {
  const { files, baseFiles, enforcementPoint = 'server', captVersion = '0.3' } = testCase;
  const policy = testCase.policy ? compileTestPolicy(testCase.policy) : DEFAULT_POLICY;
  if (files) return { findings: await checkFiles(files, baseFiles, { policy, captVersion }) };

  const object = testCase.object && withDefaultNamespace(testCase.object);
  const oldObject = testCase.oldObject && withDefaultNamespace(testCase.oldObject);
  const objects = listOtherObjects(testCase, object ?? oldObject);
  const evaluate = { server: evaluateInServer, check: evaluateInCheck, audit: evaluateInAudit }[
    enforcementPoint
  ];
  return evaluate({ ...testCase, object, oldObject, objects, policy, captVersion });
}

async function evaluateInServer(testCase) {
  const {
    object = null,
    oldObject,
    objects,
    policy,
    fieldManager,
    username,
    phases = ['mutate', 'validate'],
  } = testCase;
  const { request } = createAdmissionReview(object, oldObject, {
    ...(fieldManager && { options: { fieldManager } }),
    ...(username && { userInfo: { username } }),
    ...testCase.request,
  });
  const reader = createSnapshotReader(oldObject ? [...objects, oldObject] : objects, testCase);
  const result = await evaluateRequest(request, { reader, policy, enforcementPoint: 'server' }, phases);
  return { findings: summarizeResult(result), response: createResponse(request, result) };
}

async function evaluateInAudit(testCase) {
  const { object, objects, policy } = testCase;
  const reader = createSnapshotReader([...objects, object], testCase);
  const result = await evaluateStoredObject(getResourceByKind(object.kind), object, { reader, policy });
  return { findings: summarizeResult(result) };
}

async function evaluateInCheck({ object, oldObject, objects, policy, captVersion }) {
  const files = { 'all.yaml': object ? [...objects, object] : objects };
  const baseFiles = oldObject && { 'all.yaml': [...objects, oldObject] };
  const findings = await checkFiles(files, baseFiles, { policy, captVersion });
  const { kind, metadata } = object ?? oldObject;
  return { findings: findings.filter((finding) => finding.kind === kind && finding.name === metadata.name) };
}

async function checkFiles(files, baseFiles, { policy, captVersion }) {
  const loadManifests = (directory) =>
    readManifests([directory], { namespace: DEFAULT_NAMESPACE, isNamespaceEnforced: false });
  const directory = createTempDirectory(files);
  const { diagnostics } = await checkRepository(await loadManifests(directory), {
    policy,
    baseRevision: baseFiles && (await loadManifests(createTempDirectory(baseFiles))),
    getSchemaCandidates: await createSchemaCandidateResolver({ capt: captVersion }),
  });
  const toRelativePaths = (text) => text.replaceAll(`${directory}/`, '');
  return diagnostics
    .map(serializeDiagnostic)
    .map(({ rule, severity, kind, name, field, message, remedy, excuse }) => ({
      ruleId: rule,
      severity,
      kind,
      name,
      field,
      message: toRelativePaths(message),
      remediation: toRelativePaths(remedy),
      downgradeReason: excuse,
    }));
}

function summarizeResult({ denials, warnings }) {
  const summarizeFinding = (finding, severity) => ({
    ruleId: finding.rule.id,
    severity,
    field: formatPath(finding.path),
    message: formatMessage(finding),
    remediation: formatRemediation(finding),
    downgradeReason: finding.downgradeReason,
  });
  return [
    ...denials.map((finding) => summarizeFinding(finding, 'error')),
    ...warnings.map((finding) => summarizeFinding(finding, 'warning')),
  ];
}

/** Returns `objects` and the default objects that neither `objects` nor `requestObject` replace. */
function listOtherObjects({ objects = [], absentTemplates = [] }, requestObject) {
  const caseObjects = objects.map(withDefaultNamespace);
  const defaultObjects = DEFAULT_OBJECTS.map(withDefaultNamespace).filter(
    (defaultObject) =>
      !absentTemplates.includes(defaultObject.metadata.name) &&
      ![...caseObjects, requestObject].some((caseObject) => isSameObject(caseObject, defaultObject)),
  );
  return [...defaultObjects, ...caseObjects];
}

/** The JSON round trip removes the fields that a case sets to `undefined`. */
function withDefaultNamespace(object) {
  const namespace = CLUSTER_SCOPED_KINDS.includes(object.kind)
    ? undefined
    : (object.metadata.namespace ?? DEFAULT_NAMESPACE);
  return JSON.parse(JSON.stringify({ ...object, metadata: { ...object.metadata, namespace } }));
}

const isSameObject = (left, right) =>
  left.kind === right.kind &&
  left.metadata.namespace === right.metadata.namespace &&
  left.metadata.name === right.metadata.name;
