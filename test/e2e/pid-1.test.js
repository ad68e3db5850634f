import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { createScratchDirectory, startProcess, waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, startWebhook } from '../../testenv/webhook.js';
import { startControlPlane } from '../support/api.js';
import { buildPodCommand, SKIP_WITHOUT_USER_NAMESPACES } from '../support/pod.js';

const TEST_OPTIONS = { ...SKIP_WITHOUT_USER_NAMESPACES, timeout: 30_000 };
const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
after(() => controlPlane.stop());
const { kubeconfig } = controlPlane;
const buildPid1Command = (...args) => buildPodCommand(createScratchDirectory(), process.execPath, ...args);

/** Returns a Node flag that makes the process send itself `signal` when it starts to load the bundle. */
function createSignalOnLoadFlag(signal) {
  const script = `(await import('node:module')).registerHooks({
    resolve(specifier, context, nextResolve) {
      if (specifier.endsWith('dist/main.js')) process.kill(process.pid, '${signal}');
      return nextResolve(specifier, context);
    },
  });`;
  return `--import=data:text/javascript,${encodeURIComponent(script)}`;
}

test(
  'as PID 1, `serve` exits on a SIGTERM that arrives while the bundle loads',
  TEST_OPTIONS,
  async (context) => {
    const command = buildPid1Command(createSignalOnLoadFlag('SIGTERM'), EXECUTABLE, 'serve');
    const server = await startWebhook({ kubeconfig, command, waitForReady: false });
    context.after(() => server.stop());
    // The exit code is 0 if `serve` has installed its handler before Node dispatches the signal.
    assert.ok([0, 143].includes(await server.exitCodePromise), server.stderr);
  },
);

for (const [signal, expectedCode] of Object.entries({ SIGHUP: 129, SIGINT: 130, SIGTERM: 143 })) {
  test(`as PID 1, \`audit\` exits with ${expectedCode} on ${signal}`, TEST_OPTIONS, async (context) => {
    const [command, ...args] = buildPid1Command(createSignalOnLoadFlag(signal), EXECUTABLE, 'audit');
    const auditProcess = startProcess(command, [...args, `--kubeconfig=${kubeconfig}`]);
    context.after(() => auditProcess.stop());
    assert.equal(await auditProcess.exitCodePromise, expectedCode);
  });
}

for (const [secondSignal, expectedCode] of [
  ['SIGTERM', 143],
  ['SIGINT', 130],
]) {
  test(
    `as PID 1, \`serve\` drains on SIGTERM and exits on a subsequent ${secondSignal}`,
    TEST_OPTIONS,
    async (context) => {
      const command = buildPid1Command(EXECUTABLE, 'serve');
      const server = await startWebhook({ kubeconfig, command, args: ['--shutdown-delay=20s'] });
      context.after(() => server.stop());
      const pid = Number(readFileSync(`/proc/${server.pid}/task/${server.pid}/children`, 'utf8'));
      process.kill(pid, 'SIGTERM');
      await waitUntil(
        'the server to become unready',
        async () => (await server.sendProbe('/readyz')).text.includes('shutting down'),
        {
          program: server,
        },
      );
      process.kill(pid, secondSignal);
      assert.equal(await server.exitCodePromise, expectedCode);
    },
  );
}
