import {
  createExampleApply,
  createExampleMachineSet,
  createExampleWorkspaceTemplate,
  createRef,
} from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createSecretTemplate = (secretName) =>
  createExampleWorkspaceTemplate('nodes', {}, {}, { writeConnectionSecretToRef: createRef(secretName) });
const createNodesApply = (name) => createExampleApply(name, { templateRef: createRef('nodes') });

ruleTester.run('shared-secret', {
  valid: [
    {
      name: 'a Secret name with WORKSPACE_NAME',
      objects: [createSecretTemplate('${WORKSPACE_NAME}-outputs'), createNodesApply('a')],
      object: createNodesApply('b'),
    },
    {
      name: 'the same Secret name in another namespace',
      objects: [createExampleApply('net', { writeConnectionSecretToRef: createRef('outputs', 'other') })],
      object: createExampleApply('db', { writeConnectionSecretToRef: createRef('outputs') }),
    },
    {
      name: 'a CaptMachineSet with one replica',
      objects: [createSecretTemplate('outputs')],
      object: createExampleMachineSet({ replicas: 1 }),
    },
  ],
  invalid: [
    {
      name: 'two WorkspaceTemplateApplies with the same Secret',
      objects: [createExampleApply('net', { writeConnectionSecretToRef: createRef('outputs') })],
      object: createExampleApply('db', { writeConnectionSecretToRef: createRef('outputs') }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.writeConnectionSecretToRef.name',
          message:
            'another Workspace also writes the Secret "outputs" in namespace "default", so one of them will fail',
          remediation: 'use a unique Secret name, for example with ${WORKSPACE_NAME} in the template',
        },
      ],
    },
    {
      name: 'a second referrer of a WorkspaceTemplate with a constant Secret name',
      objects: [createSecretTemplate('outputs'), createNodesApply('a')],
      object: createNodesApply('b'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message:
            'another Workspace also writes the Secret "outputs" in namespace "default", so one of them will fail',
        },
      ],
    },
    {
      name: 'a CaptMachineSet with two replicas',
      objects: [createSecretTemplate('outputs')],
      object: createExampleMachineSet({ replicas: 2 }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message:
            'another Workspace also writes the Secret "outputs" in namespace "default", so one of them will fail',
        },
      ],
    },
  ],
});
