import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { skipUnlessInstalled } from '../../support/clients.js';
import { createTempDirectory, toYaml } from '../../support/files.js';
import {
  createHelmRelease,
  createOverlayFiles,
  createPoolChartFiles,
  readCheckInput,
} from '../../support/gitops.js';

const PATH_TO_ROOT = '../'.repeat(30);
const externalDirectory = createTempDirectory({
  private: 'hunter2',
  'kustomization.yaml': 'configMapGenerator: [{name: a, files: [private]}]',
});
const externalFile = join(externalDirectory, 'private');

describe('a kustomize build', () => {
  /** Copies the generated ConfigMap's data into `instanceType`, so that a finding quotes the data. */
  const replacements = [
    {
      source: { kind: 'ConfigMap', fieldPath: 'data.private' },
      targets: [{ select: { name: 'workers' }, fieldPaths: ['spec.template.spec.instanceType'] }],
    },
  ];
  const createGeneratorFields = (path) => ({
    configMapGenerator: [{ name: 'a', files: [`private=${path}`] }],
  });
  const pluginConfig = {
    apiVersion: 'builtin',
    kind: 'ConfigMapGenerator',
    metadata: { name: 'a' },
    files: [externalFile],
  };
  const checkOverlay = (fields) => {
    const directory = createTempDirectory(
      createOverlayFiles({ ...fields, replacements }, { '.git/token': 'hunter2', shared: 'inside' }),
    );
    symlinkSync(externalFile, join(directory, 'app/file-link'));
    symlinkSync(externalDirectory, join(directory, 'app/directory-link'));
    return readCheckInput(directory);
  };

  test("reads a repository file outside the overlay's directory", async () => {
    assert.match((await checkOverlay(createGeneratorFields('../shared'))).text, /"inside"/);
  });

  for (const [description, fields] of Object.entries({
    'an absolute path': createGeneratorFields(externalFile),
    'a path with ".." segments': createGeneratorFields(PATH_TO_ROOT + externalFile),
    'a symbolic link to the file': createGeneratorFields('file-link'),
    'a symbolic link to the parent directory': createGeneratorFields('directory-link/private'),
    'a kustomize base': { resources: ['all.yaml', 'directory-link'] },
    'a capitalized "Bases" key': { Bases: [PATH_TO_ROOT + externalDirectory] },
    'a file: URL with ".." segments': { bases: [`file:///${PATH_TO_ROOT}${externalDirectory}`] },
    'a capitalized "ConfigMapGenerator" key': {
      ConfigMapGenerator: createGeneratorFields(externalFile).configMapGenerator,
    },
    "a plugin's configuration": { generators: [toYaml(pluginConfig)] },
    'the .git directory': createGeneratorFields('../.git/token'),
  })) {
    test(`does not read an external file through ${description}`, async () => {
      const { errors, text, objects } = await checkOverlay(fields);
      assert.match(errors.join(), /resolves outside the repository|is not in or below/);
      assert.doesNotMatch(JSON.stringify([errors, text, objects]), /hunter2/);
    });
  }
});

describe('a Helm build', skipUnlessInstalled('helm'), () => {
  test('does not read an external file through a symbolic link in the chart', async () => {
    const directory = createTempDirectory(createPoolChartFiles('chart'));
    symlinkSync(externalFile, join(directory, 'chart/private'));
    assert.match((await readCheckInput(directory)).text, /chart\/private resolves outside the repository/);
  });

  test("does not read an external file through a HelmRelease's valuesFiles", async () => {
    const release = createHelmRelease('a', 'chart', {}, { valuesFiles: [PATH_TO_ROOT + externalFile] });
    const { errors } = await readCheckInput({ ...createPoolChartFiles('chart'), 'release.yaml': [release] });
    assert.match(errors.join(), /private resolves outside the repository/);
  });
});
