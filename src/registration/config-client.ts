import { type InformerOptions, toCacheEntry } from '../cache/options.ts';
import type { CacheEntry } from '../cache/store.ts';
import { type ApiClient, getApiPath } from '../cluster/client.ts';
import { ApiError, ignoreNotFound } from '../kube/api-error.ts';
import { getAnnotation, type KubeObject, type VersionedResource } from '../kube/objects.ts';
import { CONFIGURATION_NAME, CONFIGURATION_RESOURCES, SECRET_PATHS_ANNOTATION } from './configurations.ts';

export interface ClientConfig {
  caBundle?: string;
  url?: string;
  service?: { path?: string };
}

export interface WebhookEntry {
  name: string;
  clientConfig: ClientConfig;
}

/** The fields of a MutatingWebhookConfiguration or ValidatingWebhookConfiguration that the reconciler reads. */
export interface WebhookConfig extends CacheEntry {
  hasSecretPathsAnnotation: boolean;
  webhooks: WebhookEntry[];
  managedFields: { manager?: string }[];
}

export interface WebhookConfigPatch {
  webhooks?: WebhookEntry[];
  managedFields?: WebhookConfig['managedFields'];
}

/** The API server derives the field manager from the User-Agent header. */
export const FIELD_MANAGER = 'capt-webhook';

export const CONFIG_INFORMER_OPTIONS = Object.values(CONFIGURATION_RESOURCES).map((resource) => ({
  resource,
  name: CONFIGURATION_NAME,
  transform: toWebhookConfig,
})) satisfies InformerOptions<WebhookConfig>[];

export function getWebhookConfig(
  client: ApiClient,
  resource: VersionedResource,
  signal: AbortSignal,
): Promise<WebhookConfig | undefined> {
  const path = getApiPath(resource, { name: CONFIGURATION_NAME });
  return client.requestJson({ path, signal }).then(toWebhookConfig, ignoreNotFound);
}

/** Merges `webhooks` into the configuration by `name`. Fails with 409 Conflict if `resourceVersion` is stale. */
export async function patchWebhookConfig(
  client: ApiClient,
  resource: VersionedResource,
  { resourceVersion }: CacheEntry,
  { webhooks, managedFields }: WebhookConfigPatch,
): Promise<WebhookConfig> {
  const path = getApiPath(resource, { name: CONFIGURATION_NAME });
  const body = { metadata: { resourceVersion, managedFields }, webhooks };
  const contentType = 'application/strategic-merge-patch+json';
  try {
    return toWebhookConfig(await client.requestJson({ method: 'PATCH', path, contentType, body }));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Redact secret segments: the status message may quote the configuration, and appears in logs and /readyz.
    throw new ApiError({ code: error.code, message: error.status.message?.replace(/[0-9a-f]{32}/g, '...') });
  }
}

function toWebhookConfig(object: KubeObject): WebhookConfig {
  const { webhooks = [] } = object as Partial<WebhookConfig>;
  return {
    ...toCacheEntry(object),
    hasSecretPathsAnnotation: getAnnotation(object, SECRET_PATHS_ANNOTATION) === 'true',
    webhooks: webhooks.map(({ name, clientConfig }) => ({ name, clientConfig })),
    managedFields: object.metadata.managedFields ?? [],
  };
}
