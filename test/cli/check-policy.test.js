import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { checkContent } from '../support/check.js';
import { createTempFile } from '../support/files.js';
import {
  createBareMachineTemplate,
  createCaptCluster,
  createMachineTemplate,
  createWorkersTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  NODES_TEMPLATE,
  withParentTemplate,
} from '../support/fixtures.js';

test('reports a skipped default as a warning even if a policy validation is named "defaults"', async () => {
  const policy = {
    validations: [{ name: 'defaults', expression: 'true' }],
    defaults: [{ when: 'object.metadata.labels.absent == "x"', spec: { instanceType: 't3.small' } }],
  };
  const policyFile = createTempFile(JSON.stringify(policy));
  const { code, rules } = await checkContent(
    [NODES_TEMPLATE, createWorkersTemplate()],
    '--config',
    policyFile,
  );
  assert.deepEqual([code, rules], [0, ['skipped-default']]);
});

test('does not report an inheritance cycle if missing-base is off', async () => {
  const manifests = [
    NODES_TEMPLATE,
    createMachineTemplate(undefined, 'a', {}, withParentTemplate('b')),
    createBareMachineTemplate(
      undefined,
      'b',
      getNodeFields(createWorkersTemplate()),
      withParentTemplate('a'),
    ),
  ];
  assert.deepEqual((await checkContent(manifests)).rules, ['missing-base', 'missing-base']);
  const policyFile = createTempFile('rules: {missing-base: off}');
  assert.deepEqual((await checkContent(manifests, '--config', policyFile)).rules, []);
});

test('evaluates a validation that reads the Namespace only if the manifests contain the Namespace', async () => {
  const policyFile = join(REPOSITORY_ROOT, 'examples/policy/regions.yaml');
  const namespaceManifest = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'a', labels: { 'example.com/region': 'us-east-1' } },
  };
  const manifests = [createWorkspaceTemplate('a', 'nodes'), createCaptCluster('a', 'a')];
  const { rules } = await checkContent([namespaceManifest, ...manifests], '--config', policyFile);
  assert.deepEqual(rules, ['policy/regions']);
  assert.deepEqual((await checkContent(manifests, '--config', policyFile)).rules, []);
});
