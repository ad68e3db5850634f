import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileTestPolicy } from '../../support/engine.js';
import { toYaml } from '../../support/files.js';
import {
  createClusterApiDeployment,
  createWorkersTemplate,
  createWorkspaceTemplate,
  NODES_TEMPLATE,
  withTemplateRef,
} from '../../support/fixtures.js';
import { summarizeCheckInput } from '../../support/gitops.js';

test('a variable in the base revision suppresses neither new errors nor changes to other fields', async () => {
  const policy = compileTestPolicy({
    validations: [{ name: 'small', expression: 'object.spec.template.spec.scaling.maxSize < 9' }],
  });
  const createObjects = (maxSize, instanceType) => [
    NODES_TEMPLATE,
    createWorkersTemplate({ instanceType, scaling: { minSize: 1, desiredSize: 1, maxSize } }),
  ];
  const checkUpdate = (maxSize, instanceType) =>
    summarizeCheckInput(
      {
        'old/a.yaml': createObjects('${MAX}', 't3.small'),
        'new/a.yaml': createObjects(maxSize, instanceType),
      },
      { paths: ['new'], base: ['old'], policy },
    );
  assert.deepEqual(await checkUpdate(5, 't3.small'), []);
  assert.deepEqual(await checkUpdate('five', 't3.small'), ['new/a.yaml error invalid-object']);
  assert.deepEqual(await checkUpdate(50, 't3.small'), ['new/a.yaml error policy/small']);
  assert.deepEqual(await checkUpdate(5, 'm5.large'), ['new/a.yaml error immutable-spec']);
});

test('a variable in a template name does not suppress missing-reference in another directory', async () => {
  const [firstFinding] = await summarizeCheckInput({
    'flavours/a.yaml': [createWorkspaceTemplate(undefined, '${CLUSTER_NAME}')],
    'apps/a.yaml': [createWorkersTemplate(withTemplateRef('ndoes'))],
  });
  assert.equal(firstFinding, 'apps/a.yaml error missing-reference');
});

test("another provider's templates trigger no findings and do not split directories into clusters", async () => {
  const createDockerDeployment = (name) =>
    toYaml(createClusterApiDeployment('docker', name, 'a')).replace('CaptMachine', 'DockerMachine');
  const clusterYaml =
    'apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a}\nspec: {}\nspec: {}\n';
  const files = {
    'a/capt.yaml': [NODES_TEMPLATE],
    'a/docker.yaml': `${createDockerDeployment('${NAME}')}---\n${createDockerDeployment('pool')}---\n${clusterYaml}`,
    'b/capt.yaml': [createWorkersTemplate()],
    'b/docker.yaml': `${createDockerDeployment('pool')}---\n${clusterYaml}---\n{{ if .x }}: [`,
  };
  assert.deepEqual(await summarizeCheckInput(files, { namespace: 'default' }), []);
});
