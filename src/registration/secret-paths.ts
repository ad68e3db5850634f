import { randomBytes } from 'node:crypto';
import {
  getClusterPathPrefix,
  getWebhookPath,
  type WebhookDefinition,
  WEBHOOKS,
} from '../webhooks/definitions.ts';
import type { ClientConfig, WebhookConfig, WebhookEntry } from './config-client.ts';
import { getWebhookName } from './configurations.ts';

// The API server sends no credentials to webhooks, but only the API server and cluster administrators can
// read a webhook configuration. A random last path segment therefore serves as a shared secret.

const SECRET_SEGMENT_PATTERN = /\/[0-9a-f]{32}$/;

export function getRegisteredPath({ clientConfig: { url, service } }: WebhookEntry): string {
  return url === undefined ? (service?.path ?? '/') : new URL(url).pathname;
}

export function hasSecretSegment(webhook: WebhookEntry): boolean {
  return SECRET_SEGMENT_PATTERN.test(getRegisteredPath(webhook));
}

/**
 * Returns the webhooks whose paths the reconciler rotates. An explicit path without a secret segment is
 * excluded, because the manifest may target a release without secret paths. `clientConfig.url` always
 * contains a path, so a URL-based configuration opts in with `SECRET_PATHS_ANNOTATION`.
 */
export function selectManagedWebhooks({ webhooks, hasSecretPathsAnnotation }: WebhookConfig): WebhookEntry[] {
  return webhooks.filter(
    (webhook) => hasSecretPathsAnnotation || getRegisteredPath(webhook) === '/' || hasSecretSegment(webhook),
  );
}

/** Generates one secret segment and returns a `clientConfig` patch for each of `webhooks`, keyed by name. */
export function buildSecretPathPatches(
  webhooks: WebhookEntry[],
  clusterName: string,
): Map<string, ClientConfig> {
  const secretSegment = `/${randomBytes(16).toString('hex')}`;

  function buildPatch({ name, clientConfig: { url, service } }: WebhookEntry): ClientConfig {
    if (url !== undefined) return { url: url.replace(SECRET_SEGMENT_PATTERN, '') + secretSegment };
    // `basePath` is empty if the manifest omits `path`, or in the case that `isMissingBasePath` detects.
    const basePath = service?.path?.replace(SECRET_SEGMENT_PATTERN, '').replace(/\/$/, '');
    return { service: { path: (basePath || getDefaultBasePath(name, clusterName)) + secretSegment } };
  }

  return new Map(webhooks.map((webhook) => [webhook.name, buildPatch(webhook)]));
}

/** A replica of an older release writes only the secret segment for a webhook that the release does not define. */
export function isMissingBasePath(webhook: WebhookEntry): boolean {
  const basePath = getRegisteredPath(webhook).replace(SECRET_SEGMENT_PATTERN, '');
  return basePath === '' && findDefinition(webhook.name) !== undefined;
}

function getDefaultBasePath(webhookName: string, clusterName: string): string {
  const definition = findDefinition(webhookName);
  return definition ? getClusterPathPrefix(clusterName) + getWebhookPath(definition) : '';
}

function findDefinition(webhookName: string): WebhookDefinition | undefined {
  return WEBHOOKS.find((definition) => getWebhookName(definition) === webhookName);
}
