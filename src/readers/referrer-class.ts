import { isCaptOwner, type Owner } from '../capt/owners.ts';
import type { ObjectReference } from '../capt/references.ts';
import type { LookupResult } from '../kube/objects.ts';
import type { ReferrerList } from '../rule-api/summaries.ts';
import type { OwnedEntry } from './cache-entries.ts';

/**
 * The effect of a referrer on a DELETE of its template.
 *
 * - `terminating` is ignored: the referrer or its CAPT owner is being deleted, or the reference is gone.
 * - `sameApplySet` triggers a warning: the same uninstall or prune may delete the referrer.
 * - `external` is any other referrer, and denies the request if the rule is in `deny` mode.
 */
export type ReferrerClass = 'terminating' | 'sameApplySet' | 'external';

/** Returns undefined if the owner has not been read. */
export type OwnerLookup = (owner: Owner, namespace: string) => LookupResult<OwnedEntry> | undefined;

/** Exceeds CAPT's deepest ownership chain, and terminates cycles of owner references. */
const MAX_OWNER_DEPTH = 8;

export function classifyReferrer(
  referrer: OwnedEntry,
  templateApplySetIds: readonly string[],
  findOwner: OwnerLookup,
): ReferrerClass {
  if (referrer.isTerminating) return 'terminating';
  let { applySetIds, owner } = referrer;
  for (let depth = 0; owner && depth < MAX_OWNER_DEPTH; depth++) {
    const result = findOwner(owner, referrer.namespace);
    if (!result || result.state === 'unknown') break;
    const ownerEntry = result.state === 'found' && result.value.uid === owner.uid ? result.value : undefined;
    // The WorkspaceTemplateApplies of a deleted control plane remain until Terraform has destroyed it.
    if (isCaptOwner(owner) && (!ownerEntry || ownerEntry.isTerminating)) return 'terminating';
    if (!ownerEntry) break;
    // CAPT creates its dependents, whereas Cluster API mostly adopts objects that a GitOps tool created.
    applySetIds = isCaptOwner(owner) ? ownerEntry.applySetIds : [...applySetIds, ...ownerEntry.applySetIds];
    ({ owner } = ownerEntry);
  }
  return applySetIds.some((id) => templateApplySetIds.includes(id)) ? 'sameApplySet' : 'external';
}

export function toReferrerList(referrers: ObjectReference[], templateNamespace: string): ReferrerList {
  const localReferrers = referrers.filter(({ namespace }) => namespace === templateNamespace);
  return {
    localReferrers,
    otherNamespaceCount: referrers.length - localReferrers.length,
    unreadableKinds: [],
  };
}
