import { TEMPLATE_REF_KINDS, CLUSTER_API_KINDS, MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { getResourceKey } from '../capt/references.ts';
import type { Runnable } from '../manager/manager.ts';
import type { Policy } from '../policy/policy.ts';
import {
  type CaptEntry,
  getCaptInformerOptions,
  getReferrerInformerOptions,
  hasActiveReference,
  TEMPLATE_INDEX,
  type TemplateEntry,
} from '../readers/cache-entries.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import { AuditReconciler, type AuditTiming, DEFAULT_AUDIT_TIMING } from './audit-reconciler.ts';
import { watchReferrers, watchWorkspaceTemplates } from './watches.ts';

/** Runs an `AuditReconciler` for each CAPT kind of one cluster, while this replica is the leader. */
export class AuditController implements Runnable {
  readonly name = 'audit controller';
  readonly stage = 'leader';
  readonly cache: ClusterCache;
  readonly #getPolicy: () => Policy;
  readonly #timing: AuditTiming;
  /** Empty unless this replica is the leader. */
  #reconcilers: (AuditReconciler<TemplateEntry> | AuditReconciler<CaptEntry>)[] = [];

  constructor(cache: ClusterCache, getPolicy: () => Policy, timing = DEFAULT_AUDIT_TIMING) {
    this.cache = cache;
    this.#getPolicy = getPolicy;
    this.#timing = timing;
  }

  async run(signal: AbortSignal, onStarted: () => void): Promise<void> {
    const { cache } = this;
    onStarted();
    await cache.templateInformer.waitForSync(signal).catch(() => undefined);

    const templateReconciler = new AuditReconciler(
      cache.templateInformer,
      cache,
      this.#getPolicy,
      this.#timing,
    );
    watchWorkspaceTemplates(templateReconciler, cache, signal);
    const referrerReconcilers = TEMPLATE_REF_KINDS.map((kind) => {
      const informer = cache.cluster.cache.getInformer(getCaptInformerOptions(kind));
      const reconciler = new AuditReconciler(informer, cache, this.#getPolicy, this.#timing);
      watchReferrers(reconciler, kind, cache, signal);
      return reconciler;
    });
    this.#reconcilers = [templateReconciler, ...referrerReconcilers];
    await Promise.all(this.#reconcilers.map((reconciler) => reconciler.run(signal)));
    this.#reconcilers = [];
  }

  onPolicyChange(): void {
    for (const reconciler of this.#reconcilers) reconciler.scanAll();
  }

  countFaultyObjects(): { kind: string; state: string; count: number }[] {
    return this.#reconcilers.flatMap((reconciler) =>
      Object.entries(reconciler.countByCondition()).map(([state, count]) => ({
        kind: reconciler.resource.kind,
        state,
        count,
      })),
    );
  }

  /** Each CaptMachineTemplate is either `in_use` or `unused`, and can also be `dangling` or `invalid`. */
  countMachineTemplates(): Record<string, number> {
    const informerFactory = this.cache.cluster.cache;
    const referrerStores = CLUSTER_API_KINDS.map(
      (kind) => informerFactory.getInformer(getReferrerInformerOptions(kind)).store,
    );
    const counts = { in_use: 0, unused: 0, dangling: 0, invalid: 0 };
    for (const template of informerFactory
      .getInformer(getCaptInformerOptions(MACHINE_TEMPLATE))
      .store.values()) {
      const templateKey = getResourceKey(MACHINE_TEMPLATE, template);
      const isInUse = referrerStores.some((store) =>
        [...store.listByIndex(TEMPLATE_INDEX, templateKey)].some((referrer) =>
          hasActiveReference(referrer, [templateKey]),
        ),
      );
      counts[isInUse ? 'in_use' : 'unused']++;
    }
    const reconciler = this.#reconcilers.find(({ resource }) => resource === MACHINE_TEMPLATE);
    return { ...counts, ...reconciler?.countByCondition() };
  }
}
