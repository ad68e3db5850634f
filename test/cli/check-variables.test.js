import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { checkDirectory, getFindingSummaries } from '../support/check.js';
import { toYaml } from '../support/files.js';
import {
  createApply,
  createMachineTemplate,
  createTemplateWithVariable,
  createWorkspaceTemplate,
  NODES_TEMPLATE,
  withTemplateRef,
} from '../support/fixtures.js';

describe('unrendered variables', { concurrency: 2 }, () => {
  const fields = {
    ...withTemplateRef('${NAME}-nodes'),
    instanceType: '${TYPE:=t3.medium}',
    nodeType: '${KIND}',
    scaling: { minSize: 1, desiredSize: 2, maxSize: '${MAX}' },
    labels: { '${KEY}': 'a' },
  };
  const OBJECTS = [
    createWorkspaceTemplate('${NS}', '${NAME}-nodes'),
    createMachineTemplate('${NS}', '${NAME}-a', fields),
    createMachineTemplate('prod', 'b', withTemplateRef('prod-nodes')),
  ];

  test('trigger one warning per file, and exit 1 only with --strict', async () => {
    const { code, findingSummaries, findings } = await checkDirectory({ 'a.yaml': OBJECTS }, [
      '.',
      '-n',
      'prod',
    ]);
    assert.deepEqual([code, findingSummaries], [0, ['a.yaml warning unrendered-variable']]);
    assert.match(
      `${findings[0].name} ${findings[0].message} ${findings[0].remedy}`,
      /^\$\{NAME\}-nodes .*unverified.*clusterctl generate/,
    );
    assert.equal((await checkDirectory({ 'a.yaml': OBJECTS }, ['.', '--strict'])).code, 1);
  });

  test('are accepted in a flow mapping or as a whole map, and clusterctl flavors are not updates of each other', async () => {
    const createFlavorYaml = (type) =>
      `${toYaml(NODES_TEMPLATE).replace('name: nodes', 'name: ${NAME}')}---\n${toYaml(createMachineTemplate(undefined, '${NAME}', { ...withTemplateRef('${NAME}'), instanceType: type }, { labels: '${LABELS}' }))}      labels: {team: \${TEAM}}\n`;
    const { findingSummaries, errors } = await checkDirectory({
      'a.yaml': createFlavorYaml('t3.small'),
      'b.yaml': createFlavorYaml('X'),
    });
    assert.deepEqual(
      [findingSummaries, errors],
      [
        [
          'b.yaml error malformed-instance-type',
          'a.yaml warning unrendered-variable',
          'b.yaml warning unrendered-variable',
        ],
        [],
      ],
    );
  });

  test('do not hide an error in a different field', async () => {
    const invalidTemplate = createMachineTemplate('${NS}', 'c', {
      ...fields,
      ...withTemplateRef('absent'),
      taints: [{ key: 'a', effect: 'NO' }],
    });
    const { findings } = await checkDirectory({ 'a.yaml': [...OBJECTS, invalidTemplate] });
    assert.deepEqual(findings.map(({ rule }) => rule).toSorted(), [
      'missing-reference',
      'taint-effect',
      'unrendered-variable',
    ]);
  });

  test("are ignored in kubectl's last-applied annotation", async () => {
    const originalTemplate = createWorkspaceTemplate('a', 'nodes', {}, '# ${cluster_name}');
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(originalTemplate),
    };
    const exportedTemplate = { ...originalTemplate, metadata: { ...originalTemplate.metadata, annotations } };
    assert.deepEqual(await getFindingSummaries({ 'a.yaml': [exportedTemplate] }), []);
  });

  test("exclude CAPT's variables in a WorkspaceTemplate and Terraform's dotted references", async () => {
    const apply = createApply(undefined, 'a', { variables: { bucket: '${var.name}' } });
    assert.deepEqual(
      await getFindingSummaries({
        'a.yaml': [
          createTemplateWithVariable(
            undefined,
            'nodes',
            '${bucket}',
            'variable "input" { default = "${name}" }',
          ),
          apply,
        ],
      }),
      [],
    );
  });
});
