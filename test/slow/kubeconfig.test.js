import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { getFreePort, runProcess, startProcess, waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, runCli, startWebhook } from '../../testenv/webhook.js';
import { assertExitCode, startControlPlane } from '../support/api.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { createTempDirectory, createTempFile, toYaml } from '../support/files.js';
import { issueWithIntermediateCa } from '../support/intermediate-ca.js';
import { buildPodCommand, SKIP_WITHOUT_USER_NAMESPACES } from '../support/pod.js';
import { startConnectProxy, startSocksProxy } from '../support/tunnel-proxies.js';

// For these SNI names, the API server presents a certificate issued by an intermediate CA.
const { intermediateCert, rootCert, ...sniKeyPair } = await issueWithIntermediateCa([
  'localhost',
  'sni.invalid',
]);
const controlPlane = await startControlPlane({
  kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'],
  apiServerFlags: {
    'tls-sni-cert-key': `${createTempFile(sniKeyPair.cert)},${createTempFile(sniKeyPair.key)}`,
  },
});
after(() => controlPlane.stop());
const namespace = await controlPlane.createNamespace();
const adminKubeconfig = JSON.parse(readFileSync(controlPlane.kubeconfig, 'utf8'));
const adminKubeconfigYaml = toYaml(adminKubeconfig);
const { token } = adminKubeconfig.users[0].user;
const serviceAccountDirectory = createTempDirectory({ token, 'ca.crt': intermediateCert, namespace });
const BASE_ENV = { PATH: process.env.PATH, HOME: controlPlane.directory };
const POD_ENV = {
  PATH: BASE_ENV.PATH,
  KUBERNETES_SERVICE_HOST: 'localhost',
  KUBERNETES_SERVICE_PORT: controlPlane.port,
};

const createKubeconfig = ({ user = { token }, cluster }) => ({
  ...adminKubeconfig,
  users: [{ name: 'local', user }],
  clusters: [{ name: 'local', cluster: { ...adminKubeconfig.clusters[0].cluster, ...cluster } }],
});
const writeKubeconfig = (overrides) => createTempFile([createKubeconfig(overrides)]);
const runAudit = (env) => runCli(['audit', '-n', namespace], { env: { ...BASE_ENV, ...env } });

/** Asserts that `kubectl get` and `audit` both succeed, or both fail. Returns the result of `audit`. */
async function assertMatchesKubectl(env, { shouldSucceed = true } = {}) {
  const [kubectlResult, auditResult] = await Promise.all([
    runProcess('kubectl', ['get', 'workspacetemplates', '-n', namespace], { env: { ...BASE_ENV, ...env } }),
    runAudit(env),
  ]);
  assert.deepEqual(
    [kubectlResult.code === 0, auditResult.code === 0],
    [shouldSucceed, shouldSucceed],
    kubectlResult.stderr + auditResult.stderr + auditResult.stdout,
  );
  return auditResult;
}

/** Writes a kubeconfig whose exec plugin is `script`, referenced by a relative path. */
function writeExecKubeconfig(script, execOverrides) {
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: './bin/login',
    interactiveMode: 'IfAvailable',
    ...execOverrides,
  };
  const directory = createTempDirectory({
    config: [createKubeconfig({ user: { exec } })],
    'bin/login': `#!/bin/sh\n${script}\n`,
  });
  chmodSync(join(directory, 'bin/login'), 0o755);
  return join(directory, 'config');
}

const formatCredentialCommand = (tokenExpression) =>
  `echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'${tokenExpression}'"}}'`;

/**
 * Writes a kubeconfig for the SNI name `host`. Omits `certificate-authority-data` if `caCert` is
 * undefined.
 */
function writeSniKubeconfig(host, caCert, clusterOverrides) {
  const server = `https://${host}:${controlPlane.port}`;
  return writeKubeconfig({
    cluster: { server, 'certificate-authority-data': caCert && btoa(caCert), ...clusterOverrides },
  });
}

const KUBECONFIG_FACTORIES = {
  'incomplete unused entries': () =>
    createTempFile([
      {
        ...adminKubeconfig,
        contexts: [{ name: 'old', context: {} }, ...adminKubeconfig.contexts],
        clusters: [{ name: 'old', cluster: {} }, ...adminKubeconfig.clusters],
      },
    ]),
  'an empty file first in KUBECONFIG': () => `${createTempFile('')}:${createTempFile(adminKubeconfigYaml)}`,
  'a duplicate key': () => createTempFile(`current-context: missing\n${adminKubeconfigYaml}`),
  'a trailing document separator': () => createTempFile(`${adminKubeconfigYaml}---\n`),
  'UTF-16 encoding': () => createTempFile(Buffer.from(`\ufeff${adminKubeconfigYaml}`, 'utf16le')),
  'a relative tokenFile that overrides token': () => {
    const config = [createKubeconfig({ user: { token: 'stale', tokenFile: 'token' } })];
    return join(createTempDirectory({ config, token }), 'config');
  },
  'impersonated groups': () =>
    writeKubeconfig({ user: { token, as: 'nobody', 'as-groups': ['other', 'system:masters'] } }),
  'a relative exec plugin that reads stdin and KUBERNETES_EXEC_INFO': () =>
    writeExecKubeconfig(
      `cat; echo "$KUBERNETES_EXEC_INFO" | grep '"server":"https' | grep -q '"interactive":false' && ${formatCredentialCommand('$SECRET')}`,
      { provideClusterInfo: true, env: [{ name: 'SECRET', value: token }] },
    ),
};

describe('kubeconfig loading', { concurrency: true }, () => {
  for (const [description, createFile] of Object.entries(KUBECONFIG_FACTORIES))
    test(`accepts a kubeconfig with ${description}`, () =>
      assertMatchesKubectl({ KUBECONFIG: createFile() }));

  test('connects to kubectl proxy over plain HTTP', async (context) => {
    const port = await getFreePort();
    const proxy = startProcess(
      'kubectl',
      ['proxy', `--port=${port}`, `--kubeconfig=${controlPlane.kubeconfig}`],
      {
        env: BASE_ENV,
      },
    );
    context.after(() => proxy.stop());
    await waitUntil('kubectl proxy', () => proxy.stdout.includes('Starting'), { program: proxy });
    await assertMatchesKubectl({
      KUBECONFIG: writeKubeconfig({ cluster: { server: `http://127.0.0.1:${port}` } }),
    });
  });

  test('uses HTTPS_PROXY, except for a loopback server', async (context) => {
    const { port, requestedHosts } = await startConnectProxy(context, controlPlane.port);
    const HTTPS_PROXY = `127.0.0.1:${port}`;
    await assertMatchesKubectl({ HTTPS_PROXY, KUBECONFIG: controlPlane.kubeconfig });
    const cluster = { server: 'https://api.invalid:6443', 'tls-server-name': 'kubernetes' };
    await assertMatchesKubectl({
      HTTPS_PROXY,
      NO_PROXY: '10.0.0.0/8',
      KUBECONFIG: writeKubeconfig({ cluster }),
    });
    assert.deepEqual([...requestedHosts], ['api.invalid:6443']);
  });

  test('verifies the server with the intermediate CA or the root CA, and fails with an unrelated CA', async () => {
    await assertMatchesKubectl({ KUBECONFIG: writeSniKubeconfig('localhost', intermediateCert) });
    await assertMatchesKubectl({ KUBECONFIG: writeSniKubeconfig('localhost', rootCert) });
    const { stdout } = await assertMatchesKubectl(
      { KUBECONFIG: writeSniKubeconfig('localhost', String(controlPlane.ca)) },
      { shouldSucceed: false },
    );
    assert.match(stdout, /issuer certificate/);
  });

  for (const [scheme, keyPair] of Object.entries({ http: undefined, https: sniKeyPair })) {
    test(`trusts an intermediate CA through an ${scheme} proxy`, async (context) => {
      const { port } = await startConnectProxy(context, controlPlane.port, keyPair);
      await assertMatchesKubectl({
        HTTPS_PROXY: `${scheme}://localhost:${port}`,
        KUBECONFIG: writeSniKubeconfig('sni.invalid', intermediateCert),
      });
    });
  }

  test(
    'falls back to the in-cluster config, with an intermediate CA',
    SKIP_WITHOUT_USER_NAMESPACES,
    async (context) => {
      const command = buildPodCommand(serviceAccountDirectory, EXECUTABLE, 'serve');
      const webhook = await startWebhook({ command, env: POD_ENV });
      context.after(() => webhook.stop());
    },
  );

  test('resolves the server name through a SOCKS proxy', async (context) => {
    const { port, requestedHosts } = await startSocksProxy(context, controlPlane.port);
    const proxyUrl = `socks5://127.0.0.1:${port}`;
    await assertMatchesKubectl({
      KUBECONFIG: writeSniKubeconfig('sni.invalid', intermediateCert, { 'proxy-url': proxyUrl }),
    });
    await assertMatchesKubectl({
      HTTPS_PROXY: proxyUrl,
      KUBECONFIG: writeSniKubeconfig('sni.invalid', intermediateCert),
    });
    assert.deepEqual([...requestedHosts], ['sni.invalid']);
  });

  for (const [scheme, startProxy] of [
    ['socks5', startSocksProxy],
    ['http', startConnectProxy],
  ]) {
    test(`connects through a ${scheme} proxy if the ServerHello arrives before the request has its socket`, async (context) => {
      const { port } = await startProxy(context, controlPlane.port);
      // Blocks the thread after the first ClientHellos, as the scheduler of a busy node does.
      const preloadScript = createTempFile(`
        const tls = require('node:tls');
        const { connect } = tls;
        let connectionCount = 0;
        tls.connect = (...args) => {
          const socket = connect(...args);
          if (connectionCount++ < 3) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
          return socket;
        };`);
      const result = await runCli(['next', 'missing', '-n', namespace], {
        env: {
          ...BASE_ENV,
          NODE_OPTIONS: `--require=${preloadScript}`,
          KUBECONFIG: writeSniKubeconfig('sni.invalid', intermediateCert, {
            'proxy-url': `${scheme}://127.0.0.1:${port}`,
          }),
        },
      });
      assert.match(result.stderr, /CaptMachineTemplate \S+missing not found/);
    });
  }

  test('trusts SSL_CERT_FILE and SSL_CERT_DIR only if the kubeconfig has no CA', async () => {
    const KUBECONFIG = writeSniKubeconfig('localhost');
    const missingPath = join(controlPlane.directory, 'missing');
    const SSL_CERT_FILE = createTempFile(intermediateCert);
    const SSL_CERT_DIR = `${missingPath}:${createTempDirectory({ 'root.pem': rootCert, 'subdirectory/a': '' })}`;
    await assertMatchesKubectl({ KUBECONFIG, SSL_CERT_FILE });
    await assertMatchesKubectl({ KUBECONFIG, SSL_CERT_DIR, SSL_CERT_FILE: missingPath });
    await assertMatchesKubectl({ KUBECONFIG }, { shouldSucceed: false });
    await assertMatchesKubectl(
      { KUBECONFIG: writeSniKubeconfig('localhost', String(controlPlane.ca)), SSL_CERT_FILE },
      { shouldSucceed: false },
    );
    const extraCaResult = await runAudit({
      KUBECONFIG,
      SSL_CERT_FILE: createTempFile(controlPlane.ca),
      NODE_EXTRA_CA_CERTS: createTempFile(rootCert),
    });
    assertExitCode(extraCaResult, 0);
  });

  test(
    'prefers ~/.kube/config to the in-cluster config, unless the file has no current-context',
    SKIP_WITHOUT_USER_NAMESPACES,
    async () => {
      const collectErrorOutputs = (kubeconfigContent) => {
        const env = { ...POD_ENV, HOME: createTempDirectory({ '.kube/config': kubeconfigContent }) };
        const commandLines = [
          ['kubectl', 'get', 'workspacetemplates'],
          [EXECUTABLE, 'audit'],
        ];
        return Promise.all(
          commandLines.map(async (commandLine) => {
            const [command, ...args] = buildPodCommand(
              serviceAccountDirectory,
              ...commandLine,
              '-n',
              namespace,
            );
            const { code, stdout, stderr } = await runProcess(command, args, { env });
            return code === 0 ? 'none' : stdout + stderr;
          }),
        );
      };
      for (const errorOutput of await collectErrorOutputs([
        createKubeconfig({ user: { token, as: 'unprivileged' } }),
      ]))
        assert.match(errorOutput, /Forbidden/);
      assert.deepEqual(await collectErrorOutputs(''), ['none', 'none']);
    },
  );

  test("forwards a failed exec plugin's stderr, and reports the exit code once", async () => {
    const { stderr } = await assertMatchesKubectl(
      { KUBECONFIG: writeExecKubeconfig('echo "run aws sso login" >&2; exit 3') },
      { shouldSucceed: false },
    );
    assert.match(
      stderr,
      /^run aws sso login\ncapt-webhook: the credential plugin .*login failed: exit code 3\n$/,
    );
  });

  test('prints installHint for a missing exec plugin', async () => {
    const KUBECONFIG = writeExecKubeconfig('', {
      command: 'no-such-plugin',
      installHint: 'install the plugin',
    });
    assert.match(assertExitCode(await runAudit({ KUBECONFIG }), 2).stderr, /ENOENT; install the plugin\n$/);
  });

  test('runs an interactive exec plugin only on a terminal', skipUnlessInstalled('script'), async () => {
    const KUBECONFIG = writeExecKubeconfig(
      `printf 'Code: ' >&2; read code; ${formatCredentialCommand('$code')}`,
      {
        interactiveMode: 'Always',
      },
    );
    const terminalResult = await runProcess(
      'script',
      ['-qec', `${EXECUTABLE} audit -n ${namespace}`, '/dev/null'],
      {
        env: { ...BASE_ENV, KUBECONFIG },
        input: `${token}\n`,
      },
    );
    assert.match(assertExitCode(terminalResult, 0).stdout, /Code: [^]*WorkspaceTemplate/);
    assert.match(assertExitCode(await runAudit({ KUBECONFIG }), 2).stderr, /stdin is not a terminal/);
  });

  test('kills an exec plugin and its child processes after the timeout', async () => {
    // `runAudit` resolves only when stderr closes, and a surviving `sleep` would keep stderr open.
    const auditResult = await runAudit({ KUBECONFIG: writeExecKubeconfig('sleep 600; true') });
    assert.match(assertExitCode(auditResult, 2).stderr, /was killed after 20 s/);
  });

  test('reports an expired OIDC id-token once', async () => {
    const config = { 'id-token': `e30.${btoa('{"exp":1}')}.x`, 'refresh-token': 'hunter2' };
    const KUBECONFIG = writeKubeconfig({ user: { 'auth-provider': { name: 'oidc', config } } });
    assert.match(
      assertExitCode(await runAudit({ KUBECONFIG }), 2).stderr,
      /^capt-webhook: .*auth-provider "oidc".*kubelogin\n$/,
    );
  });

  for (const name of ['gcp', 'azure']) {
    test(`reports the ${name} auth-provider as unsupported`, async () => {
      const KUBECONFIG = writeKubeconfig({
        user: { 'auth-provider': { name, config: { 'access-token': token } } },
      });
      assert.match(
        assertExitCode(await runAudit({ KUBECONFIG }), 2).stderr,
        new RegExp(`auth-provider "${name}" is not supported; switch to an exec plugin`),
      );
    });
  }
});
