import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import { CAPT_VERSIONS, getBundledCrds } from '../capt/versions.ts';
import { readInstalledDefinitions } from '../cluster/installed-crds.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import { type Crd, type CrdSummary, type Schema, summarizeCrd } from '../kube/crd.ts';
import { getApiVersion, type Resource } from '../kube/objects.ts';
import { pruneUnknownFields } from '../kube/pruning.ts';
import { readCrds } from '../manifests/crd-files.ts';
import type { ParsedManifest } from '../manifests/manifests.ts';
import type { Diagnostic } from './diagnostics.ts';

/** The CRDs that manifests are validated against. */
export interface SchemaSet {
  /** The source of the CRDs, as printed in the summary line. */
  origin: string;
  crds: CrdsByResource;
}

type CrdsByResource = Map<Resource, CrdSummary>;

/**
 * Returns the schema sets that `manifests` may target, oldest first. There are several only if the
 * bundled CRDs are needed and several CAPT versions match equally well. `inputCrds` are the CRDs in
 * the input that apply to the same cluster.
 */
export type SchemaCandidateResolver = (manifests: ParsedManifest[], inputCrds?: Crd[]) => SchemaSet[];

export interface SchemaSources {
  liveClient?: LiveClient;
  /** The values of `--crds`. */
  crds?: string[];
  /** The value of `--capt`. */
  capt?: string;
}

/** One schema error outweighs any number of other version-dependent findings. */
const SCHEMA_ERROR_PENALTY = 1e9;

const BUNDLED_CRDS_BY_VERSION = new Map<string, CrdsByResource>();

/**
 * Creates a resolver that takes the CRD of each kind from the first source that has it: the live cluster,
 * `--crds`, the input, or the bundled CRDs.
 */
export async function createSchemaCandidateResolver({
  liveClient,
  crds: crdPaths,
  capt: captVersion,
}: SchemaSources): Promise<SchemaCandidateResolver> {
  const installedCrds = liveClient ? await readInstalledDefinitions(liveClient, ALL_CAPT_KINDS) : new Map();
  const flagCrds = indexCrds(crdPaths ? await readCrds(crdPaths) : []);

  function createResolver(inputCrds: Crd[]): (manifests: ParsedManifest[]) => SchemaSet[] {
    const explicitSchemas = mergeSchemaSets([
      { origin: "the cluster's CRDs", crds: installedCrds },
      { origin: 'the CRDs from --crds', crds: flagCrds },
      { origin: "the input's CRDs", crds: indexCrds(inputCrds) },
    ]);
    const hasExplicitCrd = (resource: Resource) => explicitSchemas.crds.has(resource);
    // A kind that a complete CAPT installation lacks must not be added from the bundled CRDs.
    const oldestResources = loadBundledCrds(CAPT_VERSIONS[0] as string).keys();
    const isCompleteInstallation = installedCrds.size > 0 || oldestResources.every(hasExplicitCrd);
    const originSuffix = captVersion === undefined ? ' (best fit)' : '';
    const candidates = (captVersion === undefined ? CAPT_VERSIONS : [captVersion]).map((version) =>
      mergeSchemaSets([
        explicitSchemas,
        { origin: `CAPT ${version}${originSuffix}`, crds: loadBundledCrds(version) },
      ]),
    );

    return (manifests) => {
      const coversManifests =
        explicitSchemas.crds.size > 0 && manifests.every(({ resource }) => hasExplicitCrd(resource));
      if (coversManifests || isCompleteInstallation) return [explicitSchemas];
      const mismatchCounts = candidates.map((schemas) => countMismatches(manifests, schemas));
      const minMismatchCount = Math.min(...mismatchCounts);
      return candidates.filter((_, index) => mismatchCounts[index] === minMismatchCount);
    };
  }

  const defaultResolver = createResolver([]);
  return (manifests, inputCrds = []) =>
    (inputCrds.length > 0 ? createResolver(inputCrds) : defaultResolver)(manifests);
}

/** Calls `evaluate` with each candidate, and returns the first result that has the lowest penalty. */
export async function selectSchemaVersion<T extends { diagnostics: Diagnostic[] }>(
  candidates: SchemaSet[],
  evaluate: (schemas: SchemaSet) => Promise<T>,
): Promise<T & { schemas: SchemaSet }> {
  let bestResult;
  let minPenalty = Infinity;
  for (const schemas of candidates) {
    const result = await evaluate(schemas);
    const penalty = result.diagnostics.reduce((sum, diagnostic) => sum + getPenalty(diagnostic), 0);
    if (penalty < minPenalty) {
      bestResult = { ...result, schemas };
      minPenalty = penalty;
    }
    if (penalty === 0) break;
  }
  if (!bestResult) throw new Error('no CRD schemas are available for validation');
  return bestResult;
}

/**
 * Returns the schema of the manifest's object, or undefined unless its exact `kind` and `apiVersion` are
 * served.
 */
export function findObjectSchema(
  { crds }: SchemaSet,
  { resource, object }: ParsedManifest,
): Schema | undefined {
  const crd = crds.get(resource);
  if (!crd || object.kind !== crd.kind) return undefined;
  const servedVersion = Object.keys(crd.schemas).find(
    (version) => object.apiVersion === getApiVersion({ ...resource, version }),
  );
  return servedVersion === undefined ? undefined : crd.schemas[servedVersion];
}

/** Weighs `finding` as evidence that the wrong CAPT version was assumed. */
function getPenalty({ finding: { rule } }: Diagnostic): number {
  if (rule.category === 'schema') return SCHEMA_ERROR_PENALTY;
  return rule.dependsOnCaptVersion ? 1 : 0;
}

/**
 * Counts the `manifests` that `schemas` does not serve or that have unknown fields. Missing fields are not
 * counted, because a parent template or the policy may supply them.
 */
function countMismatches(manifests: ParsedManifest[], schemas: SchemaSet): number {
  let mismatchCount = 0;
  for (const manifest of manifests) {
    const schema = findObjectSchema(schemas, manifest);
    if (!schema || pruneUnknownFields(manifest.object, schema).unknownFields.length > 0) mismatchCount++;
  }
  return mismatchCount;
}

/** The first set that has a CRD for a resource takes precedence. */
function mergeSchemaSets(schemaSets: SchemaSet[]): SchemaSet {
  const mergedCrds: CrdsByResource = new Map();
  const origins: string[] = [];
  for (const { origin, crds } of schemaSets) {
    const previousSize = mergedCrds.size;
    for (const [resource, crd] of crds) mergedCrds.getOrInsert(resource, crd);
    if (mergedCrds.size > previousSize) origins.push(origin);
  }
  return { origin: origins.join(' and '), crds: mergedCrds };
}

function loadBundledCrds(captVersion: string): CrdsByResource {
  return BUNDLED_CRDS_BY_VERSION.getOrInsertComputed(captVersion, () =>
    indexCrds(getBundledCrds(captVersion)),
  );
}

function indexCrds(crds: Crd[]): CrdsByResource {
  return new Map(
    ALL_CAPT_KINDS.flatMap((resource) => {
      const crd = crds.findLast(({ spec }) => spec.names.plural === resource.plural);
      return crd ? [[resource, summarizeCrd(crd)]] : [];
    }),
  );
}
