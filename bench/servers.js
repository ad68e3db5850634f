import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { issueCertificate } from '../src/certificates/issue.ts';
import {
  buildWebhookConfigurations,
  CONFIGURATION_RESOURCES,
  SECRET_PATHS_ANNOTATION,
} from '../src/registration/configurations.ts';
import { readImageV8Flags } from '../testenv/image.js';
import { createScratchDirectory, REPOSITORY_ROOT, runOrThrow, waitUntil } from '../testenv/processes.js';
import { EXECUTABLE, startWebhook } from '../testenv/webhook.js';
import { addWebhookHelpers } from '../test/support/api.js';
import { createTempDirectory } from '../test/support/files.js';
import { SERVER_CORE } from './load.js';
import { ALLOWED_CREATE } from './scenarios.js';

const BASELINE_EXECUTABLE = join(REPOSITORY_ROOT, '.tools/baseline');
const NODE_COMMAND = [process.execPath, ...readImageV8Flags()];
/** The heap size is the chart's default. */
const SERVE_COMMAND = [
  ...NODE_COMMAND,
  '--max-old-space-size=192',
  EXECUTABLE,
  'serve',
  '--shutdown-delay=0s',
];

/** capt-webhook as the chart configures it, with leader election, a certificate Secret and secret paths. */
export const CHART_SERVER = {
  name: 'capt-webhook',
  command: SERVE_COMMAND,
  args: [
    '--leader-elect',
    '--leader-election-namespace=default',
    '--cert-secret=default/capt-webhook-tls',
    '--cert-hosts=127.0.0.1',
  ],
  usesSecretPaths: true,
};
/** capt-webhook with a certificate directory and plain paths, for sections that register the webhooks. */
export const STANDALONE_SERVER = { name: 'standalone capt-webhook', command: SERVE_COMMAND };
export const BASELINE_SERVER = { name: 'baseline', command: [BASELINE_EXECUTABLE] };
export const STRIPPED_BASELINE_SERVER = {
  name: 'stripped baseline',
  command: [BASELINE_EXECUTABLE, '--strip'],
};
export const EMPTY_ROUTE_SERVER = {
  name: 'empty Fastify route',
  command: [...NODE_COMMAND, join(import.meta.dirname, 'empty-route.js')],
};

const { cert, key } = await issueCertificate({
  now: Date.now(),
  notAfter: Date.now() + 86_400_000,
  hosts: ['127.0.0.1'],
});
const certDir = createTempDirectory({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': cert });

function readMemoryMiB(pid, statusField) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const [, sizeKiB] = new RegExp(`${statusField}:\\s*(\\d+)`).exec(status);
  return sizeKiB / 1024;
}

export function buildBaseline() {
  const cwd = join(import.meta.dirname, 'baseline');
  return runOrThrow('go', ['build', '-o', BASELINE_EXECUTABLE, '.'], { cwd });
}

/**
 * Creates the webhook configurations in which `CHART_SERVER` publishes its secret paths. The `objectSelector`
 * matches no object, so the API server never calls these webhooks.
 */
export function createInactiveConfigurations(controlPlane) {
  const objectSelector = { matchLabels: { never: 'set' } };
  const configurations = buildWebhookConfigurations((path) => ({ url: `https://127.0.0.1:1${path}` }));
  return controlPlane.apply(
    configurations.map((configuration) => ({
      ...configuration,
      metadata: { ...configuration.metadata, annotations: { [SECRET_PATHS_ANNOTATION]: 'true' } },
      webhooks: configuration.webhooks.map((webhook) => ({ ...webhook, objectSelector })),
    })),
  );
}

/** Returns the published secret path for `plainPath`, and makes requests to `server` trust the published CA. */
async function resolveSecretPath(server, controlPlane, plainPath) {
  const responses = await Promise.all(
    Object.values(CONFIGURATION_RESOURCES).map(({ group, version, plural }) =>
      controlPlane.request('GET', `/apis/${group}/${version}/${plural}/capt-webhook`),
    ),
  );
  const clientConfigs = responses.flatMap(({ body }) =>
    body.webhooks.map(({ clientConfig }) => clientConfig),
  );
  server.getCaBundle = () => atob(clientConfigs[0].caBundle);
  return clientConfigs
    .map(({ url }) => new URL(url).pathname)
    .find((path) => path.startsWith(`${plainPath}/`));
}

async function waitUntilServing(server, serverName) {
  const pollOptions = { program: server, intervalMs: 5 };
  // TCP connections are cheaper than requests, and leave the load core to the API server during startup.
  const connectToServer = () => {
    const socket = connect(server.port, '127.0.0.1');
    return once(socket, 'connect').finally(() => socket.destroy());
  };
  await waitUntil(`${serverName} to accept connections`, connectToServer, pollOptions);

  const { path, bodies, isExpectedResponse } = ALLOWED_CREATE;
  const isCreateAllowed = async () => {
    const { text } = await server.post(await server.resolvePath(path), bodies[0]);
    return isExpectedResponse(JSON.parse(text).response);
  };
  await waitUntil(`${serverName} to allow a CREATE`, isCreateAllowed, pollOptions);
}

/**
 * Starts `serverSpec` on `SERVER_CORE`, with stdout redirected to a file. The result's `startupMs` is the time
 * until the first correct response. `sampleRuntime` requires `shouldLoadSampler`.
 */
export async function startServer(
  serverSpec,
  controlPlane,
  { shouldLoadSampler = false, args = [], ...options } = {},
) {
  const samplerOptions = `--expose-gc --import=${join(import.meta.dirname, 'runtime-sampler.js')}`;
  const env = {
    ...process.env,
    // A pod has no extra CA bundle to parse at startup.
    NODE_EXTRA_CA_CERTS: undefined,
    ...(shouldLoadSampler && { NODE_OPTIONS: samplerOptions }),
  };
  const logFileDescriptor = openSync(join(createScratchDirectory(), 'log'), 'a');
  const startTime = performance.now();
  const server = addWebhookHelpers(
    await startWebhook({
      kubeconfig: controlPlane.kubeconfig,
      certDir,
      args: [...(serverSpec.args ?? []), ...args],
      command: ['taskset', '-c', SERVER_CORE, ...serverSpec.command],
      env,
      stdio: ['ignore', logFileDescriptor, 'pipe'],
      waitForReady: false,
      ...options,
    }),
  );
  server.resolvePath = async (plainPath) =>
    serverSpec.usesSecretPaths ? resolveSecretPath(server, controlPlane, plainPath) : plainPath;
  await waitUntilServing(server, serverSpec.name);
  return Object.assign(server, {
    startupMs: performance.now() - startTime,
    getPeakMemoryMiB: () => readMemoryMiB(server.pid, 'VmHWM'),
    /** Counts only anonymous pages, because the parser process shares the Node binary's pages with the server. */
    getParserMemoryMiB() {
      const parserPid = readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8').trim();
      return readMemoryMiB(parserPid, 'RssAnon');
    },
    /** Returns `maxDelayMs`, the longest event loop delay since the previous sample, and `heapMiB`. */
    sampleRuntime() {
      server.stderr = '';
      server.sendSignal('SIGUSR2');
      return waitUntil('a runtime sample', () => JSON.parse(server.stderr));
    },
  });
}

export function waitForCacheSync(server, options) {
  const isEveryCacheFresh = async () => !/cache_current\S* 0/.test(await server.scrapeMetrics());
  return waitUntil('all caches to sync', isEveryCacheFresh, options);
}
