import type { CacheEntry } from '../cache/store.ts';
import type { EventRecorder } from '../cluster/event-recorder.ts';
import type { Resource } from '../kube/objects.ts';

/** `createdAt` is in milliseconds since the epoch. */
type InvolvedObject = CacheEntry & { createdAt?: number };

/** The Events that mark the start and the end of each condition. */
const CONDITION_EVENTS = {
  dangling: {
    warningReason: 'DanglingReference',
    recoveryReason: 'ReferenceResolved',
    recoveryMessage: 'The referenced WorkspaceTemplate exists',
  },
  changed: {
    warningReason: 'SpecChanged',
    recoveryReason: 'SpecRestored',
    recoveryMessage: 'The spec matches the initially observed spec',
  },
  invalid: {
    warningReason: 'InvalidSpec',
    recoveryReason: 'SpecValid',
    recoveryMessage: 'The spec passes the current rules',
  },
  drifted: {
    warningReason: 'WorkspaceDrift',
    recoveryReason: 'WorkspaceCurrent',
    recoveryMessage: 'The Workspaces match the rendered manifests',
  },
};
type ConditionType = keyof typeof CONDITION_EVENTS;

/** Records one object's Events: one per transition, and one per period while a condition is active. */
export class ConditionRecorder {
  readonly #events: EventRecorder;
  readonly #resource: Resource;
  readonly #periodMs: number;
  /**
   * The last message of each condition, and the index of its repeat period. Has no entry for a condition
   * that this leader has not evaluated yet.
   */
  readonly #statesByType: Partial<Record<ConditionType, { message: string | undefined; period: number }>> =
    {};

  constructor(events: EventRecorder, resource: Resource, periodMs: number) {
    this.#events = events;
    this.#resource = resource;
    this.#periodMs = periodMs;
  }

  /** `message` is undefined if the condition is not active. */
  async setCondition(
    object: InvolvedObject,
    type: ConditionType,
    message: string | undefined,
  ): Promise<void> {
    const previousState = this.#statesByType[type];
    // Periods start at the object's creation, or else at the epoch, so that all leaders agree on them.
    const period = Math.floor((Date.now() - (object.createdAt ?? 0)) / this.#periodMs);
    const isActive = message !== undefined;
    const hasChanged = message !== previousState?.message;
    if (hasChanged || (isActive && period !== previousState?.period)) {
      const { warningReason, recoveryReason, recoveryMessage } = CONDITION_EVENTS[type];
      await this.#events.record(this.#resource, object, {
        type: isActive ? 'Warning' : 'Normal',
        reason: isActive ? warningReason : recoveryReason,
        message: message ?? recoveryMessage,
        period,
        isTransition: hasChanged && previousState !== undefined,
      });
    }
    this.#statesByType[type] = { message, period };
  }

  /** Returns the time until the next period starts, or Infinity if no condition is active. */
  getRepeatDelayMs({ createdAt = 0 }: InvolvedObject): number {
    const periods = Object.values(this.#statesByType).flatMap(({ message, period }) =>
      message ? [period] : [],
    );
    return Math.max(1, createdAt + (Math.min(...periods) + 1) * this.#periodMs - Date.now());
  }
}
