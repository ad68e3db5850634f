import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { skipUnlessInstalled } from '../../../support/clients.js';
import {
  createApply,
  createWorkersTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  NODES_TEMPLATE,
  withTemplateRef,
} from '../../../support/fixtures.js';
import {
  createApplication,
  createFieldPatch,
  createPoolChartFiles,
  listAppliedNames,
  readCheckInput,
  summarizeCheckInput,
} from '../../../support/gitops.js';

const SMALL_WORKERS = createWorkersTemplate({ instanceType: 't3.small' });
const LARGE_WORKERS = createWorkersTemplate({ instanceType: 'm5.large' });

test('selects files by the directory options, and does not resolve references to other files', async () => {
  const files = {
    'pools/a.yaml': [createWorkersTemplate()],
    'pools/modules/nodes.yml': [NODES_TEMPLATE],
    'pools/modules/old/spare.yaml': [createWorkspaceTemplate('own', 'spare')],
  };
  const getAppliedNames = async (directory) => {
    const application = createApplication('a', { path: 'pools', directory }, { namespace: 'fleet' });
    return listAppliedNames(await readCheckInput({ ...files, 'app.yaml': [application] }));
  };
  assert.deepEqual(await getAppliedNames({ recurse: true }), ['fleet/nodes', 'fleet/workers', 'own/spare']);
  assert.deepEqual(await getAppliedNames({ recurse: true, exclude: '{*/old/*,a.*}' }), ['fleet/nodes']);
  assert.deepEqual(await getAppliedNames({ recurse: true, include: '*.yml' }), ['fleet/nodes']);
  assert.deepEqual(await getAppliedNames({ exclude: '{}' }), ['fleet/workers']);

  const { findingSummaries, text } = await readCheckInput({
    ...files,
    'app.yaml': [createApplication('a', { path: 'pools' })],
  });
  assert.deepEqual(findingSummaries, ['pools/a.yaml error missing-reference']);
  assert.match(text, /never applied, because Application argocd\/a does not include it/);
});

test("applies the kustomize options to the overlay's kustomization", async () => {
  const kustomize = {
    nameSuffix: '-b',
    namespace: 'fleet',
    patches: [createFieldPatch('instanceType', 'X')],
  };
  const { names, findingSummaries } = await readCheckInput({
    'pools/kustomization.yaml': 'resources: [all.yaml]\nnameSuffix: -a',
    'pools/all.yaml': [NODES_TEMPLATE, createWorkersTemplate(withTemplateRef('nodes-b'))],
    'app.yaml': [createApplication('a', { path: 'pools', kustomize })],
  });
  assert.deepEqual(names.toSorted(), ['fleet/nodes-b', 'fleet/workers-b']);
  assert.deepEqual(findingSummaries, ['app.yaml error malformed-instance-type']);
});

test(
  'renders a chart with a $ref values file, inline values and parameters',
  skipUnlessInstalled('helm'),
  async () => {
    const helm = {
      releaseName: 'gpu',
      valueFiles: ['$values/env/prod.yaml'],
      values: 'labels: {inline: a}',
      parameters: [{ name: 'labels.count', value: '1', forceString: true }],
    };
    const { objects, findingSummaries } = await readCheckInput({
      ...createPoolChartFiles('chart'),
      'env/prod.yaml': 'size: m5.large',
      'modules/a.yaml': [NODES_TEMPLATE],
      'app.yaml': [createApplication('a', [{ ref: 'values' }, { path: 'chart', helm }, { path: 'modules' }])],
    });
    const { instanceType, labels } = getNodeFields(objects.find(({ metadata }) => metadata.name === 'gpu'));
    assert.deepEqual(findingSummaries, []);
    assert.equal(instanceType, 'm5.large');
    assert.deepEqual(labels, { from: 'defaults', inline: 'a', count: '1' });
  },
);

test('uses the last source for a duplicate object, but reports a duplicate across Applications', async () => {
  const files = { 'a/all.yaml': [NODES_TEMPLATE, SMALL_WORKERS], 'b/all.yaml': [LARGE_WORKERS] };
  const { objects, findingSummaries } = await readCheckInput({
    ...files,
    'app.yaml': [createApplication('a', [{ path: 'a' }, { path: 'b' }])],
  });
  assert.deepEqual(findingSummaries, []);
  assert.equal(objects.length, 2);
  assert.equal(getNodeFields(objects[1]).instanceType, 'm5.large');

  const separateApplications = {
    'apps/a/app.yaml': [createApplication('a', { path: 'a' })],
    'apps/b/app.yaml': [createApplication('b', { path: 'b' })],
  };
  assert.deepEqual(await summarizeCheckInput({ ...files, ...separateApplications }), [
    'b/all.yaml error immutable-spec',
  ]);
});

test('evaluates Applications with the same destination together, regardless of the directory layout', async () => {
  const createTeamFiles = (team, objects) => ({
    [`teams/${team}/app.yaml`]: [
      createApplication(team, { path: `sources/${team}` }, { server: 'https://prod' }),
    ],
    [`teams/${team}/example.yaml`]: [createWorkspaceTemplate(undefined, 'example')],
    [`sources/${team}/all.yaml`]: objects,
  });
  const checkTeams = (objectsOfTeamA, objectsOfTeamB) =>
    summarizeCheckInput({ ...createTeamFiles('a', objectsOfTeamA), ...createTeamFiles('b', objectsOfTeamB) });
  const createApplyObjects = (namespace) => [
    createWorkspaceTemplate(namespace, 'nodes'),
    createApply(namespace, 'prod'),
  ];

  assert.deepEqual(await checkTeams([NODES_TEMPLATE], [createWorkersTemplate()]), []);
  assert.deepEqual(await checkTeams([NODES_TEMPLATE, SMALL_WORKERS], [LARGE_WORKERS]), [
    'sources/b/all.yaml error immutable-spec',
  ]);
  assert.deepEqual(await checkTeams(createApplyObjects('a'), createApplyObjects('b')), [
    'sources/a/all.yaml warning workspace-taken',
    'sources/b/all.yaml warning workspace-taken',
  ]);
});

test('resolves an Application that a chart renders (app of apps)', skipUnlessInstalled('helm'), async () => {
  const childApplication = createApplication('a', { path: '{{ .Values.path }}' }, { namespace: 'fleet' });
  const { names } = await readCheckInput({
    'apps/Chart.yaml': 'apiVersion: v2\nname: apps\nversion: 1.0.0\n',
    'apps/templates/a.yaml': JSON.stringify(childApplication),
    'root.yaml': [createApplication('root', { path: 'apps', helm: { valuesObject: { path: 'pools' } } })],
    'pools/a.yaml': [NODES_TEMPLATE],
  });
  assert.deepEqual(names, ['fleet/nodes']);
});

test('reports unrendered-source if the source directory has an .argocd-source.yaml', async () => {
  const findingSummaries = await summarizeCheckInput({
    'pools/kustomization.yaml': 'resources: [a.yaml]',
    'pools/a.yaml': [NODES_TEMPLATE],
    'pools/.argocd-source.yaml': 'kustomize: {namePrefix: a-}',
    'app.yaml': [createApplication('a', { path: 'pools' })],
  });
  assert.deepEqual(findingSummaries, ['app.yaml warning unrendered-source']);
});

test(
  'reports a plugin source whose chart dependency has CAPT objects',
  skipUnlessInstalled('helm'),
  async () => {
    const dependencies = [{ name: 'pool', version: '1.0.0', repository: 'file://../pool' }];
    const findingSummaries = await summarizeCheckInput({
      ...createPoolChartFiles('pool'),
      'all/Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'all', version: '1.0.0', dependencies }),
      'app.yaml': [NODES_TEMPLATE, createApplication('a', { path: 'all', plugin: {} })],
    });
    assert.deepEqual(findingSummaries, ['app.yaml warning unrendered-source']);
  },
);

test('reports a plugin source only if its directory has CAPT objects', async () => {
  const findingSummaries = await summarizeCheckInput({
    'pools/a.yaml': [NODES_TEMPLATE],
    'web/a.yaml': '{}',
    'apps.yaml': ['pools', 'web'].map((path) => createApplication(path, { path, plugin: { name: 'vault' } })),
  });
  assert.deepEqual(findingSummaries, ['apps.yaml warning unrendered-source']);
});

test('resolves a reference if and only if an Application applies its target to the same cluster', async () => {
  const targetsArbitrary = fc.array(
    fc.record({
      path: fc.constantFrom('modules', 'pools'),
      cluster: fc.constantFrom('in-cluster', 'a', 'b'),
    }),
  );
  const property = fc.asyncProperty(targetsArbitrary, async (randomTargets) => {
    const targets = [
      { path: 'modules', cluster: 'spare' },
      { path: 'pools', cluster: 'spare' },
      ...randomTargets,
    ];
    const applicationFiles = targets.map(({ path, cluster }, index) => [
      `apps/${index}/app.yaml`,
      [createApplication(`app-${index}`, { path }, { name: cluster })],
    ]);
    const { findings } = await readCheckInput({
      'modules/a.yaml': [NODES_TEMPLATE],
      'pools/a.yaml': [createWorkersTemplate()],
      ...Object.fromEntries(applicationFiles),
    });
    const getClusters = (sourcePath) =>
      new Set(targets.filter(({ path }) => path === sourcePath).map(({ cluster }) => cluster));
    const failingClusters = findings.map((finding) => targets[finding.delivery.split('-').at(-1)].cluster);
    assert.deepEqual(new Set(failingClusters), getClusters('pools').difference(getClusters('modules')));
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});
