import { APPLY } from '../../src/capt/kinds.ts';
import { toLookupResult } from '../../src/kube/objects.ts';
import { APPLIES } from '../../src/readers/cache-entries.ts';
import {
  createExampleApply,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createModuleTemplate = (module) => createExampleWorkspaceTemplate('bucket', { module });

ruleTester.run('unchecked', {
  valid: [
    {
      name: 'an unreadable kind that no rule reads for the object',
      object: createExampleMachineTemplate(),
      unreadableResource: APPLY,
    },
  ],
  invalid: [
    {
      name: 'a module of a million spaces',
      object: createModuleTemplate(' '.repeat(1_000_000)),
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message:
            'could not check the module of "bucket" (the module exceeds 262144 characters), so these rules did not run: terraform-syntax, undeclared-variable, unset-variable',
          remediation: 'run "capt-webhook audit" later',
        },
      ],
    },
    {
      name: 'a module above the size limit',
      object: createModuleTemplate('a = 1\n'.repeat(50_000)),
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message:
            'could not check the module of "bucket" (the module exceeds 262144 characters), so these rules did not run: terraform-syntax, undeclared-variable, unset-variable',
        },
      ],
    },
    {
      name: 'a module that the parser cannot convert',
      object: createModuleTemplate('variable {}\nvariable "x" {}'),
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message:
            'could not check the module of "bucket" (the Terraform parser cannot process this module), so these rules did not run: terraform-syntax, undeclared-variable, unset-variable',
        },
      ],
    },
    {
      name: 'two failed lookups, which produce one warning',
      object: createExampleApply('net', { variables: { a: '"' } }),
      unreadableResource: APPLY,
      reader: { getObject: async () => ({ state: 'unknown', reason: 'throttled' }) },
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message:
            'could not check the WorkspaceTemplateApplies of Workspace "net" (connection reset), or the Terraform module of WorkspaceTemplate "vpc" in namespace "default" (throttled), so these rules did not run: workspace-taken, broken-substitution, broken-module, undefined-variable, shared-secret, missing-provider-config',
        },
      ],
    },
    {
      name: 'a partial list, which the rules still use',
      object: createExampleApply('net'),
      reader: {
        listAppliesByWorkspace: async () => ({
          ...toLookupResult([
            APPLIES.transform(
              withAppliedStatus(createExampleApply('net-apply', {}, { namespace: 'default' })),
            ),
          ]),
          partialError: { state: 'unknown', reason: 'forbidden' },
        }),
      },
      otherRules: ['workspace-taken'],
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message: 'could not check the WorkspaceTemplateApplies of Workspace "net" (forbidden)',
        },
      ],
    },
  ],
});
