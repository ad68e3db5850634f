import { createExampleMachineTemplate, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { createTemplateWithVariable, withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createFileCase = (fields) => ({
  files: { 'all.yaml': [createExampleWorkspaceTemplate('nodes'), createExampleMachineTemplate(fields)] },
});

ruleTester.run('unrendered-variable', {
  valid: [
    {
      name: 'a CAPT template variable in a WorkspaceTemplate',
      files: { 'nodes.yaml': [createTemplateWithVariable('default', 'nodes', '${cluster_name}')] },
    },
  ],
  invalid: [
    {
      name: 'a variable in instanceType, which malformed-instance-type does not report',
      ...createFileCase({ instanceType: '${TYPE}' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: 'this file has ${…} in 1 field, and the substituted values are unverified',
          remediation:
            'render the file first, for example: clusterctl generate yaml --from all.yaml | capt-webhook check -',
        },
      ],
    },
    {
      name: 'a variable in the reference, which missing-reference does not report',
      ...createFileCase(withTemplateRef('${CLUSTER_NAME}-nodes')),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message: 'this file has ${…} in 1 field, and the substituted values are unverified',
        },
      ],
    },
  ],
});
