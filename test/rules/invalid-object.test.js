import { createExampleMachineTemplate, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { createVersionedMachineTemplate } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const createFileCase = (machineTemplate) => ({
  files: { 'all.yaml': [createExampleWorkspaceTemplate('nodes'), machineTemplate] },
});

ruleTester.run('invalid-object', {
  valid: [
    {
      name: 'the field tags on CAPT 0.4',
      ...createFileCase(
        createVersionedMachineTemplate('0.4', 'default', 'workers', { tags: { Team: 'web' } }),
      ),
      captVersion: '0.4',
    },
  ],
  invalid: [
    {
      name: 'the field tags on CAPT 0.3',
      ...createFileCase(createExampleMachineTemplate({ tags: { Team: 'web' } })),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.tags',
          message: 'unknown field',
          remediation: 'correct the field name or remove the field',
        },
      ],
    },
    {
      name: 'a misspelled field',
      ...createFileCase(createExampleMachineTemplate({ instancetype: 't3.medium' })),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.instancetype',
          message: 'unknown field',
          remediation: 'did you mean "instanceType"?',
        },
      ],
    },
    {
      name: 'a label value that is a number',
      ...createFileCase(createExampleMachineTemplate({ labels: { k: 1 } })),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.labels[k]',
          message: 'a number is not of type string',
          remediation: 'put the value in quotes',
        },
      ],
    },
    {
      name: 'a nodeType outside the enum',
      ...createFileCase(createExampleMachineTemplate({ nodeType: 'fargate' })),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.nodeType',
          message: '"fargate" is not supported',
          remediation: 'use one of ManagedNodeGroup, Fargate',
        },
      ],
    },
    {
      name: 'a missing required field',
      ...createFileCase(createExampleMachineTemplate({ workspaceTemplateRef: undefined })),
      errors: [
        {
          severity: 'error',
          field: 'spec.template.spec.workspaceTemplateRef',
          message: 'a required field is missing',
          remediation: 'add the field',
        },
      ],
    },
    {
      name: 'an invalid metadata.name',
      ...createFileCase(createExampleMachineTemplate({}, { name: 'Workers' })),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: '"Workers" is invalid',
          remediation: "use up to 253 lower-case letters, digits, '-' and '.'",
        },
      ],
    },
  ],
});
