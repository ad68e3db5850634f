import { APPLY_NAME_PATH, getApplyName, getOwnedApplyName } from '../capt/applies.ts';
import { APPLY, APPLY_OWNER_KINDS, CAPT_CLUSTER, CONTROL_PLANE } from '../capt/kinds.ts';
import { getControllerOwner, type Owner } from '../capt/owners.ts';
import { isTerminating } from '../kube/objects.ts';
import { findApply, findCreatedWorkspace, hasWorkspace, isContextObject } from '../rule-api/apply-lookup.ts';
import { ALLOW_DELETE_HINT } from '../rule-api/deletion-protection.ts';
import { field } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedString, getOwnProperty } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExamples,
  createExampleVpcObjects,
  withAppliedStatus,
} from './examples.ts';

const PROVISIONED_OBJECTS = [createExampleCaptCluster(), ...createExampleVpcObjects('shop')];
const STANDALONE_APPLY = withAppliedStatus(createExampleApply('net'));

export const applyInUseRule = createRule({
  id: 'apply-in-use',
  mode: 'deny',
  kinds: [APPLY],
  category: 'deletionProtection',
  description:
    'The WorkspaceTemplateApply belongs to a live CAPTCluster, CAPTControlPlane or CaptMachine. Deleting it deletes the Workspace, Terraform destroys the infrastructure, and CAPT then provisions it again. Only a warning if the Workspace or the infrastructure is retained.',
  examples: {
    invalid: { objects: [...PROVISIONED_OBJECTS, createExampleVpcObjects('shop')[0]] },
    valid: { objects: [STANDALONE_APPLY, STANDALONE_APPLY] },
  },
  async validate(context) {
    const { object, name } = context;
    const isProvisioned =
      getNestedString(object, ['status', 'workspaceName']) !== '' || (await hasWorkspace(context));
    if (!isProvisioned) return [];

    const owner = await findLiveOwner(context);
    if (!owner) return [];

    // If the Workspace lookup fails, the WorkspaceTemplateApply's status is sufficient evidence.
    const workspace = await findCreatedWorkspace(name, context).catch(() => 'presumed' as const);
    if (!workspace) return [];

    const createError = (consequence: string, downgradeReason?: string) =>
      field.forbidden(['metadata', 'name'], {
        message: `this WorkspaceTemplateApply belongs to the live ${owner.resource.kind} ${quoteName(owner.name)}, and ${consequence}`,
        remediation: `let CAPT delete it with its owner, ${ALLOW_DELETE_HINT}`,
        downgradeReason,
        failureMode: 'deleted-apply',
      });
    if (getOwnProperty(object.spec, 'retainWorkspaceOnDelete') === true) {
      return [
        createError(
          'its replacement will wait indefinitely on the retained Workspace',
          'nothing is destroyed',
        ),
      ];
    }
    if (workspace !== 'presumed' && workspace.retainsInfrastructure) {
      return [createError('CAPT will run Terraform again in a new Workspace', 'nothing is destroyed')];
    }
    return [createError('deleting it destroys the infrastructure of its Workspace')];
  },
});

async function findLiveOwner({ object, namespace, name, reader }: RuleContext): Promise<Owner | undefined> {
  const owner = getControllerOwner(object);
  if (!owner) return (await reader.listApplyOwners({ namespace, name }))[0];
  if (!APPLY_OWNER_KINDS.some((kind) => kind === owner.resource)) return undefined;

  const ownerObject = await reader.getMetadata(owner.resource, { namespace, name: owner.name });
  if (!ownerObject || isTerminating(ownerObject)) return undefined;
  // An owner that comes from a manifest has no UID, so it matches by name alone.
  return (ownerObject.metadata.uid ?? owner.uid) === owner.uid ? owner : undefined;
}

export const applyNameChangeRule = createRule({
  id: 'apply-name-change',
  mode: 'deny',
  kinds: [CAPT_CLUSTER, CONTROL_PLANE],
  isTransitionRule: true,
  description:
    'If `workspaceTemplateApplyName` changes, CAPT creates a second WorkspaceTemplateApply and a second Workspace. That provisions a duplicate VPC or EKS cluster while the original keeps running.',
  examples: createExamples(
    createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-net' }),
    createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }),
    { objects: PROVISIONED_OBJECTS },
  ),
  async validate(context) {
    const { kind, object, oldObject, reader } = context;
    const oldApplyName = oldObject && getOwnedApplyName(kind, oldObject);
    const newApplyName = getApplyName(kind, object);
    if (!oldApplyName || !newApplyName || oldApplyName === newApplyName) return [];

    const oldApply = await findApply(oldApplyName, context);
    if (!oldApply) return [];
    // A copied object must be able to drop its reference to the original's WorkspaceTemplateApply.
    const owners = oldApply.owner ? [oldApply.owner] : await reader.listApplyOwners(oldApply);
    if (!oldApply.isApplied || !owners.every((owner) => isContextObject(owner, context))) return [];
    // Switching back to an already applied WorkspaceTemplateApply duplicates nothing.
    if (await hasWorkspace(context)) return [];
    if (!(await findCreatedWorkspace(oldApplyName, context))) return [];

    return [
      field.invalid(APPLY_NAME_PATH, {
        message: `CAPT will provision the infrastructure a second time with WorkspaceTemplateApply ${quoteName(newApplyName)}, and leave ${quoteName(oldApplyName)} running`,
        remediation: `keep ${quoteName(oldApplyName)}`,
        failureMode: kind === CAPT_CLUSTER ? 'copied-cluster' : 'copied-control-plane',
      }),
    ];
  },
});
