import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { JsonStrictValidator } from '@cyclonedx/cyclonedx-library/Validation';
import { REPOSITORY_ROOT, runOrThrow, runProcess } from '../../testenv/processes.js';
import { startWebhook, waitUntilRegistered } from '../../testenv/webhook.js';
import { assertExitCode, startControlPlane } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';
import { installPackage, packTarball } from '../support/packages.js';

const MAX_INSTALL_BYTES = 15e6;
const POLICY_FLAG = `--config=${join(REPOSITORY_ROOT, 'examples/policy/policy.yaml')}`;

const packageDirectory = await installPackage(await packTarball());
const executable = join(packageDirectory, 'bin/capt-webhook.js');
const readPackageFile = (path) => readFileSync(join(packageDirectory, path), 'utf8');

const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
after(() => controlPlane.stop());
const namespace = await controlPlane.createNamespace();

async function runInstalledCli(args, expectedCode = 0) {
  return assertExitCode(await runProcess(executable, args), expectedCode).stdout;
}

test('installs in under 15 MB, with source maps and a license notice for each bundled package', async () => {
  const installKiB = Number.parseInt(await runOrThrow('du', ['-sk', dirname(packageDirectory)]), 10);
  assert.ok(installKiB * 1024 < MAX_INSTALL_BYTES);
  const notices = readPackageFile('THIRD_PARTY_LICENSES');
  const bundledPackages = readdirSync(join(packageDirectory, 'dist'))
    .filter((fileName) => fileName.endsWith('.map'))
    .flatMap((fileName) => JSON.parse(readPackageFile(join('dist', fileName))).sources)
    .flatMap((sourcePath) => /^\.\..*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(sourcePath)?.[1] ?? []);
  assert.ok(bundledPackages.includes('fastify'));
  assert.deepEqual(
    [...new Set(bundledPackages)].filter((packageName) => !notices.includes(`=\n${packageName} `)),
    [],
  );
});

test('includes a valid, reproducible SBOM that lists the same packages as the license notices', async () => {
  const sbomText = readPackageFile('sbom.cdx.json');
  const { specVersion, components } = JSON.parse(sbomText);
  assert.equal(await new JsonStrictValidator(specVersion).validate(sbomText), null);
  const noticePurls = Array.from(
    readPackageFile('THIRD_PARTY_LICENSES').matchAll(/^={80}\n(\S+) (\S+) \(/gm),
    ([, packageName, version]) => `pkg:npm/${packageName}@${version}`,
  );
  assert.ok(noticePurls.some((purl) => purl.startsWith('pkg:npm/fastify@')));
  const sbomPurls = components.map(({ purl }) => decodeURIComponent(purl));
  assert.deepEqual(sbomPurls.toSorted(), noticePurls.toSorted());
  assert.equal(sbomText, readFileSync(join(REPOSITORY_ROOT, 'sbom.cdx.json'), 'utf8'), 'two builds differ');
});

test('runs `check`, `next`, `audit` and `registration` from the installed package', async () => {
  const manifestFile = createTempFile([
    createWorkspaceTemplate('a', 'nodes'),
    createMachineTemplate('a', 'b', { instanceType: 'X', labels: { a: '${A}' } }),
  ]);
  const checkArgs = ['check', manifestFile, '--base', manifestFile, '--exclude=x', '--strict', POLICY_FLAG];
  assert.match(await runInstalledCli(checkArgs, 1), /unrendered-variable/);
  const examplesDirectory = join(REPOSITORY_ROOT, 'examples/inheritance');
  assert.match(await runInstalledCli(['next', 'gpu', '-f', examplesDirectory]), /gpu-v2/);
  assert.match(await runInstalledCli(['audit', '--kubeconfig', controlPlane.kubeconfig]), /nodes \(unused\)/);
  assert.match(await runInstalledCli(['registration', '--url=https://127.0.0.1']), /webhooks:/);
});

test('runs `serve` from the installed package', async (context) => {
  const webhook = await startWebhook({
    kubeconfig: controlPlane.kubeconfig,
    command: [executable, 'serve'],
    args: [POLICY_FLAG, `--cert-secret=${namespace}/tls`, '--cert-hosts=127.0.0.1', '--shutdown-delay=0s'],
  });
  context.after(() => webhook.stop());
  await controlPlane.apply(await runInstalledCli(['registration', '--url', webhook.url]));
  await waitUntilRegistered(controlPlane);
  const { body } = await controlPlane.tryCreate(
    createMachineTemplate(namespace, 'b', withTemplateRef('ndoes')),
  );
  assert.match(body.message, /did you mean "nodes"/);
  assert.equal(await webhook.stop('SIGTERM'), 0);
  assert.equal(webhook.stderr, '');
});
