import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import { waitUntil } from '../testenv/processes.js';
import { runCli } from '../testenv/webhook.js';
import { startControlPlane } from '../test/support/api.js';
import { provisionWorkspace } from '../test/support/capt-controller.js';
import { createTempFile } from '../test/support/files.js';
import {
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createCluster,
  createWorkspaceTemplate,
} from '../test/support/fixtures.js';
import { createArray, SETUP_CONCURRENCY } from './fixtures.js';
import { STANDALONE_SERVER, startServer } from './servers.js';
import { measureMedianDurationMs, measureDurationMs } from './statistics.js';
import { formatRatio, printRow, printTableHeader } from './table.js';
import { createClusterTemplates, createImpliedTemplates } from './templates.js';

const NAMESPACE = 'default';
const WORKSPACES_PER_CLUSTER = 6;
/** One in this many clusters has a CAPTControlPlane that differs from its Workspace. */
const DRIFT_INTERVAL = 10;

const createTemplateRef = (name) => ({ name, namespace: NAMESPACE });

/** Returns a Cluster, its CAPTCluster, its CAPTControlPlane and a CaptMachine, in that order. */
function createClusterObjects(index) {
  const name = `c${index}`;
  const captCluster = createCaptCluster(NAMESPACE, name, { vpcTemplateRef: createTemplateRef('vpc') });
  const captControlPlane = createCaptControlPlane(NAMESPACE, name, {
    workspaceTemplateRef: createTemplateRef('eks'),
  });
  return [
    createCluster(NAMESPACE, name, captCluster, captControlPlane),
    captCluster,
    captControlPlane,
    createCaptMachine(NAMESPACE, name, { workspaceTemplateRef: createTemplateRef('node') }),
  ];
}

async function provisionCluster(controlPlane, index) {
  const [cluster, ...captObjects] = createClusterObjects(index);
  await controlPlane.create(cluster, ...captObjects);
  for (const captObject of captObjects) await provisionWorkspace(controlPlane, captObject);
  const [, captControlPlane] = captObjects;
  if (index % DRIFT_INTERVAL === 0) await controlPlane.patch(captControlPlane, { spec: { version: '1.32' } });
}

const measureCommandMs = (args, expectedOutput) =>
  measureMedianDurationMs(async () => assert.match((await runCli(args)).stdout, expectedOutput));

/** Starts a server and waits until its audit controller reports `expectedDriftCount` drifted objects. */
async function measureDriftDetection(controlPlane, expectedDriftCount) {
  let server;
  const durationMs = await measureDurationMs(async () => {
    server = await startServer(STANDALONE_SERVER, controlPlane);
    const getDriftCount = () => server.getMetricValue('faulty_objects', 'CAPTControlPlane"', 'drifted');
    await waitUntil(
      `${expectedDriftCount} drifted CAPTControlPlanes`,
      async () => (await getDriftCount()) === expectedDriftCount,
      { intervalMs: 200, timeoutMs: 600_000 },
    );
  });
  const peakMiB = server.getPeakMemoryMiB();
  await server.stop();
  return { durationMs, peakMiB };
}

async function measureClusters(controlPlane, templates, clusterCount) {
  const manifestFile = createTempFile([
    ...templates,
    ...createArray(clusterCount, createClusterObjects).flat(),
  ]);
  const kubeconfigFlag = `--kubeconfig=${controlPlane.kubeconfig}`;
  const driftCount = clusterCount / DRIFT_INTERVAL;
  const commandResults = {
    '`check` of the manifests': await measureCommandMs(['check', manifestFile], /0 errors, 0 warnings\n$/),
    '`plan` of the manifests': await measureCommandMs(
      ['plan', manifestFile],
      new RegExp(`# ${WORKSPACES_PER_CLUSTER * clusterCount} Workspaces\n$`),
    ),
    '`plan` of the management cluster': await measureCommandMs(
      ['plan', kubeconfigFlag],
      new RegExp(`, ${driftCount} drifted\n`),
    ),
    '`audit`, with drift': await measureCommandMs(
      ['audit', kubeconfigFlag],
      new RegExp(`0 errors, ${driftCount} warnings\n$`),
    ),
  };
  const { durationMs, peakMiB } = await measureDriftDetection(controlPlane, driftCount);
  return {
    ...commandResults,
    'audit controller, from startup until all drift is reported': durationMs,
    'peak server memory, MiB': peakMiB,
  };
}

/** Uses a separate API server, so that the objects of other sections do not affect the results. */
export async function benchmarkClusters() {
  const controlPlane = await startControlPlane();
  const templates = [...createClusterTemplates(NAMESPACE), ...createImpliedTemplates(NAMESPACE)];
  // `startServer` waits for the admission of a CaptMachineTemplate that refers to `nodes-0`.
  await controlPlane.create(...templates, createWorkspaceTemplate(NAMESPACE, 'nodes-0'));
  const results = [];
  let provisionedCount = 0;
  for (const clusterCount of [100, 1000]) {
    const newIndexes = createArray(clusterCount - provisionedCount, (offset) => provisionedCount + offset);
    await pLimit(SETUP_CONCURRENCY).map(newIndexes, (index) => provisionCluster(controlPlane, index));
    provisionedCount = clusterCount;
    results.push(await measureClusters(controlPlane, templates, clusterCount));
  }
  printTableHeader('Workload clusters, ms', '100', '1,000', '1,000 over 100');
  for (const title of Object.keys(results[0])) {
    const values = results.map((result) => result[title]);
    printRow(title, ...values, formatRatio(values[1], values[0]));
  }
  await controlPlane.stop();
}
