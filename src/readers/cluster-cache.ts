import { LRUCache } from 'lru-cache';
import type { Informer } from '../cache/informer.ts';
import { APPLY, APPLY_OWNER_KINDS, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type AdmissionRequest, isRequestFor } from '../kube/admission.ts';
import {
  ABSENT,
  getNamespacedName,
  getObjectKey,
  type LookupResult,
  type NamespacedName,
  toLookupResult,
} from '../kube/objects.ts';
import type { CachedLookups } from '../rule-api/resource-reader.ts';
import type { ApplySummary, ProviderConfigSummary, WorkspaceSummary } from '../rule-api/summaries.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import { ApplyLister } from './apply-lister.ts';
import { APPLIES, type TemplateEntry, WORKSPACE_TEMPLATES } from './cache-entries.ts';
import { isCacheComplete } from './mutation-cache.ts';
import { OwnerLister } from './owner-lister.ts';
import {
  findWorkspaceEntry,
  PROVIDER_CONFIGS,
  type ProviderConfigEntry,
  type WorkspaceEntry,
  WORKSPACES,
} from './provider-entries.ts';
import { ReferrerLister } from './referrer-lister.ts';
import { SecretWriterLister } from './secret-writer-lister.ts';
import { TemplateSummaryCache } from './template-summaries.ts';

/**
 * How long an admitted UPDATE or DELETE is tracked. A cache that lags by more than this is no longer fresh.
 */
const PENDING_CHANGE_OPTIONS = { ttl: 30_000, ttlAutopurge: true };

/** The informers and listers of one cluster. The CRDs of provider-terraform need not be installed. */
export class ClusterCache implements CachedLookups {
  readonly cluster: Cluster;
  readonly templateInformer: Informer<TemplateEntry>;
  readonly providerConfigInformer: Informer<ProviderConfigEntry>;
  readonly applyLister: ApplyLister;
  readonly ownerLister: OwnerLister;
  readonly referrerLister: ReferrerLister;
  readonly secretWriterLister: SecretWriterLister;
  readonly templateSummaries = new TemplateSummaryCache();
  readonly #workspaceInformer: Informer<WorkspaceEntry>;
  /** Keys of the WorkspaceTemplates with an admitted DELETE. */
  readonly #pendingDeletes = new LRUCache<string, true>(PENDING_CHANGE_OPTIONS);
  /** For each WorkspaceTemplate with an admitted UPDATE, the resourceVersion that it replaces. */
  readonly #replacedVersions = new LRUCache<string, string>(PENDING_CHANGE_OPTIONS);

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.templateInformer = cluster.cache.getInformer(WORKSPACE_TEMPLATES);
    this.#workspaceInformer = cluster.cache.getInformer(WORKSPACES);
    this.providerConfigInformer = cluster.cache.getInformer(PROVIDER_CONFIGS);
    this.applyLister = new ApplyLister(cluster);
    this.ownerLister = new OwnerLister(cluster);
    this.referrerLister = new ReferrerLister(cluster);
    this.secretWriterLister = new SecretWriterLister(cluster);
  }

  /**
   * Records an admitted request for read-your-writes consistency, because a client's next request can
   * arrive before the watch event.
   */
  recordAdmitted(request: AdmissionRequest): void {
    const { dryRun, subResource, object, oldObject } = request;
    if (dryRun || subResource) return;
    if (oldObject && isRequestFor(WORKSPACE_TEMPLATE, request)) {
      const key = getObjectKey(getNamespacedName(oldObject));
      if (object) this.#replacedVersions.set(key, oldObject.metadata.resourceVersion);
      else this.#pendingDeletes.set(key, true);
    } else if (object && isRequestFor(APPLY, request)) {
      const entry = APPLIES.transform(object);
      this.applyLister.recordAdmitted(entry);
      this.secretWriterLister.recordAdmitted(entry);
    } else if (object) {
      const ownerKind = APPLY_OWNER_KINDS.find((kind) => isRequestFor(kind, request));
      if (ownerKind) this.ownerLister.recordAdmitted(ownerKind, object);
    }
  }

  getTemplateMetadata(name: NamespacedName): { state: 'found'; value: TemplateEntry } | undefined {
    const { status, store } = this.templateInformer;
    const entry =
      status.isFresh && !this.#pendingDeletes.has(getObjectKey(name)) ? store.get(name) : undefined;
    return entry && { state: 'found', value: entry };
  }

  getTemplateSummary(name: NamespacedName): LookupResult<TemplateSummary> | undefined {
    const cachedVersion = this.getTemplateMetadata(name)?.value.resourceVersion;
    const replacedVersion = this.#replacedVersions.get(getObjectKey(name)) ?? 0;
    const isLatestVersion = Number(cachedVersion) > Number(replacedVersion);
    const summary = isLatestVersion ? this.templateSummaries.get(name, cachedVersion) : undefined;
    return summary && toLookupResult(summary);
  }

  listAppliesByWorkspace(workspace: NamespacedName): LookupResult<ApplySummary[]> | undefined {
    return this.applyLister.listCachedByWorkspace(workspace);
  }

  listApplyOwners(apply: NamespacedName): LookupResult<Owner[]> | undefined {
    return this.ownerLister.listCachedOwners(apply);
  }

  getWorkspaceSummary(name: NamespacedName): LookupResult<WorkspaceSummary> | undefined {
    if (!isCacheComplete(this.#workspaceInformer)) return undefined;
    return toLookupResult(findWorkspaceEntry(this.#workspaceInformer.store, name));
  }

  getProviderConfig(name: string): LookupResult<ProviderConfigSummary> | undefined {
    const { status, store } = this.providerConfigInformer;
    if (status.isNotServed) return ABSENT;
    const entry = status.isFresh ? store.get({ namespace: '', name }) : undefined;
    return entry && toLookupResult(entry);
  }

  listSecretWriters(secret: NamespacedName): LookupResult<string[]> | undefined {
    return this.secretWriterLister.listCachedWriters(secret);
  }
}
