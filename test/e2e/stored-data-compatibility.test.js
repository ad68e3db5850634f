// Verifies that the current server reads the cluster state that earlier releases stored.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { connect } from 'node:tls';
import { loadAll } from 'js-yaml';
import selfsigned from 'selfsigned';
import { runOrThrow, waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, registerWebhook, startWebhook, waitUntilRegistered } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane } from '../support/api.js';
import { restoreWithVelero, serverSideApply } from '../support/clients.js';
import {
  createClusterApiDeployment,
  createMachineTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  withMetadata,
  withTemplateRef,
} from '../support/fixtures.js';
import { getReleaseFixturePath, RELEASE_VERSIONS } from '../support/releases.js';
import { VALIDATE_PATH } from '../support/requests.js';

const DAY_MS = 86_400_000;
const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';
const SECRETS_PATH = '/api/v1/namespaces/default/secrets';

const readReleaseFixture = (releaseVersion, fileName) =>
  readFileSync(getReleaseFixturePath(releaseVersion, fileName), 'utf8');

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());
const { kubeconfig } = controlPlane;

// The objects are stored before any webhook is registered, so they match the fixtures exactly.
const storedObjectsByRelease = new Map();
for (const releaseVersion of RELEASE_VERSIONS) {
  const objects = loadAll(readReleaseFixture(releaseVersion, 'objects.yaml'));
  const { namespace } = objects[0].metadata;
  assertStatus(
    await controlPlane.request('POST', '/api/v1/namespaces', { metadata: { name: namespace } }),
    201,
  );
  await controlPlane.create(createWorkspaceTemplate(namespace, 'nodes'), ...objects);
  storedObjectsByRelease.set(
    releaseVersion,
    new Map(objects.map((object) => [object.metadata.name, object])),
  );
}

const getManifest = (storedObject) => JSON.parse(storedObject.metadata.annotations[LAST_APPLIED_ANNOTATION]);

const sendDryRunCreate = (object) => controlPlane.tryCreate(object, { query: '?dryRun=All' });

/** Returns the original manifest of `storedObject` under a new name. */
const copyManifest = (storedObject) => withMetadata(getManifest(storedObject), { name: 'copy' });

for (const [releaseVersion, storedObjectsByName] of storedObjectsByRelease) {
  describe(`objects and policy file of ${releaseVersion}`, () => {
    const storedChild = storedObjectsByName.get('child');
    const { namespace } = storedChild.metadata;
    let webhook;
    before(async () => {
      const args = [`--config=${getReleaseFixturePath(releaseVersion, 'policy.yaml')}`];
      webhook = await startWebhook({ kubeconfig, args });
      await registerWebhook(controlPlane, webhook);
    });
    after(() => webhook.stop());

    test('gives a new child of the stored parent the same spec as the stored child', async () => {
      const { body } = assertStatus(await sendDryRunCreate(copyManifest(storedChild)), 201);
      assert.deepEqual(body.spec, storedChild.spec);
    });

    test('restores the defaulted fields when each original manifest replaces its object', async () => {
      // Without the parent, the inherited fields can come only from the `capt-webhook/filled` annotation.
      assertStatus(await controlPlane.tryDelete(storedObjectsByName.get('parent')), 200);
      for (const [name, storedObject] of storedObjectsByName) {
        if (name === 'parent') continue;
        assertExitCode(await controlPlane.kubectl(['replace', '-f', '-'], getManifest(storedObject)), 0);
        const { metadata, spec } = await controlPlane.get(storedObject);
        assert.deepEqual(spec, storedObject.spec);
        for (const [key, value] of Object.entries(storedObject.metadata.annotations)) {
          if (key.startsWith('capt-webhook/'))
            assert.equal(metadata.annotations[key], value, `${name} ${key}`);
        }
      }
    });

    test('moves a defaulted reference namespace when Velero restores into another namespace', async () => {
      const targetNamespace = await controlPlane.createNamespace();
      const storedParent = storedObjectsByName.get('parent');
      const { body } = assertStatus(
        await restoreWithVelero(controlPlane, storedParent, targetNamespace),
        201,
      );
      assert.equal(getNodeFields(body).workspaceTemplateRef.namespace, targetNamespace);
    });

    test('allows a missing reference with `capt-webhook/allow-missing-reference`', async () => {
      assertStatus(await sendDryRunCreate(copyManifest(storedObjectsByName.get('dangling'))), 201);
    });

    if (releaseVersion === '0.3.0') {
      test('treats a field manager in `writers.setAppliers` as a GitOps tool', async () => {
        const object = createMachineTemplate(namespace, 'deferred', withTemplateRef('missing'));
        assertStatus(await serverSideApply(controlPlane, 'example-operator', object), 201);
        assertStatus(
          await serverSideApply(controlPlane, 'kubectl', withMetadata(object, { name: 'denied' })),
          422,
        );
      });

      test('suppresses the warning listed in `capt-webhook/acknowledge`', async () => {
        const manifest = copyManifest(storedObjectsByName.get('acknowledged'));
        assert.equal(assertStatus(await sendDryRunCreate(manifest), 201).headers.warning, undefined);
        delete manifest.metadata.annotations;
        assert.ok(assertStatus(await sendDryRunCreate(manifest), 201).headers.warning);
      });
    }

    test('denies a CREATE that fails a validation of the policy file', async () => {
      const scaling = { minSize: 1, desiredSize: 1, maxSize: 31 };
      const response = await controlPlane.tryCreate(createMachineTemplate(namespace, 'large', { scaling }));
      assert.match(assertStatus(response, 422).text, /at most 30 nodes/);
    });

    test('denies the DELETE of a WorkspaceTemplate that the stored objects refer to', async () => {
      assertStatus(await controlPlane.tryDelete(createWorkspaceTemplate(namespace, 'nodes')), 403);
    });

    test('warns on the DELETE of a referenced CaptMachineTemplate unless it has `capt-webhook/allow-delete`', async () => {
      for (const [name, shouldWarn] of Object.entries({ child: true, 'parent-v2': false })) {
        await controlPlane.create(createClusterApiDeployment(namespace, name, name));
        const { headers } = assertStatus(await controlPlane.tryDelete(storedObjectsByName.get(name)), 200);
        assert.equal('warning' in headers, shouldWarn, name);
      }
    });
  });
}

/** Issues a key pair with the parameters of 0.1.0 through 0.3.0. Deliberately independent of src/certificates. */
async function issueKeyPair({ commonName, validityDays, issuer, extraExtensions = [] }) {
  const { cert, private: key } = await selfsigned.generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + validityDays * DAY_MS),
    ca: issuer,
    extensions: [
      { name: 'basicConstraints', cA: !issuer, critical: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: !issuer, critical: true },
      ...extraExtensions,
    ],
  });
  assert.match(key, /^-----BEGIN PRIVATE KEY-----/, 'the releases stored PKCS #8 keys');
  return { cert: `${cert.trim()}\n`, key };
}

/** Stores a Secret in the layout that 0.1.0, 0.2.0 and 0.3.0 share, and returns the stored Secret. */
async function storeCertificateSecret(name) {
  const ca = await issueKeyPair({ commonName: 'capt-webhook CA 0123abcd', validityDays: 3650 });
  const leaf = await issueKeyPair({
    commonName: 'capt-webhook',
    validityDays: 90,
    issuer: ca,
    extraExtensions: [
      { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] },
      { name: 'extKeyUsage', serverAuth: true },
    ],
  });
  const stringData = { 'ca.crt': ca.cert, 'ca.key': ca.key, 'tls.crt': leaf.cert, 'tls.key': leaf.key };
  const secret = { metadata: { name }, type: 'Opaque', stringData };
  return assertStatus(await controlPlane.request('POST', SECRETS_PATH, secret), 201).body;
}

const getSecret = async (name) => (await controlPlane.request('GET', `${SECRETS_PATH}/${name}`)).body;

async function startWebhookWithSecret(context, secretName, hosts = '127.0.0.1') {
  const args = [`--cert-secret=default/${secretName}`, `--cert-hosts=${hosts}`];
  const webhook = await startWebhook({ kubeconfig, args });
  context.after(() => webhook.stop());
  return webhook;
}

/** Returns the certificate that `webhook` serves. Rejects unless the CA in `secret` signed it. */
async function getServedCertificate(webhook, secret) {
  const socket = connect({ host: '127.0.0.1', port: webhook.port, ca: atob(secret.data['ca.crt']) });
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  return certificate;
}

describe('certificate Secret of 0.1.0 through 0.3.0', () => {
  test('serves the stored certificate and does not update the Secret', async (context) => {
    const secret = await storeCertificateSecret('unchanged');
    const webhook = await startWebhookWithSecret(context, 'unchanged');
    assert.equal(
      (await getServedCertificate(webhook, secret)).fingerprint256,
      new X509Certificate(atob(secret.data['tls.crt'])).fingerprint256,
    );
    assert.deepEqual(await getSecret('unchanged'), secret);
  });

  test('signs a certificate for a new host with the stored CA key', async (context) => {
    const secret = await storeCertificateSecret('reissued');
    const webhook = await startWebhookWithSecret(context, 'reissued', '127.0.0.1,new.example');
    await waitUntil('a certificate for the new host', async () =>
      (await getServedCertificate(webhook, secret)).checkHost('new.example'),
    );
    const { data } = await getSecret('reissued');
    assert.deepEqual([data['ca.crt'], data['ca.key']], [secret.data['ca.crt'], secret.data['ca.key']]);
  });
});

test('keeps the plain paths of a 0.1.0 registration, and assigns secret paths to a current one', async (context) => {
  const webhook = await startWebhookWithSecret(context, 'registration');
  const namespace = await controlPlane.createNamespace();
  const plainRegistration = {
    manifest: readReleaseFixture('0.1.0', 'registration.yaml').replaceAll(
      'https://127.0.0.1:9443',
      webhook.url,
    ),
    expectedPath: new RegExp(`^${RegExp.escape(VALIDATE_PATH)}$`),
  };
  const currentRegistration = {
    manifest: await runOrThrow(EXECUTABLE, ['registration', '--url', webhook.url]),
    expectedPath: /\/[0-9a-f]{32}$/,
  };
  for (const { manifest, expectedPath } of [plainRegistration, currentRegistration, plainRegistration]) {
    await controlPlane.apply(manifest);
    await waitUntilRegistered(controlPlane);
    await waitUntil(`a path that matches ${expectedPath}`, async () =>
      expectedPath.test(await controlPlane.getRegisteredPath('validate.captmachinetemplate')),
    );
    const invalidTemplate = createMachineTemplate(namespace, 'typo', withTemplateRef('ndoes'));
    assertStatus(await controlPlane.tryCreate(invalidTemplate), 422);
  }
});
