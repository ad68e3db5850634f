import { WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import {
  isCaptManifest,
  type Manifest,
  type ManifestOrigin,
  type ManifestSet,
} from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { type SchemaCandidateResolver, type SchemaSet, selectSchemaVersion } from '../schema-selection.ts';
import { checkManifests } from './check-manifests.ts';
import type { ClusterAssignment, ClusterIndex } from './cluster-assignment.ts';
import type { ClusterCandidate } from './cluster-candidates.ts';
import { annotateMissingReferences } from './missing-references.ts';
import type { SimulatedCluster } from './simulated-cluster.ts';

/** The state that the evaluations of all cluster candidates in one input share. */
export interface RepositoryContext {
  policy: Policy;
  clusterReader?: ResourceReader;
  assignment: ClusterAssignment;
  inputCrds: ManifestSet['crds'];
  /** Clusters that reference no CAPT kind. Rules read them, because a ClusterClass may reference CAPT. */
  nonCaptClusterIndex: ClusterIndex<Manifest>;
  contextObjectIndex: ClusterIndex<ManifestSet['contextObjects'][number]>;
  unrenderedSourceIndex: ClusterIndex<ManifestSet['unrenderedSources'][number]>;
  /** The `primary` manifests of the groups that have already been evaluated. */
  checkedManifests: ReadonlySet<Manifest>;
  getSchemaCandidates: SchemaCandidateResolver;
  /** Uses only the bundled CRDs, because the base revision may predate a CAPT upgrade. */
  getBaseSchemaCandidates: SchemaCandidateResolver;
  getAllManifestsByKey: () => Map<string, Manifest>;
}

export interface CandidateResult extends ReturnType<typeof annotateMissingReferences> {
  candidateName?: string;
  /** Contains both the `primary` and the `shared` manifests of the candidate. */
  simulatedCluster: SimulatedCluster;
  /** The schema set that matches the manifests best. */
  schemas: SchemaSet;
}

/** Evaluates the group of manifests that contains `origin`, assuming that it is applied to `clusterCandidate`. */
export async function checkClusterCandidate(
  origin: ManifestOrigin,
  clusterCandidate: ClusterCandidate,
  context: RepositoryContext,
): Promise<CandidateResult> {
  const { head, base, candidateName } = clusterCandidate;
  const clusterManifests = {
    ...head,
    shared: [...head.shared, ...context.nonCaptClusterIndex.listVisibleItems(origin)],
  };
  const checkOptions = {
    policy: context.policy,
    clusterReader: context.clusterReader,
    baseManifests: base,
    baseSchemaCandidates: context.getBaseSchemaCandidates(
      (base.primary.length > 0 ? base.primary : base.shared).filter(isCaptManifest),
    ),
    precedingManifests: head.shared.filter(
      (manifest) => origin.destination && manifest.destination && context.checkedManifests.has(manifest),
    ),
    contextObjects: context.contextObjectIndex.listVisibleItems(origin),
  };
  const { diagnostics, simulatedCluster, schemas } = await selectSchemaVersion(
    listSchemaSets(origin, clusterCandidate, context),
    (schemaSet) => checkManifests(clusterManifests, { ...checkOptions, schemas: schemaSet }),
  );
  const referenceScope = {
    manifests: [...head.primary, ...head.shared],
    unrenderedSources: context.unrenderedSourceIndex.listVisibleItems(origin),
    getAllManifestsByKey: context.getAllManifestsByKey,
  };
  return {
    candidateName,
    simulatedCluster,
    schemas,
    ...annotateMissingReferences(diagnostics, referenceScope),
  };
}

/**
 * Returns the schema sets that match the `primary` manifests and the shared WorkspaceTemplates. A template
 * in a subtree that does not contain `origin` is ignored, because it may target a different CAPT version.
 */
function listSchemaSets(
  origin: ManifestOrigin,
  { head }: ClusterCandidate,
  { assignment, inputCrds, getSchemaCandidates }: RepositoryContext,
): SchemaSet[] {
  const sharedTemplates = head.shared.filter(
    (manifest) => manifest.resource === WORKSPACE_TEMPLATE && !assignment.isInOtherSubtree(origin, manifest),
  );
  return getSchemaCandidates(
    [...head.primary.filter(isCaptManifest), ...sharedTemplates],
    assignment.filterVisibleCrds(origin, inputCrds),
  );
}
