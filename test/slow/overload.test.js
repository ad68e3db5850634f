import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import {
  assertStatus,
  startControlPlane,
  startRegisteredWebhook,
  startWebhookForTest,
} from '../support/api.js';
import { createMachineTemplate } from '../support/fixtures.js';
import { CONTAINER_OPTIONS, WEBHOOK_CONTAINER } from '../support/installation.js';
import { createAdmissionReview, VALIDATE_PATH } from '../support/requests.js';
import { formatRequestHead, openTlsSocket, waitForInFlightCount } from '../support/sockets.js';

const controlPlane = await startControlPlane();
const namespace = await controlPlane.createNamespace();
after(() => controlPlane.stop());

function createLargeTemplate(name) {
  return createMachineTemplate(namespace, name, {}, { annotations: { note: 'x'.repeat(100_000) } });
}

/** Returns request bodies near the limits, each with a different JSON shape: a string, a map and an array. */
function createWorstCaseBodies() {
  const labels = Object.fromEntries(
    Array.from({ length: 190_000 }, (_, index) => [`!${index}`, '!'.repeat(25)]),
  );
  const specs = [
    { instanceType: `é€${'x'.repeat(8_380_000)}` },
    { labels },
    { taints: Array.from({ length: 95_000 }, () => ({})) },
  ];
  return specs.map((spec) =>
    Buffer.from(JSON.stringify(createAdmissionReview(createMachineTemplate(namespace, 'a', spec)))),
  );
}

test('reserves no memory for a Content-Length alone, and queues a large request while the budget is exhausted', async (context) => {
  const webhook = await startWebhookForTest(controlPlane, context, {}, startRegisteredWebhook);
  const stalledSockets = await Promise.all([openTlsSocket(webhook), openTlsSocket(webhook)]);
  for (const socket of stalledSockets) socket.write(formatRequestHead(8 * 1024 * 1024));
  await waitForInFlightCount(webhook, 2);
  assertStatus(
    await webhook.post(VALIDATE_PATH, createAdmissionReview(createLargeTemplate('declared'))),
    200,
  );

  for (const socket of stalledSockets) socket.write(Buffer.alloc(100_000));
  await waitUntil('the budget to be exhausted', async () => {
    const { body } = await webhook.post(
      `${VALIDATE_PATH}?timeout=1s`,
      createAdmissionReview(createLargeTemplate('probe')),
    );
    return body.response.status?.details.retryAfterSeconds === 1;
  });
  await controlPlane.create(createMachineTemplate(namespace, 'small'));
  const queuedCreatePromise = controlPlane.tryCreate(createLargeTemplate('large'));
  await waitForInFlightCount(webhook, 3);
  for (const socket of stalledSockets) socket.destroy();
  assertStatus(await queuedCreatePromise, 201);
});

test(
  "stays under the chart's memory limit with large bodies, stalled requests and idle connections",
  { skip: process.platform !== 'linux' },
  async (context) => {
    const webhook = await startWebhookForTest(controlPlane, context, CONTAINER_OPTIONS);
    const sockets = [];
    context.after(() => sockets.forEach((socket) => socket.destroy()));
    async function openConnections(connectionCount, payload) {
      for (let index = 0; index < connectionCount; index++) {
        const socket = await openTlsSocket(webhook);
        sockets.push(socket);
        socket.write(payload);
      }
    }
    await openConnections(1000, `${formatRequestHead(2)}{}`);
    await openConnections(200, formatRequestHead(60_000) + ' '.repeat(50_000));

    const bodies = createWorstCaseBodies();
    const statuses = new Set();
    async function runWorker(workerIndex) {
      for (let iteration = 0; iteration < bodies.length; iteration++) {
        // The maximum timeout gives a loaded machine enough time to send 24 concurrent bodies.
        const { status } = await webhook
          .post(`${VALIDATE_PATH}?timeout=30s`, bodies[(workerIndex + iteration) % bodies.length])
          .catch(() => ({ status: 'closed' }));
        statuses.add(status);
        assertStatus(await webhook.sendProbe('/healthz'), 200);
      }
    }
    await Promise.all(Array.from({ length: 24 }, (_, workerIndex) => runWorker(workerIndex)));
    for (const body of bodies) {
      assert.equal(assertStatus(await webhook.post(VALIDATE_PATH, body), 200).body.response.allowed, false);
    }
    assert.deepEqual(statuses, new Set([200]));
    assert.equal(
      (await webhook.sendAdmissionRequest(createMachineTemplate(namespace, 'workers'))).allowed,
      true,
    );

    const peakMiB = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${webhook.pid}/status`, 'utf8'))[1] / 1024;
    context.diagnostic(`peak ${peakMiB} MiB`);
    assert.ok(
      peakMiB < Number.parseInt(WEBHOOK_CONTAINER.resources.limits.memory, 10),
      `peak ${peakMiB} MiB`,
    );
  },
);
