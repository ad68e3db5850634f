import { createExampleControlPlane, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const EKS_OUTPUTS =
  'output "cluster_endpoint" { value = 1 }\noutput "cluster_certificate_authority_data" { value = 1 }\n';
const VERSION_VARS = [{ key: 'v', value: '${kubernetes_version}' }];

/** Creates a case with version v1.31.0 and a WorkspaceTemplate that has `module` and `vars`. */
const createModuleCase = (module, vars) => ({
  objects: [createExampleWorkspaceTemplate('eks', { module: EKS_OUTPUTS + module, vars })],
  object: createExampleControlPlane({ version: 'v1.31.0' }),
});

ruleTester.run('kubernetes-version', {
  valid: [
    {
      name: 'a module that trims the Terraform variable',
      ...createModuleCase('variable "v" {}\nmodule "a" { v = trimprefix(var.v, "v") }', VERSION_VARS),
    },
    {
      name: 'a module that splits the Terraform variable through a local',
      ...createModuleCase(
        'variable "v" {}\nlocals { v = var.v }\nmodule "a" { v = split(".", local.v) }',
        VERSION_VARS,
      ),
    },
    {
      name: 'a module that trims the template variable',
      ...createModuleCase('module "a" { v = trimprefix("${kubernetes_version}", "v") }'),
    },
    {
      name: 'a module that does not use the Terraform variable',
      ...createModuleCase('variable "v" {}', VERSION_VARS),
    },
    {
      name: 'a remote module',
      objects: [
        createExampleWorkspaceTemplate('eks', {
          source: 'Remote',
          module: 'github.com/a/b',
          vars: VERSION_VARS,
        }),
      ],
      object: createExampleControlPlane({ version: 'v1.31.0' }),
    },
  ],
  invalid: [
    {
      name: 'a module that passes the Terraform variable unchanged',
      ...createModuleCase('variable "v" {}\nmodule "a" { v = var.v }', VERSION_VARS),
      errors: [
        {
          severity: 'warning',
          field: 'spec.version',
          message:
            'WorkspaceTemplate "eks" passes "v1.31.0" on unchanged, and EKS accepts only a major and a minor version',
          remediation: 'use "1.31", or trim it in the module',
        },
      ],
    },
    {
      name: 'a module that only validates the Terraform variable',
      ...createModuleCase(
        'variable "v" {\nvalidation { condition = can(regex("v", var.v)) }\n}\nmodule "a" { v = var.v }',
        VERSION_VARS,
      ),
      errors: [
        {
          severity: 'warning',
          field: 'spec.version',
          message:
            'WorkspaceTemplate "eks" passes "v1.31.0" on unchanged, and EKS accepts only a major and a minor version',
        },
      ],
    },
    {
      name: 'a version without digits',
      object: createExampleControlPlane({ version: 'latest' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.version',
          message:
            'WorkspaceTemplate "eks" passes "latest" on unchanged, and EKS accepts only a major and a minor version',
          remediation: 'use a version such as "1.31", or trim it in the module',
        },
      ],
    },
  ],
});
