import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as fc from 'fast-check';
import { MACHINE_TEMPLATE } from '../../../src/capt/kinds.ts';
import { readDocuments } from '../../../src/kube/yaml/documents.ts';
import { formatLocation, SourceFile } from '../../../src/kube/yaml/source-file.ts';
import { toYaml } from '../../../src/kube/yaml/write.ts';
import { runProcess } from '../../../testenv/processes.js';
import { compileTestPolicy } from '../../support/engine.js';

const parseDocuments = (text) => [...readDocuments(new SourceFile('a', Buffer.from(text)))];

describe('readDocuments', () => {
  test('returns the same values as kubectl for non-standard YAML', async () => {
    const bodies = [
      'a:\n  b: [\n    1,\n  ]',
      'a:\n  b: {\nc: 1\n}',
      'a: [\n\t1,\n\t2]',
      'a:\t[1,\t2]',
      'a: "x"# comment\nb: [1]#comment',
      'a:\n  b: "one\ntwo"\n  c: \'one\n  two\'',
      'a: |\n  "x"#y [\n  z\nb: x\n  "y [\nc: [it\'s,\n1]',
      'a: !Ref x\nb: !GetAtt [x]\nc: !!binary YQ==\nd: !!timestamp 2001-01-01\ne: !!str 5',
      'a: &a {x: 1, y: 1}\nb: {x: 2, <<: *a, y: 3}\nc: {<<: [{x: 4}, *a]}\nd: {"<<": 1, e: <<}',
      'a:\n-\n- &s text\n- *s\n- {k}\n- ? k\n  : v\n- {? k\n  : v}',
      'a: 1\n? b\n: 2\n?\n  c\n: 3\n? |\n  d\n: 4\n&e e: 5\n!!str f: 6\n"g": 7',
      'a: 1\na: 2\nb: [yes, 010, 1_0, 1e3, 1:30, ~, 0o17]',
    ];
    const text = bodies
      .map((body) => `\ufeffapiVersion: v1\nkind: Case\nmetadata: {name: a}\n${body}\n`)
      .join('---\n');
    const { stdout } = await runProcess(
      'kubectl',
      ['annotate', '--local', '-f', '-', '-o', 'jsonpath={@}{"\\n"}', 'absent-'],
      { input: text },
    );
    const withoutMetadata = (object) => ({ ...object, metadata: undefined });
    const expectedValues = stdout
      .trim()
      .split('\n')
      .map((line) => withoutMetadata(JSON.parse(line)));
    const actualValues = parseDocuments(text).map((document) => document.message ?? document.value);
    assert.equal(expectedValues.length, bodies.length);
    assert.deepEqual(actualValues.filter(Boolean).map(withoutMetadata), expectedValues);
  });

  test('locates fields in the original text of a document with under-indented lines', () => {
    const [document] = parseDocuments('a:\n  b: [\n"x",\n&y {c: 1}]#z\n  d:\n  - |\n    text\n');
    const paths = [
      ['a', 'b', 0],
      ['a', 'b', 1],
      ['a', 'b', 1, 'c'],
      ['a', 'd', 0],
      ['a', 'd', 'missing'],
    ];
    assert.deepEqual(
      paths.map((path) => formatLocation(document.getLocation(path))),
      ['a:3:1', 'a:4:1', 'a:4:5', 'a:6:5', 'a:5:3'],
    );
  });

  for (const [description, text, expectedMessage] of [
    ['an unclosed bracket', 'a: [1, 2\nb: 3\n', /^a:2:1: missed comma/],
    ['a colon on the line after a flow key', 'a: {b\n  : 1}\n', /^a:2:3: missed comma/],
    ['a key after a quoted sequence item', 'a:\n- "b" c: 1\n', /^a:2:7: a mapping key must start a new line/],
    [
      'a key after a flow sequence item',
      'a:\n- {b: 1} c: 1\n',
      /^a:2:10: a mapping key must start a new line/,
    ],
    ['a tag that ends in a flow indicator', 'a: [!x, 1]\n', /^a:1:7: tag suffix/],
    ['a value that is invalid for its tag', 'a: !!int x\n', /^a:1:11: .*not valid for the tag !!int/],
    [
      'an undefined alias after an under-indented line',
      'a: [\n1]\nb: *c\n',
      /^a:3:6: unidentified alias "c"/,
    ],
    [
      'a template expression before a syntax error',
      'a: {{ b }}\nc: d\n{{- end }}\n',
      /^a:1:5: .*unrendered template/,
    ],
  ]) {
    test(`returns an error with the location of ${description}`, () => {
      assert.match(parseDocuments(text)[0].message, expectedMessage);
    });
  }

  test('is used for the policy file, where a duplicate key is an error', () => {
    const policy = compileTestPolicy(
      '---\n\ufeffvalidations: [\n  {name: a, expression: "true ||\nfalse"}# why\n]\n',
    );
    assert.ok(policy.hasValidations(MACHINE_TEMPLATE));
    assert.throws(() => compileTestPolicy('rules: {}\nrules: {}'), /:2:1: rules: duplicate key/);
  });
});

describe('toYaml', () => {
  test('quotes only the strings that kubectl or a YAML 1.1 parser would misread', () => {
    assert.equal(
      toYaml([{ a: ['on', '1_0', '1:30', '2001-01-01', '-x', ' ', '.', 'a#b', 'a\tb'] }], { flowLevel: 1 }),
      `a: ['on', '1_0', '1:30', '2001-01-01', '-x', ' ', ., a#b, "a\\tb"]\n`,
    );
  });

  test('writes no document end marker after a string with trailing line breaks', () => {
    assert.equal(toYaml([{ a: 'b\n\n' }, { c: 1 }]), 'a: |+\n  b\n\n---\nc: 1\n');
  });

  test('round-trips arbitrary strings through readDocuments', () => {
    const strings = fc.string({ unit: fc.constantFrom(...'ay10e_.~ \n\t:#,-?[]{}\'"<|&\u00a0'.split('')) });
    fc.assert(
      fc.property(strings, fc.constantFrom(-1, 1), (text, flowLevel) => {
        const object = { a: text, b: [text] };
        assert.deepEqual(parseDocuments(toYaml([object], { flowLevel }))[0].value, object);
      }),
    );
  });
});
