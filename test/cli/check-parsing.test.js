import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { checkContent, checkDirectory } from '../support/check.js';
import { toYaml } from '../support/files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';

const WORKERS_YAML = toYaml(createWorkersTemplate());
const checkWithNodesTemplate = (text) => checkDirectory({ 'nodes.yaml': [NODES_TEMPLATE], 'a.yaml': text });

describe('a malformed CAPT object', { concurrency: 2 }, () => {
  for (const [description, [text, expectedMessage]] of Object.entries({
    'a top-level array': [JSON.stringify([createWorkersTemplate()]), /top-level list/],
    'a capitalized "Kind" key': [WORKERS_YAML.replace('kind:', 'Kind:'), /no kind.*"Kind"/],
    'a missing kind': [WORKERS_YAML.replace(/kind: .*/, ''), /no kind/],
    'an extra separator': [WORKERS_YAML.replace('\nspec:', '\n---\nspec:'), /extra "---"/],
    'a plural kind': [
      toYaml({ ...NODES_TEMPLATE, kind: 'WorkspaceTemplateApplies' }),
      /use "WorkspaceTemplateApply"/,
    ],
    'a typo in the kind': [WORKERS_YAML.replace('CaptMachine', 'CpatMachine'), /use "CaptMachineTemplate"/],
    'a typo in the API group': [WORKERS_YAML.replace('x-k8s', 'k8s'), /is not served/],
    'a missing separator': [
      WORKERS_YAML + toYaml(createWorkersTemplate({}, { name: 'b' })),
      /"---" separator is missing/,
    ],
    'a missing separator before another kind': [
      `${WORKERS_YAML}apiVersion: v1\nkind: Secret\n`,
      /will drop the "CaptMachineTemplate"/,
    ],
    'an invalid item of a typed list': [
      JSON.stringify({
        ...createWorkersTemplate(),
        kind: 'CaptMachineTemplateList',
        items: [{ metadata: { name: 'A' } }],
      }),
      /"A" is invalid/,
    ],
    'a quoted number': [
      toYaml(createWorkersTemplate({ scaling: { minSize: '1', desiredSize: 1, maxSize: 1 } })),
      /remove the quotes/,
    ],
    "a no-break space in a mapping's only entry": [
      WORKERS_YAML.replace('name: nodes', 'name:\u00a0nodes'),
      /no-break space/,
    ],
  })) {
    test(`exits 1 for ${description}`, async () => {
      const { code, findings } = await checkWithNodesTemplate(text);
      assert.equal(code, 1);
      assert.match(
        findings.map(({ message, remedy }) => `${message}; ${remedy}`).join('\n'),
        expectedMessage,
      );
    });
  }

  test('warns at the second occurrence of a duplicate key, also in a List', async () => {
    const objectText = `${WORKERS_YAML}      labels: {a: b}\n      labels: {c: d}\n`;
    const listText = `apiVersion: v1\nkind: List\nitems:\n- ${objectText.replaceAll('\n', '\n  ')}`;
    for (const text of [objectText, listText]) {
      const { code, findings } = await checkWithNodesTemplate(text);
      assert.equal(code, 0);
      assert.deepEqual(
        findings.map(({ rule, field }) => `${rule} ${field}`),
        ['repeated-key spec.template.spec.labels'],
      );
      assert.match(text.split('\n')[findings[0].line - 1], /c: d/);
    }
  });
});

describe('an unparsable file', { concurrency: 2 }, () => {
  const json = JSON.stringify(createWorkersTemplate(), null, 2);
  for (const [description, [text, expectedMessage]] of Object.entries({
    'a no-break space after a colon': [
      WORKERS_YAML.replace('kind: ', 'kind:\u00a0'),
      /:2:6: .*no-break space/,
    ],
    'no-break spaces as indentation': [
      WORKERS_YAML.replace('  name: workers', '\u00a0\u00a0name: workers'),
      /:4:1: .*no-break space/,
    ],
    'an opening code fence': [`\`\`\`yaml\n${WORKERS_YAML}\`\`\`\n`, /:1:1: .*Markdown code fence/],
    'a closing code fence': [`${WORKERS_YAML}\`\`\`\n`, /Markdown code fence/],
    'a line comment in JSON': [
      json.replace('"kind"', '// the kind\n  "kind"'),
      /:3:3: JSON does not allow comments/,
    ],
    'a block comment in JSON': [
      json.replace('"kind"', '/* the kind */ "kind"'),
      /:3:3: JSON does not allow comments/,
    ],
    'a template expression': [
      WORKERS_YAML.replace('workers', '{{ name }}'),
      /:4:\d+: found an unrendered template/,
    ],
  })) {
    test(`exits 2 and reports the cause for ${description}`, async () => {
      const { code, errors } = await checkWithNodesTemplate(text);
      assert.equal(code, 2);
      assert.match(errors.join(), expectedMessage);
    });
  }
});

describe('size limits', () => {
  const env = { ...process.env, NODE_OPTIONS: '--max-old-space-size=1024' };
  for (const [description, [text, expectedMessage]] of Object.entries({
    '20,000 aliases of a long scalar': [
      `${WORKERS_YAML}a: &a ${'x'.repeat(80_000)}\nb: [${'*a,'.repeat(20_000)}]`,
      /aliases exceed the expansion limit/,
    ],
    'JSON with 10 million values': [
      `{"kind": "CaptMachine", "a": [${'{},'.repeat(10_000_000)}{}]}`,
      /over 1,500,000 keys and values/,
    ],
    'a block sequence with 15 million empty items': [
      `${WORKERS_YAML}a:\n${'-\n'.repeat(15_000_000)}`,
      /over 1,500,000 keys and values/,
    ],
    'a file of 33 MiB': [`${'#'.repeat(33 * 1024 * 1024)}\n${WORKERS_YAML}`, /limit of 32 MiB/],
  })) {
    test(`exits 2 within a 1 GiB heap for ${description}`, async () => {
      const { code, errors } = await checkDirectory({ 'a.json': text }, ['.'], { env });
      assert.equal(code, 2);
      assert.match(errors.join(), expectedMessage);
    });
  }

  test('reports 20 errors for 1,000 invalid documents', async () => {
    assert.equal((await checkContent('[\n---\n'.repeat(1000))).errors.length, 20);
  });
});
