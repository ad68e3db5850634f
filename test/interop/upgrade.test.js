import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { issueCertificate } from '../../src/certificates/issue.ts';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { assertExitCode, assertStatus } from '../support/api.js';
import { createTempDirectory } from '../support/files.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  createWorkspaceTemplate,
  withParentTemplate,
} from '../support/fixtures.js';
import { startHelmCluster } from '../support/helm-release.js';
import { VALIDATE_PATH } from '../support/requests.js';
import { runUnderWriteLoad } from '../support/write-load.js';

const CERTIFICATE_SECRET_PATH = '/api/v1/namespaces/hooks/secrets/capt-webhook-tls';
const SECRET_SEGMENT_PATTERN = /\/[0-9a-f]{32}$/;
const THROTTLED_WRITE_LOAD = { concurrency: 2, afterEachWrite: () => sleep(10) };

const CERTIFICATE_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'certificates.cert-manager.io' },
  spec: {
    group: 'cert-manager.io',
    scope: 'Namespaced',
    names: { kind: 'Certificate', plural: 'certificates' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
};

const getValidatePath = (controlPlane) => controlPlane.getRegisteredPath('validate.captmachinetemplate');

/**
 * Stores a CaptMachineTemplate with inherited fields. Returns a function that asserts that those fields, the
 * certificate Secret, the policy and deletion protection are still in effect.
 */
async function storeState(controlPlane, namespace) {
  const getSecretData = async () => (await controlPlane.request('GET', CERTIFICATE_SECRET_PATH)).body.data;
  const parent = createMachineTemplate(namespace, 'parent', { instanceType: 'm5.large' });
  const child = createBareMachineTemplate(
    namespace,
    'child',
    { labels: { a: 'b' } },
    withParentTemplate('parent'),
  );
  await controlPlane.apply([parent, child]);
  const expectedSecretData = await getSecretData();
  const expectedSpec = (await controlPlane.get(child)).spec;
  await controlPlane.tryDelete(parent);
  return async () => {
    assert.deepEqual(await getSecretData(), expectedSecretData);
    assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], child), 0);
    assert.deepEqual((await controlPlane.get(child)).spec, expectedSpec);
    const oversizedTemplate = createMachineTemplate(namespace, 'large', {
      scaling: { minSize: 1, desiredSize: 1, maxSize: 31 },
    });
    assert.match(assertStatus(await controlPlane.tryCreate(oversizedTemplate), 422).text, /at most 30 nodes/);
    assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes')), 403);
  };
}

/** Simulates cert-manager's cainjector, which sets the `caBundle` of every webhook. */
async function injectCaBundle(controlPlane, caCertificate) {
  for (const resource of ['mutatingwebhookconfiguration', 'validatingwebhookconfiguration']) {
    const { stdout } = await controlPlane.kubectl(['get', resource, 'capt-webhook', '-o', 'json']);
    const configuration = JSON.parse(stdout);
    for (const { clientConfig } of configuration.webhooks) clientConfig.caBundle = btoa(caCertificate);
    const replaceArgs = ['replace', '--field-manager=cainjector', '-f', '-'];
    assertExitCode(await controlPlane.kubectl(replaceArgs, configuration), 0);
  }
}

test('fails no request and preserves stored state across a Helm upgrade and rollback', async (context) => {
  const { controlPlane, upgradeRelease, rollBackRelease, rollOut } = await startHelmCluster(context);
  const namespace = await controlPlane.createNamespace();
  const extraArgs = [`--config=${join(REPOSITORY_ROOT, 'examples/policy/policy.yaml')}`];
  await upgradeRelease();
  await rollOut({ extraArgs });
  const assertStatePreserved = await storeState(controlPlane, namespace);
  const upgradeAndRollBack = async () => {
    await upgradeRelease({ webhook: { timeoutSeconds: 15 }, policy: { rules: { 'long-key': 'deny' } } });
    await rollOut({ extraArgs });
    await assertStatePreserved();
    await rollBackRelease(1);
    await rollOut({ extraArgs });
    await assertStatePreserved();
  };
  await runUnderWriteLoad(controlPlane, namespace, upgradeAndRollBack, THROTTLED_WRITE_LOAD);
  assert.match(await getValidatePath(controlPlane), SECRET_SEGMENT_PATTERN);
});

test('switches to cert-manager and back without field manager conflicts', async (context) => {
  const { controlPlane, upgradeRelease, rollOut } = await startHelmCluster(context);
  const namespace = await controlPlane.createNamespace();
  await controlPlane.apply(CERTIFICATE_CRD);
  await upgradeRelease();
  await rollOut();
  await upgradeRelease({ certificates: { certManager: { enabled: true, issuerRef: { name: 'custom' } } } });
  assert.equal(await getValidatePath(controlPlane), VALIDATE_PATH);

  const { cert, key } = await issueCertificate({
    now: Date.now(),
    notAfter: Date.now() + 1e7,
    hosts: ['capt-webhook.hooks.svc'],
  });
  await injectCaBundle(controlPlane, cert);
  const certificateDirectory = createTempDirectory({ 'tls.crt': cert, 'tls.key': key });
  await rollOut({ certificateFlag: `--webhook-cert-dir=${certificateDirectory}` });
  await controlPlane.create(createMachineTemplate(namespace, 'with-cert-manager'));

  await upgradeRelease();
  await rollOut();
  assert.match(await getValidatePath(controlPlane), SECRET_SEGMENT_PATTERN);
  await controlPlane.create(createMachineTemplate(namespace, 'with-self-managed-ca'));
});
