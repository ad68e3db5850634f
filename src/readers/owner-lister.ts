import { APPLY_OWNER_KINDS, type CaptKind } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import {
  getFoundValue,
  getObjectKey,
  type KubeObject,
  type LookupResult,
  type NamespacedName,
  toLookupResult,
} from '../kube/objects.ts';
import type { ReadPromise } from '../rule-api/resource-reader.ts';
import { type CaptEntry, getCaptInformerOptions, OWNED_APPLY_INDEX } from './cache-entries.ts';
import { MAX_CONFIRMATION_READS, MutationCache } from './mutation-cache.ts';

/** Lists the objects that CAPT reconciles through a given WorkspaceTemplateApply. */
export class OwnerLister {
  readonly #client: LiveClient;
  readonly #indexes: { kind: CaptKind; index: MutationCache<CaptEntry> }[];

  constructor({ liveClient, cache }: Cluster) {
    this.#client = liveClient;
    this.#indexes = APPLY_OWNER_KINDS.map((kind) => ({
      kind,
      index: new MutationCache(cache.getInformer(getCaptInformerOptions(kind)), OWNED_APPLY_INDEX),
    }));
  }

  recordAdmitted(ownerKind: CaptKind, object: KubeObject): void {
    const index = this.#indexes.find(({ kind }) => kind === ownerKind)?.index;
    index?.recordAdmitted(getCaptInformerOptions(ownerKind).transform(object));
  }

  listCachedOwners(apply: NamespacedName): LookupResult<Owner[]> | undefined {
    if (!this.#indexes.every(({ index }) => index.isComplete)) return undefined;
    return toLookupResult(
      this.#indexes.flatMap(({ kind, index }) =>
        selectOwners(index.listByKey(getObjectKey(apply)), kind, apply),
      ),
    );
  }

  async listOwners(apply: NamespacedName, deadline: number): ReadPromise<Owner[]> {
    const resultsByKind = await Promise.all(
      this.#indexes.map(async ({ kind, index }) => {
        const options = { ...getCaptInformerOptions(kind), namespace: apply.namespace };
        const readEntry = (cachedEntry: CaptEntry) => this.#client.getEntry(options, cachedEntry, deadline);
        const results: LookupResult<CaptEntry | CaptEntry[]>[] = index.isComplete
          ? await Promise.all(
              index.listByKey(getObjectKey(apply)).slice(0, MAX_CONFIRMATION_READS).map(readEntry),
            )
          : [await this.#client.listEntries(options, deadline)];
        const entries = results.flatMap((result) => getFoundValue(result) ?? []);
        return { results, owners: selectOwners(entries, kind, apply) };
      }),
    );
    return {
      ...toLookupResult(resultsByKind.flatMap(({ owners }) => owners)),
      partialError: resultsByKind
        .flatMap(({ results }) => results)
        .find((result) => result.state === 'unknown'),
    };
  }
}

function selectOwners(entries: CaptEntry[], resource: CaptKind, apply: NamespacedName): Owner[] {
  return entries
    .filter(({ isTerminating, ownedApplyName }) => !isTerminating && ownedApplyName === apply.name)
    .map(({ name, uid }) => ({ resource, name, uid }));
}
