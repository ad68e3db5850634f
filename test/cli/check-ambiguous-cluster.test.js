import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkDirectory } from '../support/check.js';
import { createApplication } from '../support/gitops.js';
import { createTempDirectory } from '../support/files.js';
import {
  createBareMachineTemplate,
  createCaptCluster,
  createMachineTemplate,
  createWorkersTemplate,
  createWorkspaceTemplate,
  NODES_TEMPLATE,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const createVpcTemplate = (outputName) =>
  createWorkspaceTemplate(undefined, 'vpc', {}, `output "${outputName}" { value = "x" }\n`);
const createClusterWithVpc = (name) =>
  createCaptCluster(undefined, name, { vpcTemplateRef: { name: 'vpc' } });
const createFiles = (devObjects, prodObjects, appObjects = [createClusterWithVpc('main')]) => ({
  'apps/a.yaml': appObjects,
  'dev/a.yaml': devObjects,
  'prod/a.yaml': prodObjects,
});
const createParentTemplate = (maxSize) =>
  createMachineTemplate(undefined, 'base', { scaling: { minSize: 1, desiredSize: 1, maxSize } });
const createChildTemplate = (parentName) =>
  createBareMachineTemplate(
    undefined,
    'child',
    { scaling: { desiredSize: 5 } },
    withParentTemplate(parentName),
  );

function checkChange(baseFiles, headFiles) {
  const prefixPaths = (name, files) =>
    Object.entries(files).map(([path, objects]) => [`${name}/${path}`, objects]);
  return checkDirectory(
    Object.fromEntries([...prefixPaths('old', baseFiles), ...prefixPaths('new', headFiles)]),
    ['new', '--base', 'old'],
  );
}

describe('a directory that may be applied to several clusters', { concurrency: 2 }, () => {
  test('triggers no finding if it is valid in every cluster', async () => {
    const equivalentTemplate = createWorkspaceTemplate(
      undefined,
      'vpc',
      {},
      'output "vpc_id" { value = "y" }\n',
    );
    assert.deepEqual(
      (await checkDirectory(createFiles([createVpcTemplate('vpc_id')], [equivalentTemplate])))
        .findingSummaries,
      [],
    );
    assert.deepEqual(
      (await checkDirectory(createFiles([NODES_TEMPLATE], [NODES_TEMPLATE], [createWorkersTemplate()])))
        .findingSummaries,
      [],
    );
  });

  for (const invalidCluster of ['dev', 'prod'])
    test(`triggers ambiguous-cluster for a finding that occurs only with ${invalidCluster}`, async () => {
      const files = {
        ...createFiles([createVpcTemplate('vpc_id')], [createVpcTemplate('vpc_id')]),
        [`${invalidCluster}/a.yaml`]: [createVpcTemplate('id')],
      };
      const { findingSummaries, findings } = await checkDirectory(files);
      assert.deepEqual(findingSummaries, ['apps/a.yaml warning ambiguous-cluster']);
      assert.match(
        findings[0].message,
        new RegExp(`no output "vpc_id".*missing-output .* with ${invalidCluster}/a.yaml$`),
      );
    });

  test('triggers the original rule for a finding that occurs in every cluster', async () => {
    assert.deepEqual(
      (await checkDirectory(createFiles([createVpcTemplate('id')], [createVpcTemplate('vcp_id')])))
        .findingSummaries,
      ['apps/a.yaml warning missing-output'],
    );
  });

  test('keeps an error whose message differs between the clusters', async () => {
    const appObjects = [createClusterWithVpc('main'), createWorkersTemplate(withTemplateRef('ndoes'))];
    const { findingSummaries } = await checkDirectory(
      createFiles([createVpcTemplate('vpc_id'), NODES_TEMPLATE], [createVpcTemplate('id')], appObjects),
    );
    assert.deepEqual(findingSummaries, [
      'apps/a.yaml error missing-reference',
      'apps/a.yaml warning ambiguous-cluster',
    ]);
  });

  test('triggers one warning per cluster, and counts the omitted findings', async () => {
    const appObjects = ['a', 'b', 'c'].map(createClusterWithVpc);
    const { findings } = await checkDirectory(
      createFiles([createVpcTemplate('vpc_id')], [createVpcTemplate('id')], appObjects),
    );
    assert.equal(findings.length, 1);
    assert.match(findings[0].message, /\(2 more findings omitted\)$/);
  });

  test('inherits from the direct and transitive parent templates of each cluster', async () => {
    const intermediateTemplate = createBareMachineTemplate(
      undefined,
      'middle',
      {},
      withParentTemplate('base'),
    );
    for (const parentName of ['base', 'middle']) {
      const files = createFiles(
        [NODES_TEMPLATE, intermediateTemplate, createParentTemplate(9)],
        [NODES_TEMPLATE, intermediateTemplate, createParentTemplate(2)],
        [createChildTemplate(parentName)],
      );
      const { findingSummaries, findings } = await checkDirectory(files);
      assert.deepEqual(findingSummaries, ['apps/a.yaml warning ambiguous-cluster']);
      assert.match(findings[0].message, /scaling-order .* with prod\/a.yaml$/);
    }
  });

  test('exits 1 if the clusters deny an object for different reasons', async () => {
    const { code, findingSummaries } = await checkDirectory(
      createFiles([NODES_TEMPLATE], [NODES_TEMPLATE, createParentTemplate(2)], [createChildTemplate('base')]),
    );
    assert.deepEqual(
      [code, findingSummaries],
      [1, ['apps/a.yaml error missing-base', 'apps/a.yaml error scaling-order']],
    );
  });

  test('reports a cluster-specific error in preference to a warning', async () => {
    const { findings } = await checkDirectory(
      createFiles(
        [createVpcTemplate('vpc_id'), NODES_TEMPLATE],
        [createVpcTemplate('id')],
        [createClusterWithVpc('a'), createWorkersTemplate()],
      ),
    );
    assert.match(findings[0].message, /missing-reference .* \(1 more finding omitted\)$/);
  });

  test('identifies the directory that causes the finding among several sets of exclusive subtrees', async () => {
    const { findings } = await checkDirectory({
      'apps/a.yaml': [createClusterWithVpc('main'), createWorkersTemplate()],
      'infra/dev/a.yaml': [NODES_TEMPLATE],
      'infra/prod/a.yaml': [NODES_TEMPLATE],
      'net/eu/a.yaml': [createVpcTemplate('id')],
      'net/us/a.yaml': [createVpcTemplate('vpc_id')],
    });
    assert.match(findings.map(({ message }) => message).join('\n'), /^.* with net\/eu\/a.yaml$/);
  });

  test('is evaluated with each destination if no GitOps resource applies it', async () => {
    const { findingSummaries, findings } = await checkDirectory({
      ...createFiles(
        [NODES_TEMPLATE, createVpcTemplate('vpc_id')],
        [createVpcTemplate('vpc_id')],
        [createWorkersTemplate()],
      ),
      'argo.yaml': ['dev', 'prod'].map((name) =>
        createApplication(name, { path: name }, { server: `https://${name}` }),
      ),
    });
    assert.deepEqual(findingSummaries, ['apps/a.yaml warning ambiguous-cluster']);
    assert.match(findings[0].message, /from Application argocd\/prod$/);
  });

  for (const [instanceType, changedCluster] of [
    ['t3.small', 'prod'],
    ['t3.large', 'dev'],
  ])
    test(`is compared with the base revision of each cluster (${instanceType} is a change in ${changedCluster})`, async () => {
      const createTemplates = (type) => [
        NODES_TEMPLATE,
        createMachineTemplate(undefined, 'base', { instanceType: type }),
      ];
      const createFilesWithChild = (fields) =>
        createFiles(createTemplates('t3.small'), createTemplates('t3.large'), [
          createBareMachineTemplate(undefined, 'child', fields, withParentTemplate('base')),
        ]);
      const { findings } = await checkChange(
        createFilesWithChild({}),
        createFilesWithChild({ instanceType }),
      );
      assert.deepEqual(
        findings.map(({ rule }) => rule),
        ['ambiguous-cluster'],
      );
      assert.match(findings[0].message, new RegExp(`immutable-spec .* with new/${changedCluster}/a.yaml$`));
    });

  test('cannot remove a WorkspaceTemplate that only one cluster refers to', async () => {
    const headFiles = createFiles(
      [createVpcTemplate('vpc_id')],
      [createVpcTemplate('id'), createWorkersTemplate()],
    );
    const { findingSummaries } = await checkChange(
      { ...headFiles, 'apps/b.yaml': [NODES_TEMPLATE] },
      headFiles,
    );
    assert.ok(
      findingSummaries.includes('old/apps/b.yaml error workspace-template-in-use'),
      findingSummaries.join(),
    );
  });

  test('is planned for each cluster', async () => {
    const cwd = createTempDirectory(createFiles([createVpcTemplate('vpc_id')], [createVpcTemplate('id')]));
    const { workspaces } = JSON.parse(
      assertExitCode(await runCli(['plan', '.', '-o', 'json'], { cwd }), 0).stdout,
    );
    assert.deepEqual(
      workspaces.map(({ note, workspace }) => [note, workspace.spec.forProvider.module.split('"')[1]]),
      [
        ['if applied with dev/a.yaml', 'vpc_id'],
        ['if applied with prod/a.yaml', 'id'],
      ],
    );
  });
});
