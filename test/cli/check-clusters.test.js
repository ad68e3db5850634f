import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { loadCrd } from '../../testenv/crds.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkDirectory, getFindingSummaries } from '../support/check.js';
import { createTempDirectory, toYaml } from '../support/files.js';
import {
  createCaptCluster,
  createVersionedMachineTemplate,
  createWorkersTemplate,
  createWorkspaceTemplate,
  NODES_TEMPLATE,
  withTemplateRef,
} from '../support/fixtures.js';

const createWithInstanceType = (instanceType) => createWorkersTemplate({ instanceType });

describe('an input with several clusters', { concurrency: 2 }, () => {
  test('does not compare objects or resolve references across clusters', async () => {
    const files = {
      'c/dev/base/a.yaml': [NODES_TEMPLATE],
      'c/dev/pools/b.yaml': [createWithInstanceType('t3.small')],
      'c/prod/pools/b.yaml': [createWithInstanceType('m5.large')],
    };
    assert.deepEqual(await getFindingSummaries(files), ['c/prod/pools/b.yaml error missing-reference']);
    assert.deepEqual(
      await getFindingSummaries({
        ...files,
        'shared/a.yaml': [createWorkspaceTemplate(undefined, 'spare')],
        'c/prod/a.yaml': [NODES_TEMPLATE],
      }),
      [],
    );
  });

  test('resolves references across directories without duplicates, even if a third directory duplicates both', async () => {
    const files = {
      'infrastructure/a.yaml': [NODES_TEMPLATE],
      'apps/dev/b.yaml': [createWithInstanceType('t3.small')],
      'apps/prod/b.yaml': [createWithInstanceType('m5.large')],
    };
    assert.deepEqual(
      await getFindingSummaries({ ...files, 'examples/all.yaml': [NODES_TEMPLATE, createWorkersTemplate()] }),
      [],
    );
  });

  test('pairs directories of the same name, and reports ambiguous-cluster for any other directory', async () => {
    const gpuTemplate = createWorkspaceTemplate(undefined, 'gpu');
    const files = {
      'infra/dev/a.yaml': [NODES_TEMPLATE, gpuTemplate],
      'infra/prod/a.yaml': [NODES_TEMPLATE],
    };
    const referrers = [createWorkersTemplate(withTemplateRef('gpu'))];
    assert.deepEqual(await getFindingSummaries({ ...files, 'apps/dev/b.yaml': referrers }), []);
    assert.deepEqual(await getFindingSummaries({ ...files, 'apps/prod/b.yaml': referrers }), [
      'apps/prod/b.yaml error missing-reference',
    ]);
    const { findingSummaries, findings } = await checkDirectory({ ...files, 'apps/b.yaml': referrers });
    assert.deepEqual(findingSummaries, ['apps/b.yaml warning ambiguous-cluster']);
    assert.match(findings[0].message, /infra\/dev\/a.yaml.*infra\/prod\/a.yaml/);
  });

  test('reports the location of a missing template that a different cluster has', async () => {
    const { findings } = await checkDirectory({
      'dev/a.yaml': [NODES_TEMPLATE, createWorkersTemplate()],
      'prod/a.yaml': [createWorkersTemplate()],
    });
    assert.match(
      findings[0].message,
      /the WorkspaceTemplate at dev\/a.yaml:1:1 is assumed to belong to a different cluster/,
    );
  });

  test('validates each cluster against the CRDs in its directories', async () => {
    const createObjects = (captVersion) => [
      loadCrd('CaptMachineTemplate', captVersion),
      NODES_TEMPLATE,
      createVersionedMachineTemplate(captVersion, undefined, 'workers'),
    ];
    assert.deepEqual(
      await getFindingSummaries({ 'new/a.yaml': createObjects('0.4'), 'old/a.yaml': createObjects('0.3') }),
      [],
    );
  });

  test('reports both locations of an object that one directory defines twice', async () => {
    const { findings } = await checkDirectory({
      'a.yaml': [NODES_TEMPLATE, createWithInstanceType('t3.small')],
      'b.yaml': [createWithInstanceType('m5.large')],
    });
    assert.match(
      `${findings[0].file} ${findings[0].remedy}`,
      /^b.yaml a.yaml:\d+:1 also defines this object/,
    );
  });

  test('selects the CAPT version and checks the Workspace names per cluster', async () => {
    const cluster = createCaptCluster(undefined, 'main');
    const { findingSummaries, schemas } = await checkDirectory({
      'old/a.yaml': [NODES_TEMPLATE, createWorkersTemplate(), cluster],
      'new/a.yaml': [NODES_TEMPLATE, createVersionedMachineTemplate('0.4', undefined, 'workers'), cluster],
    });
    assert.deepEqual([findingSummaries, schemas], [[], 'CAPT 0.4 (best fit), CAPT 0.3 (best fit)']);
  });

  test('pairs the clusters with those of --base by path', async () => {
    const directory = createTempDirectory({
      'old/dev/a.yaml': [NODES_TEMPLATE, createWithInstanceType('t3.small')],
      'old/gone/a.yaml': [NODES_TEMPLATE, createWithInstanceType('t3.nano')],
      'old/prod/a.yaml': [NODES_TEMPLATE, createWithInstanceType('m5.large')],
      'old/prod/broken.yaml': `${toYaml(NODES_TEMPLATE)} : [`,
      'new/added/a.yaml': [NODES_TEMPLATE, createWithInstanceType('c5.large')],
      'new/dev/a.yaml': [NODES_TEMPLATE, createWithInstanceType('m5.large')],
      'new/prod/moved/a.yaml': [createWithInstanceType('m5.large')],
    });
    const { findingSummaries, errors, stderr } = await checkDirectory(directory, ['new', '--base', 'old']);
    assert.deepEqual(findingSummaries, [
      'new/dev/a.yaml error immutable-spec',
      'old/prod/a.yaml error workspace-template-in-use',
    ]);
    assert.deepEqual(errors, []);
    assert.match(stderr, /^omitted from the base revision: old\/prod\/broken.yaml/);
  });

  test('makes next exit 2 if several clusters define the template', async () => {
    const cwd = createTempDirectory({
      'dev/a.yaml': [createWithInstanceType('t3.small')],
      'prod/a.yaml': [createWithInstanceType('m5.large')],
    });
    assert.match(
      assertExitCode(await runCli(['next', 'workers', '-f', '.'], { cwd }), 2).stderr,
      /dev\/a.yaml and prod\/a.yaml both define/,
    );
  });
});
