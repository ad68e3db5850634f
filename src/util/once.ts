/**
 * Returns a function that calls `compute` on first use and caches the result, unless the result is
 * nullish.
 */
export function once<T>(compute: () => T): () => T {
  let cachedValue: T | undefined;
  return () => (cachedValue ??= compute());
}
