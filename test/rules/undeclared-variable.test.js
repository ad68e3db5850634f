import { createExampleProviderConfig, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createModuleTemplate = (module, forProvider) =>
  createExampleWorkspaceTemplate('bucket', { module, ...forProvider });

ruleTester.run('undeclared-variable', {
  valid: [
    {
      name: 'a vars key of a remote module',
      object: createModuleTemplate('github.com/a/b', { source: 'Remote', vars: [{ key: 'a', value: '' }] }),
    },
    {
      name: 'var.a in a string and var.b in a comment',
      object: createModuleTemplate('locals { a = f("var.a") } # var.b'),
    },
    {
      name: 'a loop variable named var',
      object: createModuleTemplate('locals { a = [for var in [] : var.a] }'),
    },
    {
      name: 'a variable that the ProviderConfig declares',
      objects: [
        withSpec(createExampleProviderConfig('default'), { configuration: 'variable "a" { default = 1 }' }),
      ],
      object: createModuleTemplate('locals { a = var.a }'),
    },
    {
      name: 'a vars key with a template variable',
      object: createModuleTemplate('locals {}', { vars: [{ key: '${key}', value: '' }] }),
    },
  ],
  invalid: [
    {
      name: 'a reference in an interpolation',
      object: createModuleTemplate('locals { a = "x-${var.a}" }'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.module',
          message: 'the variable "a" is used on line 1 but is not declared, so Terraform will fail',
          remediation: 'declare it in the module, or remove it',
        },
      ],
    },
    {
      name: 'a misspelled vars key',
      object: createModuleTemplate('variable "name" { default = "" }', {
        vars: [{ key: 'nmae', value: '' }],
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.vars[0].key',
          message: 'the variable "nmae" is in vars but is not declared, so Terraform will fail',
          remediation: 'did you mean "name"?',
        },
      ],
    },
  ],
});
