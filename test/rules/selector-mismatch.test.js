import {
  createExampleCluster,
  createExampleMachineDeployment,
  createExampleMachineSet,
  createSelectorFields,
} from '../../src/rules/examples.ts';
import { TERMINATING_METADATA, withMetadata, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const MISMATCHED_SPEC = createSelectorFields('workers', 'worker');
const TOPOLOGY_CLUSTER = withSpec(createExampleCluster(), { topology: { class: 'eks', version: 'v1.31.0' } });
const TOPOLOGY_DEPLOYMENT = withMetadata(createExampleMachineDeployment(MISMATCHED_SPEC), {
  labels: { 'cluster.x-k8s.io/cluster-name': 'shop' },
});

ruleTester.run('selector-mismatch', {
  valid: [
    { name: 'an empty selector', object: createExampleMachineSet({ selector: {} }) },
    {
      name: 'a terminating CaptMachineSet',
      object: withMetadata(createExampleMachineSet(MISMATCHED_SPEC), TERMINATING_METADATA),
    },
    {
      name: 'a CaptMachineDeployment of a Cluster with a topology on CAPT 0.5',
      objects: [TOPOLOGY_CLUSTER],
      object: TOPOLOGY_DEPLOYMENT,
      captVersion: '0.5',
    },
  ],
  invalid: [
    {
      name: 'a CaptMachineSet on CAPT 0.3',
      object: createExampleMachineSet(MISMATCHED_SPEC),
      errors: [
        {
          severity: 'error',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachines that it creates, and will create more indefinitely',
          remediation: 'add every matchLabels entry to spec.template.metadata.labels',
        },
      ],
    },
    {
      name: 'a CaptMachineSet on CAPT 0.4, where the failure mode is inferred',
      object: createExampleMachineSet(MISMATCHED_SPEC),
      captVersion: '0.4',
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachines that it creates, and will create more indefinitely',
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
    {
      name: 'a CaptMachineSet on CAPT 0.5',
      object: createExampleMachineSet(MISMATCHED_SPEC),
      captVersion: '0.5',
      errors: [
        {
          severity: 'error',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachines that it creates, and will create more indefinitely',
        },
      ],
    },
    {
      name: 'a CaptMachineSet with zero replicas',
      object: createExampleMachineSet({ ...MISMATCHED_SPEC, replicas: 0 }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachines that it creates, and will create more indefinitely',
          downgradeReason: 'spec.replicas is 0',
        },
      ],
    },
    {
      name: 'a paused CaptMachineDeployment',
      object: createExampleMachineDeployment({ ...MISMATCHED_SPEC, paused: true }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachineSets that it creates, and will create more indefinitely',
          downgradeReason: 'spec.paused is true',
        },
      ],
    },
    {
      name: 'an UPDATE that resumes a paused CaptMachineDeployment',
      oldObject: createExampleMachineDeployment({ ...MISMATCHED_SPEC, paused: true }),
      object: createExampleMachineDeployment(MISMATCHED_SPEC),
      errors: [
        {
          severity: 'error',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachineSets that it creates, and will create more indefinitely',
        },
      ],
    },
    {
      name: 'a CaptMachineDeployment of a Cluster with a topology on CAPT 0.3',
      objects: [TOPOLOGY_CLUSTER],
      object: TOPOLOGY_DEPLOYMENT,
      errors: [
        {
          severity: 'error',
          field: 'spec.selector.matchLabels[pool]',
          message:
            'the template lacks the label "pool" with this value, so CAPT will never find the CaptMachineSets that it creates, and will create more indefinitely',
        },
      ],
    },
  ],
});
