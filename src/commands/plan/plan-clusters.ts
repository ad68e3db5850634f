import { PROVISIONING_KINDS, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { getReferenceKey, type Referrer } from '../../capt/references.ts';
import { UNKNOWN_VALUE } from '../../capt/workspace.ts';
import { getNamespacedName } from '../../kube/objects.ts';
import { getManifestKey, type Manifest, type ParsedManifest } from '../../manifests/manifests.ts';
import type { UnknownValueMap } from '../../manifests/unknown-values.ts';
import { splitCommonItems } from '../check/ambiguous-cluster.ts';
import type { ClusterResult } from '../check/check-repository.ts';
import type { SimulatedCluster } from '../check/simulated-cluster.ts';
import {
  type Plan,
  type PlannedWorkspace,
  type PlanOptions,
  type PlanProblem,
  planWorkspaces,
} from './plan-workspaces.ts';

type ClusterPlan = ClusterResult & Plan;

/** Plans the manifests of each cluster. Unrendered variables appear as `${NAME}` in the result. */
export async function planClusters(
  clusters: ClusterResult[],
  unknownValues: UnknownValueMap,
  options: PlanOptions,
): Promise<Plan> {
  const clusterPlans = await Array.fromAsync(clusters, async (cluster) => ({
    ...cluster,
    ...(await planCandidates(cluster, options)),
  }));
  const isAmbiguous = spansMultipleClusters(clusterPlans);
  const partlyRenderedTemplate = clusters
    .flatMap(({ manifests }) => manifests)
    .find((manifest) => manifest.resource === WORKSPACE_TEMPLATE && getPartialRenderReason(manifest));

  /**
   * Returns why a Workspace must not be compared with the live cluster, or undefined if it can be. A patch
   * that is computed from incorrect values could destroy infrastructure.
   */
  function getComparisonSkipReason({ workspace }: PlannedWorkspace, sourceManifest: Manifest | undefined) {
    if (isAmbiguous) return 'the input targets several clusters; pass the directory of one cluster';
    const workspaceJson = JSON.stringify(workspace);
    if (unknownValues.restoreVariables(workspaceJson) !== workspaceJson) {
      return 'it contains an unrendered variable';
    }
    return getPartialRenderReason(sourceManifest) ?? getPartialRenderReason(partlyRenderedTemplate);
  }

  const plan: Plan = { workspaces: [], problems: [] };
  for (const { manifests, workspaces, problems } of clusterPlans) {
    const unappliedReason = manifests[0]?.unappliedReason;
    const manifestsByKey = new Map(manifests.map((manifest) => [getManifestKey(manifest), manifest]));
    for (const problem of problems) plan.problems.push(problem);
    for (const plannedWorkspace of workspaces) {
      const { source, workspace, unknownVariables } = plannedWorkspace;
      if (unappliedReason) {
        const note = `the source object is never applied, because ${unappliedReason}`;
        plan.workspaces.push({ source, workspace, unknownVariables, note });
        continue;
      }
      const skipReason =
        options.hasCluster &&
        getComparisonSkipReason(plannedWorkspace, manifestsByKey.get(getReferenceKey(source)));
      if (skipReason) {
        const message = `the Workspace is not compared with the cluster, because ${skipReason}`;
        plan.problems.push({ source, severity: 'unverified', message });
      } else {
        plan.workspaces.push(plannedWorkspace);
      }
    }
  }
  return restorePlanVariables(plan, unknownValues);
}

function restorePlanVariables(plan: Plan, unknownValues: UnknownValueMap): Plan {
  const planJson = JSON.stringify(plan);
  const restoredJson = unknownValues.restoreVariables(planJson);
  return restoredJson === planJson ? plan : (JSON.parse(restoredJson) as Plan);
}

function getPartialRenderReason(manifest: Manifest | undefined): string | undefined {
  return manifest?.hasDefaultValues
    ? "only the chart's default values are known"
    : manifest?.partialRenderReason;
}

/**
 * Whether `clusterPlans` cannot all belong to one cluster: two groups share a Workspace name or differ in
 * `destination`, or a group has several cluster candidates.
 */
function spansMultipleClusters(clusterPlans: ClusterPlan[]): boolean {
  const appliedPlans = clusterPlans.filter(
    ({ manifests, workspaces }) => workspaces.length > 0 && !manifests[0]?.unappliedReason,
  );
  const workspaceNames = appliedPlans
    .flatMap(({ workspaces }) => [...new Set(workspaces.map(({ workspace }) => workspace.metadata.name))])
    .filter((name) => name !== UNKNOWN_VALUE);
  const destinations = new Set(appliedPlans.map(({ manifests }) => manifests[0]?.destination ?? ''));
  return (
    new Set(workspaceNames).size < workspaceNames.length ||
    destinations.size > 1 ||
    appliedPlans.some(({ candidates }) => candidates.length > 1)
  );
}

/** Plans each cluster candidate, and sets `candidateName` on the entries that are not common to all. */
async function planCandidates({ manifests, candidates }: ClusterResult, options: PlanOptions): Promise<Plan> {
  const plans = await Array.fromAsync(candidates, ({ simulatedCluster }) =>
    planManifests(manifests, simulatedCluster, options),
  );

  function mergeEntries<T>(entryLists: T[][], withCandidate: (entry: T, candidateName?: string) => T): T[] {
    const { commonItems, specificItems } = splitCommonItems(entryLists, (entry) => JSON.stringify(entry));
    const specificEntries = specificItems.flatMap((entries, index) =>
      entries.map((entry) => withCandidate(entry, candidates[index]?.candidateName)),
    );
    return [...commonItems, ...specificEntries];
  }

  return {
    workspaces: mergeEntries(
      plans.map(({ workspaces }) => workspaces),
      (plannedWorkspace, candidateName) => ({ ...plannedWorkspace, candidateName }),
    ),
    problems: mergeEntries(
      plans.map(({ problems }) => problems),
      (problem, candidateName): PlanProblem => ({
        ...problem,
        severity: problem.severity === 'error' ? 'missing' : problem.severity,
        candidateName,
      }),
    ),
  };
}

/** Plans each manifest as the API server would store it, including its defaults. */
async function planManifests(
  manifests: ParsedManifest[],
  simulatedCluster: SimulatedCluster,
  options: PlanOptions,
): Promise<Plan> {
  const referrers: Referrer[] = [];
  const rejections: PlanProblem[] = [];
  for (const manifest of manifests) {
    const kind = PROVISIONING_KINDS.find((provisioningKind) => provisioningKind === manifest.resource);
    if (!kind) continue;
    const object = await simulatedCluster.findStoredObject(manifest);
    if (object) {
      referrers.push({ kind, object });
    } else {
      rejections.push({
        source: { kind: kind.kind, ...getNamespacedName(manifest.object) },
        severity: 'error',
        message: 'the API server would reject this object; run "capt-webhook check" for details',
      });
    }
  }
  const { workspaces, problems } = await planWorkspaces(referrers, simulatedCluster.context.reader, options);
  return { workspaces, problems: [...rejections, ...problems] };
}
