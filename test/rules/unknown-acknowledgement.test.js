import { createExampleApply, createExampleMachineTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const withAcknowledgement = (ruleIds) => ({ annotations: { 'capt-webhook/acknowledge': ruleIds } });

ruleTester.run('unknown-acknowledgement', {
  valid: [
    {
      name: 'rule IDs separated by commas and spaces',
      object: createExampleMachineTemplate({}, withAcknowledgement('eks-label, long-key scaling-quota')),
    },
    {
      name: 'an UPDATE that leaves the annotation unchanged',
      oldObject: createExampleApply('net', {}, withAcknowledgement('nonsense')),
      object: createExampleApply('net', { variables: { a: '1' } }, withAcknowledgement('nonsense')),
    },
  ],
  invalid: [
    {
      name: 'a misspelled rule ID',
      object: createExampleMachineTemplate({}, withAcknowledgement('eks-label,long-kye')),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.annotations[capt-webhook/acknowledge]',
          message: '"long-kye" is not a built-in rule',
          remediation: 'did you mean "long-key"?',
        },
      ],
    },
    {
      name: 'an UPDATE that adds only the annotation',
      oldObject: createExampleApply('net'),
      object: createExampleApply('net', {}, withAcknowledgement('nonsense')),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.annotations[capt-webhook/acknowledge]',
          message: '"nonsense" is not a built-in rule',
          remediation: '"capt-webhook explain" lists the rules',
        },
      ],
    },
  ],
});
