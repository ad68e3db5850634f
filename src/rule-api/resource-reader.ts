import type { CaptFeatures } from '../capt/features.ts';
import type { Owner } from '../capt/owners.ts';
import type { ResourceAttributes, UserInfo } from '../kube/admission.ts';
import type { Schema } from '../kube/crd.ts';
import type {
  GroupVersionKind,
  KubeObject,
  LookupResult,
  NamespacedName,
  Resource,
  UnknownResult,
} from '../kube/objects.ts';
import type { ModuleSummary } from '../terraform/module-summary.ts';
import type { ModuleSource } from '../terraform/parse.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import type {
  ApplySummary,
  DeletionTarget,
  ProviderConfigSummary,
  ReferrerList,
  TemplateMetadata,
  WorkspaceSummary,
} from './summaries.ts';

/** `partialError` is set if the value was found but may be incomplete. */
export type ReadResult<T> = LookupResult<T> & { partialError?: UnknownResult };

export type ReadPromise<T> = Promise<ReadResult<T>>;

export interface ObjectQuery extends NamespacedName {
  resource: Resource;
  metadataOnly?: boolean;
}

export interface DependencyName extends NamespacedName {
  kind: 'Secret' | 'Workspace';
}

/**
 * Reads the state that rules depend on. `CacheReader` serves the webhook, `ApiReader` serves the
 * commands from a cluster, and `SnapshotReader` serves them from manifests or listed objects.
 *
 * No method rejects: a failed read resolves to `unknown`. `absent` never comes from a stale cache.
 * A `deadline` is a `performance.now()` timestamp, after which the read resolves to `unknown`.
 *
 * Workspaces are cluster-scoped, except with CAPT's test CRDs. The `namespace` of a Workspace name is
 * therefore that of the object under evaluation.
 */
export interface ResourceReader {
  /** Defined only if the reader has informers. */
  readonly cache?: CachedLookups;

  /** Reads a whole object, which no cache stores. */
  getObject(query: ObjectQuery, deadline: number): ReadPromise<KubeObject>;
  getNamespace(name: string, deadline: number): ReadPromise<KubeObject>;
  isNamespaceTerminating(name: string, deadline: number): ReadPromise<boolean>;
  /** Always `absent` in the server, which has no permission to read users' Secrets. */
  hasSecret(name: NamespacedName, deadline: number): ReadPromise<true>;
  checkAccess(user: UserInfo, attributes: ResourceAttributes, deadline: number): ReadPromise<boolean>;

  /** Reads the schema of the installed CRD. */
  getSchema(kind: GroupVersionKind, deadline: number): ReadPromise<Schema>;
  getCaptFeatures(deadline: number): ReadPromise<CaptFeatures>;
  /** `absent` if the Workspace CRD is not installed. */
  areWorkspacesNamespaced(deadline: number): ReadPromise<boolean>;

  /** Checks that a WorkspaceTemplate exists, without reading its spec. */
  getTemplateMetadata(name: NamespacedName, deadline: number): ReadPromise<TemplateMetadata>;
  getTemplateSummary(name: NamespacedName, deadline: number): ReadPromise<TemplateSummary>;
  parseModule(source: ModuleSource, deadline: number): ReadPromise<ModuleSummary>;
  listReferrers(template: DeletionTarget, deadline: number): ReadPromise<ReferrerList>;

  /** Lists the WorkspaceTemplateApplies, in all namespaces, whose Workspace has this name. */
  listAppliesByWorkspace(workspace: NamespacedName, deadline: number): ReadPromise<ApplySummary[]>;
  listAppliesByTemplate(template: NamespacedName, deadline: number): ReadPromise<ApplySummary[]>;
  /** Lists the non-terminating objects that CAPT reconciles through this WorkspaceTemplateApply. */
  listApplyOwners(apply: NamespacedName, deadline: number): ReadPromise<Owner[]>;

  getWorkspace(name: NamespacedName, deadline: number): ReadPromise<KubeObject>;
  getWorkspaceSummary(name: NamespacedName, deadline: number): ReadPromise<WorkspaceSummary>;
  /** `absent` if the reader has no source of ProviderConfigs. A missing one has `exists: false`. */
  getProviderConfig(name: string, deadline: number): ReadPromise<ProviderConfigSummary>;
  /** Lists the names of the existing and planned Workspaces that write this Secret. */
  listSecretWriters(secret: NamespacedName, deadline: number): ReadPromise<string[]>;

  // The following methods cannot fail. A reader omits those for which it has no data.

  /** Finds the closest WorkspaceTemplate name in the same namespace. */
  findSimilarTemplateName?(name: NamespacedName): string | undefined;
  /** Lists the CaptMachineSets that a CaptMachineDeployment controls. */
  listMachineSetNames?(deployment: NamespacedName): string[];
  /** Finds the CaptMachineTemplates that extend each other in a cycle with this one. */
  findInheritanceCycle?(template: NamespacedName): string[] | undefined;
  /** Finds the closest name among the planned Secrets or Workspaces, unless `name` itself is planned. */
  findSimilarDependency?(name: DependencyName): Promise<string | undefined>;
}

/**
 * Synchronous lookups in the informer caches. A result may be stale, so it can allow a request but
 * never deny one. Each method returns undefined if the caches cannot serve the lookup.
 */
export interface CachedLookups {
  getTemplateMetadata(name: NamespacedName): LookupResult<TemplateMetadata> | undefined;
  getTemplateSummary(name: NamespacedName): LookupResult<TemplateSummary> | undefined;
  listAppliesByWorkspace(workspace: NamespacedName): LookupResult<ApplySummary[]> | undefined;
  listApplyOwners(apply: NamespacedName): LookupResult<Owner[]> | undefined;
  getWorkspaceSummary(name: NamespacedName): LookupResult<WorkspaceSummary> | undefined;
  getProviderConfig(name: string): LookupResult<ProviderConfigSummary> | undefined;
  listSecretWriters(secret: NamespacedName): LookupResult<string[]> | undefined;
}
