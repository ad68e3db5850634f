import type { Informer } from '../cache/informer.ts';
import { APPLY_KINDS, type CaptKind, MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import { isValidTemplateRef } from '../capt/references.ts';
import { evaluateErrors } from '../engine/index.ts';
import { getObjectKey, type NamespacedName, type Resource } from '../kube/objects.ts';
import { WorkQueue } from '../manager/work-queue.ts';
import type { Policy } from '../policy/policy.ts';
import type { CaptEntry, TemplateEntry } from '../readers/cache-entries.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import type { RuleMeta } from '../rule-api/rule.ts';
import { immutableSpecRule } from '../rules/machine-template.ts';
import { describeTemplate, missingReferenceRule, relatedMissingReferenceRule } from '../rules/references.ts';
import { BackgroundScanner } from './background-scanner.ts';
import { ConditionRecorder } from './conditions.ts';
import { ReferenceChecker } from './reference-checker.ts';

export interface AuditTiming {
  /** The delay before a dangling reference is reported. A GitOps tool may create the WorkspaceTemplate last. */
  graceMs: number;
  /** The interval between Events for an active condition. The API server expires an Event after an hour. */
  repeatMs: number;
}

export const DEFAULT_AUDIT_TIMING: AuditTiming = { graceMs: 30_000, repeatMs: 1_800_000 };

/**
 * The poll interval for a WorkspaceTemplate that exists but is not in the informer cache, so that its
 * deletion may produce no watch event.
 */
const UNCACHED_TEMPLATE_POLL_MS = 5000;

/** The entry of a WorkspaceTemplate has only the fields of `TemplateEntry`. */
type AuditedEntry = TemplateEntry & Partial<CaptEntry>;

interface ObjectState extends NamespacedName {
  conditions: ConditionRecorder;
  /** The spec fingerprint when this leader first observed the object. */
  initialFingerprint: string | undefined;
  /** The `performance.now()` timestamp since which the WorkspaceTemplate is missing. */
  missingSince: number | undefined;
  /** Whether the next reconcile starts the scan that `scanAfterGracePeriod` requested. */
  hasDelayedScan: boolean;
}

/** Records Events on the stored objects of one kind, for one leader term. `watches.ts` enqueues the objects. */
export class AuditReconciler<T extends AuditedEntry = AuditedEntry> {
  readonly resource: Resource;
  readonly informer: Informer<T>;
  readonly referenceChecker: ReferenceChecker;
  readonly #cache: ClusterCache;
  readonly #getPolicy: () => Policy;
  readonly #timing: AuditTiming;
  readonly #queue: WorkQueue;
  readonly #scanner: BackgroundScanner<T>;
  readonly #statesByKey = new Map<string, ObjectState>();

  constructor(informer: Informer<T>, cache: ClusterCache, getPolicy: () => Policy, timing: AuditTiming) {
    this.resource = informer.options.resource;
    this.informer = informer;
    this.referenceChecker = new ReferenceChecker(cache);
    this.#cache = cache;
    this.#getPolicy = getPolicy;
    this.#timing = timing;
    this.#queue = new WorkQueue(cache.cluster.log);
    this.#scanner = new BackgroundScanner(cache, informer, getPolicy, (entry) => this.enqueue(entry));
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#queue.run(signal, (key) => this.#reconcile(key)), this.#scanner.run(signal)]);
  }

  /** Returns the state of `entry`, creating it on the first call. Only tracked objects are reconciled. */
  track(entry: T): ObjectState {
    return this.#statesByKey.getOrInsertComputed(getObjectKey(entry), () => ({
      namespace: entry.namespace,
      name: entry.name,
      conditions: new ConditionRecorder(this.#cache.cluster.events, this.resource, this.#timing.repeatMs),
      initialFingerprint: entry.fingerprint,
      missingSince: undefined,
      hasDelayedScan: false,
    }));
  }

  isTracked(name: NamespacedName): boolean {
    return this.#statesByKey.has(getObjectKey(name));
  }

  forget(entry: T): void {
    this.#statesByKey.delete(getObjectKey(entry));
    this.#scanner.forget(entry);
  }

  enqueue(name: NamespacedName): void {
    this.#queue.add(getObjectKey(name));
  }

  /** Queues `entry` for rule evaluation. The scanner enqueues a reconcile when the result is available. */
  scan(entry: T): void {
    this.#scanner.enqueue(entry);
  }

  scanAfterGracePeriod(entry: T): void {
    this.track(entry).hasDelayedScan = true;
    this.#queue.addAfter(getObjectKey(entry), this.#timing.graceMs);
  }

  scanAll(): void {
    for (const { entry, state } of this.#listActiveObjects()) {
      state.hasDelayedScan = false;
      this.scan(entry);
    }
  }

  /** Counts the objects with each condition that `resource` can have. */
  countByCondition(): Record<string, number> {
    let [dangling, invalid, drifted] = [0, 0, 0];
    for (const { entry, state } of this.#listActiveObjects()) {
      const scanResult = this.#scanner.getResult(entry);
      if (this.#getRemainingGraceMs(state) <= 0) dangling++;
      if (scanResult?.denialMessage) invalid++;
      if (scanResult?.driftMessage) drifted++;
    }
    if (this.resource === WORKSPACE_TEMPLATE) return { invalid };
    return APPLY_KINDS.includes(this.resource as CaptKind)
      ? { dangling, invalid, drifted }
      : { dangling, invalid };
  }

  async #reconcile(key: string): Promise<void> {
    const state = this.#statesByKey.get(key);
    const entry = state && this.informer.store.get(state);
    if (!state || !entry || entry.isTerminating) return;
    if (state.hasDelayedScan) {
      state.hasDelayedScan = false;
      return this.scan(entry);
    }

    const { conditions } = state;
    const referenceDelayMs = await this.#reconcileReference(entry, state);
    await conditions.setCondition(entry, 'changed', this.#describeSpecChange(entry, state));
    const scanResult = this.#scanner.getResult(entry);
    if (scanResult) {
      const { denialMessage, driftMessage } = scanResult;
      await conditions.setCondition(
        entry,
        'invalid',
        denialMessage && `The current rules would deny this object: ${denialMessage}`,
      );
      await conditions.setCondition(entry, 'drifted', driftMessage);
    }

    // During the grace period `dangling` is not updated, so its repeat delay could already have expired and
    // would requeue the object in a busy loop.
    const isInGracePeriod = state.missingSince !== undefined && referenceDelayMs < Infinity;
    const requeueAfterMs = Math.min(
      referenceDelayMs,
      isInGracePeriod ? Infinity : conditions.getRepeatDelayMs(entry),
    );
    if (requeueAfterMs < Infinity) this.#queue.addAfter(key, requeueAfterMs);
  }

  /** Updates the condition `dangling`, and returns the delay until it must be checked again. */
  async #reconcileReference(entry: T, state: ObjectState): Promise<number> {
    const templateRef =
      entry.templateRef && isValidTemplateRef(entry.templateRef) ? entry.templateRef : undefined;
    if (!templateRef || !(await this.referenceChecker.isMissing(templateRef))) {
      state.missingSince = undefined;
      await state.conditions.setCondition(entry, 'dangling', undefined);
      return templateRef && !this.referenceChecker.isCached(templateRef)
        ? UNCACHED_TEMPLATE_POLL_MS
        : Infinity;
    }

    state.missingSince ??= performance.now();
    const remainingGraceMs = this.#getRemainingGraceMs(state);
    if (remainingGraceMs > 0) return remainingGraceMs;
    const rule = this.resource === MACHINE_TEMPLATE ? missingReferenceRule : relatedMissingReferenceRule;
    const error = field.notFound(['spec'], {
      message: describeTemplate(templateRef, 'not found'),
      remediation: '',
    });
    await state.conditions.setCondition(entry, 'dangling', this.#getReportedMessage(rule, error, entry));
    return Infinity;
  }

  #describeSpecChange(entry: T, { initialFingerprint }: ObjectState): string | undefined {
    if (this.resource !== MACHINE_TEMPLATE || entry.fingerprint === initialFingerprint) return undefined;
    const message = `The spec was changed in place (new fingerprint ${entry.fingerprint?.slice(0, 8)}); machines created from this template may differ`;
    return this.#getReportedMessage(
      immutableSpecRule,
      field.forbidden(['spec'], { message, remediation: '' }),
      entry,
    );
  }

  /** Returns undefined if the policy or the object's annotations suppress `error`. */
  #getReportedMessage(rule: RuleMeta, error: FieldError, { annotations }: T): string | undefined {
    const target = { resource: this.resource, object: { metadata: { annotations } } };
    const { denials, warnings } = evaluateErrors(rule, [error], this.#getPolicy(), target);
    return (denials[0] ?? warnings[0])?.message;
  }

  #getRemainingGraceMs({ missingSince = Infinity }: ObjectState): number {
    return missingSince + this.#timing.graceMs - performance.now();
  }

  *#listActiveObjects(): Iterable<{ entry: T; state: ObjectState }> {
    for (const state of this.#statesByKey.values()) {
      const entry = this.informer.store.get(state);
      if (entry && !entry.isTerminating) yield { entry, state };
    }
  }
}
