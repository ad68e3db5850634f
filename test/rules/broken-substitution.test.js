import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import {
  createExampleApply,
  createExampleControlPlane,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { createTemplateWithVariable } from '../support/fixtures.js';
import { evaluateCase, ruleTester } from '../support/rule-tester.js';

const BUCKET_TEMPLATE = createTemplateWithVariable('default', 'bucket', '${a}');
const createBucketApply = (variables) =>
  createExampleApply('logs', { templateRef: createRef('bucket'), variables });
const createValueCase = (value) => ({
  objects: [BUCKET_TEMPLATE],
  object: createBucketApply({ a: value }),
  undisclosedText: 'hunter2',
});

ruleTester.run('broken-substitution', {
  valid: [
    { name: 'an escaped quote', ...createValueCase(String.raw`\"`) },
    {
      name: 'a quote in a variable that the WorkspaceTemplate does not use',
      objects: [BUCKET_TEMPLATE],
      object: createBucketApply({ a: '1', b: '"' }),
    },
    {
      name: 'an UPDATE that leaves the invalid value unchanged',
      objects: [BUCKET_TEMPLATE],
      oldObject: createBucketApply({ a: '"' }),
      object: createBucketApply({ a: '"', b: '1' }),
    },
  ],
  invalid: [
    {
      name: 'a line break',
      ...createValueCase('hunter2\n'),
      errors: [
        {
          severity: 'error',
          field: 'spec.variables[a]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "bucket" as ${a}, and the value has a line break',
          remediation: 'remove the character, or escape it as in JSON: \\" or \\n or \\\\',
        },
      ],
    },
    {
      name: 'an unescaped quote',
      ...createValueCase('hunter2"'),
      errors: [
        {
          severity: 'error',
          field: 'spec.variables[a]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "bucket" as ${a}, and the value has an unescaped quote',
        },
      ],
    },
    {
      name: 'a control character',
      ...createValueCase('hunter2\t'),
      errors: [
        {
          severity: 'error',
          field: 'spec.variables[a]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "bucket" as ${a}, and the value has a control character',
        },
      ],
    },
    {
      name: 'an unescaped backslash',
      ...createValueCase(String.raw`hunter2\"\q`),
      errors: [
        {
          severity: 'error',
          field: 'spec.variables[a]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "bucket" as ${a}, and the value has an unescaped backslash',
        },
      ],
    },
    {
      name: 'an UPDATE after the Workspace was created',
      ...createValueCase('"'),
      oldObject: withAppliedStatus(createBucketApply()),
      otherRules: ['ignored-edit'],
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables[a]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "bucket" as ${a}, and the value has an unescaped quote',
          downgradeReason: 'the Workspace already exists',
        },
      ],
    },
    {
      name: 'a line break in a CAPTControlPlane tag',
      objects: [createTemplateWithVariable('default', 'eks', '${tags_Note}')],
      object: createExampleControlPlane({ additionalTags: { Note: 'a\nb' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.additionalTags[Note]',
          message:
            'CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate "eks" as ${tags_Note}, and the value has a line break',
        },
      ],
    },
  ],
});

test('broken-substitution denies a value if and only if substituting it produces invalid JSON', async () => {
  const valueArbitrary = fc.string({
    unit: fc.constantFrom('"', '\\', 'n', '\n', '\t', ',', ':', 'é', '$&'),
    maxLength: 6,
  });
  const templateJson = JSON.stringify(BUCKET_TEMPLATE.spec.template.spec);
  const property = fc.asyncProperty(valueArbitrary, async (value) => {
    const isValidJson = await Promise.try(() => JSON.parse(templateJson.split('${a}').join(value))).then(
      () => true,
      () => false,
    );
    const { findings } = await evaluateCase(createValueCase(value));
    assert.deepEqual(
      findings.map(({ severity, ruleId }) => `${severity} ${ruleId}`),
      isValidJson ? [] : ['error broken-substitution'],
    );
  });
  await fc.assert(property, { seed: 7, numRuns: 150 });
});
