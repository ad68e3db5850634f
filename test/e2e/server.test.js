import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { after, describe, test } from 'node:test';
import { issueCertificate } from '../../src/certificates/issue.ts';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { createScratchDirectory, waitUntil } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import {
  assertExitCode,
  assertStatus,
  startControlPlane,
  startRegisteredWebhook,
  startServiceAccountWebhook,
  startWebhookForTest,
} from '../support/api.js';
import { createTempFile, writeProjectedVolume } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate } from '../support/fixtures.js';
import { createAdmissionReview, MUTATE_PATH, VALIDATE_PATH } from '../support/requests.js';
import { formatRequestHead, openTlsSocket } from '../support/sockets.js';

const controlPlane = await startControlPlane();
const namespace = await controlPlane.createNamespace();
const sharedWebhook = await startServiceAccountWebhook(controlPlane);
after(() => Promise.all([sharedWebhook.stop(), controlPlane.stop()]));
const validTemplate = createMachineTemplate(namespace, 'workers');

const issueTestCertificate = (options) =>
  issueCertificate({ now: Date.now(), notAfter: Date.now() + 3_600_000, ...options });
const issueSelfSignedCertificate = () => issueTestCertificate({ hosts: ['127.0.0.1'] });
const postValidReview = (webhook, requestOptions) =>
  webhook.post(VALIDATE_PATH, createAdmissionReview(validTemplate), requestOptions);

describe('startup', () => {
  test('writes the development tls.key with mode 0600', () => {
    assert.equal(statSync(join(sharedWebhook.certDir, 'tls.key')).mode & 0o777, 0o600);
  });

  test('lists the readiness checks by name at /readyz?verbose', async () => {
    const { text } = await sharedWebhook.sendProbe('/readyz?verbose');
    assert.equal(text, '[+]cache-workspacetemplates ok\n[+]webhook ok\n[+]shutdown ok\n');
  });
});

describe('TLS', () => {
  test('reloads a replaced key pair, and ignores a tls.crt that does not match tls.key', async (context) => {
    const oldKeyPair = await issueSelfSignedCertificate();
    const newKeyPair = await issueSelfSignedCertificate();
    const toCertFiles = ({ cert, key }) => ({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': cert });
    const certDir = writeProjectedVolume(createScratchDirectory(), toCertFiles(oldKeyPair), {
      isFirst: true,
    });
    const webhook = await startWebhookForTest(controlPlane, context, { certDir });

    writeProjectedVolume(certDir, toCertFiles({ cert: newKeyPair.cert, key: oldKeyPair.key }));
    await waitUntil('the key mismatch warning', () =>
      webhook.getLogs().some(({ problem }) => problem?.includes('tls.key does not match')),
    );
    assertStatus(await postValidReview(webhook, { ca: oldKeyPair.cert, agent: false }), 200);
    writeProjectedVolume(certDir, toCertFiles(newKeyPair));
    await waitUntil('the new certificate', () =>
      postValidReview(webhook, { ca: newKeyPair.cert, agent: false }),
    );
  });

  test('rejects TLS 1.1', async () => {
    await assert.rejects(
      openTlsSocket(sharedWebhook, {
        minVersion: 'TLSv1',
        maxVersion: 'TLSv1.1',
        ciphers: 'DEFAULT@SECLEVEL=0',
      }),
      /protocol version/,
    );
  });

  test('accepts only client certificates signed by the CA in --client-ca-file', async (context) => {
    const clientCa = await issueTestCertificate();
    const clientKeyPair = await issueTestCertificate({ issuer: clientCa });
    const webhook = await startWebhookForTest(controlPlane, context, {
      args: ['--client-ca-file', createTempFile(clientCa.cert)],
    });
    assertStatus(await postValidReview(webhook, clientKeyPair), 200);
    await assert.rejects(postValidReview(webhook));
    await assert.rejects(postValidReview(webhook, await issueSelfSignedCertificate()));
  });
});

test('on SIGTERM, fails readiness, disables keep-alive, completes in-flight requests and exits 0', async (context) => {
  const webhook = await startWebhookForTest(controlPlane, context, { args: ['--shutdown-delay=2s'] });
  const agent = new Agent({ keepAlive: true });
  assert.equal((await postValidReview(webhook, { agent })).headers['keep-alive'], 'timeout=120');
  const body = JSON.stringify(createAdmissionReview(validTemplate));
  const inFlightSocket = await openTlsSocket(webhook);
  inFlightSocket.write(formatRequestHead(body.length));

  webhook.sendSignal('SIGTERM');
  await waitUntil('readiness to fail', async () =>
    (await webhook.sendProbe('/readyz')).text.includes('shutting down'),
  );
  assert.equal((await postValidReview(webhook, { agent })).headers.connection, 'close');
  await waitUntil('the listener to close', async () => {
    const socket = await openTlsSocket(webhook).catch(() => undefined);
    socket?.destroy();
    return socket === undefined;
  });
  inFlightSocket.write(body);
  assert.match(await readText(inFlightSocket), /"allowed":true/);
  assert.equal(await webhook.exitCodePromise, 0);
});

describe('policy reload', () => {
  const DENY_ALL_POLICY = 'validations: [{name: never, expression: "false"}]';
  const getReloadMetric = (webhook) => webhook.getMetricValue('policy_last_reload_successful');
  const waitForReloadFailure = (webhook) =>
    waitUntil('the reload to fail', async () => (await getReloadMetric(webhook)) === 0);

  test('applies a changed policy file, and keeps the last valid policy after a syntax error', async (context) => {
    const policyFile = createTempFile('');
    const webhook = await startWebhookForTest(controlPlane, context, { args: ['--config', policyFile] });
    writeFileSync(policyFile, DENY_ALL_POLICY);
    await waitUntil(
      'the new validation',
      async () => !(await webhook.sendAdmissionRequest(validTemplate)).allowed,
    );
    writeFileSync(policyFile, 'validations: [');
    await waitForReloadFailure(webhook);
    await waitUntil('the syntax error log entry', () =>
      webhook.getLogs().some(({ problem }) => /file.yaml:\d/.test(problem)),
    );
    assert.match((await webhook.sendAdmissionRequest(validTemplate)).status.message, /policy\/never/);
  });

  test('keeps the last policy if the file becomes empty, and clears the policy for {}', async (context) => {
    const policyFile = createTempFile(DENY_ALL_POLICY);
    const webhook = await startWebhookForTest(controlPlane, context, { args: ['--config', policyFile] });
    writeFileSync(policyFile, '# nothing\n');
    await waitForReloadFailure(webhook);
    assert.equal((await webhook.sendAdmissionRequest(validTemplate)).allowed, false);
    writeFileSync(policyFile, '{}');
    await waitUntil(
      'the empty policy',
      async () => (await webhook.sendAdmissionRequest(validTemplate)).allowed,
    );
    assert.equal(await getReloadMetric(webhook), 1);
  });
});

describe('upstream data', { skip: !UPSTREAM_DATA_DIRECTORY && 'CAPT_UPSTREAM_DATA is not set' }, () => {
  test('allows every captured AdmissionReview', async () => {
    await controlPlane.apply(
      ['topo', 'h1', 'm'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    );
    await controlPlane.create(
      createWorkspaceTemplate('topo', 'nodes'),
      createWorkspaceTemplate('h1', 'h1'),
      createWorkspaceTemplate('m', 'dr'),
    );
    const reviewsDirectory = join(UPSTREAM_DATA_DIRECTORY, 'reviews');
    const fileNames = readdirSync(reviewsDirectory);
    assert.ok(fileNames.length > 0);
    for (const fileName of fileNames) {
      const review = JSON.parse(readFileSync(join(reviewsDirectory, fileName)));
      const { uid, kind, operation } = review.request;
      for (const path of operation === 'DELETE' ? [VALIDATE_PATH] : [MUTATE_PATH, VALIDATE_PATH]) {
        const { body } = await sharedWebhook.post(
          path.replace('captmachinetemplate', kind.kind.toLowerCase()),
          review,
        );
        assert.deepEqual(body.response, { uid, allowed: true }, fileName);
      }
    }
  });

  test("allows CAPT's samples, for which check reports only warnings", async (context) => {
    await startWebhookForTest(controlPlane, context, {}, startRegisteredWebhook);
    const samplesDirectory = join(UPSTREAM_DATA_DIRECTORY, 'capt/samples');
    const orderedSampleNames = [
      'vpc',
      'eks-controlplane-template',
      'eks-node-template',
      'machinetemplate',
      'controlplane',
      'captcluster',
      'machinedeployment',
    ];
    const fileArgs = orderedSampleNames.flatMap((name) => ['-f', join(samplesDirectory, `${name}.yaml`)]);
    assertExitCode(await controlPlane.kubectl(['apply', ...fileArgs]), 0);
    // The samples omit CAPT's implied WorkspaceTemplates and the CaptMachineTemplate of their ClusterClass.
    // The control plane's template ignores `endpointAccess`, and `terraform plan` fails for the machine's module.
    const { stdout } = assertExitCode(await runCli(['check', samplesDirectory, '-o', 'json']), 0);
    assert.deepEqual(
      new Set(JSON.parse(stdout).findings.map(({ rule }) => rule)),
      new Set([
        'missing-implied-template',
        'missing-machine-template',
        'ignored-field',
        'undeclared-variable',
        'unset-variable',
      ]),
    );
  });
});
