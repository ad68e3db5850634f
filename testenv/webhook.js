import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sendRequest } from './http.js';
import {
  getFreePort,
  REPOSITORY_ROOT,
  runProcess,
  createScratchDirectory,
  startProcess,
  runOrThrow,
  waitUntil,
} from './processes.js';

export const EXECUTABLE = join(REPOSITORY_ROOT, 'bin/capt-webhook.js');
const MACHINE_TEMPLATES_PATH =
  '/apis/infrastructure.cluster.x-k8s.io/v1beta1/namespaces/default/captmachinetemplates';

export function runCli(args, options) {
  return runProcess(EXECUTABLE, args, options);
}

/** Starts `capt-webhook serve`, or another `command` with the same flags, on the loopback interface. */
export async function startWebhook({
  kubeconfig,
  args = [],
  command = [EXECUTABLE, 'serve'],
  waitForReady = true,
  ...options
}) {
  const port = await getFreePort();
  const probePort = await getFreePort();
  const metricsPort = await getFreePort();
  const certDir = options.certDir ?? createScratchDirectory();
  const commandArgs = [
    ...command.slice(1),
    ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []),
    ...(args.some((arg) => arg.startsWith('--cert-secret')) ? [] : [`--webhook-cert-dir=${certDir}`]),
    '--webhook-host=127.0.0.1',
    `--webhook-port=${port}`,
    `--health-probe-bind-address=127.0.0.1:${probePort}`,
    `--metrics-bind-address=127.0.0.1:${metricsPort}`,
    ...args,
  ];
  const program = startProcess(command[0], commandArgs, options);
  const webhook = Object.assign(program, {
    port,
    certDir,
    url: `https://127.0.0.1:${port}`,
    getCaBundle: () => readFileSync(join(certDir, 'ca.crt')),
    sendProbe: (path) => sendRequest(`http://127.0.0.1:${probePort}${path}`, { agent: false }),
    scrapeMetrics: async () =>
      (await sendRequest(`http://127.0.0.1:${metricsPort}/metrics`, { agent: false })).text,
    waitUntilReady: () =>
      waitUntil('webhook readiness', async () => (await webhook.sendProbe('/readyz')).status === 200, {
        program,
      }),
  });
  if (waitForReady) await webhook.waitUntilReady();
  return webhook;
}

export async function registerWebhook(controlPlane, { url, certDir }) {
  const args = ['registration', '--url', url, '--ca-file', join(certDir, 'ca.crt')];
  await controlPlane.apply(await runOrThrow(EXECUTABLE, args));
  await waitUntilRegistered(controlPlane);
}

/** Returns the CaptMachineTemplate fields, other than `workspaceTemplateRef`, that `captVersion` requires. */
export function getRequiredNodeFields(captVersion) {
  return captVersion === '0.3'
    ? { nodeType: 'ManagedNodeGroup' }
    : { instanceType: 't3.medium', nodeGroupRef: { name: 'group', namespace: 'default' } };
}

/**
 * kube-apiserver loads webhook configurations asynchronously. Sends a dry-run CREATE until the mutating webhook
 * defaults the reference's namespace and the validating webhook warns about the missing reference.
 */
export function waitUntilRegistered(controlPlane) {
  const nodeFields = { ...getRequiredNodeFields(controlPlane.capt), workspaceTemplateRef: { name: 'probe' } };
  const spec = { template: { spec: nodeFields } };
  const metadata = { name: 'probe', annotations: { 'capt-webhook/allow-missing-reference': 'true' } };
  const probeTemplate = {
    apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta1',
    kind: 'CaptMachineTemplate',
    metadata,
    spec,
  };
  return waitUntil('the mutating and validating webhooks to be called', async () => {
    const { body, headers, text } = await controlPlane.request(
      'POST',
      `${MACHINE_TEMPLATES_PATH}?dryRun=All`,
      probeTemplate,
    );
    if (!body.spec?.template.spec.workspaceTemplateRef.namespace || !headers.warning) throw new Error(text);
    return true;
  });
}
