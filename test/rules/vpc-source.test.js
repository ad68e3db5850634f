import { createExampleCaptCluster } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('vpc-source', {
  valid: [
    {
      name: 'only existingVpcId',
      object: createExampleCaptCluster({ vpcTemplateRef: undefined, existingVpcId: 'vpc-1' }),
    },
    {
      name: 'vpcTemplateRef with an empty existingVpcId',
      object: createExampleCaptCluster({ existingVpcId: '' }),
    },
  ],
  invalid: [
    {
      name: 'both vpcTemplateRef and existingVpcId',
      object: createExampleCaptCluster({ existingVpcId: 'vpc-1' }),
      errors: [
        {
          severity: 'error',
          field: 'spec.existingVpcId',
          message:
            'CAPT will fail with InvalidVPCConfig, because both vpcTemplateRef and existingVpcId are set',
          remediation: 'remove one of them',
        },
      ],
    },
    {
      name: 'neither vpcTemplateRef nor existingVpcId',
      object: createExampleCaptCluster({ vpcTemplateRef: undefined }),
      errors: [
        {
          severity: 'error',
          field: 'spec.vpcTemplateRef',
          message:
            'CAPT will fail with InvalidVPCConfig, because neither vpcTemplateRef nor existingVpcId is set',
          remediation: 'set one of them',
        },
      ],
    },
    {
      name: 'retainVpcOnDelete with existingVpcId',
      object: createExampleCaptCluster({
        vpcTemplateRef: undefined,
        existingVpcId: 'vpc-1',
        retainVpcOnDelete: true,
      }),
      errors: [
        {
          severity: 'error',
          field: 'spec.retainVpcOnDelete',
          message: 'CAPT will fail with InvalidVPCConfig, because it can retain only a VPC that it created',
          remediation: 'remove retainVpcOnDelete, since CAPT deletes only a VPC that it created',
        },
      ],
    },
  ],
});
