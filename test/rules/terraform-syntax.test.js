import { createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createModuleTemplate = (module, forProvider) =>
  createExampleWorkspaceTemplate('bucket', { module, ...forProvider });
const JSON_FORMAT = { inlineFormat: 'JSON' };

ruleTester.run('terraform-syntax', {
  valid: [
    { name: 'a template variable as a value', object: createModuleTemplate('locals { a = ${a} }') },
    {
      name: 'a template variable in a block label',
      object: createModuleTemplate('resource "x" "${name}" {}'),
    },
    {
      name: 'a template variable in a reference',
      object: createModuleTemplate('locals { a = aws_vpc.${name}.id }'),
    },
    {
      name: 'template variables as two keys',
      object: createModuleTemplate('locals {\n${a} = 1\n${b} = 2\n}'),
    },
    {
      name: 'a template variable for whole blocks',
      object: createModuleTemplate('resource "x" "y" {\n  ${rules}\n}'),
    },
    { name: 'a template variable for an operator', object: createModuleTemplate('locals { a = 1 ${op} 2 }') },
    {
      name: 'a template variable for a tag with a space',
      object: createModuleTemplate('locals { a = "${tags_Cost Center}" }'),
    },
    {
      name: 'an unquoted template variable with a dot',
      object: createModuleTemplate('locals { a = ${node.count} }'),
    },
    {
      name: 'a template variable for the last items of a line',
      object: createModuleTemplate('locals {\n  a = [\n    "a", ${more}\n    "b"\n  ]\n}'),
    },
    {
      name: 'a JSON module with a template variable',
      object: createModuleTemplate('{"output": {"a": {"value": ${a}}}}', JSON_FORMAT),
    },
    {
      name: 'an UPDATE of a module that already had a syntax error',
      oldObject: createModuleTemplate('locals {'),
      object: createModuleTemplate('\nlocals {'),
    },
  ],
  invalid: [
    {
      name: 'a Terraform interpolation outside quotes',
      object: createModuleTemplate('locals { a = ${var.count} }'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message: 'the module has a syntax error on line 1 (Invalid character), so Terraform will fail',
          remediation: 'correct that line or a preceding line',
        },
      ],
    },
    {
      name: 'a missing brace in a module with a template variable',
      object: createModuleTemplate('locals {\n  a = ${a}\n  b = {\n'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message: 'the module has a syntax error on line 4 (Missing expression), so Terraform will fail',
        },
      ],
    },
    {
      name: 'a missing quote after a template variable',
      object: createModuleTemplate('locals {\n  a = "${a}\n}\n'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message:
            'the module has a syntax error on line 2 (Invalid multi-line string), so Terraform will fail',
        },
      ],
    },
    {
      name: 'invalid JSON',
      object: createModuleTemplate('{"output": [1,\n]}', JSON_FORMAT),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message: 'the module has a syntax error on line 2 (Invalid JSON), so Terraform will fail',
        },
      ],
    },
    {
      name: 'HCL with inlineFormat JSON',
      object: createModuleTemplate('locals {}', JSON_FORMAT),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message: 'the module has a syntax error on line 1 (Invalid JSON), so Terraform will fail',
        },
      ],
    },
    {
      name: 'a duplicate attribute on line 3, whose name the parser quotes',
      object: createModuleTemplate('\nhidden = 1\nhidden = 2'),
      undisclosedText: 'hidden',
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message: 'the module has a syntax error on line 3 (Attribute redefined), so Terraform will fail',
        },
      ],
    },
    {
      name: 'an unknown directive on line 3, which the parser quotes',
      object: createModuleTemplate('\n\na = "%{ hidden }"'),
      undisclosedText: 'hidden',
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.module',
          message:
            'the module has a syntax error on line 3 (Invalid template control keyword), so Terraform will fail',
        },
      ],
    },
  ],
});
