import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { APPLY } from '../../src/capt/kinds.ts';
import { withNestedField } from '../../src/util/json.ts';
import { waitUntil } from '../../testenv/processes.js';
import { registerWebhook } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import {
  ALLOW_MISSING_ANNOTATIONS,
  createApply,
  createMachineTemplate,
  createOversizedSpec,
  createReferrer,
  createWorkspace,
  createWorkspaceTemplate,
  withSpec,
  withTemplateRef,
} from '../support/fixtures.js';
import { getCollectionPath, getObjectPath } from '../support/requests.js';

const TENANT_HEADERS = { 'impersonate-user': 'tenant' };

const controlPlane = await startControlPlane();
const proxy = await FaultProxy.start(controlPlane);
const webhook = await startRegisteredWebhook(controlPlane, { server: proxy.url });
after(() => Promise.all([webhook.stop(), controlPlane.stop()]).then(() => proxy.stop()));

const tryCreateAsTenant = (object, query = '?dryRun=All') =>
  controlPlane.tryCreate(object, { query, headers: TENANT_HEADERS });

describe('authorization of WorkspaceTemplate references', async () => {
  const tenantNamespace = await controlPlane.createNamespace();
  const targetNamespace = await controlPlane.createNamespace();
  await controlPlane.grantAccess(
    'tenant',
    tenantNamespace,
    ['create'],
    ['captmachinetemplates', 'workspacetemplateapplies'],
  );

  const createCrossNamespaceTemplate = (targetName, metadata) =>
    createMachineTemplate(tenantNamespace, 'a', withTemplateRef(targetName, targetNamespace), metadata);
  const createTenantApply = (templateNamespace) =>
    createReferrer(APPLY, tenantNamespace, 'a', { name: 'nodes', namespace: templateNamespace });
  const countAccessReviews = () =>
    proxy.requests.filter((requestLine) => requestLine.includes('subjectaccessreviews')).length;

  test('returns the same denial for an existing and a missing cross-namespace target, for any client', async () => {
    const expectedText = assertStatus(
      await tryCreateAsTenant(createCrossNamespaceTemplate('nodes')),
      403,
    ).text;
    for (const metadata of [
      {},
      { annotations: ALLOW_MISSING_ANNOTATIONS },
      { labels: { 'velero.io/restore-name': 'r' } },
    ]) {
      const response = await tryCreateAsTenant(
        createCrossNamespaceTemplate('nodez', metadata),
        '?fieldManager=clusterctl',
      );
      assert.equal(response.text.replaceAll('nodez', 'nodes'), expectedText);
      assert.equal(response.headers.warning, undefined);
    }
    assertStatus(await tryCreateAsTenant(createTenantApply(targetNamespace)), 403);
  });

  test('denies an oversized WorkspaceTemplateApply with a cross-namespace reference instead of failing open', async () => {
    const apply = createTenantApply(targetNamespace);
    // The API server escapes each `<` as six bytes in the AdmissionReview.
    const expandingBody = JSON.stringify(withSpec(apply, { variables: { a: '<'.repeat(1_450_000) } }));
    const responses = [
      await tryCreateAsTenant(withSpec(apply, createOversizedSpec())),
      await controlPlane.request('POST', getCollectionPath(apply), expandingBody, TENANT_HEADERS),
    ];
    for (const response of responses) {
      assert.match(
        assertStatus(response, 413).text,
        /authorize\..* denied the request: .*could not be checked/,
      );
    }
  });

  test('sends no SubjectAccessReview for a same-namespace reference', async () => {
    const initialReviewCount = countAccessReviews();
    assertStatus(await tryCreateAsTenant(createMachineTemplate(tenantNamespace, 'a')), 201);
    assert.equal(countAccessReviews(), initialReviewCount);
  });

  test('denies a cross-namespace reference if the SubjectAccessReview fails', async (context) => {
    proxy.intercept = ({ url }, response) =>
      url.includes('subjectaccessreviews') && respondWithStatus(response, 500);
    context.after(() => (proxy.intercept = () => false));
    const machineTemplate = createCrossNamespaceTemplate('nodes', { annotations: ALLOW_MISSING_ANNOTATIONS });
    assert.match(
      assertStatus(await tryCreateAsTenant(machineTemplate), 503).text,
      /could not check whether the requester may get/,
    );
    assertStatus(await tryCreateAsTenant(createTenantApply(targetNamespace)), 403);
  });

  test('validates a cross-namespace reference normally for a user who may get the target', async () => {
    await controlPlane.grantAccess('reader', tenantNamespace, ['create'], ['captmachinetemplates']);
    await controlPlane.grantAccess('reader', targetNamespace, ['get'], ['workspacetemplates']);
    const tryCreateAsReader = (object) =>
      controlPlane.tryCreate(object, { query: '?dryRun=All', headers: { 'impersonate-user': 'reader' } });
    assertStatus(await tryCreateAsReader(createCrossNamespaceTemplate('nodes')), 201);
    assertStatus(await tryCreateAsReader(createCrossNamespaceTemplate('nodez')), 422);
  });

  test('fails closed during an outage only for a new cross-namespace reference from a user without access', async (context) => {
    const stoppedWebhook = await startRegisteredWebhook(controlPlane);
    context.after(() => registerWebhook(controlPlane, webhook));
    await stoppedWebhook.stop();
    const crossNamespaceApply = createTenantApply(targetNamespace);
    await waitUntil('a failed webhook call', async () =>
      (await tryCreateAsTenant(crossNamespaceApply)).text.includes('failed calling webhook'),
    );
    for (const apply of [
      createTenantApply(tenantNamespace),
      createTenantApply(undefined),
      { ...crossNamespaceApply, spec: undefined },
    ]) {
      assertStatus(await tryCreateAsTenant(apply), 201);
    }

    // An UPDATE that leaves the reference unchanged needs no access to the target.
    await controlPlane.create(crossNamespaceApply);
    await controlPlane.grantAccess('tenant', tenantNamespace, ['patch'], ['workspacetemplateapplies']);
    const headers = { ...TENANT_HEADERS, 'content-type': 'application/merge-patch+json' };
    const patch = { spec: { variables: { a: 'b' } } };
    assertStatus(
      await controlPlane.request('PATCH', getObjectPath(crossNamespaceApply), patch, headers),
      200,
    );
    await controlPlane.tryDelete(crossNamespaceApply);
  });
});

describe('a finding about a cluster-scoped object', () => {
  test('suggests a similar ProviderConfig name only to a user who may list ProviderConfigs', async () => {
    const namespace = await controlPlane.createNamespace([]);
    await controlPlane.grantAccess('guest', namespace, ['*'], ['*']);
    const workspaceTemplate = withNestedField(
      createWorkspaceTemplate(namespace, 'nodes'),
      ['spec', 'template', 'spec', 'providerConfigRef'],
      { name: 'defualt' },
    );
    const getWarning = async (headers) =>
      (await controlPlane.tryCreate(workspaceTemplate, { headers, query: '?dryRun=All' })).headers.warning;
    assert.match(await getWarning({}), /did you mean/);
    assert.match(await getWarning({ 'impersonate-user': 'guest' }), /not found.*correct the name/);
  });

  test("reports an orphaned Workspace to a tenant without disclosing the Workspace's spec", async () => {
    const namespace = await controlPlane.createNamespace();
    await controlPlane.grantAccess('tenant', namespace, ['*'], ['*']);
    await controlPlane.create(
      createWorkspace(namespace, {
        forProvider: { module: 'private' },
        writeConnectionSecretToRef: { name: 'private', namespace: 'private' },
      }),
    );
    const denial = await waitUntil('the Workspace to be cached', async () =>
      assertStatus(await tryCreateAsTenant(createApply(namespace, `${namespace}-apply`)), 422),
    );
    assert.match(denial.text, /already exists/);
    assert.doesNotMatch(denial.text, /private/);
  });
});
