// Sections that compare capt-webhook with the controller-runtime baseline.
import { loadAll } from 'js-yaml';
import { runOrThrow, waitUntil } from '../testenv/processes.js';
import { EXECUTABLE } from '../testenv/webhook.js';
import { assertStatus } from '../test/support/api.js';
import { createMachineTemplate, withTemplateRef } from '../test/support/fixtures.js';
import { createNodeFields, withLastApplied } from './fixtures.js';
import { measureThroughputs, sendLoad } from './load.js';
import { MAIN_SCENARIOS } from './scenarios.js';
import {
  BASELINE_SERVER,
  CHART_SERVER,
  EMPTY_ROUTE_SERVER,
  STANDALONE_SERVER,
  startServer,
  STRIPPED_BASELINE_SERVER,
} from './servers.js';
import { getGeometricMean, getMedian, getQuantile, measureDurationMs } from './statistics.js';
import { formatPercentage, formatRatio, printRow, printTableHeader } from './table.js';

const FOOTPRINT_ROUND_COUNT = 7;
const FOOTPRINT_TITLES_BY_FIELD = {
  startupMs: 'Time to first correct response, ms',
  startupMiB: 'Peak memory during startup, MiB',
  peakMiB: 'Peak memory after 10,000 requests, MiB',
};
const LATENCY_ROUND_COUNT = 5;
const WARM_UP_CREATE_COUNT = 1000;
const TIMED_CREATE_COUNT = 1000;

async function sampleFootprint(serverSpec, controlPlane) {
  const server = await startServer(serverSpec, controlPlane);
  const startupMiB = server.getPeakMemoryMiB();
  for (const scenario of Object.values(MAIN_SCENARIOS))
    await sendLoad(server, scenario, { requestCount: 3334 });
  const peakMiB = server.getPeakMemoryMiB();
  await server.stop();
  return { startupMs: server.startupMs, startupMiB, peakMiB };
}

/** Measures startup time and memory. Each sample comes from a new process. */
export async function benchmarkFootprint(controlPlane, tableTitle) {
  const serverSpecs = [CHART_SERVER, BASELINE_SERVER, STRIPPED_BASELINE_SERVER];
  const samplesByServer = serverSpecs.map(() => []);
  for (let round = 0; round < FOOTPRINT_ROUND_COUNT; round++) {
    for (const [index, serverSpec] of serverSpecs.entries()) {
      samplesByServer[index].push(await sampleFootprint(serverSpec, controlPlane));
    }
  }
  printTableHeader(tableTitle, 'capt-webhook', 'Baseline', 'Ratio', 'Stripped baseline', 'Ratio');
  for (const [field, title] of Object.entries(FOOTPRINT_TITLES_BY_FIELD)) {
    const [webhookMedian, baselineMedian, strippedMedian] = samplesByServer.map((samples) =>
      getMedian(samples.map((sample) => sample[field])),
    );
    printRow(
      title,
      webhookMedian,
      baselineMedian,
      formatRatio(webhookMedian, baselineMedian),
      strippedMedian,
      formatRatio(webhookMedian, strippedMedian),
    );
  }
}

async function measureP99Ms(server, scenario, targetRate) {
  const { latenciesMs } = await sendLoad(server, scenario, { requestCount: targetRate * 2, targetRate });
  return getQuantile(latenciesMs, 0.99);
}

/** Measures throughput, then p99 latency at half the baseline's throughput. */
export async function benchmarkSpeed(controlPlane) {
  const webhook = await startServer(CHART_SERVER, controlPlane);
  const baseline = await startServer(BASELINE_SERVER, controlPlane);
  const emptyRoute = await startServer(EMPTY_ROUTE_SERVER, controlPlane);

  const baselineRatesByScenario = new Map();
  const rateRatios = [];
  printTableHeader(
    'Requests per second on one core',
    'capt-webhook',
    'Baseline',
    'Ratio',
    'Empty Fastify route',
    'Relative to the empty route',
  );
  for (const [scenarioName, scenario] of Object.entries(MAIN_SCENARIOS)) {
    const [webhookRate, baselineRate, emptyRouteRate] = await measureThroughputs([
      { server: webhook, scenario },
      { server: baseline, scenario },
      { server: emptyRoute, scenario: { ...scenario, isExpectedResponse: ({ allowed }) => allowed } },
    ]);
    printRow(
      scenarioName,
      webhookRate,
      baselineRate,
      formatRatio(webhookRate, baselineRate),
      emptyRouteRate,
      formatPercentage(webhookRate, emptyRouteRate),
    );
    baselineRatesByScenario.set(scenario, baselineRate);
    rateRatios.push(webhookRate / baselineRate);
  }
  printRow('geometric mean', '', '', formatRatio(getGeometricMean(rateRatios)), '', '');

  printTableHeader("p99 at half the baseline's throughput, ms", 'capt-webhook', 'Baseline', 'Ratio');
  for (const [scenarioName, scenario] of Object.entries(MAIN_SCENARIOS)) {
    const targetRate = baselineRatesByScenario.get(scenario) / 2;
    const webhookSamplesMs = [];
    const baselineSamplesMs = [];
    for (let round = 0; round < LATENCY_ROUND_COUNT; round++) {
      webhookSamplesMs.push(await measureP99Ms(webhook, scenario, targetRate));
      baselineSamplesMs.push(await measureP99Ms(baseline, scenario, targetRate));
    }
    const mediansMs = [getMedian(webhookSamplesMs), getMedian(baselineSamplesMs)];
    printRow(scenarioName, ...mediansMs, formatRatio(...mediansMs));
  }
  await Promise.all([webhook.stop(), baseline.stop(), emptyRoute.stop()]);
}

/** Measures a CREATE through the API server. Each server handles one namespace, so that requests can alternate. */
export async function benchmarkCreateLatency(controlPlane) {
  const servers = [];
  const webhookNamespaces = [];
  for (const serverSpec of [STANDALONE_SERVER, BASELINE_SERVER]) {
    const server = await startServer(serverSpec, controlPlane);
    const namespace = await controlPlane.createNamespace();
    await registerForNamespace(controlPlane, server, namespace);
    servers.push(server);
    webhookNamespaces.push(namespace);
  }
  const namespaces = [...webhookNamespaces, await controlPlane.createNamespace()];
  const durationsMsByNamespace = namespaces.map(() => []);
  for (let round = 0; round < WARM_UP_CREATE_COUNT + TIMED_CREATE_COUNT; round++) {
    // The order rotates, so that no namespace is always first.
    for (let offset = 0; offset < namespaces.length; offset++) {
      const index = (round + offset) % namespaces.length;
      const object = withLastApplied(
        createMachineTemplate(namespaces[index], `pool-${round}`, createNodeFields(round)),
      );
      const durationMs = await measureDurationMs(() => controlPlane.create(object));
      if (round >= WARM_UP_CREATE_COUNT) durationsMsByNamespace[index].push(durationMs);
    }
  }
  const [webhookMs, baselineMs, noWebhookMs] = durationsMsByNamespace.map(getMedian);
  const overheadsMs = [webhookMs - noWebhookMs, baselineMs - noWebhookMs];
  printTableHeader('CREATE through kube-apiserver, ms', 'capt-webhook', 'Baseline', 'Ratio', 'No webhook');
  printRow('median', webhookMs, baselineMs, formatRatio(webhookMs, baselineMs), noWebhookMs);
  printRow('overhead', ...overheadsMs, formatRatio(...overheadsMs), '');
  await controlPlane.kubectl([
    'delete',
    'mutatingwebhookconfigurations,validatingwebhookconfigurations',
    ...webhookNamespaces,
  ]);
  await Promise.all(servers.map((server) => server.stop()));
}

/** Registers only the CaptMachineTemplate webhooks, in configurations that are named after `namespace`. */
async function registerForNamespace(controlPlane, { url, certDir }, namespace) {
  const configurations = loadAll(
    await runOrThrow(EXECUTABLE, ['registration', '--url', url, '--ca-file', `${certDir}/ca.crt`]),
  );
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
  await controlPlane.apply(
    configurations.map((configuration) => ({
      ...configuration,
      metadata: { name: namespace },
      webhooks: [{ ...configuration.webhooks[0], namespaceSelector }],
    })),
  );
  const sendDryRunCreate = (fields) =>
    controlPlane.tryCreate(createMachineTemplate(namespace, 'probe', fields), { query: '?dryRun=All' });
  await waitUntil('the validating webhook to be called', async () =>
    assertStatus(await sendDryRunCreate(withTemplateRef('absent')), 422),
  );
  await waitUntil(
    'the mutating webhook to be called',
    async () => (await sendDryRunCreate()).body.spec.template.spec.workspaceTemplateRef.namespace,
  );
}
