import { MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { getResourceKey } from '../../capt/references.ts';
import { INTERACTIVE_USER } from '../../clients/request-client.ts';
import { getParentTemplateName } from '../../defaulting/inheritance.ts';
import {
  type AdmissionResult,
  evaluateManifest,
  type EvaluationContext,
  type Phase,
} from '../../engine/index.ts';
import {
  getNamespacedName,
  getObjectKey,
  type KubeObject,
  type NamespacedName,
  type Resource,
} from '../../kube/objects.ts';
import { getManifestKey, type ParsedManifest } from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import { SnapshotReader } from '../../readers/snapshot-reader.ts';
import type { Snapshot } from '../../readers/snapshot.ts';
import type { Finding, ValidationResult } from '../../rule-api/finding.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { createInvalidObjectFinding } from '../../rules/evaluation.ts';
import { extractReferrers } from '../referrers.ts';
import type { SchemaSet } from '../schema-selection.ts';
import { findCycles } from './cycles.ts';
import { decodeManifest, type DecodeResult } from './decode.ts';
import { createTemplateNameMatcher, createUnrenderedMatcher } from './unrendered-variables.ts';

export interface SimulatedClusterOptions extends Pick<Snapshot, 'applies' | 'contextObjects'> {
  policy: Policy;
  schemas: SchemaSet;
  /** Reads the objects that the manifests do not define from a live cluster. */
  clusterReader?: ResourceReader;
  /** Finds the object that `manifest` updates. Without this option, the first definition is a CREATE. */
  findOldObject?: (manifest: ParsedManifest) => Promise<KubeObject | undefined>;
}

/** Module-level, so that a manifest that several clusters share is decoded once. */
const DECODE_RESULTS_BY_SCHEMAS = new WeakMap<SchemaSet, WeakMap<ParsedManifest, DecodeResult>>();

/** Simulates the state of a cluster after a set of manifests is applied in dependency order. */
export class SimulatedCluster {
  readonly context: EvaluationContext;
  readonly #schemas: SchemaSet;
  readonly #findOldObject: SimulatedClusterOptions['findOldObject'];
  /** The first definition of an object creates it, and later definitions update it. */
  readonly #firstDefinitionsByKey = new Map<string, ParsedManifest>();
  /** Memoized, because every child template needs its defaulted parent template. */
  readonly #mutationResults = new Map<ParsedManifest, Promise<AdmissionResult>>();

  constructor(manifests: ParsedManifest[], options: SimulatedClusterOptions) {
    this.#schemas = options.schemas;
    this.#findOldObject = options.findOldObject;
    for (const manifest of manifests) {
      if (this.#decode(manifest).object)
        this.#firstDefinitionsByKey.getOrInsert(getManifestKey(manifest), manifest);
    }
    const definitions = [...this.#firstDefinitionsByKey.values()];
    const listObjects = (kind: Resource) =>
      definitions.filter(({ resource }) => resource === kind).map(({ object }) => object);
    const snapshot: Snapshot = {
      findObject: (resource, name) => this.#findDefaultedObject(resource, name),
      crds: options.schemas.crds,
      workspaceTemplates: listObjects(WORKSPACE_TEMPLATE),
      mayDefineTemplate: createTemplateNameMatcher(manifests),
      inheritanceCycles: findInheritanceCycles(listObjects(MACHINE_TEMPLATE)),
      referrers: extractReferrers(definitions),
      applies: options.applies,
      contextObjects: options.contextObjects,
    };
    const reader = new SnapshotReader(snapshot, options.clusterReader);
    this.context = { reader, policy: options.policy, enforcementPoint: 'check' };
  }

  /** Evaluates `kubectl apply` of `manifest`, assuming that all other manifests are applied. */
  async evaluate(manifest: ParsedManifest): Promise<ValidationResult> {
    const { object, errors } = this.#decode(manifest);
    const isUnrendered = createUnrenderedMatcher(manifest.unrenderedPaths);
    const decodeDenials = errors.filter(({ path }) => !isUnrendered?.(path)).map(createInvalidObjectFinding);
    if (!object) return { denials: decodeDenials, warnings: [] };
    const { denials, warnings } = await this.#runPhases(manifest);
    return { denials: [...decodeDenials, ...denials], warnings };
  }

  /**
   * Finds the object that the simulated cluster stores under the key of `manifest`. Resolves to undefined if
   * no manifest has that key, or if the object fails mutation or schema validation. Unknown fields are
   * pruned, as for a non-strict client.
   */
  async findStoredObject(manifest: ParsedManifest): Promise<KubeObject | undefined> {
    const definition = this.#firstDefinitionsByKey.get(getManifestKey(manifest));
    const result = definition && (await this.#runPhases(definition, ['mutate', 'schema']));
    return result?.denials.length === 0 ? result.object : undefined;
  }

  /** Finds the denial that prevents a CaptMachineTemplate from inheriting from its parent template. */
  async findInheritanceDenial(name: NamespacedName): Promise<Finding | undefined> {
    const definition = this.#firstDefinitionsByKey.get(getResourceKey(MACHINE_TEMPLATE, name));
    return definition && (await this.#mutate(definition)).denials[0];
  }

  async #findDefaultedObject(resource: Resource, name: NamespacedName): Promise<KubeObject | undefined> {
    const definition = this.#firstDefinitionsByKey.get(getResourceKey(resource, name));
    return definition && ((await this.#mutate(definition)).object ?? this.#decode(definition).object);
  }

  #decode(manifest: ParsedManifest): DecodeResult {
    const resultsByManifest = DECODE_RESULTS_BY_SCHEMAS.getOrInsertComputed(
      this.#schemas,
      () => new WeakMap(),
    );
    return resultsByManifest.getOrInsertComputed(manifest, () => decodeManifest(manifest, this.#schemas));
  }

  #mutate(manifest: ParsedManifest): Promise<AdmissionResult> {
    return this.#mutationResults.getOrInsertComputed(manifest, () => this.#runPhases(manifest, ['mutate']));
  }

  async #runPhases(manifest: ParsedManifest, phases?: Phase[]): Promise<AdmissionResult> {
    const isDuplicate = (this.#firstDefinitionsByKey.get(getManifestKey(manifest)) ?? manifest) !== manifest;
    // This `await` unwinds the call stack, which prevents a stack overflow on a long inheritance chain.
    const oldObject = await (isDuplicate ? this.findStoredObject(manifest) : this.#findOldObject?.(manifest));
    return evaluateManifest(
      { resource: manifest.resource, object: this.#decode(manifest).object as KubeObject, oldObject },
      { ...this.context, isUnrendered: createUnrenderedMatcher(manifest.unrenderedPaths) },
      phases,
    );
  }
}

/** Maps the `namespace/name` of each template that is on an inheritance cycle to the names in the cycle. */
function findInheritanceCycles(machineTemplates: KubeObject[]): Map<string, string[]> {
  const parentKeysByKey = new Map<string, string>();
  for (const template of machineTemplates) {
    const parentName = getParentTemplateName(template, INTERACTIVE_USER);
    if (parentName === undefined) continue;
    const name = getNamespacedName(template);
    parentKeysByKey.set(getObjectKey(name), getObjectKey({ ...name, name: parentName }));
  }
  const cyclesByKey = new Map<string, string[]>();
  // All members of a cycle share one array, which keeps the conversion linear.
  for (const cycleKeys of new Set(findCycles(parentKeysByKey).values())) {
    const cycleNames = cycleKeys.map((key) => key.slice(key.indexOf('/') + 1));
    for (const key of cycleKeys) cyclesByKey.set(key, cycleNames);
  }
  return cyclesByKey;
}
