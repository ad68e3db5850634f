import type { Informer } from '../cache/informer.ts';
import { toCacheEntry } from '../cache/options.ts';
import type { CacheEntry } from '../cache/store.ts';
import { getApiPath } from '../cluster/client.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { hasStatusCode } from '../kube/api-error.ts';
import type { KubeObject, NamespacedName, VersionedResource } from '../kube/objects.ts';
import type { Runnable } from '../manager/manager.ts';
import { WorkQueue } from '../manager/work-queue.ts';
import { WebhookConfigReconciler } from '../registration/reconciler.ts';
import { getErrorMessage } from '../util/text.ts';
import {
  type CertificateData,
  getOverlapMs,
  getValidCertificates,
  rotateCertificates,
  type RotationSettings,
} from './rotation.ts';
import type { ServingCertificate } from './serving-certificate.ts';

const SECRET_RESOURCE: VersionedResource = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets' };
const DATA_KEYS = ['ca.crt', 'ca.key', 'tls.crt', 'tls.key'] as const;
const MAX_RESYNC_INTERVAL_MS = 60_000;

type Secret = KubeObject & { data?: Record<string, string> };

interface SecretReconcilerOptions extends RotationSettings {
  secretName: NamespacedName;
  /** The Secret is in `clusters[0]`. The CA is published to the webhook configurations of all clusters. */
  clusters: [Cluster, ...Cluster[]];
  certificate: ServingCertificate;
}

/**
 * Issues and rotates the CA and the serving certificate in a Secret. Runs on every replica without
 * leader election; optimistic concurrency on `resourceVersion` resolves concurrent updates.
 */
export class CertificateSecretReconciler implements Runnable {
  readonly name = 'certificate secret';
  /** Each reconciler publishes the CA bundle and the secret paths to one cluster. */
  readonly configReconcilersByCluster: ReadonlyMap<Cluster, WebhookConfigReconciler>;
  readonly #options: SecretReconcilerOptions;
  readonly #localCluster: Cluster;
  readonly #informer: Informer<CacheEntry>;
  #servedData: CertificateData | undefined;
  #statusMessage = 'initial read in progress';

  constructor(options: SecretReconcilerOptions) {
    this.#options = options;
    this.#localCluster = options.clusters[0];
    this.#informer = this.#localCluster.cache.getInformer({
      resource: SECRET_RESOURCE,
      ...options.secretName,
      metadataOnly: true,
      transform: toCacheEntry,
    });
    this.configReconcilersByCluster = new Map(
      options.clusters.map((cluster) => [
        cluster,
        new WebhookConfigReconciler(cluster, () => this.#readStoredCaBundle()),
      ]),
    );
  }

  /** The reason that the readiness check fails. Remains `undefined` after the check first passes. */
  get notReadyReason(): string | undefined {
    return this.#servedData
      ? this.configReconcilersByCluster.get(this.#localCluster)?.notReadyReason
      : `waiting for the certificate Secret: ${this.#statusMessage}`;
  }

  async run(signal: AbortSignal, onStarted: () => void): Promise<void> {
    const queue = new WorkQueue(this.#localCluster.log);
    const enqueueSecret = () => queue.add(this.name);
    this.#informer.addEventHandler(
      { onAdd: enqueueSecret, onUpdate: enqueueSecret, onDelete: enqueueSecret },
      { signal },
    );
    enqueueSecret();
    const processItem = async () => {
      try {
        await this.#reconcileSecret(onStarted);
      } catch (error) {
        this.#statusMessage = getErrorMessage(error);
        if (!hasStatusCode(error, 409)) throw error;
        // A different replica updated the Secret first; the retry loads that replica's certificate.
        enqueueSecret();
      }
      queue.addAfter(this.name, Math.min(MAX_RESYNC_INTERVAL_MS, getOverlapMs(this.#options) / 5));
    };
    await Promise.all([
      queue.run(signal, processItem),
      ...this.configReconcilersByCluster.values().map((reconciler) => reconciler.run(signal)),
    ]);
  }

  async #reconcileSecret(onServing: () => void): Promise<void> {
    const secret = await this.#getOrCreateSecret();
    const storedData = decodeCertificateData(secret);
    const now = Date.now();
    // Restore a deleted or corrupt Secret from `#servedData`: with a new CA, TLS handshakes would fail
    // until the CA is published.
    const { leafCert, signingCa } = getValidCertificates(storedData, now);
    const initialData = !leafCert && !signingCa && this.#servedData ? this.#servedData : storedData;
    const publishedDurationMs = Math.min(
      ...this.configReconcilersByCluster
        .values()
        .map((reconciler) => reconciler.getPublishedDurationMs(initialData['ca.crt'])),
    );
    const desiredData = await rotateCertificates(initialData, this.#options, { now, publishedDurationMs });
    if (desiredData !== storedData) {
      // Serve the stored certificate first, because the API server may reject the update.
      if (leafCert) this.#serveCertificate(storedData, onServing);
      await this.#updateSecret(secret, desiredData);
    }
    this.#serveCertificate(desiredData, onServing);
  }

  #serveCertificate(data: CertificateData, onServing: () => void): void {
    this.#servedData = data;
    this.#options.certificate.setKeyPair(
      { cert: data['tls.crt'] ?? '', key: data['tls.key'] ?? '' },
      data['ca.crt'],
    );
    for (const reconciler of this.configReconcilersByCluster.values())
      reconciler.setCaBundle(data['ca.crt'] ?? '');
    onServing();
  }

  /** Returns `undefined` if the Secret contains no valid serving certificate. */
  async #readStoredCaBundle(): Promise<string | undefined> {
    const storedData = decodeCertificateData(await this.#getOrCreateSecret());
    return getValidCertificates(storedData, Date.now()).leafCert ? storedData['ca.crt'] : undefined;
  }

  #getOrCreateSecret(): Promise<Secret> {
    return this.#localCluster.client.getOrCreate<Secret>(SECRET_RESOURCE, this.#options.secretName);
  }

  async #updateSecret(secret: Secret, data: CertificateData): Promise<void> {
    const encodedEntries = DATA_KEYS.map((key) => [key, Buffer.from(data[key] ?? '').toString('base64')]);
    await this.#localCluster.client.requestJson({
      method: 'PUT',
      path: getApiPath(SECRET_RESOURCE, this.#options.secretName),
      body: { ...secret, data: { ...secret.data, ...Object.fromEntries(encodedEntries) } },
    });
    this.#localCluster.log.info('updated the certificate Secret');
  }
}

function decodeCertificateData({ data = {} }: Secret): CertificateData {
  return Object.fromEntries(DATA_KEYS.map((key) => [key, Buffer.from(data[key] ?? '', 'base64').toString()]));
}
