import { type Logger, pino } from 'pino';
import { DEFAULT_CACHE_TIMING } from '../cache/reflector.ts';
import { createCertificateWatcher } from '../certificates/directory-watcher.ts';
import { CertificateSecretReconciler } from '../certificates/secret-reconciler.ts';
import { ServingCertificate } from '../certificates/serving-certificate.ts';
import { readCaBundle } from '../certificates/x509.ts';
import { Cluster } from '../cluster/cluster.ts';
import { AuditController } from '../controllers/audit-controller.ts';
import { DEFAULT_AUDIT_TIMING } from '../controllers/audit-reconciler.ts';
import { createBackgroundRunnable, Manager } from '../manager/manager.ts';
import { DEFAULT_POLICY } from '../policy/policy.ts';
import { ClusterCache } from '../readers/cluster-cache.ts';
import { AdmissionServer, type AdmissionServerOptions } from '../server/admission-server.ts';
import { createMetricsServer, createProbeServer } from '../server/http-servers.ts';
import { Metrics, type Sample } from '../server/metrics.ts';
import { getErrorMessage } from '../util/text.ts';
import { ExitCode } from './exit-code.ts';
import { openPolicyFile } from './load-policy.ts';
import type { PolicyFile } from './policy-file.ts';
import type { ServeFlags } from './serve-flags.ts';

export async function runServe(flags: ServeFlags): Promise<number> {
  const log = createLogger(flags.logLevel);
  const policyFile = await openPolicyFile(flags.config);
  const manager = createManager(flags, log);
  addRunnables(manager, flags, policyFile, log);
  const shutdownController = new AbortController();
  const onShutdownSignal = (signal: NodeJS.Signals) => {
    // Restores the default action, so that a second signal terminates the process immediately.
    process.off('SIGTERM', onShutdownSignal).off('SIGINT', onShutdownSignal);
    log.info({ signal }, 'shutting down');
    shutdownController.abort();
  };
  process.on('SIGTERM', onShutdownSignal).on('SIGINT', onShutdownSignal);
  await manager.run(shutdownController.signal).catch((error: unknown) => {
    log.fatal(getErrorMessage(error));
    throw error;
  });
  return ExitCode.success;
}

/** Buffers log lines, because one `write` system call per line accounts for a quarter of a denial's latency. */
function createLogger(level: string): Logger {
  const destination = pino.destination({ sync: true, minLength: 8192, periodicFlush: 100 });
  process.once('exit', () => destination.flushSync());
  return pino({ level, base: undefined, formatters: { level: (label) => ({ level: label }) } }, destination);
}

function createManager(flags: ServeFlags, log: Logger): Manager {
  const timing = { ...DEFAULT_CACHE_TIMING, maxIdleMs: flags.cacheMaxSilence };
  const localCluster = new Cluster({ kubeconfig: flags.kubeconfig, context: flags.context, log, timing });
  const namespace = flags.leaderElectionNamespace ?? localCluster.client.namespace ?? '';
  if (flags.leaderElect && namespace === '') {
    throw new Error('--leader-elect requires --leader-election-namespace when not running in a pod');
  }
  const lease = { namespace, name: 'capt-webhook', durationMs: flags.leaderElectLeaseDuration };
  const manager = new Manager(localCluster, flags.leaderElect ? lease : undefined);
  for (const remoteCluster of flags.cluster ?? []) {
    manager.addCluster(new Cluster({ ...remoteCluster, log, timing, isLazy: flags.waitForKubeconfigs }));
  }
  return manager;
}

function addRunnables(
  manager: Manager,
  flags: ServeFlags,
  policyFile: PolicyFile | undefined,
  log: Logger,
): void {
  const getPolicy = () => policyFile?.policy ?? DEFAULT_POLICY;
  const clusterCaches = manager.clusters.map((cluster) => new ClusterCache(cluster));
  const timing = { ...DEFAULT_AUDIT_TIMING, graceMs: flags.danglingGrace };
  const controllers = clusterCaches.map(
    (clusterCache) => new AuditController(clusterCache, getPolicy, timing),
  );
  manager.requireSync((clusterCaches[0] as ClusterCache).templateInformer);

  const metrics = new Metrics(manager.clusters);
  if (flags.healthProbeBindAddress) manager.add(createProbeServer(manager, flags.healthProbeBindAddress));
  if (flags.metricsBindAddress) manager.add(createMetricsServer(manager, flags.metricsBindAddress, metrics));
  if (policyFile) addPolicyWatcher(manager, policyFile, controllers, metrics);

  const certificate = new ServingCertificate(manager.cluster.log);
  const configReconcilersByCluster = addCertificateSource(manager, flags, certificate);
  registerExpiryMetrics(metrics, certificate);

  const server = new AdmissionServer({
    address: { host: flags.webhookHost, port: flags.webhookPort },
    certificate,
    configReconcilersByCluster,
    clientCa: flags.clientCaFile === undefined ? undefined : readCaBundle(flags.clientCaFile),
    shutdownDelayMs: flags.shutdownDelay,
    clusterCaches,
    getPolicy,
    metrics,
    log,
  });
  manager.add(server);
  manager.readiness.add('webhook', () => (server.isListening ? undefined : 'waiting for the HTTPS listener'));
  metrics.registerGauge({
    name: 'capt_webhook_ready',
    help: 'Whether this replica passes its readiness probe.',
    collectSamples: () => [[{}, Number(manager.readiness.run().isHealthy)]],
  });
  addControllers(manager, controllers, metrics);
}

/** Adds the runnable that updates `certificate`. Returns an empty map unless `--cert-secret` is set. */
function addCertificateSource(
  manager: Manager,
  flags: ServeFlags,
  certificate: ServingCertificate,
): AdmissionServerOptions['configReconcilersByCluster'] {
  const hosts = flags.certHosts ?? [];
  if (!flags.certSecret) {
    const { log } = manager.cluster;
    manager.add(createCertificateWatcher({ directory: flags.webhookCertDir, hosts, certificate, log }));
    return new Map();
  }

  if (hosts.length === 0) throw new Error('--cert-secret requires --cert-hosts');
  if (flags.caValidity < 2 * flags.certValidity) {
    throw new Error('--ca-validity must be at least twice --cert-validity');
  }
  const secretReconciler = new CertificateSecretReconciler({
    secretName: flags.certSecret,
    hosts,
    certValidityMs: flags.certValidity,
    caValidityMs: flags.caValidity,
    certificate,
    clusters: manager.clusters,
  });
  manager.add(secretReconciler);
  manager.readiness.add('certificate', () => secretReconciler.notReadyReason);
  return secretReconciler.configReconcilersByCluster;
}

function registerExpiryMetrics(metrics: Metrics, certificate: ServingCertificate): void {
  const toSamples = (expiresAt: number | undefined): Sample[] =>
    expiresAt === undefined ? [] : [[{}, expiresAt / 1000]];
  metrics.registerGauge({
    name: 'capt_webhook_certificate_expiry_timestamp_seconds',
    help: 'Expiry time of the serving certificate, as a Unix timestamp.',
    collectSamples: () => toSamples(certificate.expiresAt),
  });
  metrics.registerGauge({
    name: 'capt_webhook_ca_expiry_timestamp_seconds',
    help: "Expiry time of the serving certificate's CA, as a Unix timestamp.",
    collectSamples: () => toSamples(certificate.caExpiresAt),
  });
}

function addPolicyWatcher(
  manager: Manager,
  policyFile: PolicyFile,
  controllers: AuditController[],
  metrics: Metrics,
): void {
  const onReload = () => {
    for (const controller of controllers) controller.onPolicyChange();
  };
  manager.add(
    createBackgroundRunnable('policy', (signal) => policyFile.watch(signal, manager.cluster.log, onReload)),
  );
  metrics.registerGauge({
    name: 'capt_webhook_policy_last_reload_successful',
    help: 'Whether the last reload of the policy file succeeded.',
    collectSamples: () => [[{}, Number(policyFile.isLastReloadSuccessful)]],
  });
}

function addControllers(manager: Manager, controllers: AuditController[], metrics: Metrics): void {
  for (const controller of controllers) manager.add(controller);
  metrics.registerGauge({
    name: 'capt_webhook_leader',
    help: 'Whether this replica is the leader and runs the audit controller.',
    collectSamples: () => [[{}, Number(manager.isLeader)]],
  });
  metrics.registerGauge({
    name: 'capt_webhook_machine_templates',
    help: 'Stored CaptMachineTemplates by state. Reported by the leader only.',
    labelNames: ['cluster', 'state'],
    collectSamples: () => (manager.isLeader ? controllers.flatMap(collectMachineTemplateSamples) : []),
  });
  metrics.registerGauge({
    name: 'capt_webhook_faulty_objects',
    help: 'Stored CAPT objects by kind and error state. Reported by the leader only.',
    labelNames: ['cluster', 'kind', 'state'],
    collectSamples: () => controllers.flatMap(collectInvalidObjectSamples),
  });
}

function collectMachineTemplateSamples(controller: AuditController): Sample[] {
  const cluster = controller.cache.cluster.name;
  return Object.entries(controller.countMachineTemplates()).map(([state, count]) => [
    { cluster, state },
    count,
  ]);
}

function collectInvalidObjectSamples(controller: AuditController): Sample[] {
  const cluster = controller.cache.cluster.name;
  return controller.countFaultyObjects().map(({ count, ...labels }) => [{ cluster, ...labels }, count]);
}
