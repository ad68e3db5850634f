import {
  EXISTING_VPC_ID_PATH,
  getDefaultApplyName,
  getOwnedApplyName,
  getWorkspaceName,
} from '../capt/applies.ts';
import { APPLY, CAPT_CLUSTER, type CaptKind, CLUSTER, CONTROL_PLANE, WORKSPACE } from '../capt/kinds.ts';
import { getControllerOwner } from '../capt/owners.ts';
import { getCrdName } from '../kube/crd.ts';
import { formatPatchCommand } from '../kube/kubectl.ts';
import type { KubeObject } from '../kube/objects.ts';
import { findApply, findCreatedWorkspace, isContextObject } from '../rule-api/apply-lookup.ts';
import { ALLOW_DELETE_HINT, createCascadingValidator } from '../rule-api/deletion-protection.ts';
import { field } from '../rule-api/field-error.ts';
import { getInstalledFeatures, resolveApply } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedString, getOwnProperty } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExamples,
  createExampleVpcObjects,
  createExampleWorkspaceTemplate,
  createOwnerMetadata,
  createRef,
  VPC_MODULE,
} from './examples.ts';

// `retainVpcOnDelete` only prevents CAPT from deleting the VPC's WorkspaceTemplateApply. The garbage
// collector still deletes it, so only the Workspace's `deletionPolicy` retains the VPC.

const ORPHAN_SPEC = { deletionPolicy: 'Orphan' };
const SPOT_APPLY_NAME_PATTERN = /-spot-role-(?:check|create)$/;
const RETAINING_CLUSTER = createExampleCaptCluster({ retainVpcOnDelete: true });

/** A CAPT-managed VPC that is destroyed when its CAPTCluster is deleted. */
interface UnretainedVpc {
  /** Undefined until CAPT creates the Workspace. */
  workspaceName: string | undefined;
  remediation: string;
}

export const unretainedVpcRule = createRule({
  id: 'unretained-vpc',
  mode: 'warn',
  kinds: [CAPT_CLUSTER],
  description:
    "Setting `retainVpcOnDelete` does not retain the VPC, because the garbage collector still deletes the VPC's WorkspaceTemplateApply. Switching to `existingVpcId` later does not retain it either. Only `deletionPolicy: Orphan` does: set it in the WorkspaceTemplate before the VPC is created, or on the Workspace afterwards.",
  examples: {
    invalid: { objects: [RETAINING_CLUSTER] },
    valid: {
      objects: [
        createExampleWorkspaceTemplate('retained-vpc', VPC_MODULE, {}, ORPHAN_SPEC),
        createExampleCaptCluster({ retainVpcOnDelete: true, vpcTemplateRef: createRef('retained-vpc') }),
      ],
    },
  },
  async validate(context) {
    const fieldName = getRetentionFieldName(context.object);
    if (!fieldName) return [];
    const vpc = await findUnretainedVpc(context);
    if (!vpc) return [];
    return [
      field.invalid(['spec', fieldName], {
        message: `the VPC that CAPT creates will be destroyed with this cluster despite ${fieldName}`,
        remediation: vpc.remediation,
      }),
    ];
  },
});

export const retainedVpcDeleteRule = createRule({
  id: 'retained-vpc-delete',
  mode: 'deny',
  kinds: [CAPT_CLUSTER, CLUSTER],
  category: 'strictDeletionProtection',
  description:
    "The deletion would destroy a VPC despite `retainVpcOnDelete`, because the VPC's Workspace does not have `deletionPolicy: Orphan`. The denial includes the command that sets the policy, and also applies to Cluster API and the garbage collector.",
  examples: {
    invalid: { objects: [RETAINING_CLUSTER, ...createExampleVpcObjects('shop'), RETAINING_CLUSTER] },
    valid: {
      objects: [RETAINING_CLUSTER, ...createExampleVpcObjects('shop', ORPHAN_SPEC), RETAINING_CLUSTER],
    },
  },
  validate: createCascadingValidator([CAPT_CLUSTER], async (context) => {
    const fieldName = getRetentionFieldName(context.object);
    if (!fieldName) return undefined;
    if (fieldName === 'retainVpcOnDelete' && isOrphanDeletion(context)) return undefined;

    const vpc = await findUnretainedVpc(context);
    if (vpc?.workspaceName === undefined) return undefined;

    return field.forbidden(['spec', fieldName], {
      message: `the VPC of the Workspace ${quoteName(vpc.workspaceName)} would be destroyed despite ${fieldName}`,
      remediation: vpc.remediation,
      downgradeReason:
        fieldName === 'existingVpcId' ? 'existingVpcId may refer to a different VPC' : undefined,
      overrideHint: ` (to destroy the VPC instead, unset retainVpcOnDelete, ${ALLOW_DELETE_HINT})`,
      failureMode: 'lost-vpc',
    });
  }),
});

export const unretainedWorkspaceRule = createRule({
  id: 'unretained-workspace',
  mode: 'warn',
  kinds: [APPLY],
  description:
    'CAPT overwrites the WorkspaceTemplateApply of a CAPTCluster or CAPTControlPlane on every reconcile, which resets `retainWorkspaceOnDelete`. The Workspace is then deleted with its owner.',
  examples: createExamples(
    createExampleApply(
      'shop-vpc',
      { retainWorkspaceOnDelete: true },
      createOwnerMetadata(CAPT_CLUSTER, 'shop'),
    ),
    createExampleApply('net', { retainWorkspaceOnDelete: true }),
    { objects: [createExampleCaptCluster()] },
  ),
  async validate(context) {
    const { object, namespace, name, reader } = context;
    if (getOwnProperty(object.spec, 'retainWorkspaceOnDelete') !== true || SPOT_APPLY_NAME_PATTERN.test(name))
      return [];

    const owner = getControllerOwner(object) ?? (await reader.listApplyOwners({ namespace, name }))[0];
    if (owner?.resource !== CAPT_CLUSTER && owner?.resource !== CONTROL_PLANE) return [];

    const orphanCommand = await formatOrphanCommand(getWorkspaceName(name), context);
    return [
      field.invalid(['spec', 'retainWorkspaceOnDelete'], {
        message: `CAPT will reset this field, because it overwrites the WorkspaceTemplateApply of ${owner.resource.kind} ${quoteName(owner.name)}`,
        remediation: `to keep the infrastructure, run once the Workspace exists: ${orphanCommand}`,
      }),
    ];
  },
});

/** Returns the spec field that implies that the VPC should outlive `captCluster`. */
function getRetentionFieldName(captCluster: KubeObject): 'retainVpcOnDelete' | 'existingVpcId' | undefined {
  if (getOwnProperty(captCluster.spec, 'retainVpcOnDelete') === true) return 'retainVpcOnDelete';
  return getNestedString(captCluster, EXISTING_VPC_ID_PATH) ? 'existingVpcId' : undefined;
}

function isOrphanDeletion({ request: { options } }: RuleContext): boolean {
  return (
    getOwnProperty(options, 'propagationPolicy') === 'Orphan' ||
    getOwnProperty(options, 'orphanDependents') === true
  );
}

async function findUnretainedVpc(context: RuleContext<CaptKind>): Promise<UnretainedVpc | undefined> {
  const { object, name, reader } = context;
  // A CAPTCluster that switched to `existingVpcId` still owns its old WorkspaceTemplateApply, even if the spec omits the name.
  const ownedApplyName = getOwnedApplyName(CAPT_CLUSTER, object);
  const apply = await findApply(ownedApplyName ?? getDefaultApplyName(CAPT_CLUSTER, name), context);
  const isOwnedByCluster = apply?.owner
    ? isContextObject(apply.owner, context)
    : ownedApplyName !== undefined;
  if (!isOwnedByCluster) return undefined;

  // The garbage collector does not delete an ownerless WorkspaceTemplateApply, unless CAPT restores the owner reference.
  if (apply && !apply.owner && getRetentionFieldName(object) === 'retainVpcOnDelete') {
    const features = await getInstalledFeatures(reader);
    if (!features.restoresVpcOwner) return undefined;
  }

  if (!apply?.isApplied) {
    const resolvedApply = await resolveApply(context);
    if (!resolvedApply || resolvedApply.templateSummary.retainsInfrastructure) return undefined;
    const templateName = resolvedApply.desiredApply.templateRef.name;
    return {
      workspaceName: undefined,
      remediation: `set deletionPolicy: Orphan in WorkspaceTemplate ${quoteName(templateName)} before the VPC is created`,
    };
  }

  const workspace = await findCreatedWorkspace(apply.name, context);
  if (!workspace) return undefined;
  const summary = workspace === 'presumed' ? (await resolveApply(context))?.templateSummary : workspace;
  if (summary?.retainsInfrastructure) return undefined;

  const workspaceName = getWorkspaceName(apply.name);
  return {
    workspaceName,
    remediation: `to keep the VPC, run: ${await formatOrphanCommand(workspaceName, context)}`,
  };
}

async function formatOrphanCommand(workspaceName: string, context: RuleContext): Promise<string> {
  const namespace = (await context.reader.areWorkspacesNamespaced()) ? context.namespace : '';
  return formatPatchCommand(getCrdName(WORKSPACE), { namespace, name: workspaceName }, { spec: ORPHAN_SPEC });
}
