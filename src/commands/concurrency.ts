import pLimit from 'p-limit';

/** This number of concurrent evaluations saturates the connections to the API server. */
const MAX_CONCURRENT_EVALUATIONS = 16;

export function evaluateConcurrently<T, R>(items: T[], evaluateItem: (item: T) => Promise<R>): Promise<R[]> {
  return pLimit(MAX_CONCURRENT_EVALUATIONS).map(items, evaluateItem);
}
