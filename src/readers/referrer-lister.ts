import type { Informer } from '../cache/informer.ts';
import type { ReadonlyStore } from '../cache/store.ts';
import { REFERRER_KINDS, type ReferrerKind, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import { TIMED_OUT } from '../cluster/unknown-result.ts';
import { type NamespacedName, toLookupResult } from '../kube/objects.ts';
import type { DeletionTarget, ReferrerList } from '../rule-api/summaries.ts';
import { withDeadline } from '../util/async.ts';
import { getReferrerInformerOptions, type ReferrerEntry, TEMPLATE_INDEX } from './cache-entries.ts';
import { ConsistentLister } from './consistent-lister.ts';
import { type OwnerLookup, toReferrerList } from './referrer-class.ts';
import { ReferrerClassifier, type ReferrerGroups } from './referrer-classifier.ts';

/**
 * The number of cached external referrers to confirm with GETs, per round. One GET is usually sufficient.
 * If neither round confirms a referrer, a LIST follows.
 */
const CONFIRMATION_BATCH_SIZES = [1, 16];

interface ReferrerSource {
  kind: ReferrerKind;
  informer: Informer<ReferrerEntry>;
  lister: ConsistentLister;
}

/** The cached referrers of one kind. */
interface CachedReferrers extends ReferrerSource, ReferrerGroups {
  isFresh: boolean;
  /** Whether a live read has differed from the cache. */
  isStale: boolean;
}

/** Lists the objects that refer to a template, with a result that does not depend on cache lag. */
export class ReferrerLister {
  readonly #client: LiveClient;
  readonly #sources: ReferrerSource[];

  constructor({ liveClient, cache }: Cluster) {
    this.#client = liveClient;
    this.#sources = REFERRER_KINDS.map((kind) => {
      const informer = cache.getInformer(getReferrerInformerOptions(kind));
      return { kind, informer, lister: new ConsistentLister(liveClient, informer) };
    });
  }

  async listReferrers(template: DeletionTarget, deadline: number): Promise<ReferrerList> {
    const classifier = new ReferrerClassifier(this.#client, template, this.#findCachedOwner, deadline);
    const cachedKinds = this.#sources
      .filter(({ kind }) => template.kind === WORKSPACE_TEMPLATE.kind || 'typedRefPaths' in kind)
      .map((source): CachedReferrers => {
        const { status, store } = source.informer;
        const groups = classifier.groupReferrers(status.isFresh ? listByTemplate(store, template) : []);
        return { ...source, ...groups, isFresh: status.isFresh, isStale: false };
      });
    for (const batchSize of CONFIRMATION_BATCH_SIZES)
      if (await confirmExternalReferrer(cachedKinds, batchSize, classifier))
        return mergeGroups(cachedKinds, template);

    const liveGroups = await Promise.all(
      cachedKinds.map((cachedKind) => listConsistently(cachedKind, template, classifier, deadline)),
    );
    // If the LIST of a kind fails, its cached referrers still count.
    const groups = cachedKinds.map((cachedKind, index) => liveGroups[index] ?? cachedKind);
    const unreadableKinds = cachedKinds.filter((_, index) => !liveGroups[index]).map(({ kind }) => kind.kind);
    return { ...mergeGroups(groups, template), unreadableKinds };
  }

  /** Returns undefined instead of `absent` on a cache miss, because a miss does not prove absence. */
  readonly #findCachedOwner: OwnerLookup = ({ resource, name, uid }, namespace) => {
    const informer = this.#sources.find(({ kind }) => kind === resource)?.informer;
    const entry = informer?.status.isFresh ? informer.store.get({ namespace, name }) : undefined;
    return entry && entry.uid === uid ? toLookupResult(entry) : undefined;
  };
}

function listByTemplate(
  store: ReadonlyStore<ReferrerEntry>,
  template: DeletionTarget,
): Iterable<ReferrerEntry> {
  const buckets = template.templateKeys.map((key) => store.listByIndex(TEMPLATE_INDEX, key));
  return buckets.length === 1 ? (buckets[0] ?? []) : new Set(buckets.flatMap((bucket) => [...bucket]));
}

function mergeGroups(groups: ReferrerGroups[], template: DeletionTarget): ReferrerList {
  const areInSameApplySet = groups.every((group) => group.externalReferrers.length === 0);
  const referrers = groups.flatMap((group) =>
    areInSameApplySet ? group.applySetReferrers : group.externalReferrers,
  );
  const isTruncated = groups.some((group) => group.isTruncated);
  return { ...toReferrerList(referrers, template.namespace), areInSameApplySet, isTruncated };
}

/**
 * Reads up to `batchSize` cached external referrers, and returns whether any is confirmed. Moves the
 * others out of `externalReferrers`.
 */
async function confirmExternalReferrer(
  cachedKinds: CachedReferrers[],
  batchSize: number,
  classifier: ReferrerClassifier,
): Promise<boolean> {
  const candidates = cachedKinds.flatMap((cachedKind) =>
    cachedKind.externalReferrers.slice(0, batchSize).map((referrer) => ({ cachedKind, referrer })),
  );
  const confirmations = await Promise.all(
    candidates.slice(0, batchSize).map(async ({ cachedKind, referrer }) => {
      const { referrerClass, isCacheStale } = await classifier.confirmReferrer(cachedKind.kind, referrer);
      if (referrerClass === 'external') return true;
      cachedKind.externalReferrers.splice(cachedKind.externalReferrers.indexOf(referrer), 1);
      if (referrerClass === 'sameApplySet') cachedKind.applySetReferrers.push(referrer);
      cachedKind.isStale ||= isCacheStale;
      return false;
    }),
  );
  return confirmations.includes(true);
}

/**
 * Groups the referrers of one kind from a consistent LIST. The LIST covers at least the template's
 * namespace, where the cache may lack a new referrer. Returns undefined if the LIST fails.
 */
async function listConsistently(
  { lister, informer, isFresh, isStale, isTruncated, externalReferrers, applySetReferrers }: CachedReferrers,
  template: DeletionTarget,
  classifier: ReferrerClassifier,
  deadline: number,
): Promise<ReferrerGroups | undefined> {
  const isInOtherNamespace = ({ namespace }: NamespacedName) => namespace !== template.namespace;
  const needsAllNamespaces = !isFresh || isTruncated || externalReferrers.some(isInOtherNamespace);
  const listPromise =
    needsAllNamespaces || isStale
      ? lister.listLive(needsAllNamespaces ? undefined : template.namespace)
      : lister.listFromCache(template.namespace);
  const result = await withDeadline(listPromise, deadline, TIMED_OUT);
  if (result.state === 'unknown') return undefined;
  if (result.state === 'absent') return classifier.groupReferrers([]);
  const groups = await classifier.groupWithLiveOwners(() => listByTemplate(result.value, template));
  if (needsAllNamespaces || result.value === informer.store) return groups;
  return {
    ...groups,
    applySetReferrers: [...groups.applySetReferrers, ...applySetReferrers.filter(isInOtherNamespace)],
  };
}
