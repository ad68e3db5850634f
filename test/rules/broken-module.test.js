import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import {
  createExampleApply,
  createExampleMachine,
  createExampleWorkspaceTemplate,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { terraformParser } from '../../src/terraform/parser.ts';
import { evaluateCase, ruleTester } from '../support/rule-tester.js';

const createModuleCase = (module, variables) => ({
  objects: [createExampleWorkspaceTemplate('bucket', { module })],
  object: createExampleApply('logs', { templateRef: createRef('bucket'), variables }),
});

ruleTester.run('broken-module', {
  valid: [
    {
      name: 'a number for an unquoted template variable',
      ...createModuleCase('locals { a = ${v} }', { v: '1' }),
    },
    {
      name: 'spaces in a quoted template variable',
      ...createModuleCase('locals { a = "${v}" }', { v: 'two words' }),
    },
    {
      name: 'a syntax error of the WorkspaceTemplate in an audit, which reports it on the template',
      ...createModuleCase('locals {'),
      enforcementPoint: 'audit',
    },
  ],
  invalid: [
    {
      name: 'a value that ends a string',
      ...createModuleCase('locals { a = "${v}" }', { v: String.raw`hunter2\"` }),
      undisclosedText: 'hunter2',
      errors: [
        {
          severity: 'error',
          field: 'spec.variables[v]',
          message:
            'the module of WorkspaceTemplate "bucket" will have a syntax error on line 1 (Invalid single-argument block definition) with this value for ${v}',
          remediation: 'use a value that is valid Terraform at that position, or pass it through vars',
        },
      ],
    },
    {
      name: 'no value for an unquoted template variable',
      ...createModuleCase('locals { a = ${v} }'),
      errors: [
        {
          severity: 'error',
          field: 'spec.variables',
          message:
            'the module of WorkspaceTemplate "bucket" will have a syntax error on line 1 (Invalid character) with no value for ${v}',
          remediation: 'set a value',
        },
      ],
    },
    {
      name: 'no value from a CaptMachine',
      objects: [createExampleWorkspaceTemplate('nodes', { module: 'locals { a = ${v} }' })],
      object: createExampleMachine('db'),
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateRef.name',
          message:
            'the module of WorkspaceTemplate "nodes" will have a syntax error on line 1 (Invalid character) with no value for ${v}',
        },
      ],
    },
    {
      name: 'a syntax error of the WorkspaceTemplate',
      ...createModuleCase('locals {'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message:
            'the module of WorkspaceTemplate "bucket" has a syntax error on line 1 (Unclosed configuration block)',
          remediation: 'correct the template',
          downgradeReason: 'the error is in the WorkspaceTemplate',
        },
      ],
    },
    {
      name: 'an UPDATE after the Workspace was created',
      ...createModuleCase('locals { a = ${v} }', { v: 'two words' }),
      oldObject: withAppliedStatus(
        createExampleApply('logs', { templateRef: createRef('bucket'), variables: { v: '1' } }),
      ),
      otherRules: ['ignored-edit'],
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables[v]',
          message:
            'the module of WorkspaceTemplate "bucket" will have a syntax error on line 1 (Invalid single-argument block definition) with this value for ${v}',
          downgradeReason: 'the Workspace already exists',
        },
      ],
    },
  ],
});

test('broken-module denies a value if and only if the rendered module does not parse', async () => {
  const tokenArbitrary = fc.constantFrom(
    'a',
    '1',
    ' ',
    '\\"',
    '\\n',
    '${',
    '}',
    '%{',
    '[',
    ']',
    ',',
    '-',
    '$',
    '#',
    '*/',
  );
  const moduleArbitrary = fc.constantFrom(
    'a = "${v}"',
    'a = ${v}',
    'a = "${v}" /* ${v} */',
    'a "${v}" {}',
    'a = <<T\n${v}\nT\n',
    'a {\n${v}\n}',
  );
  const property = fc.asyncProperty(
    moduleArbitrary,
    fc.array(tokenArbitrary, { maxLength: 3 }),
    async (module, tokens) => {
      const value = tokens.join('');
      const text = module.replaceAll('${v}', () => JSON.parse(`"${value}"`));
      const parseResult = await terraformParser.parseModule(
        { text, format: 'HCL', hasTemplateVariables: false },
        Infinity,
      );
      const { findings } = await evaluateCase(createModuleCase(module, { v: value }));
      assert.deepEqual(
        findings.filter(({ severity }) => severity === 'error').map(({ ruleId }) => ruleId),
        parseResult.value?.state === 'invalid' ? ['broken-module'] : [],
      );
    },
  );
  await fc.assert(property, { seed: 20_270_104, numRuns: 250 });
});
