import assert from 'node:assert/strict';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'node:test';
import { loadAll } from 'js-yaml';
import { createScratchDirectory, REPOSITORY_ROOT, runProcess } from '../../testenv/processes.js';
import { EXECUTABLE } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { CAPT_HEADERS, provisionWorkspace } from '../support/capt-controller.js';

const readRepositoryFile = (path) => readFileSync(join(REPOSITORY_ROOT, path), 'utf8');

test('the shell blocks of docs/guide.md check, create, upgrade and delete the example cluster', async (context) => {
  const controlPlane = await startControlPlane();
  const webhook = await startRegisteredWebhook(controlPlane);
  context.after(() => Promise.all([webhook.stop(), controlPlane.stop()]));
  const cwd = createScratchDirectory();
  cpSync(join(REPOSITORY_ROOT, 'examples/cluster'), join(cwd, 'examples/cluster'), { recursive: true });
  symlinkSync(EXECUTABLE, join(cwd, 'capt-webhook'));
  const env = {
    ...process.env,
    PATH: cwd + delimiter + process.env.PATH,
    KUBECONFIG: controlPlane.kubeconfig,
  };
  const remainingBlocks = Array.from(
    readRepositoryFile('docs/guide.md').matchAll(/```sh\n(.*?)```/gs),
    ([, script]) => script,
  );
  const runNextBlock = async () =>
    assertExitCode(await runProcess('sh', ['-ec', remainingBlocks.shift()], { cwd, env }), 0);
  // The first document is the Cluster.
  const [, ...captObjects] = loadAll(readRepositoryFile('examples/cluster/2-cluster.yaml'));

  assert.match((await runNextBlock()).stdout, /0 errors, 0 warnings/);
  assert.match((await runNextBlock()).stdout, /key: is_public\s+value: 'false'.*# 5 Workspaces\n$/s);
  assert.equal((await runNextBlock()).stderr, '');
  const applyWorkspacePairs = await Promise.all(
    captObjects.map((object) => provisionWorkspace(controlPlane, object)),
  );
  assert.match(
    (await runNextBlock()).stderr,
    /"shop-eks-controlplane" will ignore this update of spec.version/,
  );
  assert.match((await runNextBlock()).stdout, /vars\[release\]\s+- "1.32"\s+\+ "1.33"\nkubectl patch /);
  assert.match((await runNextBlock()).stdout, /patched.*0 errors, 0 warnings/s);
  const [[ownedApply]] = applyWorkspacePairs;
  assertStatus(await controlPlane.tryDelete(ownedApply), 403);
  await runNextBlock();
  // No controller runs, so the test performs the cascading deletion of the Cluster's objects.
  for (const object of [...captObjects, ...applyWorkspacePairs.flat()]) {
    assertStatus(await controlPlane.tryDelete(object, CAPT_HEADERS), 200);
  }
  await runNextBlock();
  assert.deepEqual(remainingBlocks, []);
  assert.deepEqual(await controlPlane.listTemplateNames('default'), []);
});
