import type { Informer } from '../cache/informer.ts';
import { getWorkspaceName } from '../capt/applies.ts';
import { WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import { getResourceKey } from '../capt/references.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import { TIMED_OUT } from '../cluster/unknown-result.ts';
import { isObjectName } from '../kube/names.ts';
import {
  type LookupResult,
  mapLookupResult,
  type NamespacedName,
  toLookupResult,
  type UnknownResult,
} from '../kube/objects.ts';
import type { ReadPromise } from '../rule-api/resource-reader.ts';
import type { ApplySummary } from '../rule-api/summaries.ts';
import { withDeadline } from '../util/async.ts';
import { APPLIES, type ApplyEntry, TEMPLATE_INDEX, WORKSPACE_INDEX } from './cache-entries.ts';
import { ConsistentLister } from './consistent-lister.ts';
import { MAX_CONFIRMATION_READS, MutationCache } from './mutation-cache.ts';

/** Lists the WorkspaceTemplateApplies of one cluster. */
export class ApplyLister {
  readonly #client: LiveClient;
  readonly #informer: Informer<ApplyEntry>;
  readonly #consistentLister: ConsistentLister<ApplyEntry>;
  readonly #workspaceIndex: MutationCache<ApplyEntry>;

  constructor({ liveClient, cache }: Cluster) {
    this.#client = liveClient;
    this.#informer = cache.getInformer(APPLIES);
    this.#consistentLister = new ConsistentLister(liveClient, this.#informer);
    this.#workspaceIndex = new MutationCache(this.#informer, WORKSPACE_INDEX);
  }

  recordAdmitted(entry: ApplyEntry): void {
    this.#workspaceIndex.recordAdmitted(entry);
  }

  listCachedByWorkspace({ name }: NamespacedName): LookupResult<ApplySummary[]> | undefined {
    return this.#workspaceIndex.isComplete ? toLookupResult(this.#workspaceIndex.listByKey(name)) : undefined;
  }

  /**
   * Lists the WorkspaceTemplateApplies whose Workspace is `workspace.name`. Always reads
   * `workspace.namespace` live, because the cache may lack a WorkspaceTemplateApply that was just created
   * there.
   */
  async listByWorkspace(workspace: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    const { store, status } = this.#informer;
    const applyNames = [workspace.name, `${workspace.name}-apply`].filter(
      (applyName) => getWorkspaceName(applyName) === workspace.name && isObjectName(applyName),
    );
    const isInOtherNamespace = ({ namespace }: NamespacedName) => namespace !== workspace.namespace;
    let partialError: UnknownResult | undefined;

    const readApply = async (applyName: NamespacedName): Promise<ApplySummary[]> => {
      const result = await this.#client.getEntry(APPLIES, applyName, deadline);
      if (result.state === 'found') return [result.value];
      if (result.state === 'absent' || result.isNotServed) return [];
      const cachedEntry = store.get(applyName);
      if (cachedEntry) return [{ ...cachedEntry, source: 'cache' }];
      partialError = result;
      return [];
    };
    const listOtherNamespaces = async (name: string): Promise<ApplySummary[]> => {
      const result = await this.#client.listEntries({ ...APPLIES, name }, deadline);
      if (result.state === 'unknown') partialError = result;
      return result.state === 'found' ? result.value.filter(isInOtherNamespace) : [];
    };

    const otherNamespaceReads = status.isFresh
      ? this.#workspaceIndex
          .listByKey(workspace.name)
          .filter(isInOtherNamespace)
          .toSorted((left, right) => Number(right.isApplied) - Number(left.isApplied))
          .slice(0, MAX_CONFIRMATION_READS)
          .map(readApply)
      : applyNames.map(listOtherNamespaces);
    const localReads = applyNames.map((name) => readApply({ namespace: workspace.namespace, name }));
    const applies = await Promise.all([...localReads, ...otherNamespaceReads]);
    return { ...toLookupResult(applies.flat()), partialError };
  }

  async listByTemplate(template: NamespacedName, deadline: number): ReadPromise<ApplySummary[]> {
    const result = this.#informer.status.isFresh
      ? toLookupResult(this.#informer.store)
      : await withDeadline(this.#consistentLister.listLive(), deadline, TIMED_OUT);
    const templateKey = getResourceKey(WORKSPACE_TEMPLATE, template);
    return mapLookupResult(result, (store) => [...store.listByIndex(TEMPLATE_INDEX, templateKey)]);
  }
}
