import { hash, randomUUID } from 'node:crypto';
import type { CacheEntry } from '../cache/store.ts';
import { hasStatusCode } from '../kube/api-error.ts';
import { getApiVersion, type Resource, type VersionedResource } from '../kube/objects.ts';
import { truncate } from '../util/text.ts';
import { type ApiClient, getApiPath } from './client.ts';
import type { Discovery } from './discovery.ts';

const EVENT: VersionedResource = { group: '', version: 'v1', kind: 'Event', plural: 'events' };
const MAX_MESSAGE_LENGTH = 1000;

export interface EventSpec {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Index of the repeat interval. An unchanged warning creates one Event per interval. */
  period: number;
  /** False for a state observed at startup, which a previous leader may already have recorded. */
  isTransition: boolean;
}

export class EventRecorder {
  readonly #client: ApiClient;
  readonly #discovery: Discovery;

  constructor(client: ApiClient, discovery: Discovery) {
    this.#client = client;
    this.#discovery = discovery;
  }

  /**
   * The Event's name is a hash of its content, so a 409 Conflict identifies a duplicate. A duplicate is
   * dropped, unless `event.isTransition` is set.
   */
  async record(resource: Resource, involvedObject: CacheEntry, event: EventSpec): Promise<void> {
    const deduplicationKey = [involvedObject.uid, event.reason, event.message, event.period].join('\n');
    try {
      await this.#createEvent(resource, involvedObject, event, deduplicationKey);
    } catch (error) {
      if (!hasStatusCode(error, 409)) throw error;
      if (event.isTransition) await this.#createEvent(resource, involvedObject, event, randomUUID());
    }
  }

  async #createEvent(
    resource: Resource,
    { namespace, name, uid }: CacheEntry,
    event: EventSpec,
    deduplicationKey: string,
  ): Promise<void> {
    const apiVersion = await this.#discovery.withServedVersion(resource, async (versionedResource) =>
      getApiVersion(versionedResource),
    );
    const kind = this.#discovery.getCachedResource(resource)?.kind ?? resource.kind;
    const now = new Date().toISOString();
    const body = {
      metadata: { name: `capt-webhook.${hash('sha256', deduplicationKey).slice(0, 32)}` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      type: event.type,
      reason: event.reason,
      message: truncate(event.message, MAX_MESSAGE_LENGTH),
      source: { component: 'capt-webhook' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    await this.#client.requestJson({ method: 'POST', path: getApiPath(EVENT, { namespace }), body });
  }
}
