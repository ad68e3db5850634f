import type { CaptFeatures } from '../capt/features.ts';
import { WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import type { ResourceAttributes, UserInfo } from '../kube/admission.ts';
import type { Schema } from '../kube/crd.ts';
import {
  getFoundValue,
  getObjectKey,
  type GroupVersionKind,
  type KubeObject,
  type LookupResult,
  type NamespacedName,
  type Resource,
} from '../kube/objects.ts';
import type { ModuleSummary } from '../terraform/module-summary.ts';
import type { ModuleSource } from '../terraform/parse.ts';
import type { TemplateSummary } from '../terraform/template-summary.ts';
import { LookupError, type LookupTarget } from './lookup-error.ts';
import type {
  CachedLookups,
  DependencyName,
  ObjectQuery,
  ReadPromise,
  ResourceReader,
} from './resource-reader.ts';
import type {
  ApplySummary,
  DeletionTarget,
  ProviderConfigSummary,
  ReferrerList,
  TemplateMetadata,
  WorkspaceSummary,
} from './summaries.ts';

interface Query<T> extends LookupTarget {
  /** Identifies the query for memoization. */
  key: string;
  read(source: ResourceReader, deadline: number): ReadPromise<T>;
}

/**
 * The rules' view of a `ResourceReader` during one request. Results are memoized. A method resolves
 * to undefined or `[]` for `absent`, and rejects with a `LookupError` for `unknown`.
 */
export class RequestReader {
  readonly #source: ResourceReader;
  readonly #deadline: number;
  #cache: CachedLookups | undefined;
  #hasUsedCache = false;
  // These maps are allocated on first use, because most requests need none of them.
  #resultsByKey: Map<string, Promise<unknown>> | undefined;
  /** The results of `memoize`, by function and then by context. */
  #derivedValues: Map<unknown, Map<object, Promise<unknown>>> | undefined;
  #errorsByMessage: Map<string, LookupError> | undefined;

  constructor(source: ResourceReader, deadline: number) {
    this.#source = source;
    this.#deadline = deadline;
    this.#cache = source.cache;
  }

  getObject(resource: Resource, { namespace, name }: NamespacedName): Promise<KubeObject | undefined> {
    return this.#getObject({ resource, namespace, name });
  }

  getMetadata(resource: Resource, { namespace, name }: NamespacedName): Promise<KubeObject | undefined> {
    return this.#getObject({ resource, namespace, name, metadataOnly: true });
  }

  getNamespace(name: string): Promise<KubeObject | undefined> {
    return this.#read({
      key: `namespace/${name}`,
      ...getNamespaceTarget(name),
      read: (source, deadline) => source.getNamespace(name, deadline),
    });
  }

  async isNamespaceTerminating(name: string): Promise<boolean> {
    const isTerminating = await this.#read({
      key: `namespaceTerminating/${name}`,
      description: `whether Namespace "${name}" is terminating`,
      read: (source, deadline) => source.isNamespaceTerminating(name, deadline),
    });
    return isTerminating ?? false;
  }

  async hasSecret(name: NamespacedName): Promise<boolean> {
    const exists = await this.#read({
      key: `secret/${getObjectKey(name)}`,
      description: describeObject('Secret', name),
      read: (source, deadline) => source.hasSecret(name, deadline),
    });
    return exists ?? false;
  }

  async checkAccess(user: UserInfo, attributes: ResourceAttributes): Promise<boolean> {
    const { verb, resource, name } = attributes;
    const isAllowed = await this.#read({
      key: `access/${JSON.stringify([user.username, attributes])}`,
      description: `whether the requester may ${verb} ${name ? describeTemplate(attributes) : resource}`,
      category: 'access',
      read: (source, deadline) => source.checkAccess(user, attributes, deadline),
    });
    return isAllowed ?? false;
  }

  getSchema(kind: GroupVersionKind): Promise<Schema | undefined> {
    return this.#read({
      key: `schema/${kind.kind}/${kind.version}`,
      description: `the schema of ${kind.kind}`,
      read: (source, deadline) => source.getSchema(kind, deadline),
    });
  }

  getCaptFeatures(): Promise<CaptFeatures | undefined> {
    return this.#read({
      key: 'captFeatures',
      description: 'the installed CAPT version',
      read: (source, deadline) => source.getCaptFeatures(deadline),
    });
  }

  /** Resolves to undefined if the Workspace CRD is not installed, or the input is only manifests. */
  areWorkspacesNamespaced(): Promise<boolean | undefined> {
    return this.#read({
      key: 'workspacesNamespaced',
      description: 'the scope of the Workspace CRD',
      read: (source, deadline) => source.areWorkspacesNamespaced(deadline),
    });
  }

  getTemplateMetadata(name: NamespacedName): Promise<TemplateMetadata | undefined> {
    return (
      this.#useCached(this.#cache?.getTemplateMetadata(name)) ??
      this.#read({
        key: `templateMetadata/${getObjectKey(name)}`,
        description: describeTemplate(name),
        category: 'templateRef',
        read: (source, deadline) => source.getTemplateMetadata(name, deadline),
      })
    );
  }

  getTemplateSummary(name: NamespacedName): Promise<TemplateSummary | undefined> {
    return (
      this.#useCached(this.#cache?.getTemplateSummary(name)) ??
      this.#read({
        key: `templateSummary/${getObjectKey(name)}`,
        description: `the Terraform module of ${describeTemplate(name)}`,
        read: (source, deadline) => source.getTemplateSummary(name, deadline),
      })
    );
  }

  /** `description` names the module in the `LookupError`. */
  parseModule(moduleSource: ModuleSource, description: string): Promise<ModuleSummary | undefined> {
    return this.#read({
      key: `module/${JSON.stringify([description, moduleSource])}`,
      description,
      read: (source, deadline) => source.parseModule(moduleSource, deadline),
    });
  }

  listReferrers(template: DeletionTarget): Promise<ReferrerList | undefined> {
    return this.#read({
      key: `referrers/${template.kind}/${getObjectKey(template)}`,
      description: `the referrers of ${template.kind} "${template.name}"`,
      read: (source, deadline) => source.listReferrers(template, deadline),
    });
  }

  listAppliesByWorkspace(workspace: NamespacedName): Promise<ApplySummary[]> {
    const applies =
      this.#useCached(this.#cache?.listAppliesByWorkspace(workspace)) ??
      this.#read({
        key: `appliesByWorkspace/${getObjectKey(workspace)}`,
        description: `the WorkspaceTemplateApplies of Workspace "${workspace.name}"`,
        read: (source, deadline) => source.listAppliesByWorkspace(workspace, deadline),
      });
    return applies.then(toList);
  }

  listAppliesByTemplate(template: NamespacedName): Promise<ApplySummary[]> {
    return this.#read({
      key: `appliesByTemplate/${getObjectKey(template)}`,
      description: `the WorkspaceTemplateApplies that use WorkspaceTemplate "${template.name}"`,
      read: (source, deadline) => source.listAppliesByTemplate(template, deadline),
    }).then(toList);
  }

  listApplyOwners(apply: NamespacedName): Promise<Owner[]> {
    const owners =
      this.#useCached(this.#cache?.listApplyOwners(apply)) ??
      this.#read({
        key: `applyOwners/${getObjectKey(apply)}`,
        description: `the owner of WorkspaceTemplateApply "${apply.name}"`,
        read: (source, deadline) => source.listApplyOwners(apply, deadline),
      });
    return owners.then(toList);
  }

  getWorkspace(name: NamespacedName): Promise<KubeObject | undefined> {
    return this.#read({
      key: `workspace/${getObjectKey(name)}`,
      description: `the spec of Workspace "${name.name}"`,
      read: (source, deadline) => source.getWorkspace(name, deadline),
    });
  }

  getWorkspaceSummary(name: NamespacedName): Promise<WorkspaceSummary | undefined> {
    return (
      this.#useCached(this.#cache?.getWorkspaceSummary(name)) ??
      this.#read({
        key: `workspaceSummary/${getObjectKey(name)}`,
        description: `Workspace "${name.name}"`,
        read: (source, deadline) => source.getWorkspaceSummary(name, deadline),
      })
    );
  }

  getProviderConfig(name: string): Promise<ProviderConfigSummary | undefined> {
    return (
      this.#useCached(this.#cache?.getProviderConfig(name)) ??
      this.#read({
        key: `providerConfig/${name}`,
        description: `ProviderConfig "${name}"`,
        read: (source, deadline) => source.getProviderConfig(name, deadline),
      })
    );
  }

  listSecretWriters(secret: NamespacedName): Promise<string[]> {
    const workspaceNames =
      this.#useCached(this.#cache?.listSecretWriters(secret)) ??
      this.#read({
        key: `secretWriters/${getObjectKey(secret)}`,
        description: `which Workspaces write ${describeObject('Secret', secret)}`,
        read: (source, deadline) => source.listSecretWriters(secret, deadline),
      });
    return workspaceNames.then(toList);
  }

  findSimilarTemplateName(name: NamespacedName): string | undefined {
    return this.#source.findSimilarTemplateName?.(name);
  }

  listMachineSetNames(deployment: NamespacedName): string[] {
    return this.#source.listMachineSetNames?.(deployment) ?? [];
  }

  async findSimilarDependency(name: DependencyName): Promise<string | undefined> {
    return this.#source.findSimilarDependency?.(name);
  }

  /** Calls `derive(context)` once for all rules, and again after `disableCacheReads`. */
  memoize<Context extends object, T>(derive: (context: Context) => Promise<T>, context: Context): Promise<T> {
    const valuesByContext = (this.#derivedValues ??= new Map()).getOrInsertComputed(derive, () => new Map());
    return valuesByContext.getOrInsertComputed(context, derive) as Promise<T>;
  }

  /** Whether any result so far came from `ResourceReader.cache`, and may therefore be stale. */
  get hasUsedCache(): boolean {
    return this.#hasUsedCache;
  }

  /**
   * Stops using `ResourceReader.cache` and discards the values of `memoize`. Later lookups call the methods
   * of the `ResourceReader`, which may still use an informer: for example,
   * `CacheReader.getTemplateMetadata` trusts a hit in a fresh cache.
   */
  disableCacheReads(): void {
    if (this.#cache) this.#derivedValues = this.#cache = undefined;
  }

  /** The distinct failed lookups, including partial failures. */
  get errors(): LookupError[] {
    return this.#errorsByMessage ? [...this.#errorsByMessage.values()] : [];
  }

  /** Adds `error` to `errors` if it is a `LookupError`, and rethrows it otherwise. */
  recordError(error: unknown, ruleId?: string): undefined {
    if (!(error instanceof LookupError)) throw error;
    const recordedError = (this.#errorsByMessage ??= new Map()).getOrInsert(error.message, error);
    if (ruleId) recordedError.ruleIds.add(ruleId);
  }

  #getObject(query: ObjectQuery): Promise<KubeObject | undefined> {
    const { resource, metadataOnly } = query;
    return this.#read({
      key: `${metadataOnly ? 'metadata' : 'object'}/${resource.plural}/${getObjectKey(query)}`,
      description: (metadataOnly ? '' : 'the spec of ') + describeObject(resource.kind, query),
      read: (source, deadline) => source.getObject(query, deadline),
    });
  }

  #useCached<T>(result: LookupResult<T> | undefined): Promise<T | undefined> | undefined {
    if (!result || result.state === 'unknown') return undefined;
    this.#hasUsedCache = true;
    return Promise.resolve(getFoundValue(result));
  }

  #read<T>(query: Query<T>): Promise<T | undefined> {
    return (this.#resultsByKey ??= new Map()).getOrInsertComputed(query.key, async () => {
      const result = await query.read(this.#source, this.#deadline);
      if (result.state === 'unknown') throw new LookupError(query, result);
      if (result.partialError) this.recordError(new LookupError(query, result.partialError));
      return getFoundValue(result);
    }) as Promise<T | undefined>;
  }
}

export function getNamespaceTarget(name: string): LookupTarget {
  return { description: `Namespace "${name}" for the policy`, category: 'namespace' };
}

function describeObject(kind: string, { namespace, name }: Partial<NamespacedName>): string {
  return namespace ? `${kind} "${name}" in namespace "${namespace}"` : `${kind} "${name}"`;
}

function describeTemplate(name: Partial<NamespacedName>): string {
  return describeObject(WORKSPACE_TEMPLATE.kind, name);
}

function toList<T>(items: T[] | undefined): T[] {
  return items ?? [];
}
