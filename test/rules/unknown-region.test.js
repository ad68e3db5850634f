import { createExampleCaptCluster, createExampleControlPlane } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('unknown-region', {
  valid: [
    {
      name: 'a known region on a CAPTControlPlane',
      object: createExampleControlPlane({ controlPlaneConfig: { region: 'ap-northeast-1' } }),
    },
    {
      name: 'an UPDATE that leaves the unknown region unchanged',
      oldObject: createExampleCaptCluster({ region: 'moon' }),
      object: createExampleCaptCluster({ region: 'moon', vpcConfig: { name: 'net' } }),
    },
  ],
  invalid: [
    {
      name: 'a misspelled region on a CAPTControlPlane',
      object: createExampleControlPlane({ controlPlaneConfig: { region: 'ap-norhteast-1' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.controlPlaneConfig.region',
          message: '"ap-norhteast-1" is not a known AWS region',
          remediation: 'did you mean "ap-northeast-1"?',
        },
      ],
    },
    {
      name: 'a region with no close match on a CAPTCluster',
      object: createExampleCaptCluster({ region: 'moon' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.region',
          message: '"moon" is not a known AWS region',
          remediation: 'check the spelling',
        },
      ],
    },
  ],
});
