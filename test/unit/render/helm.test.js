import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { skipUnlessInstalled } from '../../support/clients.js';
import { toYaml } from '../../support/files.js';
import { NODES_TEMPLATE } from '../../support/fixtures.js';
import {
  createConfigMap,
  createOverlayFiles,
  createPoolChartFiles,
  readCheckInput,
  summarizeCheckInput,
} from '../../support/gitops.js';

describe('a chart that no GitOps resource references', skipUnlessInstalled('helm'), () => {
  const CHART_FILES = { ...createPoolChartFiles('my chart'), 'nodes.yaml': [NODES_TEMPLATE] };

  test('is rendered with its default values, even if only its templates directory is an input', async () => {
    const files = { ...CHART_FILES, 'my chart/values.yaml': 'size: X' };
    for (const paths of [['.'], ['my chart/templates', 'nodes.yaml']])
      assert.deepEqual(await summarizeCheckInput(files, { paths }), [
        'my chart/templates/pool.yaml error malformed-instance-type',
      ]);
  });

  test('is reported as unrendered if its default values fail or produce no CAPT object', async () => {
    const templatePath = 'my chart/templates/pool.yaml';
    for (const changedFiles of [
      { 'my chart/values.yaml': '' },
      { [templatePath]: `{{ if .Values.on }}\n${CHART_FILES[templatePath]}{{ end }}` },
    ])
      assert.deepEqual(await summarizeCheckInput({ ...CHART_FILES, ...changedFiles }), [
        'my chart/Chart.yaml warning unrendered-source',
      ]);
  });

  test('is rendered with its file:// dependencies and without its registry dependencies', async () => {
    const dependencies = [
      { name: 'pool', version: '1.0.0', repository: 'file://../my chart' },
      { name: 'web', version: '1.0.0', repository: 'oci://registry.invalid/charts' },
    ];
    const { objects, findingSummaries } = await readCheckInput({
      ...CHART_FILES,
      'all/Chart.yaml': JSON.stringify({ apiVersion: 'v2', name: 'all', version: '1.0.0', dependencies }),
      'all/values.yaml': 'pool: {size: m5.large}',
    });
    assert.deepEqual(findingSummaries, []);
    assert.deepEqual(
      objects.map(({ spec }) => spec.template.spec.instanceType),
      [undefined, 'm5.large'],
    );
  });

  test("is rendered for an overlay's helmCharts, which skips a remote chart and the patch of its object", async () => {
    const helmCharts = [
      { name: 'pool', releaseName: 'gpu', valuesInline: { size: 'X' } },
      { name: 'web', repo: 'https://charts.invalid' },
    ];
    const patches = [{ patch: toYaml(createConfigMap('web', { a: 'b' })) }];
    const { findings, errors } = await readCheckInput(
      createOverlayFiles(
        { namespace: 'fleet', helmCharts, patches },
        createPoolChartFiles('app/charts/pool'),
      ),
    );
    assert.deepEqual(errors, []);
    assert.deepEqual(
      findings.map(({ namespace, name, rule }) => `${namespace}/${name} ${rule}`),
      ['fleet/gpu malformed-instance-type'],
    );
  });
});
