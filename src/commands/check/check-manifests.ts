import { isDeepStrictEqual } from 'node:util';
import { getNamespacedName, getVersion, type KubeObject } from '../../kube/objects.ts';
import { pruneUnknownFields } from '../../kube/pruning.ts';
import {
  getManifestKey,
  isCaptManifest,
  type Manifest,
  type ParsedManifest,
} from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import { field } from '../../rule-api/field-error.ts';
import type { ValidationResult } from '../../rule-api/finding.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { repeatedKeyRule } from '../../rules/input-files.ts';
import { once } from '../../util/once.ts';
import { evaluateConcurrently } from '../concurrency.ts';
import { type Diagnostic, downgradeToWarning } from '../diagnostics.ts';
import { readObject } from '../read-object.ts';
import { findObjectSchema, type SchemaSet } from '../schema-selection.ts';
import type { ClusterItems } from './cluster-assignment.ts';
import { createManifestDiagnostics, reportManifestErrors } from './manifest-diagnostics.ts';
import { planTemplateApplies } from './planned-applies.ts';
import { SimulatedCluster } from './simulated-cluster.ts';
import { createUnrenderedMatcher } from './unrendered-variables.ts';

export interface CheckManifestsOptions {
  policy: Policy;
  schemas: SchemaSet;
  baseManifests: ClusterItems<Manifest>;
  /** The schema sets that match the base revision. */
  baseSchemaCandidates: SchemaSet[];
  /**
   * The `shared` manifests that an already evaluated group applies to the same non-empty `destination`. A
   * `primary` manifest with the same key is evaluated as an update of that object.
   */
  precedingManifests: Manifest[];
  contextObjects: ParsedManifest[];
  clusterReader?: ResourceReader;
}

/** Evaluates `kubectl apply` of each `primary` manifest of one cluster. Preserves the input order. */
export async function checkManifests(
  { primary, shared }: ClusterItems<Manifest>,
  options: CheckManifestsOptions,
): Promise<{ diagnostics: Diagnostic[]; simulatedCluster: SimulatedCluster }> {
  const { policy, schemas, clusterReader, contextObjects, precedingManifests } = options;
  const manifests = [...precedingManifests, ...primary, ...shared];
  const baseManifests = [...options.baseManifests.primary, ...options.baseManifests.shared];
  const applies = planTemplateApplies(manifests, baseManifests);
  const simulationOptions = { policy, schemas, clusterReader, contextObjects, applies };

  // The head revision may upgrade CAPT to a version whose schemas reject the base revision, so
  // `baseSchemaCandidates` are tried after `schemas`.
  const baseSchemaSets = baseManifests.length > 0 ? [schemas, ...options.baseSchemaCandidates] : [];
  const baseClusterGetters = baseSchemaSets.map((baseSchemas) =>
    once(() => new SimulatedCluster(baseManifests, { ...simulationOptions, schemas: baseSchemas })),
  );

  async function findOldObject(manifest: ParsedManifest): Promise<KubeObject | undefined> {
    for (const getBaseCluster of baseClusterGetters) {
      const baseObject = await getBaseCluster().findStoredObject(manifest);
      if (baseObject) return pruneUnknownFields(baseObject, findObjectSchema(schemas, manifest) ?? {}).value;
    }
    // Cluster API objects trigger only warnings, which do not justify requiring permission to read them.
    if (!clusterReader || !isCaptManifest(manifest)) return undefined;
    const resource = { ...manifest.resource, version: getVersion(manifest.object) };
    return readObject(clusterReader, { resource, ...getNamespacedName(manifest.object) });
  }

  const simulatedCluster = new SimulatedCluster(manifests, { ...simulationOptions, findOldObject });
  const getCreateOnlyCluster = once(() => new SimulatedCluster(manifests, simulationOptions));
  const baseManifestsByKey = indexFirstDefinitions(baseManifests);

  async function evaluateAgainstBase(manifest: Manifest): Promise<ValidationResult> {
    const updateResult = await simulatedCluster.evaluate(manifest);
    const baseManifest = baseManifestsByKey.get(getManifestKey(manifest));
    const wasUnrendered = createUnrenderedMatcher(baseManifest?.unrenderedPaths);
    if (!wasUnrendered || isDeepStrictEqual(baseManifest?.object, manifest.object)) return updateResult;
    // `baseManifest` has unrendered variables, so the stored object is unknown and ratcheting cannot apply. A
    // field that contained a variable may already have had the new value, so transition rules skip that
    // field.
    const createResult = await getCreateOnlyCluster().evaluate(manifest);
    const mergeFindings = (key: keyof ValidationResult) => [
      ...updateResult[key].filter(({ rule, path }) => rule.isTransitionRule && !wasUnrendered(path)),
      ...createResult[key].filter(({ rule }) => !rule.isTransitionRule),
    ];
    return { denials: mergeFindings('denials'), warnings: mergeFindings('warnings') };
  }

  const firstDefinitionsByKey = indexFirstDefinitions([...precedingManifests, ...primary]);
  const diagnosticLists = await evaluateConcurrently(primary, async (manifest) => {
    const { partialRenderReason } = manifest;
    const firstDefinition = firstDefinitionsByKey.get(getManifestKey(manifest));
    const diagnostics = createManifestDiagnostics(manifest, await evaluateAgainstBase(manifest))
      .map((diagnostic) =>
        firstDefinition === manifest ? diagnostic : withDuplicate(diagnostic, firstDefinition),
      )
      .map((diagnostic) =>
        partialRenderReason ? downgradeToWarning(diagnostic, partialRenderReason) : diagnostic,
      );
    return [...checkDuplicateKeys(manifest, policy), ...diagnostics];
  });
  return { diagnostics: diagnosticLists.flat(), simulatedCluster };
}

function indexFirstDefinitions(manifests: Manifest[]): Map<string, Manifest> {
  const manifestsByKey = new Map<string, Manifest>();
  for (const manifest of manifests) manifestsByKey.getOrInsert(getManifestKey(manifest), manifest);
  return manifestsByKey;
}

/**
 * Sets `duplicateOf` on the diagnostic of a transition rule. A second definition of an object is evaluated as
 * an update, but may be intended for a different cluster.
 */
function withDuplicate(diagnostic: Diagnostic, duplicateOf: Manifest | undefined): Diagnostic {
  return diagnostic.finding.rule.isTransitionRule ? { ...diagnostic, duplicateOf } : diagnostic;
}

function checkDuplicateKeys(manifest: Manifest, policy: Policy): Diagnostic[] {
  const errors = manifest.duplicateKeyPaths.map((path) =>
    field.duplicate(path, {
      message: 'duplicate key, so kubectl silently discards the previous value',
      remediation: 'merge the two values',
    }),
  );
  return reportManifestErrors(repeatedKeyRule, errors, manifest, policy);
}
