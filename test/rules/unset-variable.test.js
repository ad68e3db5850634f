import { createExampleProviderConfig, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createRequiredVariableTemplate = (forProvider) =>
  createExampleWorkspaceTemplate('bucket', { module: 'variable "name" {}', ...forProvider });

ruleTester.run('unset-variable', {
  valid: [
    {
      name: 'a null default',
      object: createExampleWorkspaceTemplate('bucket', { module: 'variable "name" { default = null }' }),
    },
    { name: 'a value in varmap', object: createRequiredVariableTemplate({ varmap: { name: 1 } }) },
    {
      name: 'a value in env',
      object: createRequiredVariableTemplate({ env: [{ name: 'TF_VAR_name', value: 'x' }] }),
    },
    {
      name: 'a var file',
      object: createRequiredVariableTemplate({ varFiles: [{ source: 'ConfigMapKey' }] }),
    },
    {
      name: 'a value in planArgs',
      object: createRequiredVariableTemplate({ planArgs: ['-var=name=x'] }),
    },
    {
      name: 'a ProviderConfig that writes a var file',
      objects: [
        withSpec(createExampleProviderConfig('default'), {
          credentials: [{ filename: 'terraform.tfvars', source: 'Secret' }],
        }),
      ],
      object: createRequiredVariableTemplate(),
    },
  ],
  invalid: [
    {
      name: 'an env name without the prefix TF_VAR_',
      object: createRequiredVariableTemplate({ env: [{ name: 'name', value: 'x' }] }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.vars',
          message: 'the variable "name" has no default and no value, so terraform plan will fail',
          remediation: 'add it to vars, or declare a default',
        },
      ],
    },
    {
      name: 'two variables without a value',
      object: createExampleWorkspaceTemplate('bucket', { module: 'variable "a" {}\nvariable "b" {}' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.vars',
          message: 'the variable "a" has no default and no value, so terraform plan will fail',
        },
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.vars',
          message: 'the variable "b" has no default and no value, so terraform plan will fail',
        },
      ],
    },
  ],
});
