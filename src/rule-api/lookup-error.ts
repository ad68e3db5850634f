import { getFoundValue, type LookupResult, type UnknownResult } from '../kube/objects.ts';
import { truncate } from '../util/text.ts';

/** The lookups whose failure a dedicated rule reports. The rule `unchecked` reports all others. */
export type LookupCategory = 'templateRef' | 'access' | 'namespace';

export interface LookupTarget {
  /** A noun phrase or clause that is printed after "could not check". */
  description: string;
  category?: LookupCategory;
}

/** A lookup resolved to `unknown`. */
export class LookupError extends Error {
  readonly category: LookupCategory | undefined;
  readonly isForbidden: boolean;
  /** The rules that could not be evaluated as a result. */
  readonly ruleIds = new Set<string>();

  constructor({ description, category }: LookupTarget, { reason, isForbidden = false }: UnknownResult) {
    super(`${truncate(description, 600)} (${reason})`);
    this.category = category;
    this.isForbidden = isForbidden;
  }
}

/** Returns undefined if `result` is `absent`, and throws a `LookupError` if it is `unknown`. */
export function unwrapLookup<T>(result: LookupResult<T>, description: string): T | undefined {
  if (result.state === 'unknown') throw new LookupError({ description }, result);
  return getFoundValue(result);
}
