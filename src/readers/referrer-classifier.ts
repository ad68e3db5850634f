import type { ReferrerKind } from '../capt/kinds.ts';
import type { Owner } from '../capt/owners.ts';
import { getResourceKey } from '../capt/references.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import type { LookupResult, NamespacedName } from '../kube/objects.ts';
import type { DeletionTarget } from '../rule-api/summaries.ts';
import {
  getReferrerInformerOptions,
  hasActiveReference,
  type OwnedEntry,
  type ReferrerEntry,
  toOwnedEntry,
} from './cache-entries.ts';
import { classifyReferrer, type OwnerLookup, type ReferrerClass } from './referrer-class.ts';

/** Bounds memory use. One external referrer is sufficient to deny a DELETE. */
const MAX_REFERRERS_PER_KIND = 200;
const MAX_CONCURRENT_OWNER_READS = 16;

export interface ReferrerGroups {
  externalReferrers: ReferrerEntry[];
  applySetReferrers: ReferrerEntry[];
  /** Whether `externalReferrers` is incomplete. */
  isTruncated: boolean;
}

/**
 * Classifies the referrers of one `DeletionTarget`. Cached owners are sufficient to exclude a
 * referrer, but the class `external` requires a live read of its owners.
 */
export class ReferrerClassifier {
  readonly #client: LiveClient;
  readonly #template: DeletionTarget;
  readonly #findCachedOwner: OwnerLookup;
  readonly #deadline: number;
  readonly #liveOwnersByKey = new Map<string, LookupResult<OwnedEntry>>();

  constructor(client: LiveClient, template: DeletionTarget, findCachedOwner: OwnerLookup, deadline: number) {
    this.#client = client;
    this.#template = template;
    this.#findCachedOwner = findCachedOwner;
    this.#deadline = deadline;
  }

  /** Groups `referrers` using the owners that are cached or have already been read. */
  groupReferrers(referrers: Iterable<ReferrerEntry>): ReferrerGroups {
    const groups: ReferrerGroups = { externalReferrers: [], applySetReferrers: [], isTruncated: false };
    const { externalReferrers, applySetReferrers } = groups;
    for (const referrer of referrers) {
      const referrerClass = classifyReferrer(referrer, this.#template.applySetIds, this.#findOwner);
      if (referrerClass === 'external') {
        if (externalReferrers.length === MAX_REFERRERS_PER_KIND) return { ...groups, isTruncated: true };
        externalReferrers.push(referrer);
      } else if (referrerClass === 'sameApplySet' && applySetReferrers.length < MAX_REFERRERS_PER_KIND)
        applySetReferrers.push(referrer);
    }
    return groups;
  }

  /**
   * Reads owners until one external referrer is confirmed or none remains. `listReferrers` is called
   * in each iteration, because a store's iterator is invalid after an `await`.
   */
  async groupWithLiveOwners(listReferrers: () => Iterable<ReferrerEntry>): Promise<ReferrerGroups> {
    for (;;) {
      const groups = this.groupReferrers(listReferrers());
      const unreadOwners = groups.externalReferrers
        .slice(0, MAX_CONCURRENT_OWNER_READS)
        .map((referrer) => this.#findUnreadOwner(referrer));
      if (unreadOwners.length === 0 || unreadOwners.includes(undefined)) return groups;
      await Promise.all(unreadOwners.map(async (owner) => owner && this.#readOwner(owner)));
    }
  }

  /** Classifies a cached external referrer from a live read. It remains `external` if the read fails. */
  async confirmReferrer(
    kind: ReferrerKind,
    cachedEntry: ReferrerEntry,
  ): Promise<{ referrerClass: ReferrerClass; isCacheStale: boolean }> {
    const result = await this.#client.getEntry(getReferrerInformerOptions(kind), cachedEntry, this.#deadline);
    if (result.state === 'unknown') return { referrerClass: 'external', isCacheStale: false };
    if (result.state === 'absent' || !hasActiveReference(result.value, this.#template.templateKeys))
      return { referrerClass: 'terminating', isCacheStale: true };
    const { externalReferrers, applySetReferrers } = await this.groupWithLiveOwners(() => [result.value]);
    const isCacheStale = result.value.resourceVersion !== cachedEntry.resourceVersion;
    if (externalReferrers.length > 0) return { referrerClass: 'external', isCacheStale };
    return { referrerClass: applySetReferrers.length > 0 ? 'sameApplySet' : 'terminating', isCacheStale };
  }

  readonly #findOwner: OwnerLookup = (owner, namespace) =>
    this.#liveOwnersByKey.get(getOwnerKey(owner, namespace)) ?? this.#findCachedOwner(owner, namespace);

  #findUnreadOwner(referrer: ReferrerEntry): (Owner & NamespacedName) | undefined {
    let unreadOwner: (Owner & NamespacedName) | undefined;
    classifyReferrer(referrer, this.#template.applySetIds, (owner, namespace) => {
      const result = this.#liveOwnersByKey.get(getOwnerKey(owner, namespace));
      if (!result) unreadOwner = { ...owner, namespace };
      return result;
    });
    return unreadOwner;
  }

  async #readOwner(owner: Owner & NamespacedName): Promise<void> {
    const { resource, namespace, name } = owner;
    const options = { resource, metadataOnly: true, transform: toOwnedEntry };
    const result = await this.#client.getEntry(options, { namespace, name }, this.#deadline);
    this.#liveOwnersByKey.set(getOwnerKey(owner, namespace), result);
  }
}

function getOwnerKey({ resource, name }: Owner, namespace: string): string {
  return getResourceKey(resource, { namespace, name });
}
