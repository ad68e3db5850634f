import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toYaml } from '../../support/files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../../support/fixtures.js';
import {
  createHelmRelease,
  createOverlayFiles,
  readCheckInput,
  summarizeCheckInput,
} from '../../support/gitops.js';

const WORKERS_TEMPLATE = createWorkersTemplate();
const GENERATOR_CONFIG = {
  apiVersion: 'example.com/v1',
  kind: 'Pools',
  metadata: { name: 'a' },
  pools: [WORKERS_TEMPLATE],
};

/** Returns a HelmRelease of a remote chart, with `extraObject` in its values. */
const createRemoteRelease = (extraObject) => ({
  ...createHelmRelease('raw'),
  spec: { chartRef: { name: 'raw' }, values: { extraObjects: [extraObject] } },
});

for (const [expectedFile, files] of Object.entries({
  'a.jsonnet': { 'a.jsonnet': "{ kind: 'CaptMachineTemplate' }", 'other.jsonnet': "{ kind: 'Service' }" },
  'objects.yaml': { 'objects.yaml': [createRemoteRelease(WORKERS_TEMPLATE)] },
  'text.yaml': { 'text.yaml': [createRemoteRelease(toYaml(WORKERS_TEMPLATE))] },
  'app/kustomization.yaml': createOverlayFiles(
    { generators: ['a.yaml'] },
    { 'app/a.yaml': [GENERATOR_CONFIG] },
  ),
})) {
  test(`reports unrendered-source for the CAPT objects in ${expectedFile}`, async () => {
    assert.deepEqual(await summarizeCheckInput(files), [`${expectedFile} warning unrendered-source`]);
  });
}

test('validates a .tmpl file that is passed as an argument and parses as YAML', async () => {
  assert.deepEqual(await summarizeCheckInput({ 'a.tmpl': [WORKERS_TEMPLATE] }, { paths: ['a.tmpl'] }), [
    'a.tmpl error missing-reference',
  ]);
});

test('downgrades missing-reference only if an unrendered source may define the referenced kind', async () => {
  const getSeverity = async (extraObject) => {
    const { findings } = await readCheckInput({
      'a.yaml': [WORKERS_TEMPLATE],
      'b.yaml': [createRemoteRelease(extraObject)],
    });
    return findings[0].severity;
  };
  assert.equal(await getSeverity(NODES_TEMPLATE), 'warning');
  assert.equal(await getSeverity(WORKERS_TEMPLATE), 'error');
});
