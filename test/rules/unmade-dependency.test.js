import { createExampleApply, createExampleWorkspaceTemplate, createRef } from '../../src/rules/examples.ts';
import { withWaitForWorkspaces } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const NETWORK_APPLY = createExampleApply('network', {
  writeConnectionSecretToRef: createRef('network-outputs'),
});
const createVarFileTemplate = (name) =>
  createExampleWorkspaceTemplate('db', {
    varFiles: [{ source: 'SecretKey', secretKeyRef: { ...createRef(name), key: 'vars' } }],
  });
const DB_APPLY = createExampleApply('db', { templateRef: createRef('db') });

/** The Secret and Workspace names that objects produce are known only for a whole set of manifests. */
const createManifestCase = (...objects) => ({
  files: { 'all.yaml': [createExampleWorkspaceTemplate('vpc'), NETWORK_APPLY, ...objects] },
});

ruleTester.run('unmade-dependency', {
  valid: [
    {
      name: 'a Workspace name with no close match',
      ...createManifestCase(createExampleApply('eks', withWaitForWorkspaces('external'))),
    },
    {
      name: 'a var file that a Workspace writes',
      ...createManifestCase(createVarFileTemplate('network-outputs'), DB_APPLY),
    },
    {
      name: 'a similar Secret that is among the manifests',
      ...createManifestCase(createVarFileTemplate('network-output'), DB_APPLY, {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'network-output' },
      }),
    },
  ],
  invalid: [
    {
      name: 'a misspelled Workspace name',
      ...createManifestCase(createExampleApply('eks', withWaitForWorkspaces('netwrok'))),
      errors: [
        {
          severity: 'warning',
          field: 'spec.waitForWorkspaces[0].name',
          message: 'no object creates the Workspace "netwrok", so provisioning will wait indefinitely',
          remediation: 'did you mean "network"?',
        },
      ],
    },
    {
      name: 'a misspelled name in waitForSecrets',
      ...createManifestCase(createExampleApply('eks', { waitForSecrets: [createRef('network-output')] })),
      errors: [
        {
          severity: 'warning',
          field: 'spec.waitForSecrets[0].name',
          message: 'no object creates the Secret "network-output", so provisioning will wait indefinitely',
          remediation: 'did you mean "network-outputs"?',
        },
      ],
    },
    {
      name: 'a misspelled var file Secret',
      ...createManifestCase(createVarFileTemplate('network-output'), DB_APPLY),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef.name',
          message: 'no object creates the Secret "network-output", so provisioning will wait indefinitely',
          remediation: 'did you mean "network-outputs"?',
        },
      ],
    },
  ],
});
