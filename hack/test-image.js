// Builds the Dockerfile with buildah and runs the image in a chroot against a local API server. The base
// images are assembled from the host's Node, so no registry or container engine is needed. Requires root.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { assertStatus, startControlPlane } from '../test/support/api.js';
import { createMachineTemplate, withTemplateRef } from '../test/support/fixtures.js';
import { REPOSITORY_ROOT, runProcess, createScratchDirectory, runOrThrow } from '../testenv/processes.js';
import { findProgramDirectory } from '../testenv/tools.js';
import { EXECUTABLE, startWebhook, waitUntilRegistered } from '../testenv/webhook.js';

const storageDirectory = createScratchDirectory();
const STORAGE_FLAGS = [
  '--storage-driver=vfs',
  `--root=${storageDirectory}/root`,
  `--runroot=${storageDirectory}/run`,
];
const runBuildah = async (...args) => (await runOrThrow('buildah', [...STORAGE_FLAGS, ...args])).trim();
const copyIntoImage = (hostPath, rootfs, imagePath) =>
  cpSync(realpathSync(hostPath), join(rootfs, imagePath), { recursive: true });

/** Commits an image with the given executables, their shared libraries and the host's CA bundle. */
async function createBaseImage(imageName, executablesByImagePath, addExtraFiles) {
  const container = await runBuildah('from', 'scratch');
  const rootfs = await runBuildah('mount', container);
  for (const [imagePath, hostPath] of Object.entries(executablesByImagePath)) {
    copyIntoImage(hostPath, rootfs, imagePath);
    for (const [libraryPath] of (await runOrThrow('ldd', [hostPath])).matchAll(/\/\S+(?= \(0x)/g)) {
      copyIntoImage(
        libraryPath,
        rootfs,
        libraryPath.includes('ld-linux') ? libraryPath : `/usr/lib/${libraryPath.split('/').at(-1)}`,
      );
    }
  }
  copyIntoImage('/etc/ssl/certs/ca-certificates.crt', rootfs, '/etc/ca.crt');
  addExtraFiles?.(rootfs);
  await runBuildah(
    'config',
    '--env=PATH=/usr/local/bin:/bin',
    '--env=NODE_EXTRA_CA_CERTS=/etc/ca.crt',
    container,
  );
  await runBuildah('commit', container, imageName);
}

await createBaseImage('runtime-base', { '/nodejs/bin/node': process.execPath });
await createBaseImage(
  'build-base',
  { '/usr/local/bin/node': process.execPath, '/bin/sh': '/bin/sh', '/usr/bin/env': '/usr/bin/env' },
  (rootfs) => {
    copyIntoImage(join(dirname(process.execPath), '../lib/node_modules/npm'), rootfs, '/usr/local/npm');
    symlinkSync('../npm/bin/npm-cli.js', join(rootfs, 'usr/local/bin/npm'));
  },
);
const baseImageFlags = [
  '--build-arg=BUILD_IMAGE=localhost/build-base',
  '--build-arg=RUNTIME_IMAGE=localhost/runtime-base',
];
await runBuildah(
  'build',
  '--isolation=chroot',
  '--pull-never',
  ...baseImageFlags,
  '--tag=capt-webhook',
  REPOSITORY_ROOT,
);

const controlPlane = await startControlPlane();
const { User, Env, Entrypoint, Cmd } = JSON.parse(await runBuildah('inspect', '--type=image', 'capt-webhook'))
  .OCIv1.config;
const rootfs = await runBuildah('mount', await runBuildah('from', '--pull-never', 'capt-webhook'));
const serviceAccountDirectory = join(rootfs, 'var/run/secrets/kubernetes.io/serviceaccount');
mkdirSync(serviceAccountDirectory, { recursive: true });
const serviceAccountFiles = {
  token: await controlPlane.installServiceAccount(),
  'ca.crt': controlPlane.ca,
  namespace: 'capt-webhook',
};
for (const [name, content] of Object.entries(serviceAccountFiles))
  writeFileSync(join(serviceAccountDirectory, name), content);
assert.notEqual(
  (await runProcess('chroot', [rootfs, '/bin/sh', '-c', 'true'])).code,
  0,
  'the image has a shell',
);
const readSbom = (directory) => readFileSync(join(directory, 'sbom.cdx.json'), 'utf8');
assert.equal(
  readSbom(join(rootfs, 'app')),
  readSbom(REPOSITORY_ROOT),
  "the image's SBOM differs from the last build's",
);

const env = {
  PATH: Env.find((entry) => entry.startsWith('PATH=')).slice('PATH='.length),
  KUBERNETES_SERVICE_HOST: '127.0.0.1',
  KUBERNETES_SERVICE_PORT: controlPlane.port,
};
const chrootExecutable = join(findProgramDirectory('chroot'), 'chroot');
const chrootArgs = [`--userspec=${User}`, rootfs];

// All files in the image are owned by UID 0, so the file system is read-only for the image's user.
const webhook = await startWebhook({
  command: [chrootExecutable, ...chrootArgs, ...Entrypoint, ...Cmd],
  args: [
    '--cert-secret=capt-webhook/capt-webhook-tls',
    '--cert-hosts=127.0.0.1',
    '--leader-elect',
    '--shutdown-delay=1s',
  ],
  env,
});
await controlPlane.apply(await runOrThrow(EXECUTABLE, ['registration', '--url', webhook.url]));
await waitUntilRegistered(controlPlane);
const namespace = await controlPlane.createNamespace();
await controlPlane.create(createMachineTemplate(namespace, 'admitted'));
assertStatus(
  await controlPlane.tryCreate(createMachineTemplate(namespace, 'denied', withTemplateRef('absent'))),
  422,
);
// Like `kubectl exec`, chroot resolves the command in the image's PATH and runs it without a shell.
assert.match(
  await runOrThrow(chrootExecutable, [...chrootArgs, 'capt-webhook', 'audit'], { env }),
  /admitted/,
);
assert.equal(await webhook.stop('SIGTERM'), 0);
await controlPlane.stop();
console.log(
  `The image ran as ${User}, returned the expected admission decisions, ran audit from PATH, and exited 0 on SIGTERM.`,
);
