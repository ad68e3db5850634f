import { readImageV8Flags } from '../../testenv/image.js';
import { waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, waitUntilRegistered } from '../../testenv/webhook.js';
import { INSTALL_MANIFESTS, startServiceAccountWebhook } from './api.js';
import { LoadBalancer } from './load-balancer.js';

export const SERVICE_HOST = 'capt-webhook.capt-webhook.svc';
export const CERT_SECRET_PATH = '/api/v1/namespaces/capt-webhook/secrets/capt-webhook-tls';

const deployment = INSTALL_MANIFESTS.find(({ kind }) => kind === 'Deployment');
export const [WEBHOOK_CONTAINER] = deployment.spec.template.spec.containers;
const nodeOptions = WEBHOOK_CONTAINER.env.find(({ name }) => name === 'NODE_OPTIONS').value;
/** `startWebhook` options that apply the image's V8 flags and the container's heap limit. */
export const CONTAINER_OPTIONS = {
  command: [process.execPath, ...readImageV8Flags(), EXECUTABLE, 'serve'],
  env: { ...process.env, NODE_OPTIONS: nodeOptions },
};

const REPLICA_ARGS = [
  '--cert-secret=capt-webhook/capt-webhook-tls',
  `--cert-hosts=${SERVICE_HOST}`,
  '--shutdown-delay=2s',
];

/**
 * Applies the RBAC objects and webhook configurations of deploy/install.yaml. `controlPlane` has no
 * kubelet, so an ExternalName Service and a `LoadBalancer` route calls to local replicas.
 */
export async function installWithLoadBalancer(controlPlane) {
  const loadBalancer = await LoadBalancer.start();
  const configurations = structuredClone(
    INSTALL_MANIFESTS.filter(({ kind }) => kind.endsWith('WebhookConfiguration')),
  );
  for (const { clientConfig } of configurations.flatMap(({ webhooks }) => webhooks)) {
    clientConfig.service.port = loadBalancer.port;
  }
  controlPlane.serviceAccountToken = await controlPlane.installServiceAccount();
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'capt-webhook', namespace: 'capt-webhook' },
    spec: { type: 'ExternalName', externalName: 'localhost' },
  };
  await controlPlane.apply([service, ...configurations]);

  async function startReplica(context, extraArgs = [], options = {}) {
    const replica = await startServiceAccountWebhook(controlPlane, {
      args: [...REPLICA_ARGS, ...extraArgs],
      ...options,
    });
    loadBalancer.endpoints.add(replica);
    context.after(() => {
      loadBalancer.endpoints.delete(replica);
      return replica.stop();
    });
    return replica;
  }

  /** Deletes the certificate Secret first, so that both replicas race to create it. */
  async function startTwoReplicas(context, extraArgs) {
    await controlPlane.request('DELETE', CERT_SECRET_PATH);
    const replicas = await Promise.all([startReplica(context, extraArgs), startReplica(context, extraArgs)]);
    await waitUntilRegistered(controlPlane);
    return replicas;
  }

  async function getCertificateData() {
    const { data = {} } = (await controlPlane.request('GET', CERT_SECRET_PATH)).body;
    return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  }

  const getCurrentPath = () => controlPlane.getRegisteredPath('validate.captmachinetemplate');
  const waitForPathRotation = (oldPath) =>
    waitUntil('the path to rotate', async () => (await getCurrentPath()) !== oldPath);
  return {
    loadBalancer,
    configurations,
    startReplica,
    startTwoReplicas,
    getCertificateData,
    getCurrentPath,
    waitForPathRotation,
  };
}
