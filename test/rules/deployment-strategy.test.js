import { createExampleMachineDeployment } from '../../src/rules/examples.ts';
import { TERMINATING_METADATA, withMetadata, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const DEPLOYMENT_WITHOUT_STRATEGY = createExampleMachineDeployment({ strategy: undefined });

ruleTester.run('deployment-strategy', {
  valid: [
    {
      name: 'a terminating CaptMachineDeployment',
      object: withMetadata(DEPLOYMENT_WITHOUT_STRATEGY, TERMINATING_METADATA),
    },
    {
      name: 'an UPDATE that leaves the strategy unchanged',
      oldObject: DEPLOYMENT_WITHOUT_STRATEGY,
      object: withSpec(DEPLOYMENT_WITHOUT_STRATEGY, { replicas: 3 }),
    },
  ],
  invalid: [
    {
      name: 'no strategy on CAPT 0.3',
      object: DEPLOYMENT_WITHOUT_STRATEGY,
      errors: [
        {
          severity: 'error',
          field: 'spec.strategy.type',
          message:
            'the strategy is not set, so CAPT will delete and recreate every machine on each reconcile',
          remediation: 'use "RollingUpdate"',
        },
      ],
    },
    {
      name: 'no strategy on CAPT 0.4',
      object: DEPLOYMENT_WITHOUT_STRATEGY,
      captVersion: '0.4',
      errors: [
        {
          severity: 'error',
          field: 'spec.strategy.type',
          message:
            'the strategy is not set, so CAPT will delete and recreate every machine on each reconcile',
        },
      ],
    },
    {
      name: 'no strategy on CAPT 0.5, where the failure mode is inferred',
      object: DEPLOYMENT_WITHOUT_STRATEGY,
      captVersion: '0.5',
      errors: [
        {
          severity: 'warning',
          field: 'spec.strategy.type',
          message:
            'the strategy is not set, so CAPT will delete and recreate every machine on each reconcile',
          downgradeReason: 'this behaviour is only inferred for the installed CAPT version',
        },
      ],
    },
    {
      name: 'a strategy in the wrong case',
      object: createExampleMachineDeployment({ strategy: { type: 'rollingUpdate' } }),
      errors: [
        {
          severity: 'error',
          field: 'spec.strategy.type',
          message:
            'the strategy is "rollingUpdate", so CAPT will delete and recreate every machine on each reconcile',
        },
      ],
    },
    {
      name: 'a paused CaptMachineDeployment',
      object: withSpec(DEPLOYMENT_WITHOUT_STRATEGY, { paused: true }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.strategy.type',
          message:
            'the strategy is not set, so CAPT will delete and recreate every machine on each reconcile',
          downgradeReason: 'spec.paused is true',
        },
      ],
    },
    {
      name: 'an UPDATE that adds the missing selector',
      oldObject: withSpec(DEPLOYMENT_WITHOUT_STRATEGY, { selector: undefined }),
      object: DEPLOYMENT_WITHOUT_STRATEGY,
      errors: [
        {
          severity: 'error',
          field: 'spec.strategy.type',
          message:
            'the strategy is not set, so CAPT will delete and recreate every machine on each reconcile',
        },
      ],
    },
  ],
});
