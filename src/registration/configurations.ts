import { getApiVersion, type VersionedResource } from '../kube/objects.ts';
import { getWebhookPath, type WebhookDefinition, WEBHOOKS } from '../webhooks/definitions.ts';

export const CONFIGURATION_NAME = 'capt-webhook';
/** Enables secret paths for a webhook configuration whose webhooks have explicit paths or URLs. */
export const SECRET_PATHS_ANNOTATION = 'capt-webhook/secret-paths';

function createConfigurationResource(kind: string): VersionedResource {
  return { group: 'admissionregistration.k8s.io', version: 'v1', kind, plural: `${kind.toLowerCase()}s` };
}

export const CONFIGURATION_RESOURCES = {
  mutate: createConfigurationResource('MutatingWebhookConfiguration'),
  validate: createConfigurationResource('ValidatingWebhookConfiguration'),
};

/** Returns the MutatingWebhookConfiguration and the ValidatingWebhookConfiguration, in that order. */
export function buildWebhookConfigurations(getClientConfig: (path: string) => object) {
  return Object.entries(CONFIGURATION_RESOURCES).map(([action, resource]) => ({
    apiVersion: getApiVersion(resource),
    kind: resource.kind,
    metadata: { name: CONFIGURATION_NAME },
    webhooks: WEBHOOKS.filter((webhook) => (webhook.action === 'mutate') === (action === 'mutate')).map(
      (webhook) => buildWebhookEntry(webhook, getClientConfig(getWebhookPath(webhook))),
    ),
  }));
}

export function getWebhookName({ action, namePrefix = action, resource }: WebhookDefinition): string {
  return `${namePrefix}.${resource.kind.toLowerCase()}.${CONFIGURATION_NAME}`;
}

function buildWebhookEntry(webhook: WebhookDefinition, clientConfig: object) {
  const { resource, subresource, operations, failurePolicy, matchCondition } = webhook;
  return {
    name: getWebhookName(webhook),
    admissionReviewVersions: ['v1'],
    clientConfig,
    failurePolicy,
    sideEffects: 'None',
    timeoutSeconds: 10,
    rules: [
      {
        apiGroups: [resource.group],
        apiVersions: ['*'],
        resources: [subresource ? `${resource.plural}/${subresource}` : resource.plural],
        operations,
        scope: 'Namespaced',
      },
    ],
    ...(matchCondition && { matchConditions: [matchCondition] }),
  };
}
