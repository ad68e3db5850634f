import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { connect } from 'node:tls';
import { sendRequest } from '../../testenv/http.js';
import { waitUntil } from '../../testenv/processes.js';
import { waitUntilRegistered } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane } from '../support/api.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import {
  createApply,
  createMachineTemplate,
  createOversizedSpec,
  createWorkspaceTemplate,
  withTemplateRef,
} from '../support/fixtures.js';
import { installWithLoadBalancer, SERVICE_HOST } from '../support/installation.js';
import { createAdmissionReview, getCollectionPath, VALIDATE_PATH } from '../support/requests.js';
import { formatRequestHeadForPath } from '../support/sockets.js';
import { runUnderWriteLoad } from '../support/write-load.js';

const controlPlane = await startControlPlane({
  kinds: ['WorkspaceTemplate', 'CaptMachineTemplate', 'WorkspaceTemplateApply'],
});
const namespace = await controlPlane.createNamespace();
const {
  loadBalancer,
  configurations,
  startReplica,
  startTwoReplicas,
  getCertificateData,
  getCurrentPath,
  waitForPathRotation,
} = await installWithLoadBalancer(controlPlane);
after(() => {
  loadBalancer.stop();
  return controlPlane.stop();
});

const DRY_RUN_QUERY = '?dryRun=All';
const VALIDATING_CONFIGS_PATH = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations';
const RATE_LIMITED_LOAD = { concurrency: 1, afterEachWrite: () => setTimeout(20) };

const createDryRun = (object) => controlPlane.tryCreate(object, { query: DRY_RUN_QUERY });

async function startProxiedReplica(context, extraArgs) {
  const proxy = await FaultProxy.start(controlPlane);
  const replica = await startReplica(context, extraArgs, { server: proxy.url });
  context.after(() => proxy.stop());
  return { proxy, replica };
}

/** Closes the connection in the middle of a request body, as the API server does after a timeout. */
async function abortCall(replica, path) {
  const socket = connect({ host: '127.0.0.1', port: replica.port, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  socket.end(`${formatRequestHeadForPath(path, 9)}{`);
  await once(socket.on('error', () => {}).resume(), 'close');
}

function waitForStaleCache(replica) {
  return waitUntil(
    'all caches to be stale',
    async () => !/cache_current\{.*\} 1/.test(await replica.scrapeMetrics()),
  );
}

async function countRetryResponses(replica) {
  const samples = (await replica.scrapeMetrics()).matchAll(/code="503"\} (\d+)/g);
  return samples.reduce((sum, [, count]) => sum + Number(count), 0);
}

test('returns 404 for an unregistered path, and invalidates a path that a failed call exposed', async (context) => {
  const stoppedReplicas = await startTwoReplicas(context);
  await Promise.all(stoppedReplicas.map((stoppedReplica) => stoppedReplica.stop()));
  const failureMessage = await waitUntil('a failed call', async () => {
    const { status, text } = await createDryRun(createMachineTemplate(namespace, 'a'));
    return status === 500 && text;
  });
  const [exposedPath, exposedSegment] = /\/mutate-[\w-]+\/(\w+)/.exec(failureMessage);
  loadBalancer.endpoints.clear();
  const replica = await startReplica(context);
  const caBundle = (await getCertificateData())['ca.crt'];
  const postDirectly = (path) =>
    sendRequest(replica.url + path, {
      body: createAdmissionReview(createMachineTemplate(namespace, 'a')),
      ca: caBundle,
      servername: SERVICE_HOST,
    });
  let publishLogEntries;
  await runUnderWriteLoad(
    controlPlane,
    namespace,
    async () => {
      for (const path of ['/', VALIDATE_PATH, `${VALIDATE_PATH}/${'0'.repeat(32)}`]) {
        assert.doesNotMatch(assertStatus(await postDirectly(path), 404).text, /allowed/);
      }
      const isExposedPathRejected = async () => (await postDirectly(exposedPath)).status === 404;
      await waitUntil('the exposed path to expire', isExposedPathRejected, { intervalMs: 500 });
      publishLogEntries = replica.getLogs().filter(({ msg }) => msg.includes('published caBundle'));
    },
    RATE_LIMITED_LOAD,
  );
  // Each configuration rotates at startup and on the first call, but not on a 404 or periodically.
  assert.ok(publishLogEntries.length <= 5, JSON.stringify(publishLogEntries));
  assert.ok((await replica.getMetricValue('unknown_callers_total')) >= 4);
  const logs = [...stoppedReplicas, replica].map(({ stdout }) => stdout);
  const logsAndMetrics = [...logs, await replica.scrapeMetrics()].join();
  const currentSegment = (await getCurrentPath()).split('/').at(-1);
  for (const segment of [exposedSegment, currentSegment]) assert.ok(!logsAndMetrics.includes(segment));
});

test('does not fail a webhook call for an oversized or malformed object', async (context) => {
  await startTwoReplicas(context);
  const oversizedValue = '<'.repeat(1_500_000);
  const oversizedTemplate = createMachineTemplate(namespace, 'a', { additionalTags: { a: oversizedValue } });
  for (const response of await Promise.all(
    Array.from({ length: 4 }, () => createDryRun(oversizedTemplate)),
  )) {
    assert.match(
      assertStatus(response, 413).text,
      /denied the request: .*exceeds 8388608 bytes; reduce the size of the object/,
    );
  }
  for (const [spec, expectedReason] of [
    [{ variables: { a: oversizedValue } }, 'the AdmissionReview exceeds'],
    [createOversizedSpec(), 'the admission request contains more than'],
  ]) {
    const { headers } = assertStatus(await createDryRun(createApply(namespace, 'a', spec)), 201);
    assert.match(
      headers.warning,
      new RegExp(`WorkspaceTemplateApply could not be checked, because ${expectedReason}`),
    );
  }
  for (const metadata of [
    { name: `${'x'.repeat(100_000)}"operation":"DELETE"` },
    { labels: { a: null }, annotations: { b: null }, ownerReferences: [null], managedFields: [null] },
    { name: undefined, generateName: '\u0000' },
  ]) {
    const { text } = await controlPlane.request(
      'POST',
      getCollectionPath(oversizedTemplate) + DRY_RUN_QUERY,
      createMachineTemplate(namespace, 'a', {}, metadata),
    );
    assert.doesNotMatch(text, /failed calling webhook/);
  }
});

test('rotates the path after a failed call while reads of the webhook configurations return 429', async (context) => {
  const { proxy, replica } = await startProxiedReplica(context);
  await waitUntilRegistered(controlPlane);
  proxy.intercept = ({ method, url }, response) =>
    method === 'GET' &&
    url.endsWith('configurations/capt-webhook') &&
    respondWithStatus(response, 429, { 'retry-after': '1' });
  await runUnderWriteLoad(
    controlPlane,
    namespace,
    async () => {
      const exposedPath = await getCurrentPath();
      await abortCall(replica, exposedPath);
      await waitForPathRotation(exposedPath);
    },
    RATE_LIMITED_LOAD,
  );
});

test('returns correct decisions while one replica is disconnected and the second replica rotates the path', async (context) => {
  const { proxy, replica: disconnectedReplica } = await startProxiedReplica(context, [
    '--cache-max-silence=2s',
  ]);
  const healthyReplica = await startReplica(context);
  const testNamespace = await controlPlane.createNamespace();
  await waitUntilRegistered(controlPlane);
  proxy.blackholeConnections();
  proxy.intercept = () => true;
  await waitForStaleCache(disconnectedReplica);
  await controlPlane.create(
    createWorkspaceTemplate(testNamespace, 'new'),
    createMachineTemplate(testNamespace, 'workers', withTemplateRef('new')),
  );

  async function assertCorrectDecisions() {
    const initialRetryCount = await countRetryResponses(disconnectedReplica);
    for (let iteration = 0; iteration < 6; iteration++) {
      await loadBalancer.dropConnections();
      assertStatus(
        await createDryRun(createMachineTemplate(testNamespace, 'a', withTemplateRef('new'))),
        201,
      );
      // With an odd number of connections per iteration, round-robin sends each request type to both replicas.
      await loadBalancer.dropConnections();
      assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(testNamespace, 'new')), 403);
    }
    assert.ok(
      (await countRetryResponses(disconnectedReplica)) > initialRetryCount,
      'the disconnected replica returned no 503',
    );
  }
  await assertCorrectDecisions();
  const exposedPath = await getCurrentPath();
  await abortCall(healthyReplica, exposedPath);
  await waitForPathRotation(exposedPath);
  await assertCorrectDecisions();
});

test('returns an admission decision if the only replica is disconnected', async (context) => {
  const { proxy, replica } = await startProxiedReplica(context);
  proxy.intercept = (_request, response) => response.destroy();
  proxy.dropWatches();
  await waitForStaleCache(replica);
  await waitUntil('a denial', async () => {
    const { text } = await createDryRun(createMachineTemplate(namespace, 'a'));
    return /denied the request: .*could not be checked/.test(text);
  });
});

test('after kubectl replace, publishes caBundle and path atomically, and releases field ownership', async (context) => {
  await startTwoReplicas(context);
  const getValidatingConfig = async () =>
    (await controlPlane.request('GET', `${VALIDATING_CONFIGS_PATH}/capt-webhook`)).body;
  const { resourceVersion } = (await getValidatingConfig()).metadata;
  await controlPlane.kubectl(['replace', '-f', '-'], configurations, { throwOnError: true });
  await waitUntil('the configuration to be reconciled', async () => {
    const { metadata, webhooks } = await getValidatingConfig();
    const hasOwnedFields = metadata.managedFields.some(({ manager }) => manager === 'capt-webhook');
    return webhooks[0].clientConfig.service.path !== undefined && !hasOwnedFields;
  });
  const watchQuery = `?watch=true&timeoutSeconds=1&resourceVersion=${resourceVersion}`;
  const { stdout } = await controlPlane.kubectl(['get', '--raw', VALIDATING_CONFIGS_PATH + watchQuery]);
  const observedWebhooks = stdout
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).object.webhooks);
  const publishedFieldCounts = observedWebhooks.map(
    ({ clientConfig }) => [clientConfig.caBundle, clientConfig.service.path].filter(Boolean).length,
  );
  assert.deepEqual(new Set(publishedFieldCounts), new Set([0, 2]));
});
