import type { Informer } from '../cache/informer.ts';
import type { InformerOptions } from '../cache/options.ts';
import { getWorkspaceName } from '../capt/applies.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import {
  getFoundValue,
  getObjectKey,
  type LookupResult,
  type NamespacedName,
  toLookupResult,
  type UnknownResult,
} from '../kube/objects.ts';
import type { ReadPromise } from '../rule-api/resource-reader.ts';
import { APPLIES, type ApplyEntry } from './cache-entries.ts';
import { isCacheComplete, MAX_CONFIRMATION_READS, MutationCache } from './mutation-cache.ts';
import { SECRET_INDEX, type WorkspaceEntry, WORKSPACES } from './provider-entries.ts';

const CACHE_INCOMPLETE: UnknownResult = {
  state: 'unknown',
  reason: 'the Workspace or WorkspaceTemplateApply cache is not synced',
};

/** Lists the Workspaces that write a connection Secret, including those that CAPT has yet to create. */
export class SecretWriterLister {
  readonly #client: LiveClient;
  readonly #workspaceInformer: Informer<WorkspaceEntry>;
  readonly #applyIndex: MutationCache<ApplyEntry>;

  constructor({ liveClient, cache }: Cluster) {
    this.#client = liveClient;
    this.#workspaceInformer = cache.getInformer(WORKSPACES);
    this.#applyIndex = new MutationCache(cache.getInformer(APPLIES), SECRET_INDEX);
  }

  recordAdmitted(entry: ApplyEntry): void {
    this.#applyIndex.recordAdmitted(entry);
  }

  listCachedWriters(secret: NamespacedName): LookupResult<string[]> | undefined {
    if (!this.#isCacheComplete()) return undefined;
    const secretKey = getObjectKey(secret);
    return toLookupResult(
      toWorkspaceNames(this.#listWorkspaces(secretKey), this.#listPendingApplies(secretKey)),
    );
  }

  /** The API server cannot select by Secret, so the candidates come from the caches and are read live. */
  async listWriters(secret: NamespacedName, deadline: number): ReadPromise<string[]> {
    const secretKey = getObjectKey(secret);
    const confirmWriters = async <T extends WorkspaceEntry | ApplyEntry>(
      options: InformerOptions<T>,
      candidates: T[],
    ) => {
      const results = await Promise.all(
        candidates
          .slice(0, MAX_CONFIRMATION_READS)
          .map((candidate) => this.#client.getEntry(options, candidate, deadline)),
      );
      return results
        .flatMap((result) => getFoundValue(result) ?? [])
        .filter((entry) => entry.secretKey === secretKey && !entry.isTerminating);
    };
    const [workspaces, applies] = await Promise.all([
      confirmWriters(WORKSPACES, this.#listWorkspaces(secretKey)),
      confirmWriters(APPLIES, this.#listPendingApplies(secretKey)),
    ]);
    return {
      ...toLookupResult(toWorkspaceNames(workspaces, applies)),
      partialError: this.#isCacheComplete() ? undefined : CACHE_INCOMPLETE,
    };
  }

  #listWorkspaces(secretKey: string): WorkspaceEntry[] {
    return [...this.#workspaceInformer.store.listByIndex(SECRET_INDEX, secretKey)];
  }

  #listPendingApplies(secretKey: string): ApplyEntry[] {
    return this.#applyIndex.listByKey(secretKey).filter(({ isApplied }) => !isApplied);
  }

  #isCacheComplete(): boolean {
    return isCacheComplete(this.#workspaceInformer) && this.#applyIndex.isComplete;
  }
}

function toWorkspaceNames(workspaces: NamespacedName[], applies: NamespacedName[]): string[] {
  return [...workspaces.map(({ name }) => name), ...applies.map(({ name }) => getWorkspaceName(name))];
}
