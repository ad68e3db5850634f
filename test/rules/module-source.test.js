import { createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createModuleTemplate = (source, module) => createExampleWorkspaceTemplate('bucket', { source, module });

ruleTester.run('module-source', {
  valid: [
    {
      name: 'Remote with a template variable in the address',
      object: createModuleTemplate('Remote', 'git::https://example.com/${name}'),
    },
    {
      name: 'Remote with a million empty lines',
      object: createModuleTemplate('Remote', '\n'.repeat(1_000_000)),
    },
  ],
  invalid: [
    {
      name: 'Inline with a Git address',
      object: createModuleTemplate('Inline', 'git::https://example.com/vpc?ref=v1'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.source',
          message: 'the module is an address, which Terraform will try to parse',
          remediation: 'set "source: Remote"',
        },
      ],
    },
    {
      name: 'Inline with a registry address',
      object: createModuleTemplate('Inline', 'terraform-aws-modules/vpc/aws\n'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.source',
          message: 'the module is an address, which Terraform will try to parse',
        },
      ],
    },
    {
      name: 'Remote with a JSON module',
      object: createModuleTemplate('Remote', '{"output": {}}'),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.forProvider.source',
          message: 'the module is Terraform source, which the provider will try to download',
          remediation: 'set "source: Inline"',
        },
      ],
    },
  ],
});
