import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { runCli } from '../../testenv/webhook.js';
import { startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createTempDirectory, createTempFile } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate } from '../support/fixtures.js';

const policyFile = createTempFile(`
validations: [{name: max-size, expression: "object.spec.template.spec.?scaling.?maxSize.orValue(0) != 8"}]
defaults: [{spec: {additionalTags: {Team: a}}}]`);
const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane, { args: ['--config', policyFile] });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));
const REFERENCED_OBJECTS = [
  createWorkspaceTemplate('default', 'nodes'),
  createMachineTemplate('default', 'parent', { instanceType: 'm5.large' }),
];
await controlPlane.create(...REFERENCED_OBJECTS);

// The arbitraries generate YAML text instead of objects, so that the test also compares the YAML parsers.
const EDGE_CASE_SCALARS = [
  ...`yes No on y ~ null true "yes" 3 03 010 08 0x8 0o10 0b11 1_0 +4 -1 2.0 2.5 1e1 .5`.split(' '),
  ...`1:30 2001-01-01 1.2.3 "2" '' 4294967296 [] {} =`.split(' '),
  '!!str 5',
];

const generateWeighted = (commonValues, rareValues) =>
  fc.oneof(
    { weight: 14, arbitrary: fc.constantFrom(...commonValues) },
    { weight: 1, arbitrary: fc.constantFrom(...rareValues) },
  );
const generateScalar = (...commonValues) => generateWeighted(commonValues, EDGE_CASE_SCALARS);
/** Generates `key: value`, occasionally with a misspelled key. */
const generateField = (key, valueArbitrary) =>
  fc
    .tuple(generateWeighted([key], [key.toLowerCase(), `${key}s`]), valueArbitrary)
    .map((keyAndValue) => keyAndValue.join(': '));
/** Generates an empty string with probability `1 / freq`. */
const generateOptional = (arbitrary, freq = 2) => fc.option(arbitrary, { freq, nil: '' });
const generateFlowMapping = (...entryArbitraries) =>
  fc.tuple(...entryArbitraries).map((entries) => `{ ${entries.filter(Boolean).join(', ')} }`);

const mapEntryArbitrary = fc
  .tuple(
    generateWeighted(['role', 'a.io/b'], ['yes', '010', '1.0', 'k8s.io/x', 'aws:x', '__proto__']),
    generateScalar('web', 'v1'),
  )
  .map((keyAndValue) => keyAndValue.join(': '));
const nodeTypeArbitrary = generateWeighted(['ManagedNodeGroup'], ['Fargate', 'fargate']);
const templateRefArbitrary = generateFlowMapping(
  generateField('name', generateScalar('nodes')),
  generateOptional(generateWeighted(['namespace: default'], ['namespace: ""', 'namespace: other'])),
);
const scalingArbitrary = generateFlowMapping(
  generateField('minSize', generateScalar('1')),
  generateField('desiredSize', generateScalar('2')),
  generateField('maxSize', fc.constantFrom('9', '9', '010', '0x9', '1e1', '1_0', '2.0')),
);
const labelsArbitrary = fc.oneof(
  generateFlowMapping(mapEntryArbitrary, generateOptional(mapEntryArbitrary)),
  generateFlowMapping(
    generateOptional(mapEntryArbitrary),
    fc.constant('<<: *shared'),
    generateOptional(mapEntryArbitrary),
  ),
  fc.constant('*shared'),
);
const taintArbitrary = generateFlowMapping(
  generateField('key', generateScalar('gpu')),
  generateField('effect', generateWeighted(['NoSchedule'], ['NO_SCHEDULE'])),
  generateOptional(
    generateField('timeAdded', generateWeighted(['2027-01-02T03:04:05Z'], ['2027-01-02', 'soon'])),
  ),
);
const nodeFieldsArbitrary = fc.tuple(
  generateOptional(generateField('nodeType', nodeTypeArbitrary), 15),
  generateOptional(generateField('workspaceTemplateRef', templateRefArbitrary), 15),
  generateOptional(generateField('instanceType', generateScalar('t3.medium', 't3.meduim'))),
  generateOptional(generateField('scaling', scalingArbitrary)),
  generateOptional(labelsArbitrary.map((text) => `labels: ${text}`)),
  generateOptional(generateFlowMapping(mapEntryArbitrary).map((text) => `additionalTags: ${text}`)),
  generateOptional(taintArbitrary.map((text) => `taints: [${text}]`)),
);
const annotationArbitrary = fc.constantFrom(
  '',
  '',
  '',
  'capt-webhook/extends: parent',
  'capt-webhook/extends: absent',
  'capt-webhook/allow-missing-reference: "true"',
  'capt-webhook/allow-missing-reference: true',
);
const manifestArbitrary = fc.tuple(
  nodeFieldsArbitrary,
  annotationArbitrary,
  generateWeighted(['role: web'], ['role: yes', 'role: ""', 'role: a b']),
  generateWeighted([''], ['status: {a: b}', 'extra: 1']),
);

function formatManifest([nodeFields, annotation, sharedLabel, topLevelField], index) {
  return `apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: case-${index}
  labels: &shared { ${sharedLabel} }
  annotations: { ${annotation} }
${topLevelField}
spec:
  template:
    spec:
${nodeFields.map((field) => `      ${field}`).join('\n')}
`;
}

test('check allows exactly the generated manifests that kubectl apply accepts', async () => {
  const samples = await fc.sample(manifestArbitrary, { seed: Number(process.env.SEED ?? 6), numRuns: 500 });
  const manifests = samples.map(formatManifest);
  const directory = createTempDirectory({
    'referenced.yaml': REFERENCED_OBJECTS,
    ...Object.fromEntries(manifests.map((manifest, index) => [`case-${index}.yaml`, manifest])),
  });
  const applyResult = await controlPlane.kubectl([
    'apply',
    '--dry-run=server',
    '-o',
    'name',
    '-f',
    directory,
  ]);
  const admittedNames = new Set(applyResult.stdout.match(/case-\d+/g));
  const kubectlErrors = applyResult.stderr.split('\n');
  const checkResult = await runCli(['check', directory, '--config', policyFile, '-o', 'json']);
  const { findings, errors } = JSON.parse(checkResult.stdout);
  const checkErrors = [
    ...errors,
    ...findings
      .filter(({ severity }) => severity === 'error')
      .map(({ file, message }) => `${file} ${message}`),
  ];

  const mismatches = manifests.flatMap((manifest, index) => {
    const name = `case-${index}`;
    const caseCheckErrors = checkErrors.filter((error) => error.includes(`${name}.yaml`));
    const isAllowedByCheck = caseCheckErrors.length === 0;
    if (admittedNames.has(name) === isAllowedByCheck) return [];
    const caseKubectlErrors = kubectlErrors.filter((error) => new RegExp(`${name}\\b`).test(error));
    return [`${manifest}check: ${caseCheckErrors}\nkubectl: ${caseKubectlErrors}`];
  });
  assert.equal(mismatches.length, 0, mismatches.slice(0, 4).join('\n\n'));
  const admittedCount = admittedNames.size;
  assert.ok(admittedCount > 80 && admittedCount < 420, `${admittedCount} manifests were admitted`);
});
