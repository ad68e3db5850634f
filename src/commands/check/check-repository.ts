import { CLUSTER } from '../../capt/kinds.ts';
import {
  belongsToOtherProvider,
  getManifestKey,
  type Manifest,
  type ManifestOrigin,
  type ManifestSet,
} from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { once } from '../../util/once.ts';
import { createDiagnostics, type Diagnostic } from '../diagnostics.ts';
import { createSchemaCandidateResolver, type SchemaCandidateResolver } from '../schema-selection.ts';
import { mergeCandidateDiagnostics } from './ambiguous-cluster.ts';
import {
  type CandidateResult,
  checkClusterCandidate,
  type RepositoryContext,
} from './check-cluster-candidate.ts';
import { ClusterAssignment, type RevisionInput } from './cluster-assignment.ts';
import { listClusterCandidates } from './cluster-candidates.ts';
import { checkFluxVariables } from './flux-variables.ts';
import { checkRemovals } from './removals.ts';
import { type Notice, reportUnrenderedSources } from './unrendered-sources.ts';
import { reportUnrenderedVariables, tokenizeVariables } from './unrendered-variables.ts';

export interface CheckRepositoryOptions {
  policy: Policy;
  baseRevision?: RevisionInput;
  clusterReader?: ResourceReader;
  getSchemaCandidates: SchemaCandidateResolver;
}

/** The result for one group of manifests that are evaluated together. See `ClusterAssignment`. */
export interface ClusterResult {
  /**
   * The group's `primary` manifests, with tokens in place of unrendered variables. A manifest is `primary` in
   * exactly one group, although it may be `shared` with other groups.
   */
  manifests: Manifest[];
  /** One result for each cluster to which the group may be applied. See `listClusterCandidates`. */
  candidates: CandidateResult[];
}

export interface RepositoryResult {
  clusters: ClusterResult[];
  /** A file that is applied to several clusters can have equal diagnostics for each cluster. */
  diagnostics: Diagnostic[];
  /** The `unrendered-source` diagnostics, which are also in `diagnostics`. */
  unrenderedSourceDiagnostics: Diagnostic[];
  notices: Notice[];
}

/** Groups `input` by cluster, and evaluates each cluster against the schemas that match it. */
export async function checkRepository(
  input: ManifestSet,
  options: CheckRepositoryOptions,
): Promise<RepositoryResult> {
  const {
    policy,
    baseRevision = { manifests: [], gitOpsResources: [] },
    clusterReader,
    getSchemaCandidates,
  } = options;
  const { unknownValues } = input;
  const tokenizeManifest = (manifest: Manifest) => tokenizeVariables(manifest, unknownValues);
  const isEvaluated = (manifest: Manifest) => !belongsToOtherProvider(manifest);
  const manifests = input.manifests.filter(isEvaluated).map(tokenizeManifest);
  const baseManifests = baseRevision.manifests.filter(isEvaluated).map(tokenizeManifest);

  const assignment = new ClusterAssignment([
    { ...input, manifests },
    { ...baseRevision, manifests: baseManifests },
  ]);
  const indexes = { head: assignment.createIndex(manifests), base: assignment.createIndex(baseManifests) };
  const nonCaptClusterIndex = assignment.createIndex(
    input.manifests
      .filter((manifest) => manifest.resource === CLUSTER && !isEvaluated(manifest))
      .map(tokenizeManifest),
  );
  const checkedManifests = new Set<Manifest>();
  const repositoryContext: RepositoryContext = {
    policy,
    clusterReader,
    assignment,
    inputCrds: input.crds,
    nonCaptClusterIndex,
    contextObjectIndex: assignment.createIndex(input.contextObjects),
    unrenderedSourceIndex: assignment.createIndex(input.unrenderedSources),
    checkedManifests,
    getSchemaCandidates,
    getBaseSchemaCandidates: await createSchemaCandidateResolver({}),
    getAllManifestsByKey: once(
      () => new Map(manifests.map((manifest) => [getManifestKey(manifest), manifest])),
    ),
  };

  const clusters: ClusterResult[] = [];
  const diagnosticLists = input.findings.map(({ finding, location }) =>
    createDiagnostics({ denials: [finding], warnings: [] }, () => ({ location })),
  );
  const unverifiedReferenceLists = [];
  // A group that exists only in the base revision is included, so that its removals are evaluated.
  for (const group of new Map([...indexes.head.groupsByKey, ...indexes.base.groupsByKey]).values()) {
    const origin = group[0] as ManifestOrigin;
    const head = indexes.head.getClusterItems(origin);
    const base = indexes.base.getClusterItems(origin);
    // Omit the base manifests of unrelated subtrees. Otherwise the objects of an added cluster directory
    // would be evaluated as updates of a removed cluster directory's objects.
    base.shared = base.shared.filter(
      (manifest) =>
        !assignment.isInOtherSubtree(origin, manifest) || !assignment.isInOtherSubtree(manifest, origin),
    );
    const candidateResults = await Array.fromAsync(
      listClusterCandidates(origin, { head, base }, indexes, assignment),
      (candidate) => checkClusterCandidate(origin, candidate, repositoryContext),
    );
    for (const manifest of head.primary) checkedManifests.add(manifest);

    const { context } = (candidateResults[0] as CandidateResult).simulatedCluster;
    const retainedManifests = [
      ...head.primary,
      ...head.shared,
      ...nonCaptClusterIndex.listVisibleItems(origin),
    ];
    diagnosticLists.push(
      mergeCandidateDiagnostics(head.primary, candidateResults, policy),
      await checkRemovals(base.primary, retainedManifests, context),
      await checkFluxVariables(head, context),
    );
    unverifiedReferenceLists.push(
      candidateResults.flatMap(({ unverifiedReferences }) => unverifiedReferences),
    );
    if (head.primary.length > 0) clusters.push({ manifests: head.primary, candidates: candidateResults });
  }

  const { diagnostics: unrenderedSourceDiagnostics, notices } = reportUnrenderedSources(
    [...input.unrenderedSources, ...unverifiedReferenceLists.flat()],
    policy,
  );
  diagnosticLists.push(reportUnrenderedVariables(manifests, policy), unrenderedSourceDiagnostics);
  const diagnostics = diagnosticLists.flat().map((diagnostic) => ({ ...diagnostic, unknownValues }));
  return { clusters, diagnostics, unrenderedSourceDiagnostics, notices };
}
