import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { assertStatus, startControlPlane, startServiceAccountWebhook } from '../support/api.js';
import { createMachineTemplate, withTemplateRef } from '../support/fixtures.js';
import { createAdmissionReview, MUTATE_PATH, VALIDATE_PATH } from '../support/requests.js';
import { formatRequestHead, openTlsSocket, waitForInFlightCount } from '../support/sockets.js';

const controlPlane = await startControlPlane();
const namespace = await controlPlane.createNamespace();
const webhook = await startServiceAccountWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));
const validTemplate = createMachineTemplate(namespace, 'workers');

test('returns 400 for invalid JSON, without quoting the body', async () => {
  for (const body of ['', '{"secret": ']) {
    const response = assertStatus(await webhook.post(MUTATE_PATH, body), 400);
    assert.equal(response.body.message, 'the body is not valid JSON');
  }
});

test('logs and counts an AdmissionReview for the wrong kind, because failurePolicy: Ignore hides the 400', async () => {
  const path = VALIDATE_PATH.replace('captmachinetemplate', 'captcluster');
  assertStatus(await webhook.post(path, createAdmissionReview(validTemplate)), 400);
  assert.equal(await webhook.getMetricValue('unreadable_reviews_total', `"${path}"`), 1);
  await waitUntil('the warning', () =>
    webhook.getLogs().some((entry) => entry.level === 'warn' && entry.webhook === path),
  );
});

test('returns 415 for a Content-Type other than application/json', async () => {
  assertStatus(await webhook.post(VALIDATE_PATH, 'a', { headers: { 'content-type': 'text/plain' } }), 415);
});

test('drains a body over 8 MiB, and returns a denial for an AdmissionReview and HTTP 413 otherwise', async () => {
  const response = assertStatus(await webhook.post(VALIDATE_PATH, ' '.repeat(9e6)), 413);
  assert.match(response.text, /exceeds 8388608 bytes/);
  const oversizedTemplate = createMachineTemplate(namespace, 'a', { instanceType: 'x'.repeat(9e6) });
  const { allowed, status } = await webhook.sendAdmissionRequest(oversizedTemplate);
  assert.deepEqual([allowed, status.code], [false, 413]);
});

test('evaluates a body that arrives after the headers like a body that arrives with the headers', async () => {
  const socket = await openTlsSocket(webhook);
  const body = JSON.stringify(createAdmissionReview(validTemplate));
  socket.write(formatRequestHead(body.length) + body.slice(0, 10));
  await waitForInFlightCount(webhook, 1);
  for (const chunk of [body.slice(10), formatRequestHead(body.length) + body]) {
    socket.write(chunk);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 200.*"allowed":true/s);
  }
  socket.destroy();
});

test('reads a body that spans several TLS records', async () => {
  for (const paddingLength of [20_000, 40_000, 63_000]) {
    const annotations = { padding: 'x'.repeat(paddingLength) };
    const paddedTemplate = createMachineTemplate(namespace, 'a', {}, { annotations });
    assert.equal((await webhook.sendAdmissionRequest(paddedTemplate)).allowed, true);
  }
});

test('returns 408 for an incomplete body after the timeout parameter, and keeps an unused connection open', async () => {
  const idleSocket = await openTlsSocket(webhook);
  const stalledSocket = await openTlsSocket(webhook);
  stalledSocket.write(`${formatRequestHead(100, '?timeout=7s')}{`);
  assert.match(await readText(stalledSocket), /^HTTP\/1.1 408/);
  idleSocket.write(`${formatRequestHead(2)}{}`);
  assert.match(String(await once(idleSocket, 'data')), /^HTTP\/1.1 400/);
  idleSocket.destroy();
  await waitForInFlightCount(webhook, 0);
});

test('sends no API request for a cache hit or an invalid name, and one for a cache miss', async () => {
  const getLiveReadCount = async () =>
    (await webhook.getMetricValue('live_reads', '"absent"')) +
    (await webhook.getMetricValue('live_reads', '"found"'));
  const initialReadCount = await getLiveReadCount();
  for (const [referenceName, isAllowed] of [
    ['nodes', true],
    ['../nodes', false],
    ['absent', false],
  ]) {
    const template = createMachineTemplate(namespace, 'a', withTemplateRef(referenceName));
    assert.equal((await webhook.sendAdmissionRequest(template)).allowed, isAllowed, referenceName);
  }
  assert.equal((await getLiveReadCount()) - initialReadCount, 1);
});
