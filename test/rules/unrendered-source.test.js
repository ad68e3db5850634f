import { createExampleWorkspaceTemplate } from '../../src/rules/examples.ts';
import { ruleTester } from '../support/rule-tester.js';

ruleTester.run('unrendered-source', {
  valid: [
    {
      name: 'a jsonnet file without CAPT kinds',
      files: {
        'nodes.yaml': [createExampleWorkspaceTemplate('nodes')],
        'dashboards.jsonnet': "{ kind: 'ConfigMap' }\n",
      },
    },
  ],
  invalid: [
    {
      name: 'a jsonnet file with a CAPT kind',
      files: {
        'nodes.yaml': [createExampleWorkspaceTemplate('nodes')],
        'pools.jsonnet': "{ kind: 'CaptMachineTemplate' }\n",
      },
      errors: [
        {
          severity: 'warning',
          field: '',
          message: 'unverified: this file generates CAPT objects with a tool that capt-webhook does not run',
          remediation: 'render the manifests separately and pipe them to: capt-webhook check -',
        },
      ],
    },
  ],
});
