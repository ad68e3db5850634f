import { createExampleApply, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { getResourceByKind } from '../../testenv/crds.js';
import { createReferrer, withTemplateRef } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('missing-reference-namespace', {
  valid: [
    {
      name: 'a CREATE, in which the mutating webhook adds the namespace',
      object: createExampleMachineTemplate(withTemplateRef('nodes')),
      enforcementPoint: 'server',
    },
    {
      name: 'a ClusterClass template',
      object: createReferrer(
        getResourceByKind('CAPTClusterTemplate'),
        'default',
        'vpc',
        { name: 'vpc' },
        '0.4',
      ),
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'a CaptMachineTemplate',
      object: createExampleMachineTemplate(withTemplateRef('nodes')),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.namespace',
          message: 'the reference has no namespace, so CAPT will never find the WorkspaceTemplate',
          remediation:
            'run: kubectl patch captmachinetemplates.infrastructure.cluster.x-k8s.io workers -n default --type=merge -p \'{"spec":{"template":{"spec":{"workspaceTemplateRef":{"namespace":"default"}}}}}\'',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply with an empty namespace',
      object: createExampleApply('net', { templateRef: { name: 'vpc', namespace: '' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.namespace',
          message: 'the reference has no namespace, so CAPT will never find the WorkspaceTemplate',
          remediation:
            'run: kubectl patch workspacetemplateapplies.infrastructure.cluster.x-k8s.io net -n default --type=merge -p \'{"spec":{"templateRef":{"namespace":"default"}}}\'',
        },
      ],
    },
  ],
});
