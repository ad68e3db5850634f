import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { ControlPlane } from '../../testenv/control-plane.js';
import { sendRequest } from '../../testenv/http.js';
import { REPOSITORY_ROOT, waitUntil } from '../../testenv/processes.js';
import { registerWebhook, startWebhook } from '../../testenv/webhook.js';
import { API_VERSION, createWorkspaceTemplate } from './fixtures.js';
import { createAdmissionReview, getCollectionPath, getObjectPath, VALIDATE_PATH } from './requests.js';

export const INSTALL_MANIFESTS = loadAll(readFileSync(join(REPOSITORY_ROOT, 'deploy/install.yaml'), 'utf8'));

/** Starts a `ControlPlane` and adds helper methods for tests. */
export async function startControlPlane(options) {
  const controlPlane = await ControlPlane.start(options);
  let namespaceCount = 0;
  return Object.assign(controlPlane, {
    tryCreate: (object, { query = '', headers } = {}) =>
      controlPlane.request('POST', getCollectionPath(object) + query, object, headers),
    async create(...objects) {
      for (const object of objects) assertStatus(await controlPlane.tryCreate(object), 201);
    },
    get: async (object) => assertStatus(await controlPlane.request('GET', getObjectPath(object)), 200).body,
    tryDelete: (object, headers) => controlPlane.request('DELETE', getObjectPath(object), undefined, headers),
    patch: (object, patch, query = '') =>
      controlPlane.request('PATCH', getObjectPath(object) + query, patch, {
        'content-type': 'application/merge-patch+json',
      }),
    /** Creates a namespace with one WorkspaceTemplate for each of `templateNames`, and returns its name. */
    async createNamespace(templateNames = ['nodes']) {
      const name = `test-${++namespaceCount}`;
      assertStatus(await controlPlane.request('POST', '/api/v1/namespaces', { metadata: { name } }), 201);
      await controlPlane.create(
        ...templateNames.map((templateName) => createWorkspaceTemplate(name, templateName)),
      );
      return name;
    },
    /** Returns `TYPE REASON` for each Event of the object `name`, oldest first. */
    async listEvents(namespace, name) {
      const path = `/api/v1/namespaces/${namespace}/events?fieldSelector=involvedObject.name=${name}`;
      return (await controlPlane.request('GET', path)).body.items
        .toSorted((left, right) => left.metadata.resourceVersion - right.metadata.resourceVersion)
        .map(({ type, reason }) => `${type} ${reason}`);
    },
    /** Returns the names of the WorkspaceTemplates, then of the CaptMachineTemplates, in `namespace`. */
    async listTemplateNames(namespace) {
      const listObjects = (plural) =>
        controlPlane.request('GET', `/apis/${API_VERSION}/namespaces/${namespace}/${plural}`);
      const responses = await Promise.all(['workspacetemplates', 'captmachinetemplates'].map(listObjects));
      return responses.flatMap(({ body }) => body.items.map(({ metadata }) => metadata.name));
    },
    /** Returns the `clientConfig` path of the validating webhook whose name starts with `namePrefix`. */
    async getRegisteredPath(namePrefix) {
      const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/capt-webhook';
      const { url, service } = (await controlPlane.request('GET', path)).body.webhooks.find(({ name }) =>
        name.startsWith(namePrefix),
      ).clientConfig;
      return url ? new URL(url).pathname : service.path;
    },
    async createToken(namespace, serviceAccountName) {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccountName}/token`;
      return assertStatus(await controlPlane.request('POST', path, { spec: {} }), 201).body.status.token;
    },
    /** Applies the ServiceAccount and RBAC objects of deploy/install.yaml, and returns a ServiceAccount token. */
    async installServiceAccount() {
      await controlPlane.apply(
        INSTALL_MANIFESTS.filter(({ kind }) => /^(Namespace|ServiceAccount)$|Role/.test(kind)),
      );
      return controlPlane.createToken('capt-webhook', 'capt-webhook');
    },
    /** Binds `user` to a role, and waits until a SubjectAccessReview confirms the permission. */
    async grantAccess(user, namespace, verbs, resources) {
      const metadata = { name: `${user}-${verbs[0]}-${resources[0]}`, namespace };
      const apiVersion = 'rbac.authorization.k8s.io/v1';
      const kind = namespace ? 'Role' : 'ClusterRole';
      await controlPlane.apply([
        { apiVersion, kind, metadata, rules: [{ apiGroups: ['*'], verbs, resources }] },
        {
          apiVersion,
          kind: `${kind}Binding`,
          metadata,
          roleRef: { kind, name: metadata.name },
          subjects: [{ kind: 'User', name: user }],
        },
      ]);
      const spec = { user, resourceAttributes: { namespace, verb: verbs[0], resource: resources[0] } };
      const reviewAccess = () =>
        controlPlane.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
      await waitUntil(
        `${kind}Binding ${metadata.name} to take effect`,
        async () => (await reviewAccess()).body.status.allowed,
      );
    },
  });
}

/** Starts the built executable with the credentials of the chart's ServiceAccount. */
export async function startServiceAccountWebhook(controlPlane, { server, args = [], ...options } = {}) {
  controlPlane.serviceAccountToken ??= await controlPlane.installServiceAccount();
  const user = { token: controlPlane.serviceAccountToken };
  const kubeconfig = controlPlane.writeKubeconfig({ user, server, namespace: 'capt-webhook' });
  return addWebhookHelpers(
    await startWebhook({ kubeconfig, args: ['--shutdown-delay=0s', ...args], ...options }),
  );
}

export function addWebhookHelpers(webhook) {
  const post = (path, body, options) =>
    sendRequest(webhook.url + path, { body, ca: webhook.getCaBundle(), ...options });
  return Object.assign(webhook, {
    post,
    sendAdmissionRequest: async (object, path = VALIDATE_PATH) =>
      assertStatus(await post(path, createAdmissionReview(object)), 200).body.response,
    getLogs: () =>
      webhook.stdout
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    /** Returns the value of the first metric sample whose line contains all of `substrings`. */
    async getMetricValue(...substrings) {
      const sampleLine = (await webhook.scrapeMetrics())
        .split('\n')
        .find((line) => !line.startsWith('#') && substrings.every((substring) => line.includes(substring)));
      return sampleLine && Number(sampleLine.split(' ').at(-1));
    },
  });
}

export async function startRegisteredWebhook(controlPlane, options) {
  const webhook = await startServiceAccountWebhook(controlPlane, options);
  await registerWebhook(controlPlane, webhook);
  return webhook;
}

/** Starts a webhook server that is stopped when the test of `context` ends. */
export async function startWebhookForTest(
  controlPlane,
  context,
  options,
  startServer = startServiceAccountWebhook,
) {
  const webhook = await startServer(controlPlane, options);
  context.after(() => webhook.stop());
  return webhook;
}

export function assertStatus(response, expectedStatus) {
  assert.equal(response.status, expectedStatus, response.text?.slice(0, 2000));
  return response;
}

export function assertExitCode(result, expectedCode) {
  assert.equal(result.code, expectedCode, result.stdout + result.stderr);
  return result;
}
