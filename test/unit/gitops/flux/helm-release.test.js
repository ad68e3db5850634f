import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { skipUnlessInstalled } from '../../../support/clients.js';
import { createWorkspaceTemplate, getNodeFields } from '../../../support/fixtures.js';
import {
  createConfigMap,
  createHelmRelease,
  createPoolChartFiles,
  readCheckInput,
  summarizeCheckInput,
} from '../../../support/gitops.js';

const CHART_FILES = {
  ...createPoolChartFiles('charts/pool'),
  'nodes.yaml': [createWorkspaceTemplate('fleet', 'nodes')],
};

const createPoolRelease = (spec, chartSpec) =>
  createHelmRelease('gpu', './charts/pool', { targetNamespace: 'fleet', ...spec }, chartSpec);

describe('resolveHelmRelease', skipUnlessInstalled('helm'), () => {
  test('renders a local chart with valuesFiles, valuesFrom and values, in increasing precedence', async () => {
    const spec = { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }], values: { labels: { inline: 'a' } } };
    const { objects, names, findingSummaries } = await readCheckInput({
      ...CHART_FILES,
      'prod.yaml': 'size: a1.large\nlabels: {file: a}',
      'release.yaml': [
        createPoolRelease(spec, { valuesFiles: ['prod.yaml'] }),
        createConfigMap('values', { 'values.yaml': 'size: m5.large\nlabels: {inline: overridden}' }),
      ],
    });
    const { instanceType, labels } = getNodeFields(objects[1]);
    assert.deepEqual(names, ['fleet/nodes', 'fleet/fleet-gpu']);
    assert.deepEqual(findingSummaries, []);
    assert.equal(instanceType, 'm5.large');
    assert.deepEqual(labels, { file: 'a', inline: 'a' });
  });

  test('reports unrendered-source and downgrades errors if valuesFrom references a Secret', async () => {
    const release = createPoolRelease({
      valuesFrom: [{ kind: 'Secret', name: 'values' }],
      values: { size: 'X' },
    });
    assert.deepEqual(await summarizeCheckInput({ ...CHART_FILES, 'release.yaml': [release] }), [
      'charts/pool/templates/pool.yaml warning malformed-instance-type',
      'release.yaml warning unrendered-source',
    ]);
  });

  test("reports a rendering failure as an error with Helm's message", async () => {
    const release = createPoolRelease({ values: { size: null } });
    const { errors } = await readCheckInput({ ...CHART_FILES, 'release.yaml': [release] });
    assert.match(
      errors.join(),
      /^release.yaml:1:1: HelmRelease flux-system\/gpu: helm cannot render .*give a size/,
    );
  });
});
