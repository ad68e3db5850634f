import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { RELATED_KINDS } from '../../src/capt/kinds.ts';
import { assertExitCode } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { createTempFile, createTempDirectory, toYaml } from '../support/files.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  createReferrer,
  createWorkspaceTemplate,
  createWorkersTemplate,
  NODES_TEMPLATE,
  withParentTemplate,
} from '../support/fixtures.js';

const createChildTemplate = (name, parentName) =>
  createBareMachineTemplate(undefined, name, {}, withParentTemplate(parentName));

describe('check', () => {
  test('prints the location, field, remediation and rule id of a finding', async () => {
    const input = toYaml(
      NODES_TEMPLATE,
      createWorkersTemplate({ taints: [{ key: 'a', effect: 'NO_SCHEDULE' }] }),
    );
    const { stdout } = assertExitCode(await runCli(['check', '-'], { input }), 1);
    assert.equal(
      stdout,
      `<stdin>:24:11: error: CaptMachineTemplate default/workers: spec.template.spec.taints[0].effect: "NO_SCHEDULE" is not a taint effect; did you mean "NoSchedule"? [taint-effect]\n2 objects checked, 0 skipped, against CAPT 0.3 (best fit): 1 error, 0 warnings\n`,
    );
    assert.equal(input.split('\n')[23].slice(10), 'effect: NO_SCHEDULE');
  });

  const objects = [
    createWorkersTemplate({ instanceType: 't3.meduim' }),
    { apiVersion: 'v1', kind: 'ConfigMap', data: { a: 'é {' } },
    NODES_TEMPLATE,
  ];
  const plainYaml = toYaml(...objects);
  const CONTENTS_BY_FORMAT = {
    'plain YAML': plainYaml,
    'BOM and CRLF': `\ufeff${plainYaml.replaceAll('\n', '\r\n')}`,
    'UTF-16, as PowerShell redirects': Buffer.from(`\ufeff${plainYaml}`, 'utf16le'),
    'empty documents and comments': `# top\n---\n---\n${plainYaml.replaceAll('---', '--- # next\n# only a comment\n---')}...\n---\n`,
    'a List': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }, null, '\t'),
    'a stream of JSON': objects.map((object) => JSON.stringify(object, null, 2)).join('\n'),
    'JSON between separators': objects.map((object) => JSON.stringify(object)).join('\n---\n'),
  };
  for (const [name, content] of Object.entries(CONTENTS_BY_FORMAT)) {
    test(`reads ${name}`, async () => {
      const { code, checked, skipped, findings } = await checkContent(content);
      assert.deepEqual([code, checked, skipped, findings.length], [0, 2, 1, 1]);
      const lines = (Buffer.isBuffer(content) ? content.toString('utf16le') : content).split('\n');
      assert.match(lines[findings[0].line - 1].slice(findings[0].column - 1), /^"?instanceType/);
    });
  }

  test('reads each file of a directory once, whatever the case of its extension', async () => {
    const directory = createTempDirectory({
      'a/WORKERS.YML': [createWorkersTemplate()],
      'z/nodes.json': JSON.stringify(NODES_TEMPLATE),
      'notes.txt': '{',
      '.git/x.yaml': '{',
    });
    symlinkSync(directory, join(directory, 'loop'));
    assert.match(
      assertExitCode(await runCli(['check', directory, join(directory, 'a')]), 0).stdout,
      /^2 objects checked/,
    );
  });

  test('exits 1 on a warning with --strict', async () =>
    assert.equal((await checkContent(plainYaml, '--strict')).code, 1));

  test('defaults and enforces the namespace with --namespace, as kubectl does', async () => {
    assert.equal(
      (await checkContent([createWorkersTemplate(), createWorkspaceTemplate('team', 'nodes')], '-n', 'team'))
        .code,
      0,
    );
    assert.deepEqual(
      (await checkContent([createWorkersTemplate(), createWorkspaceTemplate('team', 'nodes')])).rules,
      ['missing-reference'],
    );
    assert.match(
      (await checkContent([createMachineTemplate('other', 'w')], '-n', 'team')).errors[0],
      /:4:3: .*"other" does not match --namespace "team"/,
    );
  });

  const UNREADABLE_INPUTS = {
    'empty input': ['', /nothing to check/],
    'only other kinds': ['kind: Secret', /nothing to check.*1 other document/],
    'invalid YAML': ['a: 1\n---\nmodule: hunter2\n  b: [', /^(?!.*hunter2).*file.yaml:4:\d+: /],
    'an alias bomb': [
      `a0: &a0 [x]\n${Array.from({ length: 40 }, (_, depth) => `a${depth + 1}: &a${depth + 1} [*a${depth}, *a${depth}, *a${depth}]`).join('\n')}`,
      /YAML aliases exceed the expansion limit/,
    ],
    'a recursive alias': ['&a [*a]', /:1:5: YAML aliases exceed the expansion limit/],
    'excessive nesting': ['['.repeat(100_000), /nesting/],
  };
  for (const [name, [content, expectedError]] of Object.entries(UNREADABLE_INPUTS)) {
    test(`exits 2 on ${name}`, async () => {
      const { code, errors } = await checkContent(content);
      assert.equal(code, 2);
      assert.match(errors.join(), expectedError);
    });
  }

  test('reports findings despite a missing path and an unparsable document', async () => {
    const { stdout, stderr } = assertExitCode(
      await runCli(['check', '/no/such', createTempFile(`{\n---\n${toYaml(createWorkersTemplate())}`)]),
      2,
    );
    assert.match(stderr, /cannot read \/no\/such.*\n.*file.yaml:\d/);
    assert.match(stdout, /missing-reference[^]*in the input only[^]*incomplete/);
  });

  test('reports invalid-object for an invalid kind, apiVersion or metadata', async () => {
    for (const invalidFields of [
      { kind: 'CAPTMachineTemplate' },
      { apiVersion: 'infrastructure.cluster.x-k8s.io/v1' },
      { metadata: { name: 5 } },
      { metadata: 'x' },
      { metadata: { name: 'A' } },
    ]) {
      assert.deepEqual(
        (await checkContent([NODES_TEMPLATE, { ...createWorkersTemplate(), ...invalidFields }])).rules,
        ['invalid-object'],
        JSON.stringify(invalidFields),
      );
    }
  });

  test('warns about a missing reference in a related kind', async () => {
    const { code, rules } = await checkContent([
      createReferrer(RELATED_KINDS[0], undefined, 'a', { name: 'nodes' }),
    ]);
    assert.deepEqual([code, rules], [0, ['related-missing-reference']]);
  });

  test('reports a spec change against --base, and ignores an unchanged spec', async () => {
    const unchangedTemplates = [
      createMachineTemplate(undefined, 'legacy', { labels: { a: '' } }),
      createChildTemplate('small', 'workers'),
    ];
    const basePath = createTempFile([
      NODES_TEMPLATE,
      createWorkersTemplate({ instanceType: 't3.medium' }),
      ...unchangedTemplates,
    ]);
    assert.deepEqual(
      (await checkContent([NODES_TEMPLATE, ...unchangedTemplates], '--base', basePath)).findings,
      [],
    );
    const { findings } = await checkContent(
      [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 'm5.large' }), ...unchangedTemplates],
      '--base',
      basePath,
    );
    assert.deepEqual(
      findings.map(({ name, message }) => [name, message]),
      [['workers', 'field is immutable ("t3.medium" -> "m5.large")']],
    );
  });

  test('prunes unknown fields from the --base object before the comparison', async () => {
    const taints = [{ key: 'a', effect: 'NoSchedule' }];
    const basePath = createTempFile([
      NODES_TEMPLATE,
      createWorkersTemplate({ instanceTyp: 'x', taints: [{ ...taints[0], valu: 'x' }] }),
    ]);
    assert.deepEqual(
      (await checkContent([NODES_TEMPLATE, createWorkersTemplate({ taints })], '--base', basePath)).rules,
      [],
    );
    assert.deepEqual(
      (await checkContent([NODES_TEMPLATE, createWorkersTemplate()], '--base', basePath)).rules,
      ['immutable-spec'],
    );
  });

  test('reports a missing reference field in a related kind if its CRD requires it', async () => {
    const createWithoutRef = (kind) =>
      createReferrer(
        RELATED_KINDS.find((relatedKind) => relatedKind.kind === kind),
        undefined,
        'a',
        undefined,
      );
    assert.deepEqual(
      (await checkContent([createWithoutRef('CaptMachine'), createWithoutRef('CAPTCluster')])).rules,
      ['invalid-object', 'vpc-source'],
    );
  });

  test('exits 2 on an empty or missing policy file', async () => {
    for (const [path, expectedMessage] of [
      [createTempFile('# nothing'), /policy file .* is empty; write \{\}/],
      ['/no/such.yaml', /cannot read the policy file \/no\/such.yaml: no such file\n$/],
      ['', /--config is empty/],
    ])
      assert.match(
        assertExitCode(await runCli(['check', createTempFile(plainYaml), '--config', path]), 2).stderr,
        expectedMessage,
      );
  });

  test('lists the policy validations that it cannot evaluate', async () => {
    const policyPath = createTempFile(
      `validations: [{name: who, expression: "request.userInfo.username == 'x'"}]`,
    );
    const { stderr } = assertExitCode(
      await runCli(['check', createTempFile(plainYaml), '--config', policyPath]),
      0,
    );
    assert.match(stderr, /policy\/who is not evaluated/);
  });

  test('denies the removal of a referenced WorkspaceTemplate with --base', async () => {
    const basePath = createTempFile([
      NODES_TEMPLATE,
      createWorkspaceTemplate(undefined, 'spare'),
      createWorkersTemplate(),
    ]);
    const { code, findings } = await checkContent([createWorkersTemplate()], '--base', basePath);
    assert.deepEqual(
      [code, findings.map(({ file, name, rule }) => [file, name, rule])],
      [1, [[basePath, 'nodes', 'workspace-template-in-use']]],
    );
  });

  test('evaluates a duplicate definition as an UPDATE', async () => {
    assert.deepEqual(
      (
        await checkContent([
          NODES_TEMPLATE,
          createWorkersTemplate(),
          createWorkersTemplate(),
          createWorkersTemplate({ instanceType: 'm5.large' }),
        ])
      ).rules,
      ['immutable-spec'],
    );
  });

  test('resolves inheritance in any order and depth, and reports a missing parent template or a cycle', async () => {
    const inheritanceChain = Array.from({ length: 3000 }, (_, index) =>
      createChildTemplate(`c${index}`, index === 2999 ? 'workers' : `c${index + 1}`),
    );
    assert.deepEqual(
      (await checkContent([...inheritanceChain, createWorkersTemplate(), NODES_TEMPLATE])).findings,
      [],
    );
    const { findings } = await checkContent([
      createChildTemplate('a', 'b'),
      createChildTemplate('b', 'a'),
      createChildTemplate('self', 'self'),
      createChildTemplate('orphan', 'nobody'),
    ]);
    assert.deepEqual(
      findings.map(({ message }) => message.replace(/.*: /, '')),
      [
        'a -> b -> a',
        'a -> b -> a',
        'self -> self',
        'CaptMachineTemplate "nobody" not found in namespace "default"',
      ],
    );
  });

  test('does not load Fastify, the Kubernetes client or CEL', async () => {
    const loadHookSource = `import { registerHooks } from 'node:module';
      registerHooks({ load(url, context, next) {
        const loadResult = next(url, context);
        if (/FST_ERR_|loadFromCluster|no_such_key/.test(loadResult.source)) console.error(url);
        return loadResult;
      } });`;
    const env = {
      ...process.env,
      NODE_OPTIONS: `--import=${join(createTempDirectory({ 'spy.mjs': loadHookSource }), 'spy.mjs')}`,
    };
    assert.equal(assertExitCode(await runCli(['check', createTempFile(plainYaml)], { env }), 0).stderr, '');
    assert.match(
      (await runCli(['check', createTempFile(plainYaml), '--config', createTempFile('{}')], { env })).stderr,
      /\.js/,
    );
  });
});
