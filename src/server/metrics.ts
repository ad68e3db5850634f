import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from '@prometheus-io/client';
import type { Informer } from '../cache/informer.ts';
import type { CacheEntry } from '../cache/store.ts';
import type { Cluster } from '../cluster/cluster.ts';
import type { Finding, ValidationResult } from '../rule-api/finding.ts';

export type Sample = [labels: Record<string, string>, value: number];

/** A metric whose samples are computed at each scrape. */
interface CollectedMetric {
  name: string;
  help: string;
  labelNames?: string[];
  collectSamples: () => Sample[];
}

interface RequestCounts {
  inFlightCount: number;
  countsByStatusCode: Map<number, number>;
}

const LATENCY_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
/** Exported as 0 from startup: Prometheus computes no increase for a series that first appears at 1. */
const PREINITIALIZED_STATUS_CODES = [200, 408, 500, 503];

/** Label values come from constants or the administrator's configuration, never from an admission request. */
export class Metrics {
  readonly registry = new Registry();
  readonly #latencyHistogram = new Histogram({
    name: 'controller_runtime_webhook_latency_seconds',
    help: 'Latency of admission requests, in seconds.',
    labelNames: ['webhook'],
    buckets: LATENCY_BUCKETS,
    registers: [this.registry],
  });
  readonly #unreadableReviewCounter = new Counter({
    name: 'capt_webhook_unreadable_reviews_total',
    help: 'Admission requests that could not be decoded or evaluated. A webhook with failurePolicy Ignore allows them.',
    labelNames: ['webhook'],
    registers: [this.registry],
  });
  readonly #unknownCallerCounter = new Counter({
    name: 'capt_webhook_unknown_callers_total',
    help: 'Requests to a path that is not in any webhook configuration.',
    registers: [this.registry],
  });
  // Hot-path counts are plain numbers read at scrape time, because `Counter.inc` hashes its labels on every call.
  readonly #requestCountsByWebhook = new Map<string, RequestCounts>();
  readonly #decisionCountsByCluster = new Map<string, Record<'deny' | 'warn', Map<string, number>>>();

  constructor(clusters: Cluster[]) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    this.#registerAdmissionMetrics();
    this.#registerCacheMetrics(clusters);
    this.#registerLiveReadMetrics(clusters);
  }

  registerGauge({ name, help, labelNames = [], collectSamples }: CollectedMetric): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => replaceSamples(gauge, collectSamples()),
    });
  }

  /**
   * Returns a `startTimer` function for `webhook`. Each call of it counts one in-flight request, and
   * returns a function that records that request's latency and status code.
   */
  createRequestTimer(webhook: string): () => (statusCode: number) => void {
    const counts: RequestCounts = {
      inFlightCount: 0,
      countsByStatusCode: new Map(PREINITIALIZED_STATUS_CODES.map((statusCode) => [statusCode, 0])),
    };
    this.#requestCountsByWebhook.set(webhook, counts);
    const labels = { webhook };
    return () => {
      const startTime = performance.now();
      counts.inFlightCount++;
      return (statusCode) => {
        counts.inFlightCount--;
        this.#latencyHistogram.observe(labels, (performance.now() - startTime) / 1000);
        incrementCount(counts.countsByStatusCode, statusCode);
      };
    };
  }

  /** Initializes the series for `webhook` to 0 and returns a function that increments the series. */
  createUnreadableReviewCounter(webhook: string): () => void {
    this.#unreadableReviewCounter.inc({ webhook }, 0);
    return () => this.#unreadableReviewCounter.inc({ webhook });
  }

  countUnknownCaller(): void {
    this.#unknownCallerCounter.inc();
  }

  countDecisions(clusterName: string, { denials, warnings }: ValidationResult): void {
    if (denials.length + warnings.length === 0) return;
    const decisionCounts = this.#decisionCountsByCluster.getOrInsertComputed(clusterName, () => ({
      deny: new Map(),
      warn: new Map(),
    }));
    for (const ruleId of getUniqueRuleIds(denials)) incrementCount(decisionCounts.deny, ruleId);
    for (const ruleId of getUniqueRuleIds(warnings)) incrementCount(decisionCounts.warn, ruleId);
  }

  #registerCounter({ name, help, labelNames = [], collectSamples }: CollectedMetric): void {
    const counter: Counter = new Counter({
      name,
      help,
      labelNames,
      registers: [this.registry],
      collect: () => replaceSamples(counter, collectSamples()),
    });
  }

  #registerAdmissionMetrics(): void {
    this.registerGauge({
      name: 'controller_runtime_webhook_requests_in_flight',
      help: 'Admission requests currently being served.',
      labelNames: ['webhook'],
      collectSamples: () =>
        [...this.#requestCountsByWebhook].map(([webhook, { inFlightCount }]) => [{ webhook }, inFlightCount]),
    });
    this.#registerCounter({
      name: 'controller_runtime_webhook_requests_total',
      help: 'Admission requests by HTTP status code. A denial has code 200.',
      labelNames: ['webhook', 'code'],
      collectSamples: () =>
        [...this.#requestCountsByWebhook].flatMap(([webhook, { countsByStatusCode }]) =>
          [...countsByStatusCode].map(([statusCode, count]): Sample => [
            { webhook, code: String(statusCode) },
            count,
          ]),
        ),
    });
    this.#registerCounter({
      name: 'capt_webhook_decisions_total',
      help: 'Admission requests for which a rule returned a denial or a warning.',
      labelNames: ['cluster', 'rule', 'decision'],
      collectSamples: () =>
        [...this.#decisionCountsByCluster].flatMap(([cluster, decisionCounts]) =>
          Object.entries(decisionCounts).flatMap(([decision, countsByRule]) =>
            [...countsByRule].map(([rule, count]): Sample => [{ cluster, rule, decision }, count]),
          ),
        ),
    });
  }

  #registerCacheMetrics(clusters: Cluster[]): void {
    const registerInformerGauge = (
      name: string,
      help: string,
      getValue: (informer: Informer<CacheEntry>) => number,
    ) =>
      this.registerGauge({
        name,
        help,
        labelNames: ['cluster', 'resource'],
        collectSamples: () =>
          clusters.flatMap((cluster) =>
            [...cluster.cache.listInformers()]
              .filter(({ status }) => !status.isNotServed)
              .map((informer): Sample => [
                { cluster: cluster.name, resource: informer.options.resource.plural },
                getValue(informer),
              ]),
          ),
      });
    registerInformerGauge(
      'capt_webhook_cache_objects',
      'Objects in the informer cache.',
      ({ store }) => store.size,
    );
    registerInformerGauge(
      'capt_webhook_cache_synced',
      'Whether the initial list has completed.',
      ({ status }) => Number(status.hasSynced),
    );
    registerInformerGauge(
      'capt_webhook_cache_current',
      'Whether the watch is connected and the cache is considered fresh.',
      ({ status }) => Number(status.isFresh),
    );
    registerInformerGauge(
      'capt_webhook_cache_staleness_seconds',
      'Seconds since the informer last received data from the API server.',
      ({ status }) => status.idleMs / 1000,
    );
  }

  #registerLiveReadMetrics(clusters: Cluster[]): void {
    this.#registerCounter({
      name: 'capt_webhook_live_reads_total',
      help: 'Uncached reads from the API server.',
      labelNames: ['cluster', 'result'],
      collectSamples: () =>
        clusters.flatMap((cluster) =>
          Object.entries(cluster.liveClient.readCountsByState).map(([result, count]): Sample => [
            { cluster: cluster.name, result },
            count,
          ]),
        ),
    });
  }
}

export function getUniqueRuleIds(findings: readonly Finding[]): string[] {
  return findings.length === 0 ? [] : [...new Set(findings.map(({ rule }) => rule.id))];
}

function incrementCount<K>(countsByKey: Map<K, number>, key: K): void {
  countsByKey.set(key, (countsByKey.get(key) ?? 0) + 1);
}

function replaceSamples(
  metric: { reset(): void; remove(labels: object): void; inc(...sample: Sample): void },
  samples: Sample[],
): void {
  metric.reset();
  // `reset` sets an unlabeled metric to 0, which is incorrect when `samples` is empty.
  metric.remove({});
  for (const [labels, value] of samples) metric.inc(labels, value);
}
