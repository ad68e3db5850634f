import { NAMESPACE } from '../../src/kube/objects.ts';
import { createExampleApply, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const NAMESPACE_POLICY = {
  validations: [
    {
      name: 'named',
      kinds: ['CaptMachineTemplate', 'WorkspaceTemplateApply'],
      expression: "namespaceObject.metadata.name != ''",
    },
  ],
};

ruleTester.run('unverified-namespace', {
  valid: [
    {
      name: 'a policy that does not read namespaceObject',
      object: createExampleMachineTemplate(),
      policy: { validations: [{ name: 'named', expression: "object.metadata.name != ''" }] },
      unreadableResource: NAMESPACE,
    },
  ],
  invalid: [
    {
      name: 'a CaptMachineTemplate',
      object: createExampleMachineTemplate(),
      policy: NAMESPACE_POLICY,
      unreadableResource: NAMESPACE,
      statusCode: 503,
      errors: [
        {
          severity: 'error',
          field: 'metadata.namespace',
          message: 'could not check Namespace "default" for the policy (connection reset)',
          remediation: 'retry the request',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply',
      object: createExampleApply('net'),
      policy: NAMESPACE_POLICY,
      unreadableResource: NAMESPACE,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.namespace',
          message: 'could not check Namespace "default" for the policy (connection reset)',
          downgradeReason: "CAPT's controllers write this kind, and must not depend on the webhook",
        },
      ],
    },
  ],
});
