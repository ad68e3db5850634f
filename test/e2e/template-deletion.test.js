// DELETE of a WorkspaceTemplate or CaptMachineTemplate that has referrers.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { waitUntil } from '../../testenv/processes.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import {
  API_VERSION,
  createClusterApiDeployment,
  createClusterClass,
  createMachineTemplate,
  createWorkspaceTemplate,
  withTemplateRef,
} from '../support/fixtures.js';
import {
  createAdmissionReview,
  getCollectionPath,
  getObjectPath,
  VALIDATE_PATH,
} from '../support/requests.js';

const WORKSPACE_TEMPLATE_WEBHOOK_PATH = VALIDATE_PATH.replace('captmachinetemplate', 'workspacetemplate');

const controlPlane = await startControlPlane();
const proxy = await FaultProxy.start(controlPlane);
const webhook = await startRegisteredWebhook(controlPlane, { server: proxy.url });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]).then(() => proxy.stop()));

const createNodesTemplate = (namespace) => createWorkspaceTemplate(namespace, 'nodes');
const tryDeleteTemplate = (namespace, name) =>
  controlPlane.tryDelete(createWorkspaceTemplate(namespace, name));

/** Sends the admission request for a DELETE directly to the webhook, and returns the AdmissionResponse. */
async function sendDeleteReview(workspaceTemplate, query = '') {
  const review = createAdmissionReview(null, workspaceTemplate);
  return (await webhook.post(WORKSPACE_TEMPLATE_WEBHOOK_PATH + query, review)).body.response;
}

/** Stores `referrerCount` CaptMachineTemplates that reference the WorkspaceTemplate `nodes`. */
function storeReferrers(namespace, referrerCount) {
  return Promise.all(
    Array.from({ length: referrerCount }, (_, index) =>
      controlPlane.create(createMachineTemplate(namespace, `pool-${index}`)),
    ),
  );
}

/** Fails each non-watch request whose URL contains `urlSubstring` with status 500, until the test ends. */
function injectReadErrors(context, urlSubstring) {
  proxy.intercept = ({ url }, response) =>
    url.includes(urlSubstring) && !url.includes('watch=') && respondWithStatus(response, 500);
  context.after(() => (proxy.intercept = () => false));
}

function waitForCacheSync() {
  return waitUntil('all CaptMachineTemplates to be cached', async () => {
    const { items } = (await controlPlane.request('GET', `/apis/${API_VERSION}/captmachinetemplates`)).body;
    return (await webhook.getMetricValue('cache_objects', '"captmachinetemplates"')) === items.length;
  });
}

test('counts at most 200 referrers, and reports that more exist', async () => {
  const namespace = await controlPlane.createNamespace();
  await storeReferrers(namespace, 201);
  await waitUntil('a denial that counts 200 referrers', async () => {
    const { message } = assertStatus(await tryDeleteTemplate(namespace, 'nodes'), 403).body;
    return message.includes(', 190 more, and others;');
  });
  await controlPlane.request('DELETE', getCollectionPath(createMachineTemplate(namespace)));
});

test('names same-namespace referrers, only counts cross-namespace referrers, and honors allow-delete', async () => {
  const namespace = await controlPlane.createNamespace();
  const otherNamespace = await controlPlane.createNamespace([]);
  await controlPlane.create(
    createMachineTemplate(namespace, 'workers'),
    createMachineTemplate(otherNamespace, 'secret-a', withTemplateRef('nodes', namespace)),
    createMachineTemplate(otherNamespace, 'secret-b', withTemplateRef('nodes', namespace)),
  );
  await waitForCacheSync();
  const template = createNodesTemplate(namespace);
  const { stderr } = assertExitCode(await controlPlane.kubectl(['delete', '-f', '-'], template), 1);
  assert.match(
    stderr,
    /used by CaptMachineTemplate "workers", 2 objects in other namespaces.*capt-webhook\/allow-delete/,
  );
  assert.doesNotMatch(stderr, new RegExp(`secret-|${otherNamespace}`));

  await controlPlane.patch(template, { metadata: { annotations: { 'capt-webhook/allow-delete': 'true' } } });
  assertStatus(await controlPlane.tryDelete(template), 200);
});

test('detects a new referrer and ignores deleted referrers while the cache is stale', async (context) => {
  const namespace = await controlPlane.createNamespace(['nodes', 'storage']);
  const otherNamespace = await controlPlane.createNamespace([]);
  const cachedReferrers = [
    createMachineTemplate(namespace, 'same-namespace'),
    createMachineTemplate(otherNamespace, 'cross-namespace', withTemplateRef('nodes', namespace)),
  ];
  await controlPlane.create(...cachedReferrers);
  await waitForCacheSync();
  context.after(proxy.pauseWatches());
  await controlPlane.create(createMachineTemplate(namespace, 'uncached', withTemplateRef('storage')));
  for (const referrer of cachedReferrers) assertStatus(await controlPlane.tryDelete(referrer), 200);
  assertStatus(await tryDeleteTemplate(namespace, 'storage'), 403);
  assertStatus(await tryDeleteTemplate(namespace, 'nodes'), 200);
});

test('skips the full LIST of a large namespace if the cache is consistent, and detects an uncached referrer', async (context) => {
  const namespace = await controlPlane.createNamespace(['nodes', 'unused', 'storage']);
  await storeReferrers(namespace, 30);
  await waitForCacheSync();
  const startIndex = proxy.requests.length;
  assert.equal((await sendDeleteReview(createWorkspaceTemplate(namespace, 'unused'))).allowed, true);
  const isFullList = (requestLine) =>
    requestLine.includes(`/${namespace}/`) && requestLine.includes('limit=500');
  assert.deepEqual(proxy.requests.slice(startIndex).filter(isFullList), []);

  context.after(proxy.pauseWatches());
  // The name sorts last, so the referrer is not on the first page of the LIST.
  await controlPlane.create(createMachineTemplate(namespace, 'z-uncached', withTemplateRef('storage')));
  const { status } = await sendDeleteReview(createWorkspaceTemplate(namespace, 'storage'));
  assert.match(status.message, /z-uncached/);
});

test('denies a new reference to a just-deleted WorkspaceTemplate while the cache is stale', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const referrer = createMachineTemplate(namespace, 'workers');
  await waitUntil('a cache hit for the WorkspaceTemplate', async () => {
    const startIndex = proxy.requests.length;
    await webhook.sendAdmissionRequest(referrer);
    return !proxy.requests.slice(startIndex).some((requestLine) => requestLine.includes(`/${namespace}/`));
  });
  context.after(proxy.pauseWatches());
  assertStatus(await tryDeleteTemplate(namespace, 'nodes'), 200);
  assertStatus(await controlPlane.tryCreate(referrer), 422);
  await controlPlane.create(createNodesTemplate(namespace), referrer);
});

test('ignores a terminating referrer, and allows a DELETE from clusterctl move', async () => {
  const namespace = await controlPlane.createNamespace();
  const movedNamespace = await controlPlane.createNamespace();
  const terminatingReferrer = createMachineTemplate(
    namespace,
    'workers',
    {},
    { finalizers: ['example.com/hold'] },
  );
  await controlPlane.create(terminatingReferrer, createMachineTemplate(movedNamespace, 'workers'));
  await controlPlane.tryDelete(terminatingReferrer);
  assertStatus(await tryDeleteTemplate(namespace, 'nodes'), 200);

  await controlPlane.patch(createNodesTemplate(movedNamespace), {
    metadata: { annotations: { 'clusterctl.cluster.x-k8s.io/delete-for-move': '' } },
  });
  assertStatus(await tryDeleteTemplate(movedNamespace, 'nodes'), 200);
});

test('validates each item of a deletecollection request', async () => {
  const namespace = await controlPlane.createNamespace(['a-unused', 'nodes']);
  await controlPlane.create(createMachineTemplate(namespace, 'workers'));
  const collectionPath = getCollectionPath(createNodesTemplate(namespace));
  assert.match(
    assertStatus(await controlPlane.request('DELETE', collectionPath), 403).text,
    /nodes.*used by/,
  );
  const { items } = (await controlPlane.request('GET', collectionPath)).body;
  assert.deepEqual(
    items.map(({ metadata }) => metadata.name),
    ['nodes'],
  );
});

test('denies a DELETE with a cached referrer if live reads fail, and fails open without a cached referrer', async (context) => {
  const namespace = await controlPlane.createNamespace(['nodes', 'used']);
  await controlPlane.create(createMachineTemplate(namespace, 'workers', withTemplateRef('used')));
  await waitForCacheSync();
  injectReadErrors(context, `/${namespace}/captmachinetemplates`);
  assert.match(assertStatus(await tryDeleteTemplate(namespace, 'used'), 403).text, /workers/);
  assert.match(
    assertStatus(await tryDeleteTemplate(namespace, 'nodes'), 200).headers.warning,
    /could not check whether any CaptMachineTemplate/,
  );
});

test('confirms one of 40 cached referrers with a single GET, and denies the DELETE if the GET times out', async (context) => {
  const namespace = await controlPlane.createNamespace();
  await storeReferrers(namespace, 40);
  await waitForCacheSync();
  const sendReviewWithTimeout = () => sendDeleteReview(createNodesTemplate(namespace), '?timeout=1s');
  const isReferrerRead = (requestLine) => requestLine.includes(`/${namespace}/captmachinetemplates`);
  await waitUntil('a denial after a single live read', async () => {
    const startIndex = proxy.requests.length;
    assert.match((await sendReviewWithTimeout()).status.message, /, 30 more;/);
    return proxy.requests.slice(startIndex).filter(isReferrerRead).length === 1;
  });
  assert.ok(!proxy.requests.filter(isReferrerRead).some((requestLine) => requestLine.includes('limit=')));

  // An intercepted request without a response never completes.
  proxy.intercept = ({ url }) => url.includes(`/${namespace}`);
  context.after(() => (proxy.intercept = () => false));
  assert.equal((await sendReviewWithTimeout()).allowed, false);
});

test('denies all of 400 concurrent DELETE requests', async () => {
  const namespace = await controlPlane.createNamespace();
  await controlPlane.create(createMachineTemplate(namespace, 'workers'));
  const responses = await Promise.all(
    Array.from({ length: 400 }, () => sendDeleteReview(createNodesTemplate(namespace))),
  );
  assert.deepEqual(
    responses.filter(({ allowed }) => allowed),
    [],
  );
});

test('finds a cross-namespace referrer by LIST while the watch fails, and in the cache while the GET fails', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const otherNamespace = await controlPlane.createNamespace([]);
  const getDenialMessage = async () =>
    (await sendDeleteReview(createNodesTemplate(namespace))).status.message;
  const waitForCacheFreshness = (expectedValue) =>
    waitUntil(
      `cache_current to be ${expectedValue}`,
      async () => (await webhook.getMetricValue('cache_current', '"captmachinetemplates"')) === expectedValue,
    );
  proxy.intercept = ({ url }, response) =>
    url.includes('/captmachinetemplates?watch=') && respondWithStatus(response, 500);
  proxy.dropWatches();
  await waitForCacheFreshness(0);
  await controlPlane.create(
    createMachineTemplate(otherNamespace, 'referrer', withTemplateRef('nodes', namespace)),
  );
  assert.match(await getDenialMessage(), /1 object in other namespaces/);

  injectReadErrors(context, `/${otherNamespace}/captmachinetemplates/referrer`);
  await Promise.all([waitForCacheFreshness(1), waitForCacheSync()]);
  assert.match(await getDenialMessage(), /1 object in other namespaces/);
});

test("denies a DELETE of a ClusterClass's bootstrap WorkspaceTemplate, and warns for a referenced CaptMachineTemplate", async () => {
  const namespace = await controlPlane.createNamespace(['nodes', 'bootstrap']);
  const machineTemplate = createMachineTemplate(namespace, 'workers');
  await controlPlane.create(
    machineTemplate,
    createClusterClass(namespace, 'class', 'workers', { bootstrap: 'bootstrap' }),
    createClusterApiDeployment(namespace, 'md', 'workers'),
    createClusterApiDeployment(namespace, 'ms', 'workers', { kind: 'MachineSet' }),
  );
  assertStatus(await tryDeleteTemplate(namespace, 'bootstrap'), 403);
  const { stderr } = assertExitCode(await controlPlane.kubectl(['delete', '-f', '-'], machineTemplate), 0);
  assert.match(stderr, /Warning: .*used by ClusterClass "class", MachineDeployment "md", MachineSet "ms"/);
});

test(
  'does not block namespace deletion or garbage collection',
  skipUnlessInstalled('kube-controller-manager'),
  async (context) => {
    const deletedNamespace = await controlPlane.createNamespace();
    const ownerNamespace = await controlPlane.createNamespace([]);
    const otherNamespace = await controlPlane.createNamespace([]);
    const configMapsPath = `/api/v1/namespaces/${ownerNamespace}/configmaps`;
    const { body: owner } = await controlPlane.request('POST', configMapsPath, {
      metadata: { name: 'owner' },
    });
    const ownedTemplate = createWorkspaceTemplate(ownerNamespace, 'nodes', {
      ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid }],
    });
    await controlPlane.create(
      ownedTemplate,
      createMachineTemplate(ownerNamespace, 'referrer'),
      createMachineTemplate(deletedNamespace, 'referrer'),
      createMachineTemplate(otherNamespace, 'referrer', withTemplateRef('nodes', deletedNamespace)),
    );
    assertStatus(await controlPlane.tryDelete(ownedTemplate), 403);

    // The garbage collector's DeleteOptions alone do not exempt a request.
    const templatePath = getObjectPath(ownedTemplate);
    const { uid, resourceVersion } = (await controlPlane.get(ownedTemplate)).metadata;
    assertStatus(await controlPlane.request('DELETE', templatePath, { preconditions: { uid } }), 403);
    await controlPlane.grantAccess('tenant', ownerNamespace, ['delete'], ['*']);
    const deleteOptions = { preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' };
    const tenantResponse = await controlPlane.request('DELETE', templatePath, deleteOptions, {
      'impersonate-user': 'tenant',
    });
    assert.match(assertStatus(tenantResponse, 403).text, /is used by/);

    // kube-controller-manager authenticates as `admin` here, so the exemptions cannot depend on its username.
    const controllerManager = controlPlane.startControllerManager('namespace,garbagecollector');
    context.after(() => controllerManager.stop());
    await controlPlane.request('DELETE', `/api/v1/namespaces/${deletedNamespace}`);
    await controlPlane.request('DELETE', `${configMapsPath}/owner`);
    await waitUntil(
      'the garbage collection of the WorkspaceTemplate',
      async () =>
        (await controlPlane.request('GET', getCollectionPath(ownedTemplate))).body.items.length === 0,
      { program: controllerManager },
    );
    await waitUntil(
      'the deletion of the namespace',
      async () =>
        (await controlPlane.request('GET', `/api/v1/namespaces/${deletedNamespace}`)).status === 404,
      { program: controllerManager },
    );
  },
);
