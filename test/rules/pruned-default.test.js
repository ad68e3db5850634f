import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { createVersionedMachineTemplate } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const TAGS_POLICY = { defaults: [{ spec: { tags: { Team: 'web' } } }] };
const ADDITIONAL_TAGS_POLICY = { defaults: [{ spec: { additionalTags: { Team: 'web' } } }] };

ruleTester.run('pruned-default', {
  valid: [
    {
      name: 'a default for tags on CAPT 0.4',
      object: createVersionedMachineTemplate('0.4', 'default', 'workers'),
      policy: TAGS_POLICY,
      captVersion: '0.4',
    },
    {
      name: 'a default whose condition is false',
      object: createExampleMachineTemplate(),
      policy: { defaults: [{ when: 'false', spec: { tags: { Team: 'web' } } }] },
    },
  ],
  invalid: [
    {
      name: 'a default for tags on CAPT 0.3',
      object: createExampleMachineTemplate(),
      policy: TAGS_POLICY,
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.tags',
          message: 'policy default 1 is not applied to this field, which the installed CRD does not define',
          remediation: 'ask the administrator to fix the policy',
        },
      ],
    },
    {
      name: 'a default for additionalTags on CAPT 0.4',
      object: createVersionedMachineTemplate('0.4', 'default', 'workers'),
      policy: ADDITIONAL_TAGS_POLICY,
      captVersion: '0.4',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.additionalTags',
          message: 'policy default 1 is not applied to this field, which the installed CRD does not define',
        },
      ],
    },
  ],
});
