/** Returns an error message, or undefined if the check passes. */
export type HealthCheck = () => string | undefined;

/**
 * The named checks of one probe endpoint. The output has the format of kube-apiserver's
 * `/readyz?verbose`.
 */
export class HealthChecks {
  readonly #checksByName = new Map<string, HealthCheck>();

  add(name: string, check: HealthCheck): void {
    this.#checksByName.set(name, check);
  }

  run(): { isHealthy: boolean; lines: string[] } {
    const results = Array.from(this.#checksByName, ([name, check]) => ({ name, errorMessage: check() }));
    return {
      isHealthy: results.every(({ errorMessage }) => errorMessage === undefined),
      lines: results.map(({ name, errorMessage }) =>
        errorMessage === undefined ? `[+]${name} ok` : `[-]${name} failed: ${errorMessage}`,
      ),
    };
  }
}
