import { toLookupResult } from '../../src/kube/objects.ts';
import { APPLIES } from '../../src/readers/cache-entries.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleMachine,
  createExampleWorkspace,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { TERMINATING_METADATA, withMetadata, withSpec } from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const HELM_METADATA = {
  annotations: { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': 'default' },
};
const NET_APPLY = createExampleApply('net', {}, HELM_METADATA);
const CONFLICTING_APPLY = withAppliedStatus(createExampleApply('net-apply'));
const OTHER_NAMESPACE_APPLY = withAppliedStatus(createExampleApply('net', {}, { namespace: 'other' }));
const RENAMED_CLUSTER = createExampleCaptCluster({ workspaceTemplateApplyName: 'net' });

ruleTester.run('workspace-taken', {
  valid: [
    {
      name: 'the stored WorkspaceTemplateApply of the same name',
      objects: [withAppliedStatus(createExampleApply('net'))],
      object: NET_APPLY,
    },
    {
      name: 'another namespace when Workspaces are namespaced',
      objects: [OTHER_NAMESPACE_APPLY],
      object: NET_APPLY,
      reader: { areWorkspacesNamespaced: async () => toLookupResult(true) },
    },
    {
      name: 'an UPDATE that leaves workspaceTemplateApplyName unchanged',
      objects: [CONFLICTING_APPLY],
      oldObject: RENAMED_CLUSTER,
      object: withSpec(RENAMED_CLUSTER, { vpcConfig: { name: 'x' } }),
    },
  ],
  invalid: [
    {
      name: 'a name that differs only by the suffix -apply',
      objects: [CONFLICTING_APPLY],
      object: NET_APPLY,
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'the Workspace "net" is already owned by WorkspaceTemplateApply "net-apply", so CAPT will wait indefinitely for this object',
          remediation: 'choose a name that is unique across all namespaces, ignoring an "-apply" suffix',
        },
      ],
    },
    {
      name: 'the same name in another namespace',
      objects: [OTHER_NAMESPACE_APPLY],
      object: NET_APPLY,
      undisclosedText: '"other"',
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message:
            'the Workspace "net" is already owned by a WorkspaceTemplateApply in another namespace, so CAPT will wait indefinitely for this object',
        },
      ],
    },
    {
      name: 'a terminating WorkspaceTemplateApply',
      objects: [withMetadata(CONFLICTING_APPLY, TERMINATING_METADATA)],
      object: NET_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "net" is already owned by WorkspaceTemplateApply "net-apply", so CAPT will wait indefinitely for this object',
          downgradeReason: 'the name may soon be released',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply from an unconfirmed read',
      object: NET_APPLY,
      reader: {
        listAppliesByWorkspace: async () =>
          toLookupResult([
            {
              ...APPLIES.transform(withMetadata(CONFLICTING_APPLY, { namespace: 'default' })),
              source: 'cache',
            },
          ]),
      },
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "net" is already owned by WorkspaceTemplateApply "net-apply", so CAPT will wait indefinitely for this object',
          downgradeReason: 'the conflicting object may not own the Workspace',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply of the same Helm release',
      objects: [withMetadata(CONFLICTING_APPLY, HELM_METADATA)],
      object: NET_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "net" is already owned by WorkspaceTemplateApply "net-apply", so CAPT will wait indefinitely for this object',
          downgradeReason: 'the name may soon be released',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply that is not applied yet',
      objects: [createExampleApply('net-apply')],
      object: NET_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "net" is also requested by WorkspaceTemplateApply "net-apply", and CAPT will wait indefinitely for whichever is reconciled second',
          downgradeReason: 'the conflicting object may not own the Workspace',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplateApply in another namespace that is not applied yet',
      objects: [createExampleApply('net', {}, { namespace: 'other' })],
      object: NET_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "net" is also requested by a WorkspaceTemplateApply in another namespace, and CAPT will wait indefinitely for whichever is reconciled second',
          downgradeReason: 'the conflicting object may not own the Workspace',
        },
      ],
    },
    {
      name: 'a CaptMachine',
      objects: [withAppliedStatus(createExampleApply('db-machine', {}, { namespace: 'other' }))],
      object: createExampleMachine('db'),
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message:
            'the Workspace "db-machine" is already owned by a WorkspaceTemplateApply in another namespace, so CAPT will wait indefinitely for this object',
          downgradeReason: "a CaptMachine's name is often generated",
        },
      ],
    },
    {
      name: 'an UPDATE that sets workspaceTemplateApplyName',
      objects: [CONFLICTING_APPLY],
      oldObject: createExampleCaptCluster(),
      object: RENAMED_CLUSTER,
      errors: [
        {
          severity: 'error',
          field: 'spec.workspaceTemplateApplyName',
          message:
            'the Workspace "net" is already owned by WorkspaceTemplateApply "net-apply", so CAPT will wait indefinitely for this object',
        },
      ],
    },
    {
      name: 'an orphaned Workspace',
      objects: [createExampleWorkspace('net')],
      object: NET_APPLY,
      errors: [
        {
          severity: 'error',
          field: 'metadata.name',
          message: 'the Workspace "net" already exists, so CAPT will wait indefinitely for this object',
          remediation:
            'choose a name that is unique across all namespaces, ignoring an "-apply" suffix; deleting that Workspace would destroy its infrastructure',
        },
      ],
    },
    {
      name: 'a terminating orphaned Workspace',
      objects: [withMetadata(createExampleWorkspace('net'), TERMINATING_METADATA)],
      object: NET_APPLY,
      errors: [
        {
          severity: 'warning',
          field: 'metadata.name',
          message: 'the Workspace "net" already exists, so CAPT will wait indefinitely for this object',
          downgradeReason: 'the name may soon be released',
        },
      ],
    },
  ],
});
