import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { waitUntil } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import {
  createBareMachineTemplate,
  createClusterApiDeployment,
  createMachineTemplate,
  createReferrer,
  createWorkspaceTemplate,
  listRelatedKinds,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';
import { getObjectPath } from '../support/requests.js';

const PERMISSIVE_POLICY = 'defaults: [{spec: {additionalTags: {Team: a}}}]';
const STRICT_POLICY = `${PERMISSIVE_POLICY}
rules: {related-missing-reference: deny, machine-template-in-use: deny}
validations:
  - {name: username, expression: "cel.bind(r, request, r.userInfo.username != 'x')"}
  - {name: instance-type, expression: "object.spec.template.spec.?instanceType.orValue('') != 'p5.48xlarge'"}`;
const SAMPLE_OPTIONS = { seed: Number(process.env.SEED ?? 6), numRuns: 60 };

const policyFile = createTempFile(PERMISSIVE_POLICY);
const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane, { args: ['--config', policyFile] });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const templateNameArbitrary = fc.constantFrom('nodes', 'nodes', 'spare', 'absent');
const parentFieldsArbitrary = fc.constantFrom(
  {},
  { labels: {} },
  { instanceType: 'm5.large' },
  withTemplateRef('spare'),
);
const scenarioArbitrary = fc.record({
  parentFields: parentFieldsArbitrary,
  childFields: fc.constantFrom({}, {}, { instanceType: 't3.medium' }, { instanceType: 'p5.48xlarge' }),
  referrerKind: fc.constantFrom(...listRelatedKinds('0.3')),
  workspaceTemplateName: templateNameArbitrary,
  machineTemplateName: fc.constantFrom('parent', 'child'),
});

/** Returns the objects of `scenario` in dependency order. */
function createScenarioObjects(namespace, scenario) {
  return [
    createWorkspaceTemplate(namespace, 'nodes'),
    createWorkspaceTemplate(namespace, 'spare'),
    createMachineTemplate(namespace, 'parent', scenario.parentFields),
    createBareMachineTemplate(namespace, 'child', scenario.childFields, withParentTemplate('parent')),
    createReferrer(scenario.referrerKind, namespace, 'referrer', { name: scenario.workspaceTemplateName }),
    createClusterApiDeployment(namespace, 'pool', scenario.machineTemplateName),
  ];
}

async function setPolicy(policyText) {
  writeFileSync(policyFile, policyText);
  const probeTemplate = createMachineTemplate('default', 'probe', { instanceType: 'p5.48xlarge' });
  await waitUntil('the policy to be reloaded', async () => {
    const { status } = await webhook.sendAdmissionRequest(probeTemplate);
    return status.message.includes('policy/instance-type') === (policyText === STRICT_POLICY);
  });
}

/**
 * Stores each scenario in a separate namespace, and returns one array of objects per scenario. The objects
 * are created under `PERMISSIVE_POLICY`, so they can violate `STRICT_POLICY`, which is active on return.
 */
async function storeScenarios(scenarios) {
  await setPolicy(PERMISSIVE_POLICY);
  const objectGroups = [];
  for (const scenario of scenarios) {
    objectGroups.push(createScenarioObjects(await controlPlane.createNamespace([]), scenario));
  }
  await controlPlane.apply(objectGroups.flat());
  await setPolicy(STRICT_POLICY);
  return objectGroups;
}

/** Runs `check --base`, and returns the findings with severity `error`. */
async function getCheckErrors(baseObjects, headObjects) {
  const flags = ['--base', createTempFile(baseObjects), '--config', policyFile, '-o', 'json'];
  const { stdout } = await runCli(['check', createTempFile(headObjects), ...flags]);
  const { findings, errors } = JSON.parse(stdout);
  assert.deepEqual(errors, []);
  return findings.filter(({ severity }) => severity === 'error');
}

async function isUpdateDenied(object) {
  const storedObject = await controlPlane.get(object);
  const body = { ...object, metadata: { ...storedObject.metadata, ...object.metadata } };
  const { status } = await controlPlane.request('PUT', `${getObjectPath(object)}?dryRun=All`, body);
  return status !== 200;
}

const toKeySet = (objectRefs) => new Set(objectRefs.map(({ namespace, name }) => `${namespace}/${name}`));
const toNameSet = (objectRefs) => new Set(objectRefs.map(({ name }) => name));

test('check --base denies exactly the updates that the server denies', async () => {
  const changeArbitrary = fc.record(
    {
      parentFields: parentFieldsArbitrary,
      workspaceTemplateName: templateNameArbitrary,
      childFields: fc.constant({ labels: { a: 'b' } }),
    },
    { requiredKeys: [] },
  );
  const samples = await fc.sample(fc.tuple(scenarioArbitrary, changeArbitrary), SAMPLE_OPTIONS);
  const baseGroups = await storeScenarios(samples.map(([scenario]) => scenario));
  const headObjects = samples.flatMap(([scenario, change], index) =>
    createScenarioObjects(baseGroups[index][0].metadata.namespace, { ...scenario, ...change }),
  );
  const deniedRefs = [];
  for (const object of headObjects) {
    if (await isUpdateDenied(object)) deniedRefs.push(object.metadata);
  }
  assert.deepEqual(toKeySet(await getCheckErrors(baseGroups.flat(), headObjects)), toKeySet(deniedRefs));
  assert.deepEqual(toNameSet(deniedRefs), new Set(['child', 'parent', 'referrer']));
});

test('check --base denies exactly the removals that the server denies', async () => {
  const removedReferrersArbitrary = fc.subarray(['referrer', 'pool']);
  const removedTemplateArbitrary = fc.constantFrom('nodes', 'spare', 'parent', 'child');
  const samples = await fc.sample(
    fc.tuple(scenarioArbitrary, removedReferrersArbitrary, removedTemplateArbitrary),
    SAMPLE_OPTIONS,
  );
  const baseGroups = await storeScenarios(samples.map(([scenario]) => scenario));
  const headObjects = [];
  const deniedRefs = [];
  for (const [index, objects] of baseGroups.entries()) {
    const [, referrerNames, templateName] = samples[index];
    const removedNames = [...referrerNames, templateName];
    for (const object of objects.toReversed()) {
      if (!removedNames.includes(object.metadata.name)) headObjects.push(object);
      else if ((await controlPlane.tryDelete(object)).status !== 200) deniedRefs.push(object.metadata);
    }
  }
  assert.deepEqual(toKeySet(await getCheckErrors(baseGroups.flat(), headObjects)), toKeySet(deniedRefs));
  assert.equal(toNameSet(deniedRefs).size, 4);
});
