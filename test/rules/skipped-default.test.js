import { createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const POLICY = {
  defaults: [{ when: "object.metadata.labels.team == 'web'", spec: { additionalTags: { Team: 'web' } } }],
};

ruleTester.run('skipped-default', {
  valid: [
    {
      name: 'a condition that is true',
      object: createExampleMachineTemplate({}, { labels: { team: 'web' } }),
      policy: POLICY,
    },
    {
      name: 'a condition that is false',
      object: createExampleMachineTemplate({}, { labels: { team: 'data' } }),
      policy: POLICY,
    },
  ],
  invalid: [
    {
      name: 'a condition that reads an absent label',
      object: createExampleMachineTemplate({}, { labels: { tier: 'front' } }),
      policy: POLICY,
      errors: [
        {
          severity: 'warning',
          field: 'spec',
          message: 'policy default 1 was skipped, because its condition failed: No such key: team',
          remediation: 'ask the administrator to fix the policy',
        },
      ],
    },
  ],
});
