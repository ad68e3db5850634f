// Sections for edge cases, optional features and sustained load.
import { createTempFile } from '../test/support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../test/support/fixtures.js';
import { FaultProxy, respondWithStatus } from '../test/support/fault-proxy.js';
import { createArray } from './fixtures.js';
import { measureThroughputs, sendLoad } from './load.js';
import { ALLOWED_CREATE, CACHE_MISS, EDGE_CASE_SCENARIOS, MAIN_SCENARIOS } from './scenarios.js';
import {
  BASELINE_SERVER,
  CHART_SERVER,
  STANDALONE_SERVER,
  startServer,
  waitForCacheSync,
} from './servers.js';
import { formatRatio, printRow, printTableHeader } from './table.js';

const SHORT_RUN_OPTIONS = { roundCount: 3, roundSeconds: 1 };

const CEL_POLICY = JSON.stringify({
  validations: createArray(20, (index) => ({
    name: `rule-${index}`,
    expression: [
      `object.spec.template.spec.?scaling.?maxSize.orValue(0) <= ${100 + index}`,
      `object.metadata.name.matches('^[a-z]+-[0-9]{1,${index + 1}}$')`,
      `object.spec.template.spec.labels.all(key, !key.startsWith('banned-${index}'))`,
      `request.userInfo.username != 'intruder-${index}'`,
    ][index % 4],
  })),
});

export async function benchmarkFeatures(controlPlane) {
  const webhook = await startServer(CHART_SERVER, controlPlane);
  const baseline = await startServer(BASELINE_SERVER, controlPlane);
  printTableHeader('Requests per second', 'capt-webhook', 'Baseline', 'Ratio');
  for (const [scenarioName, scenario] of Object.entries(EDGE_CASE_SCENARIOS)) {
    const loadOptions = { connectionCount: 1 };
    const targets = [webhook, baseline].map((server) => ({ server, scenario, loadOptions }));
    const rates = await measureThroughputs(targets, SHORT_RUN_OPTIONS);
    printRow(scenarioName, ...rates, formatRatio(...rates));
  }
  await baseline.stop();

  printTableHeader('Allowed creates per second', 'With', 'Without', 'Ratio', 'Peak memory, MiB');
  const measureFeatureCost = async (featureName, featureServer, loadOptions) => {
    const targets = [
      { server: featureServer, scenario: ALLOWED_CREATE, loadOptions },
      { server: webhook, scenario: ALLOWED_CREATE },
    ];
    const rates = await measureThroughputs(targets, SHORT_RUN_OPTIONS);
    printRow(featureName, ...rates, formatRatio(...rates), featureServer.getPeakMemoryMiB());
    await featureServer.stop();
  };

  const policyServer = await startServer(CHART_SERVER, controlPlane, {
    args: ['--config', createTempFile(CEL_POLICY)],
  });
  await measureFeatureCost('20 CEL validations', policyServer);

  const remoteClusterNames = createArray(9, (index) => `c${index}`);
  const multiClusterServer = await startServer(STANDALONE_SERVER, controlPlane, {
    args: remoteClusterNames.map((clusterName) => `--cluster=${clusterName}=${controlPlane.kubeconfig}`),
  });
  await waitForCacheSync(multiClusterServer, { intervalMs: 500 });
  await measureFeatureCost('10 clusters', multiClusterServer, {
    pathPrefixes: ['', ...remoteClusterNames.map((clusterName) => `/clusters/${clusterName}`)],
  });
  await webhook.stop();
}

const isWorkspaceTemplatesUrl = (url) => url.includes('v1beta1/workspacetemplates?');

/** Measures the event loop delay while a 410 Gone forces the WorkspaceTemplate informer to relist. */
export async function benchmarkRelist(controlPlane) {
  const proxy = await FaultProxy.start(controlPlane);
  const server = await startServer(CHART_SERVER, controlPlane, {
    shouldLoadSampler: true,
    kubeconfig: controlPlane.writeKubeconfig({ server: proxy.url }),
  });
  const sendConstantLoad = () => sendLoad(server, ALLOWED_CREATE, { requestCount: 4000, targetRate: 2000 });
  // The first sample includes the warm-up and is discarded.
  await sendConstantLoad();
  await server.sampleRuntime();
  await sendConstantLoad();
  const steadySample = await server.sampleRuntime();

  let hasWatchExpired = false;
  proxy.intercept = ({ url }, response) => {
    if (hasWatchExpired || !isWorkspaceTemplatesUrl(url)) return false;
    respondWithStatus(response, 410);
    hasWatchExpired = true;
    return true;
  };
  proxy.dropWatches();
  const hasRelisted = () => hasWatchExpired && proxy.watches.values().some(isWorkspaceTemplatesUrl);
  do {
    await sendConstantLoad();
  } while (!hasRelisted());
  const relistSample = await server.sampleRuntime();

  printTableHeader('Maximum delay at 2,000 requests per second, ms', 'Relisting', 'Steady');
  printRow('event loop', relistSample.maxDelayMs, steadySample.maxDelayMs);
  await server.stop();
  proxy.stop();
}

/** Measures heap growth under sustained admission requests, while objects are created and deleted. */
export async function benchmarkSoak(controlPlane) {
  const server = await startServer(CHART_SERVER, controlPlane, { shouldLoadSampler: true });
  const namespace = await controlPlane.createNamespace([]);
  const sendAdmissionRequests = async () => {
    for (const scenario of Object.values(MAIN_SCENARIOS)) {
      await sendLoad(server, scenario, { requestCount: 16_000 });
    }
    await sendLoad(server, CACHE_MISS, { requestCount: 200 });
  };
  const createAndDeleteObjects = async (round) => {
    for (let index = 0; index < 150; index++) {
      const name = `churn-${round}-${index}`;
      const objects = [
        createWorkspaceTemplate(namespace, name),
        createMachineTemplate(namespace, name, withTemplateRef(name)),
      ];
      await controlPlane.create(...objects);
      for (const object of objects) await controlPlane.tryDelete(object);
    }
  };
  const heapSizesMiB = [];
  for (let round = 1; round <= 20; round++) {
    await Promise.all([sendAdmissionRequests(), createAndDeleteObjects(round)]);
    if (round % 4 === 0) heapSizesMiB.push((await server.sampleRuntime()).heapMiB);
  }
  printTableHeader('Soak: 960,000 admission requests and 12,000 writes', '20%', '40%', '60%', '80%', '100%');
  printRow('Live heap, MiB', ...heapSizesMiB);
  console.log(`\nPeak memory during the soak: ${Math.round(server.getPeakMemoryMiB())} MiB`);
  await server.stop();
}
