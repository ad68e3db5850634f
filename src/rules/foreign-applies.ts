import { APPLY_NAME_PATH, getDefaultApplyName, getOwnedApplyName } from '../capt/applies.ts';
import type { FailureMode } from '../capt/features.ts';
import {
  APPLY_OWNER_KINDS,
  CAPT_CLUSTER,
  type CaptKind,
  CLUSTER,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { getResourceKey } from '../capt/references.ts';
import { findApply, isContextObject } from '../rule-api/apply-lookup.ts';
import { ALLOW_DELETE_HINT, createCascadingValidator } from '../rule-api/deletion-protection.ts';
import { field } from '../rule-api/field-error.ts';
import { getInstalledFeatures } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedArray, getNestedString, getOwnProperty, type Path } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExampleCaptCluster,
  createExampleMachine,
  createExamples,
  createExampleVpcObjects,
  withAppliedStatus,
} from './examples.ts';

// CAPT overwrites and deletes a WorkspaceTemplateApply by name, without checking its owner. CAPT also
// writes that name to the owner's spec, so a renamed export references the WorkspaceTemplateApply of the original.

const ORIGINAL_OBJECTS = [createExampleCaptCluster(), ...createExampleVpcObjects('shop')];
const INVALID_COPY = createExampleCaptCluster({ workspaceTemplateApplyName: 'shop-vpc' }, 'copy');
const VALID_COPY = createExampleCaptCluster({}, 'copy');

export const foreignApplyRule = createRule({
  id: 'foreign-apply',
  mode: 'deny',
  kinds: APPLY_OWNER_KINDS,
  description:
    "The object references a WorkspaceTemplateApply that belongs to another owner, as a renamed export of a cluster does. CAPT would reconcile the object against that owner's infrastructure, and destroy the infrastructure when the object is deleted.",
  examples: createExamples(INVALID_COPY, VALID_COPY, { objects: ORIGINAL_OBJECTS }),
  getTriggerValue: getContextApplyName,
  async validate(context) {
    const conflictDescription = await describeOwnerConflict(context);
    if (conflictDescription === undefined) return [];
    return [
      field.invalid(getApplyNameSourcePath(context), {
        message: `${conflictDescription}, so CAPT would share its infrastructure, and destroy it when this object is deleted`,
        remediation: hasExplicitApplyName(context)
          ? 'remove this field to use the default name'
          : 'choose another name',
        failureMode: getFailureMode(context),
      }),
    ];
  },
});

export const foreignApplyDeleteRule = createRule({
  id: 'foreign-apply-delete',
  mode: 'deny',
  kinds: [...APPLY_OWNER_KINDS, CLUSTER],
  category: 'strictDeletionProtection',
  description:
    "The object references another owner's WorkspaceTemplateApply, so deleting the object would destroy that owner's infrastructure. The deletion is safe after `workspaceTemplateApplyName` is corrected. The denial also applies to Cluster API and the garbage collector.",
  examples: {
    invalid: { objects: [...ORIGINAL_OBJECTS, INVALID_COPY, INVALID_COPY] },
    valid: { objects: [...ORIGINAL_OBJECTS, VALID_COPY, VALID_COPY] },
  },
  validate: createCascadingValidator(APPLY_OWNER_KINDS, async (context, isCascading) => {
    if (!(await willDeleteApply(context, isCascading))) return undefined;
    const conflictDescription = await describeOwnerConflict(context);
    if (conflictDescription === undefined) return undefined;
    return field.forbidden(getApplyNameSourcePath(context), {
      message: `${conflictDescription}, whose infrastructure this deletion would destroy`,
      remediation: hasExplicitApplyName(context)
        ? `first remove its workspaceTemplateApplyName, ${ALLOW_DELETE_HINT}`
        : `first stop CAPT and remove this object's finalizer, ${ALLOW_DELETE_HINT}`,
      failureMode: getFailureMode(context),
    });
  }),
});

export const adoptedApplyRule = createRule({
  id: 'adopted-apply',
  mode: 'warn',
  kinds: APPLY_OWNER_KINDS,
  description:
    'A WorkspaceTemplateApply for a different WorkspaceTemplate already has the name that CAPT derives from this object. CAPT would adopt it, provision nothing, and possibly delete it with the object.',
  examples: createExamples(createExampleMachine('db'), createExampleMachine('db-1'), {
    objects: [withAppliedStatus(createExampleApply('db-machine'))],
  }),
  getTriggerValue: getContextApplyName,
  async validate(context) {
    const { templateRef } = context;
    const existingApply = await findApply(getContextApplyName(context), context);
    if (!templateRef || !existingApply?.isApplied || existingApply.owner) return [];
    if (existingApply.templateKeys[0] === getResourceKey(WORKSPACE_TEMPLATE, templateRef)) return [];
    return [
      field.invalid(getApplyNameSourcePath(context), {
        message: `WorkspaceTemplateApply ${quoteName(existingApply.name)} has created a Workspace from another template, and CAPT will adopt it and may destroy it with this object`,
        remediation: 'choose another name',
      }),
    ];
  },
});

function getContextApplyName({ kind, object }: RuleContext<CaptKind>): string | undefined {
  return getOwnedApplyName(kind, object);
}

function hasExplicitApplyName({ object }: RuleContext): boolean {
  return getNestedString(object, APPLY_NAME_PATH) !== '';
}

function getApplyNameSourcePath(context: RuleContext): Path {
  return hasExplicitApplyName(context) ? APPLY_NAME_PATH : ['metadata', 'name'];
}

function getFailureMode({ kind }: RuleContext): FailureMode {
  return kind === CAPT_CLUSTER ? 'copied-cluster' : 'copied-control-plane';
}

async function willDeleteApply(context: RuleContext<CaptKind>, isCascading: boolean): Promise<boolean> {
  const { kind, object, templateRef, reader } = context;
  if (kind !== CAPT_CLUSTER) return true;
  if (!hasExplicitApplyName(context)) return false;
  if (getOwnProperty(object.spec, 'retainVpcOnDelete') === true && templateRef) return false;
  // CAPT 0.4 and later add no finalizer, but delete the WorkspaceTemplateApply once the Cluster is absent.
  const hasFinalizer = getNestedArray(object, ['metadata', 'finalizers']).length > 0;
  if (hasFinalizer || isCascading) return true;
  return (await getInstalledFeatures(reader)).vpcApplyDeletionTrigger === 'when-deleted';
}

/**
 * Returns undefined unless the WorkspaceTemplateApply belongs to another object. The owner is the
 * controller or, without a controller, the object whose default WorkspaceTemplateApply name matches.
 */
async function describeOwnerConflict(context: RuleContext<CaptKind>): Promise<string | undefined> {
  const { kind, namespace, reader } = context;
  const applyName = getContextApplyName(context);
  if (applyName === undefined) return undefined;

  let owner = (await findApply(applyName, context))?.owner;
  if (!owner && applyName !== getDefaultApplyName(kind, context.name)) {
    const candidates = await reader.listApplyOwners({ namespace, name: applyName });
    owner = candidates.find((candidate) => !isContextObject(candidate, context));
  }
  if (!owner || isContextObject(owner, context)) return undefined;
  return `WorkspaceTemplateApply ${quoteName(applyName)} belongs to ${owner.resource.kind} ${quoteName(owner.name)}`;
}
