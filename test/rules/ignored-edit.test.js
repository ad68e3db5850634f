import { MACHINE_DEPLOYMENT } from '../../src/capt/kinds.ts';
import {
  createExampleApply,
  createExampleControlPlane,
  createExampleMachineDeployment,
  createExampleMachineSet,
  createExampleWorkspace,
  createExampleWorkspaceTemplate,
  createOwnerMetadata,
  createRef,
  withAppliedStatus,
} from '../../src/rules/examples.ts';
import { withNestedField } from '../../src/util/json.ts';
import {
  createCaptControlPlane,
  createWorkspaceTemplate,
  IMPLIED_TEMPLATE_NAMES,
  TERMINATING_METADATA,
  withMetadata,
} from '../support/fixtures.js';
import { ruleTester } from '../support/rule-tester.js';

const NET_APPLY = withAppliedStatus(createExampleApply('net'));
const EKS_APPLY = createExampleApply('shop-eks-controlplane-apply', { templateRef: createRef('eks') });
const createSizeFields = (value) => ({ module: 'variable "size" {}', vars: [{ key: 'size', value }] });
const createSizedApply = (size) =>
  createExampleApply('db', { templateRef: createRef('db'), variables: { size } });
const TEMPLATE_UPDATE = {
  oldObject: createExampleWorkspaceTemplate('db', { module: 'a = 1' }),
  object: createExampleWorkspaceTemplate('db', { module: 'a = 2' }),
};
const createDbApply = (name, metadata) =>
  createExampleApply(name, { templateRef: createRef('db') }, metadata);
const DB_APPLIES = [
  withAppliedStatus(createDbApply('a')),
  withAppliedStatus(createDbApply('b')),
  withAppliedStatus(createDbApply('c', TERMINATING_METADATA)),
  createDbApply('d'),
];
const createDeployment = (type, instanceType) =>
  withNestedField(
    createExampleMachineDeployment({ strategy: { type } }),
    ['spec', 'template', 'spec', 'instanceType'],
    instanceType,
  );
const createEksFiles = (version, module) => ({
  'all.yaml': [
    createWorkspaceTemplate('default', 'nodes', {}, module),
    ...IMPLIED_TEMPLATE_NAMES.map((name) => createWorkspaceTemplate('default', name)),
    createCaptControlPlane('default', 'eks', { version }),
  ],
});

ruleTester.run('ignored-edit', {
  valid: [
    {
      name: 'a WorkspaceTemplateApply that is not applied yet',
      oldObject: createExampleApply('net'),
      object: createExampleApply('net', { variables: { a: '1' } }),
    },
    {
      name: 'an explicit namespace in an unchanged reference',
      oldObject: withAppliedStatus(createExampleApply('net', { templateRef: { name: 'vpc' } })),
      object: createExampleApply('net'),
    },
    {
      name: 'a value that the Workspace already has',
      objects: [
        createExampleWorkspaceTemplate('db', createSizeFields('${size}')),
        createExampleWorkspace('db', createSizeFields('large')),
      ],
      oldObject: withAppliedStatus(createSizedApply('small')),
      object: createSizedApply('large'),
    },
    {
      name: 'a version change while the WorkspaceTemplateApply is pending',
      objects: [EKS_APPLY],
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ version: '1.32' }),
    },
    {
      name: 'a tag change before the WorkspaceTemplateApply exists',
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ additionalTags: { a: 'b' } }),
    },
    {
      name: 'an explicit workspaceTemplateApplyName that equals the default',
      objects: [withAppliedStatus(EKS_APPLY)],
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ workspaceTemplateApplyName: EKS_APPLY.metadata.name }),
    },
    {
      name: 'a CREATE of a WorkspaceTemplate that has referrers',
      objects: DB_APPLIES,
      object: TEMPLATE_UPDATE.object,
    },
    {
      name: 'a template change under the strategy Recreate',
      oldObject: createDeployment('Recreate', 't3.small'),
      object: createDeployment('Recreate', 't3.large'),
    },
  ],
  invalid: [
    {
      name: 'seven new variables, of which the message lists five',
      oldObject: NET_APPLY,
      object: createExampleApply('net', {
        variables: Object.fromEntries(Array.from('abcdefg', (name) => [name, '1'])),
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.variables[a]',
          message:
            'CAPT renders a Workspace only once, so "net" will ignore this update of spec.variables[a], spec.variables[b], spec.variables[c], spec.variables[d], spec.variables[e], 2 more',
          remediation: '"capt-webhook plan" prints the patch that updates the Workspace',
        },
      ],
    },
    {
      name: 'a new reference and a new connection Secret',
      oldObject: NET_APPLY,
      object: createExampleApply('net', {
        templateRef: createRef('nodes'),
        writeConnectionSecretToRef: createRef('outputs'),
      }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.templateRef',
          message:
            'CAPT renders a Workspace only once, so "net" will ignore this update of spec.templateRef, spec.writeConnectionSecretToRef',
        },
      ],
    },
    {
      name: 'a version change before the WorkspaceTemplateApply exists',
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ version: '1.32' }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.version',
          message:
            'CAPT renders a Workspace only once, so "shop-eks-controlplane" will ignore this update of spec.version',
        },
      ],
    },
    {
      name: 'a tag change after the WorkspaceTemplateApply was applied',
      objects: [withAppliedStatus(EKS_APPLY)],
      oldObject: createExampleControlPlane(),
      object: createExampleControlPlane({ additionalTags: { a: 'b' } }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.additionalTags[a]',
          message:
            'CAPT renders a Workspace only once, so "shop-eks-controlplane" will ignore this update of spec.additionalTags[a]',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplate with two applied referrers, one terminating and one pending',
      objects: DB_APPLIES,
      ...TEMPLATE_UPDATE,
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.module',
          message:
            'CAPT has already created 2 Workspaces from this template ("a", "b"), and each will ignore this update of spec.template.spec.forProvider.module',
          remediation:
            '"capt-webhook plan" prints the patch that updates the Workspace; the update does change the 1 Workspace whose WorkspaceTemplateApply is still pending',
        },
      ],
    },
    {
      name: 'a WorkspaceTemplate with a referrer in another namespace',
      objects: [withAppliedStatus(createDbApply('private', { namespace: 'other' }))],
      ...TEMPLATE_UPDATE,
      undisclosedText: 'private',
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.module',
          message:
            'CAPT has already created 1 Workspace from this template, and each will ignore this update of spec.template.spec.forProvider.module',
        },
      ],
    },
    {
      name: 'a template change under the strategy RollingUpdate',
      oldObject: createDeployment('RollingUpdate', 't3.small'),
      object: createDeployment('RollingUpdate', 't3.large'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.instanceType',
          message:
            "CAPT's RollingUpdate does nothing, so every machine will ignore this update of spec.template.spec.instanceType",
          remediation: 'to change machines, create a second CaptMachineDeployment',
        },
      ],
    },
    {
      name: 'a replicas change under the strategy RollingUpdate',
      objects: [
        withMetadata(createExampleMachineSet(), {
          name: 'workers-abc',
          ...createOwnerMetadata(MACHINE_DEPLOYMENT, 'workers'),
        }),
      ],
      oldObject: createExampleMachineDeployment(),
      object: createExampleMachineDeployment({ replicas: 3 }),
      errors: [
        {
          severity: 'warning',
          field: 'spec.replicas',
          message:
            "CAPT's RollingUpdate does nothing, so the CaptMachineSet will ignore this update of spec.replicas",
          remediation:
            'scale the CaptMachineSet as well: kubectl scale captmachineset workers-abc -n default --replicas=3',
        },
      ],
    },
    {
      name: 'a module change and a version change against a base revision',
      baseFiles: createEksFiles('1.31', 'a'),
      files: createEksFiles('1.32', 'b'),
      errors: [
        {
          severity: 'warning',
          field: 'spec.template.spec.forProvider.module',
          message:
            'CAPT has already created 1 Workspace from this template ("eks-eks-controlplane"), and each will ignore this update of spec.template.spec.forProvider.module',
        },
        {
          severity: 'warning',
          field: 'spec.version',
          message:
            'CAPT renders a Workspace only once, so "eks-eks-controlplane" will ignore this update of spec.version',
        },
      ],
    },
  ],
});
