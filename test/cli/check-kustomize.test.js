import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { checkDirectory } from '../support/check.js';
import { createTempDirectory } from '../support/files.js';
import { createMachineTemplate, createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';

const getFindingSummaries = async (files, paths) => (await checkDirectory(files, paths)).findingSummaries;

describe('check with kustomize overlays', { concurrency: 2 }, () => {
  const createPatch = (instanceType) => [
    { ...createWorkersTemplate(), spec: { template: { spec: { instanceType } } } },
  ];
  const FILES = {
    'base/kustomization.yaml': 'resources: [all.yaml]',
    'base/all.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 'REPLACE' })],
    'dev/kustomization.yml':
      'namePrefix: dev-\nresources: [../base]\npatches:\n- path: size.yaml\n- path: ops.yaml\n  target: {kind: CaptMachineTemplate}',
    'dev/size.yaml': createPatch('T3 Small'),
    'dev/ops.yaml': '- {op: add, path: /spec/template/spec/workspaceTemplateRef/name, value: dev-ndoes}',
    'prod/Kustomization': 'namespace: prod\nresources: [../base]\ncomponents: [../large]',
    'large/kustomization.yaml':
      'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: size.yaml}]',
    'large/size.yaml': createPatch('m5.large'),
  };

  test('validates the built objects, and reports the overlay and the source line', async () => {
    const { checked: checkedCount, findings } = await checkDirectory(FILES);
    assert.equal(checkedCount, 4);
    assert.deepEqual(
      findings.map(({ overlay, file, line, rule }) => `${overlay} ${file}:${line} ${rule}`).toSorted(),
      ['dev dev/kustomization.yml:1 missing-reference', 'dev dev/size.yaml:8 malformed-instance-type'],
    );
    assert.deepEqual(
      [(await checkDirectory(FILES, ['prod'])).checked, await getFindingSummaries(FILES, ['base'])],
      [2, ['base/all.yaml error malformed-instance-type']],
    );
  });

  test('validates a file that no overlay includes', async () => {
    const unlistedObjects = [createMachineTemplate('prod', 'stray', { instanceType: 'X' })];
    const unusedComponentFiles = {
      'large/kustomization.yaml': `${FILES['large/kustomization.yaml']}\nresources: [more.yaml]`,
      'large/more.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 'X' })],
    };
    assert.deepEqual(await getFindingSummaries({ ...FILES, 'prod/stray.yaml': unlistedObjects }, ['prod']), [
      'prod/stray.yaml error malformed-instance-type',
    ]);
    assert.deepEqual(await getFindingSummaries({ ...FILES, ...unusedComponentFiles }, ['large']), [
      'large/more.yaml error malformed-instance-type',
    ]);
  });

  test('validates a file that only a configMapGenerator references', async () => {
    const files = {
      ...FILES,
      'prod/Kustomization': `${FILES['prod/Kustomization']}\nconfigMapGenerator: [{name: a, files: [more.yaml]}]`,
      'prod/more.yaml': [createMachineTemplate('prod', 'more', { instanceType: 'X' })],
    };
    assert.deepEqual(await getFindingSummaries(files, ['prod']), [
      'prod/more.yaml error malformed-instance-type',
    ]);
  });

  test('exits 2 for a missing resource or a cycle, and reports a missing build tool', async () => {
    for (const resources of ['[all.yaml, gone.yaml]', '[all.yaml, ../prod]']) {
      const { code, errors } = await checkDirectory(
        { ...FILES, 'base/kustomization.yaml': `resources: ${resources}` },
        ['prod'],
      );
      assert.equal(code, 2);
      assert.match(errors[0], /^prod\/Kustomization: \w+ cannot build this overlay: .*(gone.yaml|cycle)/);
    }
    const binDirectory = createTempDirectory({});
    symlinkSync(process.execPath, join(binDirectory, 'node'));
    assert.match(
      (await checkDirectory(FILES, ['prod'], { env: { PATH: binDirectory } })).errors.join(),
      /requires kustomize or kubectl on PATH/,
    );
  });
});
