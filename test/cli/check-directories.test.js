import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkDirectory } from '../support/check.js';
import { createTempDirectory, toYaml } from '../support/files.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { createApply, createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';

const createWithInstanceType = (instanceType) => createWorkersTemplate({ instanceType });
const CHART_YAML = 'apiVersion: v2\nname: chart\nversion: 1.0.0\n';

describe('a directory with files of other tools', { concurrency: 2 }, () => {
  test('skips the unrelated files, whatever their content', async () => {
    const directory = createTempDirectory({
      'nodes.yaml': [NODES_TEMPLATE, createWorkersTemplate()],
      'stack.yaml': 'a: !Sub [{ x',
      'tsconfig.json': '{ /* comment */ }',
      'secret.enc.yaml': Buffer.from([0, 255, 254, 1]),
      'huge.json': '['.repeat(33 * 1024 * 1024),
      'aws.yaml': [
        { apiVersion: NODES_TEMPLATE.apiVersion, kind: 'AWSMachineTemplate' },
        { apiVersion: NODES_TEMPLATE.apiVersion, kind: 'TartCluster' },
      ],
      'rbac-values.yaml': 'groups: [cluster.x-k8s.io]\ngroups: []',
      'web/Chart.yaml': CHART_YAML,
      'web/templates/role.yaml': '{{ if .Values.a }}\nrules: [{apiGroups: [cluster.x-k8s.io]}]\n{{ end }}',
      'broken/kustomization.yaml': 'resources: [gone.yaml]',
    });
    symlinkSync('nowhere', join(directory, 'dangling.yaml'));
    const { code, checked, findings, errors } = await checkDirectory(directory);
    assert.deepEqual([code, checked, findings, errors], [0, 2, [], []]);
  });

  test('reports an error for an unparsable file that mentions CAPT, unless --exclude matches it', async () => {
    const directory = createTempDirectory({
      'all/nodes.yaml': [NODES_TEMPLATE],
      'all/old/draft.yaml': `${toYaml(createWorkersTemplate())}  : [`,
    });
    assert.match((await checkDirectory(directory)).errors.join(), /^all\/old\/draft.yaml:\d+/);
    for (const glob of ['old', './all/old/', 'old/**', '**/draft.*', '{a,draft}.yaml'])
      assert.equal((await checkDirectory(directory, ['all', '--exclude', glob])).code, 0, glob);
  });

  test('applies --exclude to the base revision, and not to a sibling directory', async () => {
    const files = {
      'dev/pools/a.yaml': [createWithInstanceType('X')],
      'prod/pools/a.yaml': [NODES_TEMPLATE, createWithInstanceType('X')],
      'old/dev/pools/a.yaml': 'kind: CaptMachine: [',
      'old/prod/a.yaml': [NODES_TEMPLATE],
    };
    const { findingSummaries, stderr } = await checkDirectory(files, [
      'dev',
      'prod',
      '--base=old/dev',
      '--base=old/prod',
      '--exclude=dev/pools',
    ]);
    assert.deepEqual([findingSummaries, stderr], [['prod/pools/a.yaml error malformed-instance-type'], '']);
  });

  test('detects CAPT kinds that have an incorrect API group', skipUnlessInstalled('helm'), async () => {
    const { findingSummaries, errors } = await checkDirectory({
      'a.yaml': toYaml(createApply(undefined, 'a')).replace('x-k8s', 'k8s'),
      'chart/Chart.yaml': CHART_YAML,
      'chart/templates/a.yaml': toYaml(NODES_TEMPLATE).replace(
        NODES_TEMPLATE.apiVersion,
        '{{ .Values.api }}',
      ),
    });
    assert.deepEqual(
      [findingSummaries, errors],
      [['a.yaml error invalid-object', 'chart/templates/a.yaml error invalid-object'], []],
    );
  });
});

for (const collection of ['repos', 'deliveries']) {
  const directory = UPSTREAM_DATA_DIRECTORY && join(UPSTREAM_DATA_DIRECTORY, collection);
  test(
    `each recorded case in ${collection} has its expected exit code and output`,
    { skip: !directory || !existsSync(directory) },
    async () => {
      for (const name of readdirSync(directory)) {
        const cwd = join(directory, name);
        const readExpectedField = (key) =>
          new RegExp(`^${key}: (.*)`, 'm').exec(readFileSync(join(cwd, 'expected.txt'), 'utf8'))[1];
        const { stdout, stderr } = assertExitCode(
          await runCli(readExpectedField('command').split(' ').slice(1), { cwd }),
          Number(readExpectedField('exit')),
        );
        assert.match(stdout + stderr, new RegExp(readExpectedField('says')), name);
      }
    },
  );
}
