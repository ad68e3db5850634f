import { getApplyName, getWorkspaceName, isApplied } from '../capt/applies.ts';
import type { DesiredApply } from '../capt/desired-applies.ts';
import { APPLY, type CaptKind } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import { isObjectName } from '../kube/names.ts';
import type { RuleContext } from './rule-context.ts';
import type { ApplySummary, WorkspaceSummary } from './summaries.ts';

/** Lists the WorkspaceTemplateApplies, in all namespaces, whose Workspace is named `workspaceName`. */
export async function listWorkspaceApplies(
  workspaceName: string,
  { namespace, reader }: RuleContext,
): Promise<ApplySummary[]> {
  return isObjectName(workspaceName) ? reader.listAppliesByWorkspace({ namespace, name: workspaceName }) : [];
}

/** Finds the WorkspaceTemplateApply named `applyName` in `context.namespace`. */
export async function findApply(
  applyName: string | undefined,
  context: RuleContext,
): Promise<ApplySummary | undefined> {
  if (!applyName) return undefined;
  const applies = await listWorkspaceApplies(getWorkspaceName(applyName), context);
  return applies.find(({ namespace, name }) => namespace === context.namespace && name === applyName);
}

/** Finds the stored WorkspaceTemplateApply that `context.object` maps to. */
export function findOwnApply(context: RuleContext<CaptKind>): Promise<ApplySummary | undefined> {
  return findApply(getApplyName(context.kind, context.object), context);
}

/** Whether CAPT has created the Workspace of `context.object`. CAPT propagates no updates after that point. */
export async function hasWorkspace(context: RuleContext<CaptKind>): Promise<boolean> {
  const { oldObject } = context.request;
  if (context.kind === APPLY && oldObject && isApplied(oldObject)) return true;
  return (await findOwnApply(context))?.isApplied ?? false;
}

/** Compares kind and name but not UID, because a restore or `clusterctl move` changes UIDs. */
export function isContextObject(
  { resource, name }: Pick<Owner, 'resource' | 'name'>,
  context: RuleContext,
): boolean {
  return resource === context.kind && name === context.name;
}

/**
 * Finds the non-terminating Workspace of an applied WorkspaceTemplateApply. Returns `presumed` if the
 * reader has no source of Workspaces, as when the input is only manifests.
 */
export async function findCreatedWorkspace(
  applyName: string,
  { namespace, reader }: RuleContext,
): Promise<WorkspaceSummary | 'presumed' | undefined> {
  const workspace = await reader.getWorkspaceSummary({ namespace, name: getWorkspaceName(applyName) });
  if (workspace) return workspace.isTerminating ? undefined : workspace;
  return (await reader.areWorkspacesNamespaced()) === undefined ? 'presumed' : undefined;
}

/** Whether the Workspace of `desiredApply` was created for `context.object`, rather than for another owner or tenant. */
export async function ownsWorkspace(
  desiredApply: DesiredApply,
  context: RuleContext<CaptKind>,
): Promise<boolean> {
  const apply = await findApply(desiredApply.applyName, context);
  if (!apply?.isApplied || apply.isTerminating) return false;
  return context.kind === APPLY || !apply.owner || isContextObject(apply.owner, context);
}
