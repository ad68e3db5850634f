import { createExampleMachineTemplate, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { toYaml } from '../support/files.js';
import { ruleTester } from '../support/rule-tester.js';

/** Appends `lines` to `spec.template.spec` of a valid CaptMachineTemplate. */
const createFileCase = (...lines) => ({
  files: {
    'nodes.yaml': [createExampleWorkspaceTemplate('nodes')],
    'workers.yaml': toYaml(createExampleMachineTemplate()) + lines.map((line) => `      ${line}\n`).join(''),
  },
});

ruleTester.run('repeated-key', {
  valid: [
    {
      name: 'the same key in two maps',
      ...createFileCase('labels: { team: web }', 'additionalTags: { team: web }'),
    },
  ],
  invalid: [
    {
      name: 'a repeated field',
      ...createFileCase('instanceType: t3.small', 'instanceType: t3.large'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message: 'duplicate key, so kubectl silently discards the previous value',
          remediation: 'merge the two values',
        },
      ],
    },
    {
      name: 'a repeated label key',
      ...createFileCase('labels: { team: web, team: data }'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.labels[team]',
          message: 'duplicate key, so kubectl silently discards the previous value',
        },
      ],
    },
  ],
});
