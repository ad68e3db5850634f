import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  createApply,
  createWorkersTemplate,
  createWorkspaceTemplate,
  NODES_TEMPLATE,
} from '../../../support/fixtures.js';
import {
  createConfigMap,
  createFieldPatch,
  createFluxKustomization,
  readCheckInput,
  summarizeCheckInput,
} from '../../../support/gitops.js';

const POOL_FILES = {
  'pools/all.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 't3.small' })],
};

test('applies targetNamespace, namePrefix, patches and components', async () => {
  const { names, findingSummaries, findings } = await readCheckInput({
    ...POOL_FILES,
    'pools/map.yaml': [createConfigMap('other', {})],
    'gpu/kustomization.yaml':
      'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]',
    'gpu/a.yaml': [createWorkspaceTemplate('elsewhere', 'gpu')],
    'sync.yaml': [
      createFluxKustomization('pools', './pools', {
        targetNamespace: 'fleet',
        namePrefix: 'a-',
        components: ['../gpu'],
        patches: [
          createFieldPatch('workspaceTemplateRef/name', 'a-gpu'),
          createFieldPatch('instanceType', 'X'),
        ],
      }),
    ],
  });
  assert.deepEqual(names.toSorted(), ['fleet/a-gpu', 'fleet/a-nodes', 'fleet/a-workers']);
  assert.deepEqual(findingSummaries, ['sync.yaml error malformed-instance-type']);
  assert.equal(findings[0].delivery, 'Kustomization flux-system/pools');
});

test('applies patches to nested Kustomizations under the bootstrap, and loads each object once', async () => {
  const patch = JSON.stringify([{ op: 'add', path: '/spec/targetNamespace', value: 'fleet' }]);
  const { names, findingSummaries } = await readCheckInput({
    ...POOL_FILES,
    'clusters/prod/flux-system/kustomization.yaml': 'resources: [sync.yaml]',
    'clusters/prod/flux-system/sync.yaml': [createFluxKustomization('flux-system', './clusters/prod')],
    'clusters/prod/apps.yaml': [
      createFluxKustomization('apps', './apps', { patches: [{ target: { name: 'pools' }, patch }] }),
    ],
    'apps/pools.yaml': [createFluxKustomization('pools', './pools')],
  });
  assert.deepEqual(names.toSorted(), ['fleet/nodes', 'fleet/workers']);
  assert.deepEqual(findingSummaries, []);
});

test('loads each object once if Kustomizations form a cycle', async () => {
  const { names } = await readCheckInput({
    'a/all.yaml': [NODES_TEMPLATE, createFluxKustomization('b', './b')],
    'b/all.yaml': [createWorkersTemplate(), createFluxKustomization('a', './a')],
  });
  assert.deepEqual(names.toSorted(), ['default/nodes', 'default/workers']);
});

test('reports a Workspace name conflict between Kustomizations, unless kubeConfig separates them', async () => {
  const teamObjects = [NODES_TEMPLATE, createApply(undefined, 'prod')];
  const createFiles = (blueSpec) => ({
    'teams/red/all.yaml': teamObjects,
    'teams/blue/all.yaml': teamObjects,
    'sync/red.yaml': [createFluxKustomization('red', 'teams/red', { targetNamespace: 'red' })],
    'sync/blue.yaml': [
      createFluxKustomization('blue', 'teams/blue', { targetNamespace: 'blue', ...blueSpec }),
    ],
  });
  assert.deepEqual(await summarizeCheckInput(createFiles()), [
    'teams/blue/all.yaml warning workspace-taken',
    'teams/red/all.yaml warning workspace-taken',
  ]);
  assert.deepEqual(
    await summarizeCheckInput(createFiles({ kubeConfig: { secretRef: { name: 'edge' } } })),
    [],
  );
});

test('assigns Kustomizations with the same name to different clusters', async () => {
  const { findingSummaries, text } = await readCheckInput({
    'modules/a.yaml': [NODES_TEMPLATE],
    'pools/a.yaml': [createWorkersTemplate()],
    'clusters/dev/sync.yaml': [createFluxKustomization('main', './modules')],
    'clusters/prod/sync.yaml': [createFluxKustomization('main', './pools')],
  });
  assert.deepEqual(findingSummaries, ['pools/a.yaml error missing-reference']);
  assert.match(
    text,
    /modules\/a.yaml:1:1 is applied to a different cluster by Kustomization flux-system\/main/,
  );
});

test('ignores a path in another repository, but reports its patches of CAPT objects', async () => {
  const ociSpec = { sourceRef: { kind: 'OCIRepository', name: 'web' }, targetNamespace: 'web' };
  const { names, findingSummaries } = await readCheckInput({
    ...POOL_FILES,
    'a.yaml': [createFluxKustomization('a', './', ociSpec)],
    'b.yaml': [
      createFluxKustomization('b', './elsewhere', { patches: [createFieldPatch('instanceType', 'X')] }),
    ],
  });
  assert.deepEqual(names, ['default/nodes', 'default/workers']);
  assert.deepEqual(findingSummaries, ['b.yaml warning unrendered-source']);
});

test('resolves an ExternalArtifact that mirrors a directory, and reports one that moves files', async () => {
  const checkArtifact = (copyTarget) => {
    const generator = {
      ...createConfigMap('all'),
      kind: 'ArtifactGenerator',
      spec: { artifacts: [{ name: 'apps', copy: [{ from: '@repo/apps/prod/**', to: copyTarget }] }] },
    };
    const spec = { sourceRef: { kind: 'ExternalArtifact', name: 'apps' }, targetNamespace: 'fleet' };
    return readCheckInput({
      'apps/prod/a.yaml': [NODES_TEMPLATE],
      'sync.yaml': [generator, createFluxKustomization('a', './prod', spec)],
    });
  };
  assert.deepEqual((await checkArtifact('@artifact/prod/')).names, ['fleet/nodes']);
  assert.deepEqual((await checkArtifact('@artifact/other/')).findingSummaries, [
    'sync.yaml warning unrendered-source',
  ]);
});

test('reports immutable-spec if a change to spec.patches changes a template', async () => {
  const createRevisionFiles = (directory, instanceType) => ({
    [`${directory}/pools/all.yaml`]: POOL_FILES['pools/all.yaml'],
    [`${directory}/clusters/sync.yaml`]: [
      createFluxKustomization('pools', 'pools', {
        patches: [createFieldPatch('instanceType', instanceType)],
      }),
    ],
  });
  const files = { ...createRevisionFiles('old', 'm5.large'), ...createRevisionFiles('new', 'c5.large') };
  assert.deepEqual(await summarizeCheckInput(files, { paths: ['new'], base: ['old'] }), [
    'new/clusters/sync.yaml error immutable-spec',
  ]);
});

test('skips the files that --exclude matches', async () => {
  const files = {
    ...POOL_FILES,
    'pools/draft.yaml': 'kind: CaptMachine: [',
    'sync.yaml': [createFluxKustomization('a', 'pools')],
  };
  assert.equal((await readCheckInput(files)).errors.length, 1);
  assert.deepEqual(await summarizeCheckInput(files, { exclude: ['draft.*'] }), []);
});
