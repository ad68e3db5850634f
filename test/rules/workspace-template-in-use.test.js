import { toLookupResult } from '../../src/kube/objects.ts';
import {
  createExampleControlPlane,
  createExampleMachine,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
} from '../../src/rules/examples.ts';
import { ALLOW_DELETE_ANNOTATIONS, TERMINATING_METADATA } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

/** Creates a reader for the `ReferrerList` fields that only the webhook's reader sets. */
const createReferrerReader = (fields) => ({
  listReferrers: async () =>
    toLookupResult({
      localReferrers: [{ kind: 'CaptMachine', namespace: 'default', name: 'db' }],
      otherNamespaceCount: 0,
      unreadableKinds: [],
      ...fields,
    }),
});

ruleTester.run('workspace-template-in-use', {
  valid: [
    {
      name: 'a terminating referrer',
      objects: [createExampleMachineTemplate({}, TERMINATING_METADATA)],
      oldObject: createExampleWorkspaceTemplate('nodes'),
    },
    {
      name: 'the allow-delete annotation',
      objects: [createExampleMachineTemplate()],
      oldObject: createExampleWorkspaceTemplate('nodes', {}, { annotations: ALLOW_DELETE_ANNOTATIONS }),
    },
    {
      name: 'a DELETE by the namespace controller',
      objects: [createExampleMachineTemplate()],
      oldObject: createExampleWorkspaceTemplate('nodes'),
      username: 'system:serviceaccount:kube-system:namespace-controller',
    },
  ],
  invalid: [
    {
      name: 'referrers of two kinds',
      objects: [createExampleMachineTemplate(), createExampleMachine('db')],
      oldObject: createExampleWorkspaceTemplate('nodes'),
      statusCode: 403,
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'WorkspaceTemplate "nodes" is used by CaptMachine "db", CaptMachineTemplate "workers"',
          remediation:
            'keep the template until those references are removed, or annotate it with capt-webhook/allow-delete: "true"',
        },
      ],
    },
    {
      name: '12 referrers, of which the message lists 10',
      objects: Array.from('abcdefghijkl', (name) => createExampleMachineTemplate({}, { name })),
      oldObject: createExampleWorkspaceTemplate('nodes'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'WorkspaceTemplate "nodes" is used by CaptMachineTemplate "a", CaptMachineTemplate "b", CaptMachineTemplate "c", CaptMachineTemplate "d", CaptMachineTemplate "e", CaptMachineTemplate "f", CaptMachineTemplate "g", CaptMachineTemplate "h", CaptMachineTemplate "i", CaptMachineTemplate "j", 2 more',
        },
      ],
    },
    {
      name: 'a referrer in another namespace',
      objects: [createExampleMachineTemplate({}, { namespace: 'other', name: 'private' })],
      oldObject: createExampleWorkspaceTemplate('nodes'),
      undisclosedText: 'private',
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'WorkspaceTemplate "nodes" is used by 1 object in other namespaces',
        },
      ],
    },
    {
      name: 'referrers in the same apply set',
      oldObject: createExampleWorkspaceTemplate('nodes'),
      reader: createReferrerReader({ areInSameApplySet: true }),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message: 'WorkspaceTemplate "nodes" is used by CaptMachine "db"',
          remediation: 'no action is needed if the same uninstall or prune removes those references',
          downgradeReason: 'a GitOps tool cannot order its deletions',
        },
      ],
    },
    {
      name: 'a truncated list of referrers',
      oldObject: createExampleWorkspaceTemplate('nodes'),
      reader: createReferrerReader({ isTruncated: true }),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'WorkspaceTemplate "nodes" is used by CaptMachine "db", and others',
        },
      ],
    },
    {
      name: 'an unreadable referrer kind',
      oldObject: createExampleWorkspaceTemplate('nodes'),
      reader: createReferrerReader({ localReferrers: [], unreadableKinds: ['ClusterClass'] }),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message: 'could not check whether any ClusterClass uses WorkspaceTemplate "nodes"',
          remediation: '"capt-webhook audit" lists dangling references',
          downgradeReason: 'this check fails open',
        },
      ],
    },
    {
      name: 'an implied template of a CAPTControlPlane',
      objects: [createExampleControlPlane()],
      oldObject: createExampleWorkspaceTemplate('spot-role-check'),
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'WorkspaceTemplate "spot-role-check" is used by CAPTControlPlane "shop"',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplate that was removed since the base revision',
      baseFiles: { 'all.yaml': [createExampleWorkspaceTemplate('nodes'), createExampleMachineTemplate()] },
      files: { 'all.yaml': [createExampleMachineTemplate()] },
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'the manifest is removed, but WorkspaceTemplate "nodes" is used by CaptMachineTemplate "workers"',
        },
      ],
    },
  ],
});
