import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadAll } from 'js-yaml';
import { issueCertificate } from '../../src/certificates/issue.ts';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempFile } from '../support/files.js';

const runRegistration = (...args) => runCli(['registration', ...args]);

test('registration prints both webhook configurations, and omits a private key in --ca-file', async () => {
  const { cert, key } = await issueCertificate({ now: Date.now(), notAfter: Date.now() + 1e6 });
  const result = await runRegistration(
    '--url',
    'https://hooks.example/base/',
    '--ca-file',
    createTempFile(key + cert),
  );
  const [mutatingConfig, validatingConfig] = loadAll(assertExitCode(result, 0).stdout);
  assert.equal(mutatingConfig.metadata.name, 'capt-webhook');
  assert.equal(validatingConfig.kind, 'ValidatingWebhookConfiguration');

  const { clientConfig, failurePolicy, sideEffects, matchConditions } = validatingConfig.webhooks[0];
  assert.equal(
    clientConfig.url,
    'https://hooks.example/base/validate-infrastructure-cluster-x-k8s-io-v1beta1-captmachinetemplate',
  );
  assert.equal(atob(clientConfig.caBundle), cert);
  assert.equal(failurePolicy, 'Fail');
  assert.equal(sideEffects, 'None');
  assert.equal(
    matchConditions[0].expression,
    "request.operation != 'UPDATE' || object.?spec != oldObject.?spec",
  );
});

test('registration exits 2 for an http URL', async () => {
  assert.match(assertExitCode(await runRegistration('--url', 'http://a'), 2).stderr, /https URL/);
});

test('registration exits 2 for a --ca-file without a certificate', async () => {
  const result = await runRegistration('--url', 'https://a', '--ca-file', createTempFile('x'));
  assert.match(assertExitCode(result, 2).stderr, /no PEM certificate/);
});
