import { createStore, getReadKey, type InformerOptions } from '../cache/options.ts';
import type { CacheEntry, ReadonlyStore } from '../cache/store.ts';
import type { CaptFeatures } from '../capt/features.ts';
import { WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import { getResourceKey, isValidTemplateRef } from '../capt/references.ts';
import {
  ABSENT,
  getObjectKey,
  type KubeObject,
  type LookupResult,
  mapLookupResult,
  NAMESPACE,
  type NamespacedName,
  SECRET,
  toLookupResult,
} from '../kube/objects.ts';
import type { ObjectQuery, ReadPromise, ResourceReader } from '../rule-api/resource-reader.ts';
import type {
  ApplySummary,
  ProviderConfigSummary,
  ReferrerList,
  TemplateMetadata,
  WorkspaceSummary,
} from '../rule-api/summaries.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import { APPLIES, TEMPLATE_INDEX, WORKSPACE_INDEX, WORKSPACE_TEMPLATES } from './cache-entries.ts';
import { ClusterReader } from './cluster-reader.ts';
import {
  findWorkspaceEntry,
  PROVIDER_CONFIGS,
  SECRET_INDEX,
  summarizeMissingProviderConfig,
  WORKSPACES,
} from './provider-entries.ts';
import { parseTemplate } from './template-summaries.ts';

/** The commands' reader for a cluster. Reads each object and each list at most once, with no deadline. */
export class ApiReader extends ClusterReader implements ResourceReader {
  readonly #resultsByKey = new Map<unknown, Promise<unknown>>();

  override getObject(query: ObjectQuery): ReadPromise<KubeObject> {
    return this.#memoize(getReadKey(query, query), () => super.getObject(query, Infinity));
  }

  getNamespace(name: string): ReadPromise<KubeObject> {
    return this.getObject({ resource: NAMESPACE, namespace: '', name });
  }

  /** The commands evaluate manifests as if their namespace were active. */
  async isNamespaceTerminating(): ReadPromise<boolean> {
    return ABSENT;
  }

  async hasSecret(name: NamespacedName): ReadPromise<true> {
    if (!isValidTemplateRef(name)) return ABSENT;
    return mapLookupResult(
      await this.getObject({ resource: SECRET, metadataOnly: true, ...name }),
      () => true,
    );
  }

  override getCaptFeatures(): ReadPromise<CaptFeatures> {
    return this.#memoize('captFeatures', () => super.getCaptFeatures(Infinity));
  }

  override areWorkspacesNamespaced(): ReadPromise<boolean> {
    return this.#memoize('workspacesNamespaced', () => super.areWorkspacesNamespaced(Infinity));
  }

  async getTemplateMetadata({ namespace, name }: NamespacedName): ReadPromise<TemplateMetadata> {
    const result = await this.getObject({
      resource: WORKSPACE_TEMPLATE,
      metadataOnly: true,
      namespace,
      name,
    });
    return mapLookupResult(result, WORKSPACE_TEMPLATES.transform);
  }

  async getTemplateSummary({ namespace, name }: NamespacedName): ReadPromise<TemplateSummary> {
    const result = await this.getObject({ resource: WORKSPACE_TEMPLATE, namespace, name });
    if (result.state !== 'found') return result;
    return toLookupResult(await this.#memoize(result.value, () => parseTemplate(result.value, Infinity)));
  }

  /** The commands take referrers and owners from their input only. */
  async listReferrers(): ReadPromise<ReferrerList> {
    return ABSENT;
  }

  async listApplyOwners(): ReadPromise<Owner[]> {
    return ABSENT;
  }

  listAppliesByWorkspace({ name }: NamespacedName): ReadPromise<ApplySummary[]> {
    return this.#listByIndex(APPLIES, WORKSPACE_INDEX, name);
  }

  listAppliesByTemplate(template: NamespacedName): ReadPromise<ApplySummary[]> {
    return this.#listByIndex(APPLIES, TEMPLATE_INDEX, getResourceKey(WORKSPACE_TEMPLATE, template));
  }

  async getWorkspaceSummary(name: NamespacedName): ReadPromise<WorkspaceSummary> {
    const result = await this.#list(WORKSPACES);
    return result.state === 'found' ? toLookupResult(findWorkspaceEntry(result.value, name)) : result;
  }

  async getProviderConfig(name: string): ReadPromise<ProviderConfigSummary> {
    return mapLookupResult(
      await this.#list(PROVIDER_CONFIGS),
      (store) =>
        store.get({ namespace: '', name }) ??
        summarizeMissingProviderConfig(name, store.listByNamespace('').keys()),
    );
  }

  async listSecretWriters(secret: NamespacedName): ReadPromise<string[]> {
    const result = await this.#listByIndex(WORKSPACES, SECRET_INDEX, getObjectKey(secret));
    return mapLookupResult(result, (workspaces) => workspaces.map(({ name }) => name));
  }

  async #listByIndex<T extends CacheEntry>(
    options: InformerOptions<T>,
    indexName: string,
    key: string,
  ): ReadPromise<T[]> {
    return mapLookupResult(await this.#list(options), (store) => [...store.listByIndex(indexName, key)]);
  }

  #list<T extends CacheEntry>(options: InformerOptions<T>): Promise<LookupResult<ReadonlyStore<T>>> {
    return this.#memoize(options, async () =>
      mapLookupResult(await this.client.list(options, options.transform), (entries) =>
        createStore(entries, options),
      ),
    );
  }

  #memoize<T>(key: unknown, read: () => Promise<T>): Promise<T> {
    return this.#resultsByKey.getOrInsertComputed(key, read) as Promise<T>;
  }
}
