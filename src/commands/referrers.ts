import { REFERRER_KINDS } from '../capt/kinds.ts';
import type { Referrer } from '../capt/references.ts';
import { isManifest } from '../kube/manifest-validator.ts';
import type { ParsedManifest } from '../manifests/manifests.ts';

/** Returns the well-formed objects whose kind can refer to a template. */
export function extractReferrers(manifests: ParsedManifest[]): Referrer[] {
  return manifests.flatMap(({ resource, object }) => {
    const kind = REFERRER_KINDS.find((referrerKind) => referrerKind === resource);
    return kind && isManifest(object) ? [{ kind, object }] : [];
  });
}
