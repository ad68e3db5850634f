import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { after, test } from 'node:test';
import { connect as connectTls } from 'node:tls';
import { parseCertificates } from '../../src/certificates/x509.ts';
import { sendRequest } from '../../testenv/http.js';
import { waitUntil } from '../../testenv/processes.js';
import { waitUntilRegistered } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane } from '../support/api.js';
import { createMachineTemplate } from '../support/fixtures.js';
import { CERT_SECRET_PATH, installWithLoadBalancer, SERVICE_HOST } from '../support/installation.js';
import { createAdmissionReview } from '../support/requests.js';
import { formatRequestHead } from '../support/sockets.js';
import { runUnderWriteLoad } from '../support/write-load.js';

const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
const namespace = await controlPlane.createNamespace();
const { loadBalancer, configurations, startReplica, startTwoReplicas, getCertificateData, getCurrentPath } =
  await installWithLoadBalancer(controlPlane);
after(() => {
  loadBalancer.stop();
  return controlPlane.stop();
});

/** Forces a new TLS handshake for every write. */
function runUnderHandshakeLoad(runScenario) {
  return runUnderWriteLoad(controlPlane, namespace, runScenario, {
    concurrency: 1,
    afterEachWrite: () => loadBalancer.dropConnections(),
  });
}

function patchCertSecret(patch) {
  return controlPlane.request('PATCH', CERT_SECRET_PATH, patch, {
    'content-type': 'application/merge-patch+json',
  });
}

/** Returns the distinct, decoded `caBundle` values of all webhooks, joined by commas. */
async function getPublishedCaBundles() {
  const { stdout } = await controlPlane.kubectl(['get', '-f', '-', '-o', 'json'], configurations);
  const caBundles = JSON.parse(stdout).items.flatMap(({ webhooks }) =>
    webhooks.map(({ clientConfig }) => atob(clientConfig.caBundle ?? '')),
  );
  return [...new Set(caBundles)].join();
}

test('replicas that start concurrently share one CA, and restore an overwritten caBundle', async (context) => {
  const replicas = await startTwoReplicas(context);
  const certificateData = await getCertificateData();
  assert.deepEqual(Object.keys(certificateData), ['ca.crt', 'ca.key', 'tls.crt', 'tls.key']);
  assert.equal(parseCertificates(certificateData['ca.crt']).length, 1);
  for (const { url, stdout } of replicas) {
    const response = await sendRequest(url + (await getCurrentPath()), {
      body: createAdmissionReview(createMachineTemplate(namespace, 'a')),
      ca: certificateData['ca.crt'],
      servername: SERVICE_HOST,
    });
    assertStatus(response, 200);
    assert.doesNotMatch(stdout, /PRIVATE KEY|"level":"error"/);
  }
  await controlPlane.kubectl(['replace', '-f', '-'], configurations, { throwOnError: true });
  await waitUntil(
    'caBundle to be restored',
    async () => (await getPublishedCaBundles()) === certificateData['ca.crt'],
  );
});

test('repairs a deleted, emptied or mismatched Secret without a failed write', async (context) => {
  await startTwoReplicas(context);
  const originalData = await getCertificateData();
  const corruptions = [
    () => controlPlane.request('DELETE', CERT_SECRET_PATH),
    () => patchCertSecret({ data: null }),
    () => patchCertSecret({ data: { 'tls.key': btoa(originalData['ca.key']) } }),
  ];
  await runUnderHandshakeLoad(async (waitForWrites) => {
    for (const corruptSecret of corruptions) {
      assertStatus(await corruptSecret(), 200);
      await waitUntil('the Secret to be repaired', async () => {
        const currentData = await getCertificateData();
        return (
          currentData['ca.crt'] === originalData['ca.crt'] &&
          currentData['tls.key'] !== originalData['ca.key']
        );
      });
      await waitForWrites();
    }
  });
});

test('starts with a valid stored certificate if the renewal of an immutable Secret fails', async (context) => {
  await startTwoReplicas(context);
  await patchCertSecret({ immutable: true });
  const replica = await startReplica(context, ['--cert-validity=900d']);
  await waitUntil('the update error', () =>
    replica.getLogs().some(({ problem }) => /immutable/.test(problem)),
  );
});

test('fails no write during a rolling restart', async (context) => {
  const oldReplicas = await startTwoReplicas(context);
  await runUnderWriteLoad(controlPlane, namespace, async (waitForWrites) => {
    for (const oldReplica of oldReplicas) {
      await startReplica(context);
      await waitForWrites();
      const exitCodePromise = oldReplica.stop('SIGTERM');
      await waitUntil(
        'readiness to fail',
        async () => oldReplica.hasExited || (await oldReplica.sendProbe('/readyz')).status === 503,
      );
      loadBalancer.endpoints.delete(oldReplica);
      assert.equal(await exitCodePromise, 0);
    }
  });
});

test('fails no TLS handshake during a certificate renewal and a complete CA rotation', async (context) => {
  await startTwoReplicas(context, ['--cert-validity=15s', '--ca-validity=30s']);
  const initialData = await getCertificateData();
  const countCaCerts = async () => parseCertificates((await getCertificateData())['ca.crt']).length;
  const isOldCaRemoved = async () => !(await getPublishedCaBundles()).includes(initialData['ca.crt']);
  await runUnderHandshakeLoad(async () => {
    await waitUntil(
      'a new certificate',
      async () => (await getCertificateData())['tls.crt'] !== initialData['tls.crt'],
    );
    assert.equal(await countCaCerts(), 1);
    await waitUntil('two CAs in ca.crt', async () => (await countCaCerts()) === 2);
    await waitUntil('the removal of the old CA', isOldCaRemoved, { intervalMs: 250 });
  });
  assert.notEqual((await getCertificateData())['ca.key'], initialData['ca.key']);
});

test('evicts only unauthenticated connections at the connection limit', async (context) => {
  await controlPlane.request('DELETE', CERT_SECRET_PATH);
  const replica = await startReplica(context);
  await waitUntilRegistered(controlPlane);
  const sockets = [];
  context.after(() => sockets.forEach((socket) => socket.destroy()));
  let closedSocketCount = 0;
  const trackSocket = (socket) => {
    socket.on('error', () => {});
    socket.on('close', () => closedSocketCount++);
    sockets.push(socket.resume());
  };
  await runUnderHandshakeLoad(async (waitForWrites) => {
    for (let index = 0; index < 300; index++) {
      const tlsSocket = connectTls({ host: '127.0.0.1', port: replica.port, rejectUnauthorized: false });
      tlsSocket.write(formatRequestHead(65_536));
      trackSocket(tlsSocket);
    }
    for (let index = 0; index < 2500; index++) {
      const tcpSocket = connect(replica.port, '127.0.0.1');
      trackSocket(tcpSocket);
      await once(tcpSocket, 'connect');
    }
    await waitUntil('700 evictions', () => closedSocketCount >= 700);
    await waitForWrites();
  });
});
