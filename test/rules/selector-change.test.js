import {
  createExampleMachineDeployment,
  createExampleMachineSet,
  createSelectorFields,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('selector-change', {
  valid: [
    {
      name: 'an UPDATE that removes a selector label',
      oldObject: createExampleMachineSet(),
      object: createExampleMachineSet({ selector: {} }),
    },
    {
      name: 'an UPDATE that fixes a mismatched selector',
      oldObject: createExampleMachineSet(createSelectorFields('worker', 'workers')),
      object: createExampleMachineSet(),
    },
  ],
  invalid: [
    {
      name: 'a new label value on a CaptMachineDeployment',
      oldObject: createExampleMachineDeployment(),
      object: createExampleMachineDeployment(createSelectorFields('green')),
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the existing CaptMachineSets do not match the new selector, and CAPT then leaves them running and creates replacements',
          remediation:
            'keep the selector, unless you intend to replace them and will delete the old replicas yourself',
        },
      ],
    },
    {
      name: 'a new selector label that the template already had',
      oldObject: createExampleMachineSet({ selector: {} }),
      object: createExampleMachineSet(),
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the existing CaptMachines may not match the new selector, and CAPT then leaves them running and creates replacements',
        },
      ],
    },
  ],
});
