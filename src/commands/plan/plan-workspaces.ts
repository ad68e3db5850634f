import { getWorkspaceName } from '../../capt/applies.ts';
import { getClusterName, REGION_ANNOTATION } from '../../capt/clusters.ts';
import type { DesiredApply } from '../../capt/desired-applies.ts';
import { APPLY, type CaptKind, CLUSTER, PROVISIONING_KINDS, REPLICATED_KINDS } from '../../capt/kinds.ts';
import { getControllerOwner, isCaptOwner } from '../../capt/owners.ts';
import { getResourceKey, type ObjectReference, type Referrer } from '../../capt/references.ts';
import { renderWorkspace, UNKNOWN_VALUE } from '../../capt/workspace.ts';
import { createRuleContext } from '../../engine/index.ts';
import {
  getAnnotation,
  getFoundValue,
  getNamespacedName,
  getObjectKey,
  isTerminating,
  type KubeObject,
} from '../../kube/objects.ts';
import { findApply, ownsWorkspace } from '../../rule-api/apply-lookup.ts';
import { LookupError } from '../../rule-api/lookup-error.ts';
import {
  getDesiredApplies,
  getInstalledFeatures,
  getReadableTemplate,
  getRenderedModule,
  loadStoredVariables,
  resolveImplicitApplies,
} from '../../rule-api/resolved-apply.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import type { RuleContext } from '../../rule-api/rule-context.ts';
import { getNestedField, getOwnProperty } from '../../util/json.ts';
import { pluralize, quoteName } from '../../util/text.ts';
import { evaluateConcurrently } from '../concurrency.ts';
import { compareWithLive, type LiveComparison } from './live-comparison.ts';

interface PlanEntry {
  /** The object for which CAPT creates the Workspace. */
  source: ObjectReference;
  /** Set if the entry applies to only some cluster candidates: the name of the first such candidate. */
  candidateName?: string;
}

export interface PlannedWorkspace extends PlanEntry {
  workspace: KubeObject;
  /** The variables that the Workspace uses and whose values are known only after apply. */
  unknownVariables: { name: string; source: string }[];
  /** Set if CAPT creates the Workspace conditionally, or creates several. */
  note?: string;
  /** Set only if `PlanOptions.hasCluster` is true. */
  liveComparison?: LiveComparison;
}

/** A Workspace that CAPT would not create, or that could not be planned. */
export interface PlanProblem extends PlanEntry {
  /**
   * `error` fails the command. `missing` affects only an implicit Workspace or some cluster candidates, and
   * does not fail the command. `unverified` means that a lookup failed or that the live comparison was
   * skipped.
   */
  severity: 'error' | 'missing' | 'unverified';
  message: string;
}

export interface Plan {
  workspaces: PlannedWorkspace[];
  problems: PlanProblem[];
}

export interface PlanOptions {
  /** Whether the reader can read live Workspaces for comparison. */
  hasCluster: boolean;
}

type PlanResult = PlannedWorkspace | PlanProblem;

/**
 * Plans the Workspaces of one cluster's objects, in input order. The Workspace of a
 * WorkspaceTemplateApply that CAPT created is attributed to its owner.
 */
export async function planWorkspaces(
  referrers: Referrer[],
  reader: ResourceReader,
  options: PlanOptions,
): Promise<Plan> {
  const ownerKeys = new Set(referrers.flatMap(({ object }) => getOwnerKey(object) ?? []));
  const resultLists = await evaluateConcurrently(referrers, async ({ kind: resource, object }) => {
    const kind = PROVISIONING_KINDS.find((provisioningKind) => provisioningKind === resource);
    if (!kind || isTerminating(object)) return [];
    return planObject(createRuleContext(kind, object, reader), ownerKeys, options);
  });
  const results = resultLists.flat();
  const workspaces = results.filter((result) => 'workspace' in result);
  const problems = results.filter((result) => 'message' in result);
  return { workspaces, problems: [...problems, ...(await findNameConflicts(workspaces, reader))] };
}

function getOwnerKey(object: KubeObject): string | undefined {
  const owner = getControllerOwner(object);
  return owner && getResourceKey(owner.resource, { ...getNamespacedName(object), name: owner.name });
}

async function findNameConflicts(
  workspaces: PlannedWorkspace[],
  reader: ResourceReader,
): Promise<PlanProblem[]> {
  const isNamespaced = getFoundValue(await reader.areWorkspacesNamespaced(Infinity));
  const workspacesByKey = Map.groupBy(
    workspaces.filter(({ workspace }) => workspace.metadata.name !== UNKNOWN_VALUE),
    ({ source, workspace }) => `${isNamespaced ? source.namespace : ''}/${workspace.metadata.name}`,
  );
  const conflictingWorkspaces = [...workspacesByKey.values()].filter((group) => group.length > 1).flat();
  return conflictingWorkspaces.map(({ source, workspace }) => ({
    source,
    severity: 'error',
    message: `Workspace name ${quoteName(workspace.metadata.name ?? '')} conflicts with that of a different object, and CAPT creates only one Workspace`,
  }));
}

async function planObject(
  context: RuleContext<CaptKind>,
  ownerKeys: Set<string>,
  options: PlanOptions,
): Promise<PlanResult[]> {
  const toLookupProblem = (error: unknown): PlanProblem => {
    if (!(error instanceof LookupError)) throw error;
    return {
      source: getSourceRef(context),
      severity: 'unverified',
      message: `could not read ${error.message}`,
    };
  };
  try {
    if (await isPlannedByRelatedObject(context, ownerKeys)) return [];
    const desiredApplies = await getDesiredApplies(context);
    const results = await Promise.all(
      desiredApplies.map((desiredApply) => planApply(desiredApply, context, options).catch(toLookupProblem)),
    );
    return results.filter((result) => result !== undefined);
  } catch (error) {
    return [toLookupProblem(error)];
  }
}

/**
 * An owned WorkspaceTemplateApply is planned through its owner. A CaptMachineSet or CaptMachineDeployment
 * is planned through its dependents, if the input contains them.
 */
async function isPlannedByRelatedObject(
  context: RuleContext<CaptKind>,
  ownerKeys: Set<string>,
): Promise<boolean> {
  const { kind, object, namespace, name, reader } = context;
  if (kind !== APPLY) return REPLICATED_KINDS.includes(kind) && ownerKeys.has(getResourceKey(kind, context));
  return (
    isCaptOwner(getControllerOwner(object)) || (await reader.listApplyOwners({ namespace, name })).length > 0
  );
}

/** Resolves to undefined if CAPT does not need the Workspace. */
async function planApply(
  desiredApply: DesiredApply,
  context: RuleContext<CaptKind>,
  options: PlanOptions,
): Promise<PlanResult | undefined> {
  const { role, applyName, templateRef } = desiredApply;
  const source = getSourceRef(context);
  const createProblem = (message: string): PlanProblem => ({
    source,
    severity: role === 'main' ? 'error' : 'missing',
    message,
  });

  const isOwned = options.hasCluster && (await ownsWorkspace(desiredApply, context));
  if (role === 'spot-create' && !isOwned && (await hasSpotRole(context, options))) return undefined;
  const completeApply = await resolveRegionVariable(
    await loadStoredVariables(desiredApply, context),
    context,
  );
  if (!completeApply)
    return createProblem('no region is set, so CAPT does not create the kubeconfig Workspace');

  const template = await getReadableTemplate(completeApply, context);
  if (!template) {
    return createProblem(
      `WorkspaceTemplate ${quoteName(templateRef.name)} not found in namespace ${quoteName(templateRef.namespace)}`,
    );
  }
  const workspace = renderWorkspace(completeApply, template);
  if (!workspace) {
    return createProblem(
      `a variable value produces invalid JSON in WorkspaceTemplate ${getObjectKey(templateRef)}, so CAPT does not create the Workspace`,
    );
  }

  const plannedWorkspace: PlannedWorkspace = {
    source,
    workspace,
    unknownVariables: findUnknownVariables(completeApply, template),
    note: getCreationNote(completeApply, context.object),
  };
  if (!options.hasCluster || applyName === undefined) return plannedWorkspace;
  const name = { namespace: context.namespace, name: getWorkspaceName(applyName) };
  return {
    ...plannedWorkspace,
    liveComparison: await compareWithLive(workspace, { name, isOwned }, context.reader),
  };
}

function getSourceRef({ kind, namespace, name }: RuleContext): ObjectReference {
  return { kind: kind.kind, namespace, name };
}

function findUnknownVariables(
  { variables }: DesiredApply,
  template: KubeObject,
): PlannedWorkspace['unknownVariables'] {
  const specJson = JSON.stringify(template.spec);
  return [...variables]
    .filter(([name, { value }]) => value === undefined && specJson.includes(`\${${name}}`))
    .map(([name, { source = '' }]) => ({ name, source }));
}

function getCreationNote({ role, applyName }: DesiredApply, object: KubeObject): string | undefined {
  if (role === 'spot-create') return 'CAPT creates this Workspace only if the Spot role does not exist yet';
  if (applyName !== undefined) return undefined;
  const replicaCount = Number(getOwnProperty(object.spec, 'replicas') ?? 1);
  return `CAPT creates ${pluralize(replicaCount, 'Workspace')} with this spec; each name is ${UNKNOWN_VALUE}`;
}

/** Whether the `role_exists` output of the `spot-check` module is the constant `true`, or is `true` in the live Workspace. */
async function hasSpotRole(context: RuleContext<CaptKind>, { hasCluster }: PlanOptions): Promise<boolean> {
  const implicitApplies = await resolveImplicitApplies(context);
  const spotCheck = implicitApplies.find(({ desiredApply }) => desiredApply.role === 'spot-check');
  if (!spotCheck) return false;

  const module = await getRenderedModule(spotCheck, context).catch(() => undefined);
  const outputs = module?.state === 'valid' ? module.outputs : [];
  if (
    outputs.some(
      ({ name, isAlwaysTrue, isSensitive }) => name === 'role_exists' && isAlwaysTrue && !isSensitive,
    )
  )
    return true;

  const storedApply = hasCluster ? await findApply(spotCheck.desiredApply.applyName, context) : undefined;
  if (!storedApply?.isApplied) return false;
  const workspace = await context.reader.getWorkspace({
    namespace: storedApply.namespace,
    name: getWorkspaceName(storedApply.name),
  });
  return getNestedField(workspace, ['status', 'atProvider', 'outputs', 'role_exists']) === true;
}

/**
 * Defaults the `region` variable of a kubeconfig Workspace from the Cluster's annotation. Resolves to
 * undefined if CAPT finds no region, and therefore does not create the Workspace.
 */
async function resolveRegionVariable(
  desiredApply: DesiredApply,
  context: RuleContext,
): Promise<DesiredApply | undefined> {
  const { object, namespace, reader } = context;
  const regionVariable = desiredApply.variables.get('region');
  if (desiredApply.role !== 'kubeconfig' || !regionVariable || regionVariable.value !== undefined)
    return desiredApply;
  const features = await getInstalledFeatures(reader);
  const cluster = await reader.getMetadata(CLUSTER, { namespace, name: getClusterName(object, features) });
  const region = cluster && getAnnotation(cluster, REGION_ANNOTATION);
  if (!region) return features.inheritsClusterValues ? desiredApply : undefined;
  const variables = new Map(desiredApply.variables).set('region', { ...regionVariable, value: region });
  return { ...desiredApply, variables };
}
