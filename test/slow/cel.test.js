import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { MACHINE_TEMPLATE } from '../../src/capt/kinds.ts';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane } from '../support/api.js';
import {
  LIST_EXTENSION_EXPRESSIONS,
  SUPPORTED_EXPRESSIONS,
  TEST_OBJECTS,
  UNSUPPORTED_EXPRESSIONS,
} from '../support/cel-cases.js';
import { compileTestPolicy } from '../support/engine.js';
import { createAdmissionReview } from '../support/requests.js';

const controlPlane = await startControlPlane({ kinds: ['CaptMachineTemplate'] });
after(() => controlPlane.stop());
const { body: namespaceObject } = await controlPlane.request('GET', '/api/v1/namespaces/default');

const compileValidation = (expression) => compileTestPolicy({ validations: [{ name: 'case', expression }] });

/** Returns true, false or `'error'`. */
function evaluateInPolicy(expression, object) {
  const policyInput = { ...createAdmissionReview(object).request, namespaceObject };
  const [finding] = compileValidation(expression).validate(MACHINE_TEMPLATE, policyInput);
  return finding?.remediation ? 'error' : !finding;
}

/**
 * Creates one ValidatingAdmissionPolicy per expression, selected by the request's `fieldManager`.
 * Returns a function that evaluates `expressions[index]` in the API server.
 */
async function installAdmissionPolicies(namePrefix, expressions) {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const resourceRules = [
    { apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE'], resources: [MACHINE_TEMPLATE.plural] },
  ];
  const createObject = async (kind, plural, name, spec) => {
    const object = { apiVersion, kind, metadata: { name }, spec };
    const { status, text } = await controlPlane.request('POST', `/apis/${apiVersion}/${plural}`, object);
    assert.equal(status, 201, text);
  };
  const evaluateInApiServer = async (index, object) => {
    const query = `?dryRun=All&fieldManager=${namePrefix}-${index}`;
    const { status, text } = await controlPlane.tryCreate(object, { query });
    return /resulted in error|compilation error/.test(text) ? 'error' : status === 201;
  };
  // The final `false` policy is a sentinel: its first denial shows that all policies are active.
  for (const [index, expression] of [...expressions, 'false'].entries()) {
    const name = `${namePrefix}-${index}`;
    await createObject('ValidatingAdmissionPolicy', 'validatingadmissionpolicies', name, {
      matchConstraints: { resourceRules },
      matchConditions: [{ name: 'selected', expression: `request.options.fieldManager == '${name}'` }],
      validations: [{ expression, message: 'the expression is false' }],
    });
    await createObject('ValidatingAdmissionPolicyBinding', 'validatingadmissionpolicybindings', name, {
      policyName: name,
      validationActions: ['Deny'],
    });
  }
  await waitUntil(
    'the sentinel policy',
    async () => (await evaluateInApiServer(expressions.length, TEST_OBJECTS[0])) === false,
  );
  return evaluateInApiServer;
}

test('each supported expression has the same result as in a ValidatingAdmissionPolicy', async () => {
  const evaluateInApiServer = await installAdmissionPolicies('supported', SUPPORTED_EXPRESSIONS);
  const mismatches = [];
  const distinctResults = new Set();
  for (const [index, expression] of SUPPORTED_EXPRESSIONS.entries()) {
    for (const object of TEST_OBJECTS) {
      const expectedResult = await evaluateInApiServer(index, object);
      const actualResult = evaluateInPolicy(expression, object);
      distinctResults.add(expectedResult);
      if (actualResult !== expectedResult)
        mismatches.push(
          `${expression} on ${object.metadata.name}: ${actualResult}, expected ${expectedResult}`,
        );
    }
  }
  assert.deepEqual(mismatches, []);
  assert.deepEqual(distinctResults, new Set([true, false, 'error']));
});

test('each list extension expression evaluates to true', () => {
  for (const expression of LIST_EXTENSION_EXPRESSIONS)
    assert.equal(evaluateInPolicy(expression, TEST_OBJECTS[0]), true, expression);
});

test('an unsupported Kubernetes CEL feature causes a compile error that names the feature', async () => {
  const evaluateInApiServer = await installAdmissionPolicies(
    'unsupported',
    Object.keys(UNSUPPORTED_EXPRESSIONS),
  );
  for (const [index, [expression, featurePattern]] of Object.entries(UNSUPPORTED_EXPRESSIONS).entries()) {
    assert.equal(await evaluateInApiServer(index, TEST_OBJECTS[0]), true, expression);
    assert.throws(() => compileValidation(expression), new RegExp(`(?=.*support).*${featurePattern}`));
  }
});

test('results match the recorded Kubernetes results', { skip: !UPSTREAM_DATA_DIRECTORY }, (context) => {
  const { objects, cases } = JSON.parse(readFileSync(join(UPSTREAM_DATA_DIRECTORY, 'cel.json'), 'utf8'));
  const unsupportedExpressions = [];
  for (const { expression, results: expectedResults } of cases) {
    try {
      compileValidation(expression);
    } catch (error) {
      assert.match(error.message, /support/, expression);
      unsupportedExpressions.push(expression);
      continue;
    }
    assert.deepEqual(
      objects.map((object) => evaluateInPolicy(expression, object)),
      expectedResults,
      expression,
    );
  }
  context.diagnostic(
    `${unsupportedExpressions.length} of ${cases.length} expressions are unsupported: ${unsupportedExpressions.join('; ')}`,
  );
  assert.ok(unsupportedExpressions.length <= 8);
});
