import { type CaptFeatures, detectCaptFeatures } from '../capt/features.ts';
import { MACHINE_TEMPLATE, PROVIDER_CONFIG, WORKSPACE, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import { getResourceKey } from '../capt/references.ts';
import type { ResourceAttributes, UserInfo } from '../kube/admission.ts';
import type { Schema } from '../kube/crd.ts';
import {
  ABSENT,
  getFoundValue,
  getNamespacedName,
  getObjectKey,
  type GroupVersionKind,
  type KubeObject,
  NAMESPACE,
  type NamespacedName,
  SECRET,
  toLookupResult,
} from '../kube/objects.ts';
import type {
  DependencyName,
  ObjectQuery,
  ReadPromise,
  ReadResult,
  ResourceReader,
} from '../rule-api/resource-reader.ts';
import type {
  ApplySummary,
  DeletionTarget,
  ProviderConfigSummary,
  ReferrerList,
  TemplateMetadata,
  WorkspaceSummary,
} from '../rule-api/summaries.ts';
import type { ModuleSummary } from '../terraform/module-summary.ts';
import type { ModuleSource } from '../terraform/parse.ts';
import { terraformParser } from '../terraform/parser.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import { findClosestName } from '../util/closest-match.ts';
import { withNestedField } from '../util/json.ts';
import { once } from '../util/once.ts';
import { PlannedOutputs } from './planned-outputs.ts';
import { PROVIDER_CONFIGS, summarizeMissingProviderConfig, WORKSPACES } from './provider-entries.ts';
import { toReferrerList } from './referrer-class.ts';
import { createSnapshotIndexes, type Snapshot, type SnapshotIndexes } from './snapshot.ts';
import { parseTemplate } from './template-summaries.ts';

/**
 * Reads from a `Snapshot`, and from an optional fallback reader such as the cluster's.
 *
 * | Query                                                      | Precedence                        |
 * | ---------------------------------------------------------- | --------------------------------- |
 * | Objects, templates, Namespaces, Secrets, ProviderConfigs   | The snapshot, then the fallback   |
 * | Workspaces, and a WorkspaceTemplateApply that both contain | The fallback, then the snapshot   |
 * | Secret writers                                             | The union                         |
 * | Referrers, CaptMachineSets, similar names, cycles          | The snapshot only                 |
 * | Owners of a WorkspaceTemplateApply                         | `referrers`, else the fallback    |
 * | Schemas and CAPT features                                  | `crds` if set, else the fallback  |
 */
export class SnapshotReader implements ResourceReader {
  readonly #snapshot: Snapshot;
  readonly #fallback: ResourceReader | undefined;
  readonly #indexes: SnapshotIndexes;
  readonly #summariesByTemplate = new WeakMap<KubeObject, Promise<TemplateSummary>>();
  readonly #getPlannedOutputs = once(() => PlannedOutputs.compute(this.#indexes.listApplySources(), this));
  readonly #detectFeatures = once(() => {
    const schemasByVersion = this.#snapshot.crds?.get(MACHINE_TEMPLATE)?.schemas ?? {};
    return detectCaptFeatures(Object.keys(schemasByVersion), Object.values(schemasByVersion)[0]);
  });

  constructor(snapshot: Snapshot = {}, fallback?: ResourceReader) {
    this.#snapshot = snapshot;
    this.#fallback = fallback;
    this.#indexes = createSnapshotIndexes(snapshot);
  }

  async getObject(query: ObjectQuery, deadline: number): ReadPromise<KubeObject> {
    const object = await this.#snapshot.findObject?.(query.resource, query);
    if (object || this.#snapshot.isComplete?.(query.resource, query.namespace)) return toLookupResult(object);
    return this.#fallback?.getObject(query, deadline) ?? ABSENT;
  }

  async getNamespace(name: string, deadline: number): ReadPromise<KubeObject> {
    const namespace = this.#indexes.getContextObjects(NAMESPACE).get(name);
    if (!namespace) return this.#fallback?.getNamespace(name, deadline) ?? ABSENT;
    // The API server adds this label to every Namespace.
    return toLookupResult(
      withNestedField(namespace, ['metadata', 'labels', 'kubernetes.io/metadata.name'], name),
    );
  }

  async isNamespaceTerminating(name: string, deadline: number): ReadPromise<boolean> {
    return this.#fallback?.isNamespaceTerminating(name, deadline) ?? ABSENT;
  }

  async hasSecret(name: NamespacedName, deadline: number): ReadPromise<true> {
    if (this.#indexes.getContextObjects(SECRET).has(getObjectKey(name))) return toLookupResult(true);
    return this.#fallback?.hasSecret(name, deadline) ?? ABSENT;
  }

  async checkAccess(user: UserInfo, attributes: ResourceAttributes, deadline: number): ReadPromise<boolean> {
    return this.#fallback?.checkAccess(user, attributes, deadline) ?? ABSENT;
  }

  async getSchema(kind: GroupVersionKind, deadline: number): ReadPromise<Schema> {
    const { crds } = this.#snapshot;
    if (!crds) return this.#fallback?.getSchema(kind, deadline) ?? ABSENT;
    return toLookupResult(crds.values().find((crd) => crd.kind === kind.kind)?.schemas[kind.version]);
  }

  async getCaptFeatures(deadline: number): ReadPromise<CaptFeatures> {
    if (this.#snapshot.crds) return toLookupResult(this.#detectFeatures());
    return this.#fallback?.getCaptFeatures(deadline) ?? ABSENT;
  }

  async areWorkspacesNamespaced(deadline: number): ReadPromise<boolean> {
    return this.#fallback?.areWorkspacesNamespaced(deadline) ?? ABSENT;
  }

  async getTemplateMetadata(name: NamespacedName, deadline: number): ReadPromise<TemplateMetadata> {
    const entry = this.#indexes.getTemplateStore().get(name);
    if (entry || this.#snapshot.isComplete?.(WORKSPACE_TEMPLATE, name.namespace))
      return toLookupResult(entry);
    const result = (await this.#fallback?.getTemplateMetadata(name, deadline)) ?? ABSENT;
    const mayExist = result.state === 'absent' && this.#snapshot.mayDefineTemplate?.(name);
    return mayExist ? toLookupResult({ isTerminating: false }) : result;
  }

  async getTemplateSummary(
    { namespace, name }: NamespacedName,
    deadline: number,
  ): ReadPromise<TemplateSummary> {
    const result = await this.getObject({ resource: WORKSPACE_TEMPLATE, namespace, name }, deadline);
    if (result.state !== 'found') return result;
    return toLookupResult(
      await this.#summariesByTemplate.getOrInsertComputed(result.value, (template) =>
        parseTemplate(template, deadline),
      ),
    );
  }

  parseModule(source: ModuleSource, deadline: number): ReadPromise<ModuleSummary> {
    return terraformParser.parseModule(source, deadline);
  }

  async listReferrers(template: DeletionTarget): ReadPromise<ReferrerList> {
    const references = template.templateKeys.flatMap(
      (key) => this.#indexes.getReferencesByTemplate().get(key) ?? [],
    );
    const referrers = new Set(references.map(({ referrer }) => referrer));
    return toLookupResult(toReferrerList([...referrers], template.namespace));
  }

  async listAppliesByWorkspace(workspace: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    return mergeApplies(
      this.#indexes.getAppliesByWorkspace().get(workspace.name),
      await this.#getApplyFallback()?.listAppliesByWorkspace(workspace, deadline),
    );
  }

  async listAppliesByTemplate(template: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    return mergeApplies(
      this.#indexes.getAppliesByTemplate().get(getResourceKey(WORKSPACE_TEMPLATE, template)),
      await this.#getApplyFallback()?.listAppliesByTemplate(template, deadline),
    );
  }

  async listApplyOwners(apply: NamespacedName, deadline: number): ReadPromise<Owner[]> {
    if (!this.#snapshot.referrers && this.#fallback) return this.#fallback.listApplyOwners(apply, deadline);
    const owners = this.#indexes.getOwnersByApply().get(getObjectKey(apply)) ?? [];
    return toLookupResult(
      owners.map(({ kind, object: { metadata } }) => ({
        resource: kind,
        name: metadata.name ?? '',
        uid: metadata.uid,
      })),
    );
  }

  async getWorkspace(name: NamespacedName, deadline: number): ReadPromise<KubeObject> {
    return this.#fallback?.getWorkspace(name, deadline) ?? ABSENT;
  }

  async getWorkspaceSummary(name: NamespacedName, deadline: number): ReadPromise<WorkspaceSummary> {
    const result = (await this.#fallback?.getWorkspaceSummary(name, deadline)) ?? ABSENT;
    if (result.state !== 'absent') return result;
    const workspace = this.#indexes.getContextObjects(WORKSPACE).get(name.name);
    return toLookupResult(workspace && WORKSPACES.transform(workspace));
  }

  async getProviderConfig(name: string, deadline: number): ReadPromise<ProviderConfigSummary> {
    const configsByName = this.#indexes.getContextObjects(PROVIDER_CONFIG);
    const providerConfig = configsByName.get(name);
    if (providerConfig) return toLookupResult(PROVIDER_CONFIGS.transform(providerConfig));
    const result = (await this.#fallback?.getProviderConfig(name, deadline)) ?? ABSENT;
    if (result.state !== 'absent' || configsByName.size === 0) return result;
    return toLookupResult(summarizeMissingProviderConfig(name, configsByName.keys()));
  }

  async listSecretWriters(secret: NamespacedName, deadline: number): ReadPromise<string[]> {
    const plannedWriters = (await this.#getPlannedOutputs()).listSecretWriters(secret);
    const result = (await this.#fallback?.listSecretWriters(secret, deadline)) ?? ABSENT;
    return toPartialResult([...plannedWriters, ...(getFoundValue(result) ?? [])], result);
  }

  findSimilarTemplateName({ namespace, name }: NamespacedName): string | undefined {
    return findClosestName(name, this.#indexes.getTemplateStore().listByNamespace(namespace));
  }

  listMachineSetNames(deployment: NamespacedName): string[] {
    const machineSets = this.#indexes.getMachineSetsByOwner().get(getObjectKey(deployment)) ?? [];
    return machineSets.map(({ object }) => getNamespacedName(object).name);
  }

  findInheritanceCycle(template: NamespacedName): string[] | undefined {
    return this.#snapshot.inheritanceCycles?.get(getObjectKey(template));
  }

  async findSimilarDependency(name: DependencyName): Promise<string | undefined> {
    return (await this.#getPlannedOutputs()).findSimilarName(name);
  }

  #getApplyFallback(): ResourceReader | undefined {
    return this.#snapshot.hasAllApplies ? undefined : this.#fallback;
  }
}

function mergeApplies(
  snapshotApplies: ApplySummary[] = [],
  fallbackResult: ReadResult<ApplySummary[]> = ABSENT,
): ReadResult<ApplySummary[]> {
  const applies = [...snapshotApplies, ...(getFoundValue(fallbackResult) ?? [])];
  const appliesByKey = new Map(applies.map((apply) => [getObjectKey(apply), apply]));
  return toPartialResult([...appliesByKey.values()], fallbackResult);
}

/** Returns `value`, marked as incomplete if `fallbackResult` failed or is incomplete. */
function toPartialResult<T>(value: T, fallbackResult: ReadResult<unknown>): ReadResult<T> {
  const partialError = fallbackResult.state === 'unknown' ? fallbackResult : fallbackResult.partialError;
  return { state: 'found', value, partialError };
}
