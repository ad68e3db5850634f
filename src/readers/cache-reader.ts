import { LRUCache } from 'lru-cache';
import { getReadKey } from '../cache/options.ts';
import { MACHINE_SET, PROVIDER_CONFIG, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import {
  ABSENT,
  isTerminating,
  type KubeObject,
  mapLookupResult,
  NAMESPACE,
  type NamespacedName,
  toLookupResult,
} from '../kube/objects.ts';
import type { ObjectQuery, ReadPromise, ResourceReader } from '../rule-api/resource-reader.ts';
import type {
  ApplySummary,
  DeletionTarget,
  ProviderConfigSummary,
  ReferrerList,
  TemplateMetadata,
  WorkspaceSummary,
} from '../rule-api/summaries.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import { findClosestName } from '../util/closest-match.ts';
import { getCaptInformerOptions, NAMESPACES, WORKSPACE_TEMPLATES } from './cache-entries.ts';
import type { ClusterCache } from './cluster-cache.ts';
import { ClusterReader } from './cluster-reader.ts';
import { PROVIDER_CONFIGS, summarizeMissingProviderConfig, WORKSPACES } from './provider-entries.ts';

const MAX_REUSED_TEMPLATES = 16;

/** The server's reader. Uses the informer caches where lag is harmless, and the API server otherwise. */
export class CacheReader extends ClusterReader implements ResourceReader {
  readonly cache: ClusterCache;
  readonly #reusedTemplates: LRUCache<string, KubeObject> | undefined;

  /** With `reuseTemplates`, a WorkspaceTemplate is read once, so the reader must be short-lived. */
  constructor(cache: ClusterCache, { reuseTemplates = false } = {}) {
    super(cache.cluster.liveClient);
    this.cache = cache;
    this.#reusedTemplates = reuseTemplates ? new LRUCache({ max: MAX_REUSED_TEMPLATES }) : undefined;
  }

  override async getObject(query: ObjectQuery, deadline: number): ReadPromise<KubeObject> {
    const templates = query.resource === WORKSPACE_TEMPLATE ? this.#reusedTemplates : undefined;
    const template = templates?.get(getReadKey(query, query));
    if (template) return toLookupResult(template);
    const result = await super.getObject(query, deadline);
    if (result.state === 'found') templates?.set(getReadKey(query, query), result.value);
    return result;
  }

  /**
   * The Namespace informer starts on the first call, so it runs only if the policy reads `namespaceObject`.
   */
  async getNamespace(name: string, deadline: number): ReadPromise<KubeObject> {
    const { cluster } = this.cache;
    const result = await cluster.getEntry(
      cluster.cache.getInformer(NAMESPACES),
      { namespace: '', name },
      deadline,
    );
    return mapLookupResult(result, ({ object }) => object);
  }

  async isNamespaceTerminating(name: string, deadline: number): ReadPromise<boolean> {
    const options = { resource: NAMESPACE, metadataOnly: true };
    return mapLookupResult(await this.client.get(options, { namespace: '', name }, deadline), isTerminating);
  }

  async hasSecret(): ReadPromise<true> {
    return ABSENT;
  }

  /**
   * Trusts a hit in a fresh informer cache, even after `RequestReader.disableCacheReads`. Only a miss is
   * read live, so `absent` is never stale.
   */
  async getTemplateMetadata(name: NamespacedName, deadline: number): ReadPromise<TemplateMetadata> {
    return this.cache.getTemplateMetadata(name) ?? this.client.getEntry(WORKSPACE_TEMPLATES, name, deadline);
  }

  async getTemplateSummary(
    { namespace, name }: NamespacedName,
    deadline: number,
  ): ReadPromise<TemplateSummary> {
    const result = await super.getObject({ resource: WORKSPACE_TEMPLATE, namespace, name }, deadline);
    if (result.state !== 'found') return result;
    return toLookupResult(await this.cache.templateSummaries.getOrParse(result.value, deadline));
  }

  async listReferrers(template: DeletionTarget, deadline: number): ReadPromise<ReferrerList> {
    return toLookupResult(await this.cache.referrerLister.listReferrers(template, deadline));
  }

  listAppliesByWorkspace(workspace: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    return this.cache.applyLister.listByWorkspace(workspace, deadline);
  }

  listAppliesByTemplate(template: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    return this.cache.applyLister.listByTemplate(template, deadline);
  }

  listApplyOwners(apply: NamespacedName, deadline: number): ReadPromise<Owner[]> {
    return this.cache.ownerLister.listOwners(apply, deadline);
  }

  async getWorkspaceSummary(name: NamespacedName, deadline: number): ReadPromise<WorkspaceSummary> {
    return mapLookupResult(await this.getWorkspace(name, deadline), WORKSPACES.transform);
  }

  async getProviderConfig(name: string, deadline: number): ReadPromise<ProviderConfigSummary> {
    const result = await this.getProviderObject(PROVIDER_CONFIG, { namespace: '', name }, deadline);
    if (result.state === 'found') return toLookupResult(PROVIDER_CONFIGS.transform(result.value));
    if (result.state === 'unknown' || !this.client.discovery.getCachedResource(PROVIDER_CONFIG))
      return result;
    const existingNames = this.cache.providerConfigInformer.store.listByNamespace('').keys();
    return toLookupResult(summarizeMissingProviderConfig(name, existingNames));
  }

  listSecretWriters(secret: NamespacedName, deadline: number): ReadPromise<string[]> {
    return this.cache.secretWriterLister.listWriters(secret, deadline);
  }

  findSimilarTemplateName({ namespace, name }: NamespacedName): string | undefined {
    return findClosestName(name, this.cache.templateInformer.store.listByNamespace(namespace));
  }

  /** The names appear only in a remediation, so stale ones are acceptable. */
  listMachineSetNames(deployment: NamespacedName): string[] {
    const { store } = this.cache.cluster.cache.getInformer(getCaptInformerOptions(MACHINE_SET));
    return [...store.listByNamespace(deployment.namespace).values()]
      .filter((machineSet) => machineSet.owner?.name === deployment.name && !machineSet.isTerminating)
      .map(({ name }) => name);
  }
}
