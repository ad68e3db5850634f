import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { pino } from 'pino';
import { toCacheEntry } from '../../src/cache/options.ts';
import { getApiPath } from '../../src/cluster/client.ts';
import { Cluster } from '../../src/cluster/cluster.ts';
import { SECRET } from '../../src/kube/objects.ts';
import { Manager } from '../../src/manager/manager.ts';
import { WorkQueue } from '../../src/manager/work-queue.ts';
import { sendRequest } from '../../testenv/http.js';
import { runOrThrow, waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, waitUntilRegistered } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startServiceAccountWebhook } from '../support/api.js';
import { runInBackground } from '../support/fake-cluster.js';
import { FaultProxy } from '../support/fault-proxy.js';
import { createTempFile } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';
import { createAdmissionReview, VALIDATE_PATH } from '../support/requests.js';

const kinds = ['WorkspaceTemplate', 'CaptMachineTemplate'];
const [localControlPlane, remoteControlPlane] = await Promise.all([
  startControlPlane({ kinds }),
  startControlPlane({ kinds }),
]);
after(() => Promise.all([localControlPlane.stop(), remoteControlPlane.stop()]));
await localControlPlane.create(createWorkspaceTemplate('default', 'local-template'));
await remoteControlPlane.create(createWorkspaceTemplate('default', 'remote-template'));
const remoteUser = { token: await remoteControlPlane.installServiceAccount() };
const REMOTE_VALIDATE_PATH = `/clusters/edge${VALIDATE_PATH}`;

const createReferrer = (templateName, name = 'a') =>
  createMachineTemplate('default', name, withTemplateRef(templateName));

test('resolves references per cluster, and returns 503 only for an unreachable cluster', async (context) => {
  const proxy = await FaultProxy.start(remoteControlPlane);
  proxy.intercept = (_request, response) => response.destroy();
  const webhook = await startServiceAccountWebhook(localControlPlane, {
    args: [
      '--cluster',
      `edge=${remoteControlPlane.writeKubeconfig({ user: remoteUser, server: proxy.url })}`,
    ],
  });
  context.after(() => webhook.stop().then(() => proxy.stop()));
  const getStatusCodes = async (path) => {
    const responses = await Promise.all(
      ['local-template', 'remote-template'].map((name) =>
        webhook.sendAdmissionRequest(createReferrer(name), path),
      ),
    );
    return responses.map(({ status }) => status?.code ?? 200);
  };
  assert.deepEqual(await getStatusCodes(VALIDATE_PATH), [200, 422]);
  assert.deepEqual(await getStatusCodes(REMOTE_VALIDATE_PATH), [503, 503]);

  proxy.intercept = () => false;
  await waitUntil(
    'a fresh remote cache',
    async () => (await webhook.getMetricValue('cache_current', '"edge"', '"workspacetemplates"')) === 1,
  );
  assert.deepEqual(await getStatusCodes(VALIDATE_PATH), [200, 422]);
  assert.deepEqual(await getStatusCodes(REMOTE_VALIDATE_PATH), [422, 200]);
  assertStatus(await webhook.post(`/clusters/other${VALIDATE_PATH}`, {}), 404);
});

test('--wait-for-kubeconfigs loads a kubeconfig after startup, and omits its errors from responses', async (context) => {
  const file = createTempFile('');
  const webhook = await startServiceAccountWebhook(localControlPlane, {
    args: ['--wait-for-kubeconfigs', `--cluster=edge=${file}`],
  });
  context.after(() => webhook.stop());
  const sendRemoteRequest = () =>
    webhook.sendAdmissionRequest(createReferrer('remote-template'), REMOTE_VALIDATE_PATH);
  assert.equal((await sendRemoteRequest()).status.code, 503);
  remoteControlPlane.writeKubeconfig({
    file,
    user: { exec: { command: 'sh', args: ['-c', 'echo hunter2 >&2; exit 1'] } },
  });
  assert.match((await sendRemoteRequest()).status.message, /\(the API server could not be reached\)/);
  remoteControlPlane.writeKubeconfig({ file, user: remoteUser });
  await waitUntil('an allowed response', async () => (await sendRemoteRequest()).allowed);
});

test('reconciles the caBundle and secret paths of a remote cluster', async (context) => {
  const clusterFlag = `--cluster=edge=${remoteControlPlane.writeKubeconfig({ user: remoteUser })}`;
  const webhook = await startServiceAccountWebhook(localControlPlane, {
    args: [clusterFlag, '--cert-secret=capt-webhook/capt-webhook-tls', '--cert-hosts=127.0.0.1'],
  });
  context.after(() => webhook.stop());
  await remoteControlPlane.apply(
    await runOrThrow(EXECUTABLE, ['registration', '--url', `${webhook.url}/clusters/edge`]),
  );
  await waitUntilRegistered(remoteControlPlane);
  await remoteControlPlane.create(createReferrer('remote-template', 'allowed'));
  assertStatus(await remoteControlPlane.tryCreate(createReferrer('local-template', 'denied')), 422);

  const secretPathPattern = new RegExp(`^${REMOTE_VALIDATE_PATH}/[0-9a-f]{32}$`);
  const secretPath = await waitUntil(
    'the secret path',
    async () =>
      secretPathPattern.exec(await remoteControlPlane.getRegisteredPath('validate.captmachinetemplate'))?.[0],
  );
  const postReview = (path) =>
    sendRequest(webhook.url + path, {
      body: createAdmissionReview(createMachineTemplate('default', 'a')),
      rejectUnauthorized: false,
    });
  assertStatus(await postReview(secretPath), 200);
  assertStatus(await postReview(secretPath.replace('/clusters/edge', '')), 404);
});

/** Returns a multi-cluster runnable that uses only the public API of `Manager` and `Cluster`. */
function createSecretMirror(sourceCluster, targetCluster, namespace) {
  const informer = sourceCluster.cache.getInformer({
    resource: SECRET,
    namespace,
    transform: (secret) => ({ ...toCacheEntry(secret), data: secret.data }),
  });
  const reconcileSecret = async (name) => {
    const { client } = targetCluster;
    const path = getApiPath(SECRET, { namespace, name });
    const sourceSecret = informer.store.get({ namespace, name });
    if (!sourceSecret) return client.requestJson({ method: 'DELETE', path });
    const targetSecret = await client.getOrCreate(SECRET, { namespace, name });
    return client.requestJson({ method: 'PUT', path, body: { ...targetSecret, data: sourceSecret.data } });
  };
  return {
    name: 'secret mirror',
    run(stopSignal, onStarted) {
      const queue = new WorkQueue(sourceCluster.log);
      const onEvent = ({ name }) => queue.add(name);
      informer.addEventHandler(
        { onAdd: onEvent, onUpdate: onEvent, onDelete: onEvent },
        { signal: stopSignal },
      );
      onStarted();
      return queue.run(stopSignal, reconcileSecret);
    },
  };
}

test('a runnable can mirror Secrets from the local cluster to a remote cluster', async (context) => {
  const log = pino({ level: 'silent' });
  const manager = new Manager(new Cluster({ kubeconfig: localControlPlane.kubeconfig, log }));
  const remoteCluster = new Cluster({ name: 'edge', kubeconfig: remoteControlPlane.kubeconfig, log });
  manager.addCluster(remoteCluster);
  manager.add(createSecretMirror(manager.cluster, remoteCluster, 'default'));
  runInBackground(context, (stopSignal) => manager.run(stopSignal));
  const path = '/api/v1/namespaces/default/secrets/shared';
  const getRemoteSecret = () => remoteControlPlane.request('GET', path);
  for (const value of ['YQ==', 'Yg==']) {
    await localControlPlane.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'shared' },
      data: { value },
    });
    await waitUntil('the remote Secret', async () => (await getRemoteSecret()).body.data?.value === value);
  }
  assertStatus(await localControlPlane.request('DELETE', path), 200);
  await waitUntil('the deletion of the remote Secret', async () => (await getRemoteSecret()).status === 404);
});
