/** Deduplicates concurrent reads that have the same key, like Go's `singleflight`. */
export class SingleFlight<T> {
  readonly #promisesByKey = new Map<string, Promise<T>>();

  /**
   * A read that is already in flight may predate this call, so its result is returned only if
   * `isReusable` accepts the result. Otherwise the result comes from a read that starts after this call.
   */
  async do(key: string, startRead: () => Promise<T>, isReusable?: (result: T) => boolean): Promise<T> {
    const inFlightPromise = this.#promisesByKey.get(key);
    if (inFlightPromise) {
      const result = await inFlightPromise;
      if (isReusable?.(result)) return result;
    }
    return this.#promisesByKey.getOrInsertComputed(key, () =>
      startRead().finally(() => this.#promisesByKey.delete(key)),
    );
  }
}
