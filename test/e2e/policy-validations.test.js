import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { REPOSITORY_ROOT, waitUntil } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { createTempFile } from '../support/files.js';
import {
  createCaptCluster,
  createCaptControlPlane,
  createMachineObjects,
  createMachineTemplate,
  createTemplateWithVariable,
  createWorkspaceTemplate,
  withSpec,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());

const getExamplePolicyPath = (policyName) => join(REPOSITORY_ROOT, 'examples/policy', `${policyName}.yaml`);
const createNamespaceManifest = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const createControlPlaneWithConfig = (namespace, configFields) =>
  createCaptControlPlane(namespace, namespace, {
    controlPlaneConfig: { region: 'eu-west-1', ...configFields },
  });
const createVersionedControlPlanes = (namespace, versions) =>
  versions.map((version) => createCaptControlPlane(namespace, namespace, { version }));
const createNodeObjects = (namespace, instanceType) => [
  createMachineTemplate(namespace, namespace, { instanceType }),
  ...createMachineObjects(namespace, { instanceType }),
];
const getErrorMessages = ({ findings }) =>
  findings.filter(({ severity }) => severity !== 'warning').map(({ message }) => message);

async function startWebhookWithPolicy(context, policyFile) {
  const webhook = await startRegisteredWebhook(controlPlane, { args: ['--config', policyFile] });
  context.after(() => webhook.stop());
}

const OBJECT_CASES_BY_POLICY = {
  regions: {
    expectedMessage: /the region must be eu-west-1 or eu-central-1/,
    createValidObjects: (namespace) => [
      createCaptCluster(namespace, namespace),
      createControlPlaneWithConfig(namespace, {}),
      createCaptControlPlane(namespace, namespace),
    ],
    createInvalidObjects: (namespace) => [
      createCaptCluster(namespace, namespace, { region: 'us-east-1' }),
      createControlPlaneWithConfig(namespace, { region: 'us-east-1' }),
    ],
  },
  'kubernetes-versions': {
    expectedMessage: /Kubernetes \S+ is not supported here/,
    createValidObjects: (namespace) => createVersionedControlPlanes(namespace, ['1.32', 'v1.34.1']),
    createInvalidObjects: (namespace) => createVersionedControlPlanes(namespace, ['1.31', 'v1.35.0', '1.4']),
  },
  'public-endpoints': {
    expectedMessage: /with public false/,
    createValidObjects: (namespace) => [
      createControlPlaneWithConfig(namespace, { endpointAccess: { private: true } }),
    ],
    createInvalidObjects: (namespace) => [
      createControlPlaneWithConfig(namespace, { endpointAccess: { public: true } }),
      createCaptControlPlane(namespace, namespace),
    ],
  },
  'instance-types': {
    expectedMessage: /p5.48xlarge is not allowed|t3.huge/,
    createValidObjects: (namespace) => [
      ...createNodeObjects(namespace, 't3a.large'),
      createMachineTemplate(namespace, namespace),
    ],
    createInvalidObjects: (namespace) => [
      ...createNodeObjects(namespace, 'p5.48xlarge'),
      ...createNodeObjects(namespace, 't3.huge'),
    ],
  },
};

for (const [policyName, testCase] of Object.entries(OBJECT_CASES_BY_POLICY)) {
  test(`enforces the example policy ${policyName} on spec fields, in the webhook and in check`, async (context) => {
    const policyFile = getExamplePolicyPath(policyName);
    await startWebhookWithPolicy(context, policyFile);
    const namespace = await controlPlane.createNamespace();
    const { expectedMessage } = testCase;
    const validObjects = testCase.createValidObjects(namespace);
    const invalidObjects = testCase.createInvalidObjects(namespace);
    for (const object of validObjects) {
      assertStatus(await controlPlane.tryCreate(object, { query: '?dryRun=All' }), 201);
    }
    for (const object of invalidObjects) {
      assert.match(assertStatus(await controlPlane.tryCreate(object), 422).body.message, expectedMessage);
    }

    async function getCheckErrors(objects) {
      const manifests = [
        createNamespaceManifest(namespace),
        createWorkspaceTemplate(namespace, 'nodes'),
        // `check` evaluates a repeated name as an UPDATE, so each object gets a unique name.
        ...objects.map((object, index) => ({ ...object, metadata: { namespace, name: `n${index}` } })),
      ];
      return getErrorMessages(await checkContent(manifests, '--config', policyFile));
    }
    assert.deepEqual(await getCheckErrors(validObjects), []);
    const errorMessages = await getCheckErrors(invalidObjects);
    assert.equal(
      errorMessages.filter((message) => expectedMessage.test(message)).length,
      invalidObjects.length,
    );
  });
}

const createEksModule = (argument) =>
  `variable "input" {}\nresource "aws_eks_cluster" "main" {\n${argument}\n}\n`;

/** The WorkspaceTemplate passes `inputValue` as `var.input`. The arguments are those of an `aws_eks_cluster`. */
const TERRAFORM_CASES_BY_POLICY = {
  'public-endpoints': {
    inputValue: '${endpoint_public_access}',
    validArgument: 'endpoint_public_access = var.input',
    invalidArguments: ['endpoint_public_access = true', ''],
  },
  regions: {
    inputValue: '${region}',
    validArgument: 'region = var.input',
    invalidArguments: ['zones = ["ap-northeast-1a"]'],
  },
  'kubernetes-versions': {
    inputValue: '${kubernetes_version}',
    validArgument: 'version = var.input',
    invalidArguments: ['version = "1.29"'],
  },
  'instance-types': {
    inputValue: 't3.small',
    validArgument: 'types = [var.input]',
    invalidArguments: ['types = ["p5.48xlarge"]'],
  },
};

for (const [policyName, testCase] of Object.entries(TERRAFORM_CASES_BY_POLICY)) {
  test(`enforces the example policy ${policyName} on the rendered Terraform, in the webhook and in check`, async (context) => {
    const policyFile = getExamplePolicyPath(policyName);
    await startWebhookWithPolicy(context, policyFile);
    const { inputValue, validArgument, invalidArguments } = testCase;
    for (const argument of [validArgument, ...invalidArguments]) {
      const isValid = argument === validArgument;
      const namespace = await controlPlane.createNamespace([]);
      const template = createTemplateWithVariable(namespace, 'nodes', inputValue, createEksModule(argument));
      const captControlPlane = withSpec(
        createControlPlaneWithConfig(namespace, { endpointAccess: { public: false } }),
        { version: '1.33' },
      );
      await controlPlane.create(template);
      assertStatus(await controlPlane.tryCreate(captControlPlane), isValid ? 201 : 422);
      const manifests = [createNamespaceManifest(namespace), template, captControlPlane];
      assert.equal((await checkContent(manifests, '--config', policyFile)).code, isValid ? 0 : 1);
    }
  });
}

test('passes validations that read server-assigned metadata, in the webhook and in check', async (context) => {
  const expressions = [
    "object.metadata.uid != ''",
    'object.metadata.generation == 1',
    "timestamp(object.metadata.creationTimestamp) > timestamp('2020-01-01T00:00:00Z')",
    'size(object.metadata.managedFields) > 0',
  ];
  const validations = expressions.map((expression, index) => ({ name: `v${index}`, expression }));
  const policyFile = createTempFile(JSON.stringify({ validations }));
  await startWebhookWithPolicy(context, policyFile);
  const namespace = await controlPlane.createNamespace();
  const machineTemplate = createMachineTemplate(namespace, 'workers');
  await controlPlane.create(machineTemplate);
  const manifests = [createWorkspaceTemplate(namespace, 'nodes'), machineTemplate];
  assert.deepEqual((await checkContent(manifests, '--config', policyFile)).rules, []);
});

test('evaluates a validation against the current Namespace labels, without ratcheting', async (context) => {
  const policyFile = getExamplePolicyPath('regions');
  await startWebhookWithPolicy(context, policyFile);
  const namespace = await controlPlane.createNamespace();
  const setRegionLabel = (region) =>
    controlPlane.kubectl(['label', '--overwrite', 'namespace', namespace, `example.com/region=${region}`]);
  const captCluster = createCaptCluster(namespace, namespace, { region: 'us-east-1' });
  assertStatus(await controlPlane.tryCreate(captCluster), 422);
  await setRegionLabel('us-east-1');
  await waitUntil(
    'the CREATE to be allowed',
    async () => (await controlPlane.tryCreate(captCluster)).status === 201,
  );
  assertStatus(await controlPlane.patch(captCluster, { spec: { region: 'us-west-2' } }), 403);

  await setRegionLabel('sa-east-1');
  const denial = await waitUntil('the UPDATE to be denied', async () =>
    assertStatus(
      await controlPlane.patch(captCluster, { spec: { retainVpcOnDelete: true } }, '?dryRun=All'),
      403,
    ),
  );
  assert.match(denial.text, /must be sa-east-1/);
  const clusterFlags = ['-n', namespace, '--kubeconfig', controlPlane.kubeconfig];
  const { stdout } = await runCli(['audit', ...clusterFlags, '--config', policyFile, '-o', 'json']);
  assert.match(getErrorMessages(JSON.parse(stdout)).join(), /must be sa-east-1/);
});
