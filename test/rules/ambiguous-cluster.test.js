import { createExampleMachineTemplate, createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

const createClusterFiles = (devTemplateNames, prodTemplateNames) => ({
  'dev/modules.yaml': devTemplateNames.map((name) => createExampleWorkspaceTemplate(name)),
  'prod/modules.yaml': prodTemplateNames.map((name) => createExampleWorkspaceTemplate(name)),
  'apps/workers.yaml': [createExampleMachineTemplate()],
});

ruleTester.run('ambiguous-cluster', {
  valid: [
    {
      name: 'an object that is valid in both clusters',
      files: createClusterFiles(['vpc', 'nodes'], ['vpc', 'nodes']),
    },
    {
      name: 'an object that is invalid in both clusters, which the usual rule reports',
      files: createClusterFiles(['vpc'], ['vpc']),
      otherRules: ['missing-reference'],
    },
  ],
  invalid: [
    {
      name: 'a reference that dangles in one of two clusters',
      files: createClusterFiles(['vpc'], ['vpc', 'nodes']),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.workspaceTemplateRef.name',
          message:
            'WorkspaceTemplate "nodes" not found in namespace "default"; the WorkspaceTemplate at prod/modules.yaml:12:1 is assumed to belong to a different cluster, because both directories define the same object; this missing-reference finding depends on the target cluster, and occurs if applied with dev/modules.yaml',
          remediation: 'check each cluster separately by passing its directories',
        },
      ],
    },
  ],
});
