import {
  APPLY_NAME_PATH,
  getApplyName,
  getAwaitedWorkspaceNames,
  getWorkspaceName,
  WAIT_FOR_WORKSPACES_PATH,
} from '../capt/applies.ts';
import { APPLY, APPLY_KINDS, MACHINE } from '../capt/kinds.ts';
import { getApplySetIds } from '../clients/apply-sets.ts';
import { isObjectName } from '../kube/names.ts';
import { hasWorkspace, listWorkspaceApplies } from '../rule-api/apply-lookup.ts';
import { field, type FieldError, validateConcurrently } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { ApplySummary } from '../rule-api/summaries.ts';
import { getNestedField, type Path } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import { createExampleApply, createExamples, withAppliedStatus } from './examples.ts';

/** Bounds the lookups of one admission request. A cycle of more Workspaces is not detected. */
const MAX_VISITED_WORKSPACES = 50;

const UNIQUE_NAME_HINT = 'choose a name that is unique across all namespaces, ignoring an "-apply" suffix';

const createWaitingApply = (name: string, workspaceName: string) =>
  createExampleApply(name, { waitForWorkspaces: [{ name: workspaceName }] });

export const workspaceTakenRule = createRule({
  id: 'workspace-taken',
  mode: 'deny',
  kinds: APPLY_KINDS,
  description:
    'An orphaned Workspace or another WorkspaceTemplateApply in any namespace already uses the Workspace name, so CAPT would wait indefinitely. A Workspace is cluster-scoped, and is named after its WorkspaceTemplateApply without the `-apply` suffix. Only a warning for a CaptMachine, and if the conflicting WorkspaceTemplateApply is not applied yet, is being deleted or is in the same release.',
  examples: createExamples(createExampleApply('net-apply'), createExampleApply('net-2'), {
    objects: [withAppliedStatus(createExampleApply('net'))],
  }),
  getTriggerValue: ({ kind, object }) => getApplyName(kind, object),
  async validate(context) {
    const { kind, object, namespace } = context;
    const applyName = getApplyName(kind, object);
    if (!applyName || (await hasWorkspace(context))) return [];

    const workspaceName = getWorkspaceName(applyName);
    const conflictingApply = await findConflictingApply(applyName, context);
    const path = getNestedField(object, APPLY_NAME_PATH) ? APPLY_NAME_PATH : ['metadata', 'name'];
    if (!conflictingApply) return validateNoOrphanedWorkspace(workspaceName, path, context);

    // The requester may have no permission to list objects in other namespaces.
    const applyDescription =
      conflictingApply.namespace === namespace
        ? `WorkspaceTemplateApply ${quoteName(conflictingApply.name)}`
        : 'a WorkspaceTemplateApply in another namespace';
    const conflictText = conflictingApply.isApplied
      ? `is already owned by ${applyDescription}, so CAPT will wait indefinitely for this object`
      : `is also requested by ${applyDescription}, and CAPT will wait indefinitely for whichever is reconciled second`;
    return [
      field.duplicate(path, {
        message: `the Workspace ${quoteName(workspaceName)} ${conflictText}`,
        remediation: UNIQUE_NAME_HINT,
        downgradeReason: getDowngradeReason(conflictingApply, context),
      }),
    ];
  },
});

/**
 * Finds another WorkspaceTemplateApply with the same Workspace name as `applyName`. Prefers one that has
 * created the Workspace, and then one in `context.namespace`.
 */
async function findConflictingApply(
  applyName: string,
  context: RuleContext,
): Promise<ApplySummary | undefined> {
  const isInSameNamespace = ({ namespace }: ApplySummary) => namespace === context.namespace;
  const applies = await listWorkspaceApplies(getWorkspaceName(applyName), context);
  let candidates = applies.filter((apply) => !isInSameNamespace(apply) || apply.name !== applyName);
  if (!candidates.every(isInSameNamespace) && (await context.reader.areWorkspacesNamespaced())) {
    candidates = candidates.filter(isInSameNamespace);
  }
  return candidates.find((apply) => apply.isApplied) ?? candidates.find(isInSameNamespace) ?? candidates[0];
}

/** The message discloses only that the name is in use, because the Workspace may belong to another tenant. */
async function validateNoOrphanedWorkspace(
  name: string,
  path: Path,
  context: RuleContext,
): Promise<FieldError[]> {
  if (!isObjectName(name)) return [];
  const workspace = await context.reader.getWorkspaceSummary({ namespace: context.namespace, name });
  if (!workspace) return [];
  return [
    field.duplicate(path, {
      message: `the Workspace ${quoteName(name)} already exists, so CAPT will wait indefinitely for this object`,
      remediation: `${UNIQUE_NAME_HINT}; deleting that Workspace would destroy its infrastructure`,
      downgradeReason: getDowngradeReason(
        { isApplied: true, isTerminating: workspace.isTerminating, applySetIds: [] },
        context,
      ),
      failureMode: 'leftover-workspace',
    }),
  ];
}

function getDowngradeReason(
  conflict: Pick<ApplySummary, 'isApplied' | 'source' | 'isTerminating' | 'applySetIds'>,
  { kind, object }: RuleContext,
): string | undefined {
  if (!conflict.isApplied || conflict.source) return 'the conflicting object may not own the Workspace';
  const isInSameApplySet = getApplySetIds(object).some((applySetId) =>
    conflict.applySetIds.includes(applySetId),
  );
  if (conflict.isTerminating || isInSameApplySet) return 'the name may soon be released';
  return kind === MACHINE ? "a CaptMachine's name is often generated" : undefined;
}

export const waitForApplyRule = createRule({
  id: 'wait-for-apply',
  mode: 'warn',
  kinds: [APPLY],
  description:
    'An entry of `waitForWorkspaces` names a WorkspaceTemplateApply, such as `net-apply`, instead of its Workspace, `net`. CAPT would wait indefinitely.',
  examples: createExamples(createWaitingApply('eks', 'net-apply'), createWaitingApply('eks', 'net'), {
    objects: [createExampleApply('net-apply')],
  }),
  validate: (context) =>
    validateConcurrently(
      getAwaitedWorkspaceNames(context.object).slice(0, MAX_VISITED_WORKSPACES),
      async (name, index) => {
        const workspaceName = getWorkspaceName(name);
        if (workspaceName === name) return undefined;
        if ((await listWorkspaceApplies(name, context)).length > 0 || (await hasWorkspace(context)))
          return undefined;
        return field.invalid([...WAIT_FOR_WORKSPACES_PATH, index, 'name'], {
          message: `${quoteName(name)} is the name of a WorkspaceTemplateApply and not of its Workspace, so CAPT will wait indefinitely`,
          remediation: `use ${quoteName(workspaceName)}`,
          fingerprint: name,
        });
      },
    ),
});

export const waitCycleRule = createRule({
  id: 'wait-cycle',
  mode: 'warn',
  kinds: [APPLY],
  description: `The \`waitForWorkspaces\` entries form a cycle that includes this WorkspaceTemplateApply, so CAPT never creates any Workspace in the cycle. The search visits at most ${MAX_VISITED_WORKSPACES} Workspaces.`,
  examples: createExamples(createWaitingApply('net', 'eks'), createExampleApply('net'), {
    objects: [createWaitingApply('eks', 'net')],
  }),
  validate(context) {
    const visitedNames = new Set<string>();
    return validateConcurrently(
      getAwaitedWorkspaceNames(context.object).slice(0, MAX_VISITED_WORKSPACES),
      async (name, index) => {
        if (!(await hasWaitCycle(name, visitedNames, context)) || (await hasWorkspace(context)))
          return undefined;
        return field.invalid([...WAIT_FOR_WORKSPACES_PATH, index, 'name'], {
          message: `waiting for ${quoteName(name)} forms a cycle that includes this WorkspaceTemplateApply, so CAPT will wait indefinitely`,
          remediation: 'remove one waitForWorkspaces entry from the cycle',
          fingerprint: name,
        });
      },
    );
  },
});

/**
 * Searches breadth-first from `startName` for the Workspace of `context.object`.
 * All searches of one request share `visitedNames`, which bounds their total lookups.
 */
async function hasWaitCycle(
  startName: string,
  visitedNames: Set<string>,
  context: RuleContext,
): Promise<boolean> {
  // The Set is the queue: its iterator also yields elements that are added during iteration.
  const reachableNames = new Set([startName]);
  for (const name of reachableNames) {
    if (name === getWorkspaceName(context.name)) return true;
    if (visitedNames.size >= MAX_VISITED_WORKSPACES && !visitedNames.has(name)) continue;
    visitedNames.add(name);
    const applies = await listWorkspaceApplies(name, context);
    // A Workspace that already exists has no pending waits.
    if (applies.some((apply) => apply.isApplied)) continue;
    for (const awaitedName of applies.flatMap((apply) => apply.awaitedWorkspaces))
      reachableNames.add(awaitedName);
  }
  return false;
}
