import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, test } from 'node:test';
import { CLUSTER } from '../../../src/capt/kinds.ts';
import { createScratchDirectory } from '../../../testenv/processes.js';
import { compileTestPolicy } from '../../support/engine.js';
import { createTempDirectory } from '../../support/files.js';
import { createWorkersTemplate, createWorkspaceTemplate } from '../../support/fixtures.js';
import {
  createFluxKustomization,
  createOverlayFiles,
  readCheckInput,
  summarizeCheckInput,
} from '../../support/gitops.js';

describe('a build error', () => {
  const getBuildError = async (fields, extraFiles) =>
    (await readCheckInput(createOverlayFiles(fields, extraFiles))).errors.join();

  test('keeps the root cause through 12 nested bases', async () => {
    const baseNames = Array.from({ length: 12 }, (_, index) => `a-rather-long-name-for-the-base-${index}`);
    const baseFiles = baseNames.map((name, index) => [
      `${name}/kustomization.yaml`,
      baseNames[index + 1] ? `resources: [../${baseNames[index + 1]}]` : 'nmaespace: a',
    ]);
    assert.match(
      await getBuildError({ resources: ['all.yaml', `../${baseNames[0]}`] }, Object.fromEntries(baseFiles)),
      /unknown field "nmaespace"/,
    );
  });

  test('redacts patches, field values and Secret literals', async () => {
    const source = { kind: 'WorkspaceTemplate', fieldPath: 'spec.template.spec.forProvider.module.a' };
    const replacements = [{ source, targets: [{ select: { name: 'workers' }, fieldPaths: ['spec.a'] }] }];
    for (const [fields, expectedCause] of [
      [{ patches: [{ patch: 'hunter2: [' }] }, /unable to parse/],
      [{ replacements }, /wrong node kind/],
      [{ replacements, secretGenerator: [{ name: 'a', literals: ['hunter2'] }] }, /literal sources/],
    ]) {
      const errorMessage = await getBuildError(fields, {
        'app/all.yaml': [createWorkspaceTemplate(undefined, 'nodes', {}, 'hunter2'), createWorkersTemplate()],
      });
      assert.match(errorMessage, expectedCause);
      assert.doesNotMatch(errorMessage, /hunter2/);
    }
  });

  test('locates a syntax error in a kustomization whose directory contains CAPT objects', async () => {
    assert.match(
      await getBuildError({}, { 'app/kustomization.yaml': 'resources: [' }),
      /app\/kustomization.yaml:\d+/,
    );
  });
});

test("applies a PatchTransformer's patch, and does not validate the patch as an object", async () => {
  const transformer = {
    apiVersion: 'builtin',
    kind: 'PatchTransformer',
    metadata: { name: 'a' },
    path: '../size.yaml',
  };
  const files = createOverlayFiles(
    { transformers: ['a.yaml'] },
    { 'app/a.yaml': [transformer], 'size.yaml': [createWorkersTemplate({ instanceType: 'X' })] },
  );
  assert.deepEqual(await summarizeCheckInput(files), ['size.yaml error malformed-instance-type']);
});

test("exposes built Namespaces and Clusters to lookups, but does not validate another provider's Cluster", async () => {
  const contextObjects = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } },
    { apiVersion: 'cluster.x-k8s.io/v1beta1', kind: 'Cluster', metadata: { name: 'shop' }, spec: {} },
  ];
  const files = createOverlayFiles(
    { namespace: 'fleet', resources: ['all.yaml', 'context.yaml'] },
    { 'app/context.yaml': contextObjects },
  );
  const { clusters, names } = await readCheckInput(files);
  const { reader } = clusters[0].candidates[0].simulatedCluster.context;
  assert.equal((await reader.getNamespace('fleet')).state, 'found');
  assert.equal(
    (await reader.getObject({ resource: CLUSTER, namespace: 'fleet', name: 'shop' })).state,
    'found',
  );
  assert.deepEqual(names.toSorted(), ['fleet/nodes', 'fleet/workers']);
});

test('reports the prefixed name when namePrefix breaks a reference', async () => {
  assert.match(
    (await readCheckInput(createOverlayFiles({ namePrefix: 'production-' }))).text,
    /renames the WorkspaceTemplate to "production-nodes"/,
  );
});

test('builds only the overlays with CAPT objects, and still reads the Namespaces of other overlays', async (context) => {
  const logFile = join(createScratchDirectory(), 'log');
  const binDirectory = createTempDirectory({
    kustomize: `#!/bin/sh\necho "$2" >> '${logFile}'\nexec kubectl kustomize "$2"\n`,
  });
  chmodSync(join(binDirectory, 'kustomize'), 0o755);
  const originalPath = process.env.PATH;
  context.after(() => (process.env.PATH = originalPath));
  process.env.PATH = binDirectory + delimiter + originalPath;
  const namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'default', labels: { open: 'no' } },
  };
  const files = createOverlayFiles(
    {},
    {
      'web/kustomization.yaml': 'resources: [a.yaml, missing.yaml]',
      'web/a.yaml': [namespace],
      'others/kustomization.yaml': 'resources: [a.yaml]',
      'others/a.yaml': [createFluxKustomization('web', 'web')],
      'sync.yaml': ['app', 'others'].map((path) => createFluxKustomization(path, path)),
    },
  );
  const policy = compileTestPolicy({
    validations: [{ name: 'open', expression: "namespaceObject.metadata.labels.open == 'yes'" }],
  });
  assert.deepEqual(await summarizeCheckInput(files, { policy }), ['app/all.yaml error policy/open']);
  assert.match(readFileSync(logFile, 'utf8'), /^.*\/app\n$/);
});
