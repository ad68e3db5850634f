import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createScratchDirectory, runOrThrow } from '../../testenv/processes.js';
import { startWebhook } from '../../testenv/webhook.js';
import { addWebhookHelpers, startControlPlane } from '../support/api.js';
import { createMachineTemplate } from '../support/fixtures.js';
import { createSourceRepository, installPackage } from '../support/packages.js';

const gitUrl = `git+file://${await createSourceRepository()}`;
const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
after(() => controlPlane.stop());
const namespace = await controlPlane.createNamespace();

test('serves admission requests after a local install from a Git URL', async (context) => {
  const command = [join(await installPackage(gitUrl), '../.bin/capt-webhook'), 'serve'];
  const webhook = addWebhookHelpers(await startWebhook({ kubeconfig: controlPlane.kubeconfig, command }));
  context.after(() => webhook.stop());
  assert.equal((await webhook.sendAdmissionRequest(createMachineTemplate(namespace, 'a'))).allowed, true);
});

test('prints its version after a global install from a Git URL, as pre-commit performs it', async () => {
  const prefix = createScratchDirectory();
  const flags = ['--global', '--install-links', '--prefix', prefix, '--prefer-offline', '--no-audit'];
  await runOrThrow('npm', ['install', ...flags, gitUrl]);
  assert.match(await runOrThrow(join(prefix, 'bin/capt-webhook'), ['--version']), /^\d+\.\d+/);
});
