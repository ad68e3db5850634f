import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createScratchDirectory, REPOSITORY_ROOT, waitUntil } from '../../testenv/processes.js';
import { startWebhook, waitUntilRegistered } from '../../testenv/webhook.js';
import { assertExitCode, startControlPlane } from './api.js';
import { runHelm } from './clients.js';
import { createTempFile } from './files.js';
import { LoadBalancer } from './load-balancer.js';

const RELEASE_NAME = 'w';
const RELEASE_NAMESPACE = 'hooks';
const CERTIFICATE_SECRET_FLAG = `--cert-secret=${RELEASE_NAMESPACE}/capt-webhook-tls`;

const EXTERNAL_NAME_SERVICE = `apiVersion: v1
kind: Service
metadata: { name: capt-webhook }
spec: { type: ExternalName, externalName: localhost }
`;

/** Returns the directory of a copy of the chart whose webhooks call `localhost` on `port`. */
function copyChartForLocalhost(port) {
  const chartDirectory = createScratchDirectory();
  cpSync(join(REPOSITORY_ROOT, 'deploy/chart'), chartDirectory, { recursive: true });
  const generatedFile = join(chartDirectory, 'files/generated.yaml');
  writeFileSync(generatedFile, readFileSync(generatedFile, 'utf8').replaceAll('port: 443', `port: ${port}`));
  writeFileSync(join(chartDirectory, 'templates/service.yaml'), EXTERNAL_NAME_SERVICE);
  return chartDirectory;
}

/**
 * Starts a control plane in which Helm manages the chart. There is no kubelet, so a `LoadBalancer` replaces
 * the Service and `rollOut` replaces the Deployment controller.
 */
export async function startHelmCluster(context) {
  const [controlPlane, loadBalancer] = await Promise.all([startControlPlane(), LoadBalancer.start()]);
  context.after(() => {
    loadBalancer.stop();
    return controlPlane.stop();
  });
  const chartDirectory = copyChartForLocalhost(loadBalancer.port);
  const runHelmOrThrow = async (...args) =>
    assertExitCode(await runHelm(controlPlane, RELEASE_NAMESPACE, ...args), 0);

  async function startReplica(args) {
    const token = await controlPlane.createToken(RELEASE_NAMESPACE, 'capt-webhook');
    const replica = await startWebhook({
      kubeconfig: controlPlane.writeKubeconfig({ user: { token } }),
      args: ['--shutdown-delay=1s', `--cert-hosts=capt-webhook.${RELEASE_NAMESPACE}.svc`, ...args],
    });
    context.after(() => replica.stop());
    loadBalancer.endpoints.add(replica);
  }

  async function terminateReplica(replica) {
    const exitCodePromise = replica.stop('SIGTERM');
    await waitUntil(
      'the replica to become unready',
      async () => replica.hasExited || (await replica.sendProbe('/readyz')).status === 503,
    );
    loadBalancer.endpoints.delete(replica);
    await exitCodePromise;
  }

  return {
    controlPlane,
    upgradeRelease(values = {}) {
      const valuesFile = createTempFile(JSON.stringify(values));
      const flags = ['--install', '--create-namespace', '--reset-values', '--values', valuesFile];
      return runHelmOrThrow('upgrade', RELEASE_NAME, chartDirectory, ...flags);
    },
    rollBackRelease: (revision) => runHelmOrThrow('rollback', RELEASE_NAME, String(revision)),
    /** Performs a rolling update to two new replicas, with a `maxSurge` of 1. */
    async rollOut({ certificateFlag = CERTIFICATE_SECRET_FLAG, extraArgs = [] } = {}) {
      const oldReplicas = [...loadBalancer.endpoints];
      for (let index = 0; index < 2; index++) {
        await startReplica([certificateFlag, ...extraArgs]);
        if (oldReplicas[index]) await terminateReplica(oldReplicas[index]);
      }
      await waitUntilRegistered(controlPlane);
    },
  };
}
