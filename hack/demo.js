// Usage: npm run demo [-- [--capt VERSION] [--keep]]
// Applies the manifests in examples/demo* to a local API server with the webhook registered.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { CAPT_VERSIONS } from '../src/capt/versions.ts';
import { ControlPlane } from '../testenv/control-plane.js';
import { REPOSITORY_ROOT } from '../testenv/processes.js';
import { findProgramDirectory } from '../testenv/tools.js';
import { registerWebhook, startWebhook } from '../testenv/webhook.js';

const { capt: captVersion, keep: shouldKeepRunning } = parseArgs({
  options: { keep: { type: 'boolean' }, capt: { type: 'string', default: '0.3' } },
}).values;
if (!CAPT_VERSIONS.includes(captVersion)) {
  console.error(`--capt must be one of ${CAPT_VERSIONS.join(', ')}`);
  process.exit(2);
}
const manifestDirectory = captVersion === '0.3' ? 'examples/demo' : `examples/demo-${captVersion}`;
process.chdir(REPOSITORY_ROOT);

console.log(`Starting etcd, kube-apiserver with the CRDs of CAPT ${captVersion}, and the webhook...`);
const controlPlane = await ControlPlane.start({ capt: captVersion });
const webhook = await startWebhook({ kubeconfig: controlPlane.kubeconfig });
await registerWebhook(controlPlane, webhook);

async function runKubectl(commandLine, expectedCode) {
  const { code, stdout, stderr } = await controlPlane.kubectl(commandLine.split(' '));
  console.log(`$ kubectl ${commandLine}\n${(stdout + stderr).trim()}`);
  if (code !== expectedCode) throw new Error(`kubectl exited with ${code}, expected ${expectedCode}`);
}

/** Prints the comment on the manifest's first line, then applies the manifest. */
async function applyManifest(fileName, expectedCode) {
  const path = join(manifestDirectory, fileName);
  console.log(`\n${readFileSync(path, 'utf8').split('\n')[0]}`);
  await runKubectl(`apply -f ${path}`, expectedCode);
}

await applyManifest('1-admitted.yaml', 0);
await runKubectl('get captmachinetemplate workers -o jsonpath={.spec.template.spec.workspaceTemplateRef}', 0);
await applyManifest('2-missing-reference.yaml', 1);
await applyManifest('3-spec-edit.yaml', 1);

if (shouldKeepRunning) {
  const binDirectories = new Set([findProgramDirectory('kubectl'), dirname(process.execPath)]);
  console.log('\nStill running. Press Ctrl-C to stop and clean up. In another terminal, run:');
  console.log(`export KUBECONFIG=${controlPlane.kubeconfig}`);
  console.log(`export PATH=${[...binDirectories].join(':')}:$PATH`);
} else {
  await Promise.all([webhook.stop(), controlPlane.stop()]);
}
