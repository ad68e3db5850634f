import { distance } from 'fastest-levenshtein';
import { quote } from './text.ts';

/** Maximum number of edit distances computed per search, which bounds the cost for any input. */
const MAX_COMPARISONS = 2000;
/** Above this number of names, looking up every single-edit variant is cheaper than a linear scan. */
const MAX_LINEAR_SCAN_SIZE = 200;
const NAME_CHARACTERS = '-.0123456789abcdefghijklmnopqrstuvwxyz';

/**
 * Returns the candidate with the smallest edit distance to `text`, if the distance is small enough
 * for a typo. Ties are broken lexicographically.
 */
export function findClosestMatch(text: string, candidates: Iterable<string>): string | undefined {
  let closestMatch: string | undefined;
  let maxDistance = getMaxTypoDistance(text);
  let comparisonCount = 0;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - text.length) > maxDistance || candidate === text) continue;
    if (++comparisonCount > MAX_COMPARISONS) break;
    const editDistance = distance(text, candidate);
    if (editDistance > maxDistance) continue;
    if (editDistance < maxDistance || closestMatch === undefined || candidate < closestMatch) {
      closestMatch = candidate;
      maxDistance = editDistance;
    }
  }
  return closestMatch;
}

function getMaxTypoDistance(text: string): number {
  if (text.length < 4) return 1;
  return text.length < 16 ? 2 : 3;
}

/** Returns a "did you mean" remediation, or undefined if no candidate is close to `text`. */
export function formatSuggestion(text: string, candidates: Iterable<string>): string | undefined {
  const closestMatch = findClosestMatch(text, candidates);
  return closestMatch && `did you mean ${quote(closestMatch)}?`;
}

/**
 * Variant of `findClosestMatch` for object names. Above `MAX_LINEAR_SCAN_SIZE` names, only a name that
 * differs from `text` by a single edit is found.
 */
export function findClosestName(
  text: string,
  names: Pick<ReadonlySet<string>, 'size' | 'has' | 'keys'>,
): string | undefined {
  if (names.size <= MAX_LINEAR_SCAN_SIZE) return findClosestMatch(text, names.keys());
  return generateSingleEditVariants(text).find((variant) => variant !== text && names.has(variant));
}

/** Yields every transposition, deletion, substitution and insertion of one character. */
function* generateSingleEditVariants(text: string): Generator<string> {
  for (let index = 0; index < text.length; index++) {
    yield text.slice(0, index) + text.charAt(index + 1) + text.charAt(index) + text.slice(index + 2);
    yield text.slice(0, index) + text.slice(index + 1);
  }
  for (let index = 0; index <= text.length; index++) {
    for (const character of NAME_CHARACTERS) {
      yield text.slice(0, index) + character + text.slice(index + 1);
      yield text.slice(0, index) + character + text.slice(index);
    }
  }
}
