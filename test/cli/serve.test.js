import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createScratchDirectory } from '../../testenv/processes.js';
import { runCli, startWebhook } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempDirectory, createTempFile } from '../support/files.js';

// These startup errors precede the first API request, so `stubServer` only has to occupy a port.
const stubServer = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
await once(stubServer, 'listening');
after(() => stubServer.close());
const stubAddress = `127.0.0.1:${stubServer.address().port}`;
const kubeconfig = createTempFile([
  {
    'current-context': 'stub',
    contexts: [{ name: 'stub', context: { cluster: 'stub', user: 'stub' } }],
    clusters: [{ name: 'stub', cluster: { server: `https://${stubAddress}` } }],
    users: [{ name: 'stub', user: { token: 'stub' } }],
  },
]);

const STARTUP_ERROR_CASES = [
  {
    description: 'a missing kubeconfig file',
    args: ['--kubeconfig', '/no/such/file'],
    expectedMessage: /cannot read the kubeconfig \/no\/such\/file/,
  },
  { description: 'no kubeconfig', args: [], expectedMessage: /found no kubeconfig/ },
  {
    description: 'a malformed kubeconfig, without printing its token',
    args: ['--kubeconfig', createTempFile('users:\n- token: hunter2\n  x: [')],
    expectedMessage: /^(?!.*hunter2).*file.yaml:\d/s,
  },
  {
    description: 'an unknown context',
    args: ['--kubeconfig', kubeconfig, '--context', 'nope'],
    expectedMessage: /no cluster for the context "nope"/,
  },
  {
    description: 'an invalid policy file',
    args: ['--kubeconfig', kubeconfig, '--config', createTempFile('rules: 3')],
    expectedMessage: /file.yaml:1:1: rules/,
  },
  {
    description: '--cert-secret without --cert-hosts',
    args: ['--kubeconfig', kubeconfig, '--cert-secret', 'a/b'],
    expectedMessage: /requires --cert-hosts/,
  },
  {
    description: '--leader-elect without a namespace',
    args: ['--kubeconfig', kubeconfig, '--leader-elect'],
    expectedMessage: /requires --leader-election-namespace/,
  },
  {
    description: 'a probe address that is in use',
    args: ['--kubeconfig', kubeconfig, `--health-probe-bind-address=${stubAddress}`],
    expectedMessage: /probes: .*EADDRINUSE/,
  },
  {
    description: 'a duration without a unit',
    args: ['--shutdown-delay', '5'],
    expectedMessage: /a duration with a unit/,
  },
  {
    description: 'an invalid --cluster name',
    args: ['--cluster', 'a/b=c'],
    expectedMessage: /NAME=KUBECONFIG/,
  },
];

for (const { description, args, expectedMessage } of STARTUP_ERROR_CASES) {
  test(`serve exits 2 for ${description}`, async () => {
    const env = { PATH: process.env.PATH, HOME: createScratchDirectory() };
    assert.match(assertExitCode(await runCli(['serve', ...args], { env }), 2).stderr, expectedMessage);
  });
}

test('serve exits 2 for a tls.crt without tls.key, and does not overwrite tls.crt', async () => {
  const certDir = createTempDirectory({ 'tls.crt': 'existing content' });
  const webhook = await startWebhook({ kubeconfig, certDir, waitForReady: false });
  assert.equal(await webhook.exitCodePromise, 2);
  assert.match(webhook.stderr, /tls.key/);
  assert.equal(readFileSync(join(certDir, 'tls.crt'), 'utf8'), 'existing content');
});
