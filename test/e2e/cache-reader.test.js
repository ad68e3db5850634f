// The informer caches are sufficient to allow a valid request. A finding requires a live read.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { withNestedField } from '../../src/util/json.ts';
import { waitUntil } from '../../testenv/processes.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import {
  createApply,
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createTemplateWithVariable,
  createWorkspaceTemplate,
  IMPLIED_TEMPLATE_NAMES,
} from '../support/fixtures.js';

const WEBHOOK_CONFIGURATION_PATH =
  '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/capt-webhook';

const controlPlane = await startControlPlane();
const proxy = await FaultProxy.start(controlPlane);
await controlPlane.create(createWorkspaceTemplate('default', IMPLIED_TEMPLATE_NAMES[0]));
const webhook = await startRegisteredWebhook(controlPlane, { server: proxy.url });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]).then(() => proxy.stop()));

const dryRunCreate = (object) => controlPlane.tryCreate(object, { query: '?dryRun=All' });
const countLiveReads = (namespace) =>
  proxy.requests.filter((requestLine) => requestLine.includes(namespace)).length;
const waitUntilCachesFresh = () =>
  waitUntil(
    'all caches to be fresh',
    async () => !/cache_current\{.*\} 0/.test(await webhook.scrapeMetrics()),
  );

/** Asserts that a dry-run CREATE of `object` is allowed, and returns the `Warning` header. */
async function getDryRunWarning(object) {
  return assertStatus(await dryRunCreate(object), 201).headers.warning;
}

async function waitUntilValidatedFromCache(object) {
  const { namespace } = object.metadata;
  await waitUntil('a dry run without a live read', async () => {
    const initialReadCount = countLiveReads(namespace);
    await dryRunCreate(object);
    return countLiveReads(namespace) === initialReadCount;
  });
}

async function waitForWarning(object, expectedPattern) {
  await waitUntil(`a warning that matches ${expectedPattern}`, async () => {
    assert.match(await getDryRunWarning(object), expectedPattern);
    return true;
  });
}

/** Fails every GET, LIST and WATCH of the resource `plural` with `statusCode`, until the test ends. */
function injectReadErrors(context, plural, statusCode) {
  proxy.intercept = ({ url }, response) =>
    url.includes(`/${plural}`) && respondWithStatus(response, statusCode);
  for (const [response, url] of proxy.watches) {
    if (url.includes(`/${plural}`)) response.destroy();
  }
  context.after(() => {
    proxy.intercept = () => false;
    return waitUntilCachesFresh();
  });
}

test('allows valid objects of each kind without a live read once their WorkspaceTemplate is cached', async () => {
  const namespace = await controlPlane.createNamespace(['nodes', ...IMPLIED_TEMPLATE_NAMES.slice(1)]);
  await waitUntilValidatedFromCache(createCaptControlPlane(namespace, 'probe'));
  const initialReadCount = countLiveReads(namespace);
  const builders = [createApply, createCaptCluster, createCaptControlPlane, createCaptMachine];
  for (const [index, createObject] of builders.entries()) {
    const response = await controlPlane.tryCreate(createObject(namespace, `${namespace}-${index}`));
    assert.equal(assertStatus(response, 201).headers.warning, undefined);
  }
  assert.equal(countLiveReads(namespace), initialReadCount);
});

test('validates a WorkspaceTemplateApply against a just-updated WorkspaceTemplate while the cache is stale', async (context) => {
  const namespace = await controlPlane.createNamespace([]);
  const template = createWorkspaceTemplate(namespace, 'nodes', {}, 'locals { size = ${size} }');
  const updateModule = (module) =>
    controlPlane.patch(
      template,
      withNestedField({}, ['spec', 'template', 'spec', 'forProvider', 'module'], module),
    );
  const applyWithSize = createApply(namespace, namespace, { variables: { size: 'small' } });
  const applyWithoutVariables = createApply(namespace, namespace);
  await controlPlane.create(template);
  await waitUntilValidatedFromCache(applyWithSize);
  context.after(proxy.pauseWatches());

  assertStatus(await dryRunCreate(applyWithoutVariables), 422);
  await updateModule('locals { size = 1 }');
  assert.equal(await getDryRunWarning(applyWithoutVariables), undefined);
  await updateModule('locals { count = ${count} }');
  assertStatus(await dryRunCreate(applyWithSize), 422);
});

test('does not deny from a stale WorkspaceTemplate whose UPDATE this replica did not admit', async (context) => {
  const namespace = await controlPlane.createNamespace([]);
  const template = createTemplateWithVariable(
    namespace,
    'nodes',
    '${size}',
    'variable "input" { default = ${size} }',
  );
  await controlPlane.create(template);
  await waitUntilValidatedFromCache(createApply(namespace, namespace, { variables: { size: 'small' } }));
  context.after(proxy.pauseWatches());

  // Unregistering the WorkspaceTemplate webhook simulates an UPDATE that a different replica admits.
  const { webhooks: registeredWebhooks } = (await controlPlane.request('GET', WEBHOOK_CONFIGURATION_PATH))
    .body;
  const setWebhooks = (webhooks) =>
    controlPlane.request(
      'PATCH',
      WEBHOOK_CONFIGURATION_PATH,
      { webhooks },
      { 'content-type': 'application/merge-patch+json' },
    );
  await setWebhooks(registeredWebhooks.filter(({ name }) => !name.startsWith('validate.workspacetemplate.')));
  context.after(() => setWebhooks(registeredWebhooks));
  await waitUntil(
    'the WorkspaceTemplate webhook to be unregistered',
    async () => (await dryRunCreate(createWorkspaceTemplate(namespace, 'probe', {}, '{'))).status === 201,
  );

  const { spec } = createTemplateWithVariable(namespace, 'nodes', 'fixed', 'variable "input" {}');
  assertStatus(await controlPlane.patch(template, { spec }), 200);
  assert.equal(await getDryRunWarning(createApply(namespace, namespace)), undefined);
});

test('reports a conflict with a just-admitted WorkspaceTemplateApply that is not yet cached', async (context) => {
  const namespace = await controlPlane.createNamespace();
  const otherNamespace = await controlPlane.createNamespace();
  await waitUntilCachesFresh();
  context.after(proxy.pauseWatches());
  await controlPlane.create(createApply(otherNamespace, namespace));
  const { headers } = await dryRunCreate(createApply(namespace, `${namespace}-apply`));
  assert.match(headers.warning, /also requested by/);
});

test('allows a CREATE with a warning if reading Workspaces is forbidden', async (context) => {
  const namespace = await controlPlane.createNamespace();
  injectReadErrors(context, 'workspaces', 403);
  await waitForWarning(
    createApply(namespace, namespace),
    /could not check Workspace .*workspace-taken.*ClusterRole/,
  );
});

test('allows a CREATE with a warning if reading WorkspaceTemplateApplies fails', async (context) => {
  const namespace = await controlPlane.createNamespace();
  injectReadErrors(context, 'workspacetemplateapplies', 500);
  await waitForWarning(
    createCaptCluster(namespace, namespace),
    /could not check the WorkspaceTemplateApplies of Workspace/,
  );
});

test("allows valid objects without a warning if provider-terraform's CRDs are not installed", async (context) => {
  const namespace = await controlPlane.createNamespace();
  await controlPlane.kubectl(
    ['delete', 'crd', 'workspaces.tf.upbound.io', 'providerconfigs.tf.upbound.io'],
    undefined,
    { throwOnError: true },
  );
  context.after(() => controlPlane.installCrds(['Workspace']).then(waitUntilCachesFresh));
  for (const object of [
    createWorkspaceTemplate(namespace, 'other'),
    createApply(namespace, namespace),
    createCaptCluster(namespace, namespace),
  ]) {
    await waitUntil(
      `a dry run of the ${object.kind} without a warning`,
      async () => (await getDryRunWarning(object)) === undefined,
    );
  }
});
