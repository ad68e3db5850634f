import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { load } from 'js-yaml';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { createFluxKustomization } from '../support/gitops.js';
import { createTempFile, createTempDirectory, toYaml } from '../support/files.js';
import {
  createBareMachineTemplate,
  createClusterApiDeployment,
  createMachineTemplate,
  getNodeFields,
  createWorkersTemplate,
  NODES_TEMPLATE,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const createChildTemplate = (name, parentName) =>
  createBareMachineTemplate(undefined, name, {}, withParentTemplate(parentName));

describe('next', () => {
  const runNext = (content, ...args) => runCli(['next', '-f', createTempFile(content), ...args]);

  test('parses --set values by field type, applies --unset, and quotes ambiguous YAML scalars', async () => {
    const assignments = [
      'labels.example.com/on=yes',
      'additionalTags.n=1e3',
      'additionalTags.o=0O7',
      'additionalTags.p=1_0e1',
      'scaling.maxSize=9',
      'taints=[{key: a, effect: NoExecute}]',
    ];
    const currentTemplate = createWorkersTemplate({
      instanceType: 't3.medium',
      scaling: { minSize: 1, desiredSize: 1, maxSize: 1 },
    });
    const { stdout } = assertExitCode(
      await runNext(
        [currentTemplate, NODES_TEMPLATE],
        'workers',
        '--unset',
        'instanceType',
        ...assignments.flatMap((assignment) => ['--set', assignment]),
      ),
      0,
    );
    assert.deepEqual(getNodeFields(load(stdout)), {
      nodeType: 'ManagedNodeGroup',
      ...withTemplateRef('nodes'),
      scaling: { minSize: 1, desiredSize: 1, maxSize: 9 },
      labels: { 'example.com/on': 'yes' },
      additionalTags: { n: '1e3', o: '0O7', p: '1_0e1' },
      taints: [{ key: 'a', effect: 'NoExecute' }],
    });
    assert.equal(load(stdout).metadata.namespace, undefined);
    assert.deepEqual((await checkContent(`${stdout}---\n${toYaml(NODES_TEMPLATE)}`)).findings, []);
  });

  test('increments the version suffix, infers the namespace, and lists the referrers in the files', async () => {
    const ownedSetFields = {
      kind: 'MachineSet',
      metadata: { ownerReferences: [{ kind: 'MachineDeployment', name: 'pool' }] },
    };
    const referrers = [
      createClusterApiDeployment('team', 'pool', 'w-v9'),
      createClusterApiDeployment('team', 'set', 'w-v9', ownedSetFields),
    ];
    const { stdout, stderr } = assertExitCode(
      await runNext([createMachineTemplate('team', 'w-v9'), ...referrers], 'w-v9'),
      0,
    );
    assert.equal(load(stdout).metadata.name, 'w-v10');
    assert.match(
      stderr,
      /warning: .*not found[^]*kubectl patch machinedeployments.v1beta2.cluster.x-k8s.io pool -n team[^]*replaced when MachineDeployment pool/,
    );
  });

  test("applies Flux's substitutions, and preserves an unrendered variable", async () => {
    const postBuild = {
      substitute: { size: 'm5.large' },
      substituteFrom: [{ kind: 'Secret', name: 'vars' }],
    };
    const cwd = createTempDirectory({
      'pools/a.yaml': [
        NODES_TEMPLATE,
        createWorkersTemplate({ instanceType: '${size}', additionalTags: { team: '${team}' } }),
      ],
      'sync.yaml': [createFluxKustomization('pools', './pools', { targetNamespace: 'fleet', postBuild })],
    });
    const { stdout, stderr } = assertExitCode(await runCli(['next', 'workers', '-f', '.'], { cwd }), 0);
    const { instanceType, additionalTags } = getNodeFields(load(stdout));
    assert.deepEqual([instanceType, additionalTags], ['m5.large', { team: '${team}' }]);
    assert.match(stderr, /no references to fleet\/workers/);
  });

  for (const [args, expectedCode, expectedMessage] of [
    [['workers', '--set', 'scaling.maxSize=0'], 1, /invalid-object/],
    [['workers', '--set', 'instancetype=m5.large'], 1, /unknown field/],
    [['workers', '--set', 'instanceType'], 2, /expected FIELD=VALUE/],
    [['workers', '--unset', 'labels.a'], 2, /no such field/],
    [['absent'], 2, /default\/absent not found/],
    [['orphan'], 2, /incomplete.*"nobody" not found/],
  ]) {
    test(`${args.join(' ')} exits ${expectedCode} and prints no template`, async () => {
      const { stdout, stderr } = assertExitCode(
        await runNext(
          [createWorkersTemplate(), createChildTemplate('orphan', 'nobody'), NODES_TEMPLATE],
          ...args,
        ),
        expectedCode,
      );
      assert.match(stderr, expectedMessage);
      assert.equal(stdout, '');
    });
  }
});
