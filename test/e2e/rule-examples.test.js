// Runs the examples of every rule through the webhook and through `audit`, against an API server.
// The rule tester runs the same examples through `check`.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { loadAll } from 'js-yaml';
import { connectToCluster } from '../../src/cli/connect.ts';
import { serializeDiagnostic } from '../../src/cli/serializers.ts';
import { auditInventory } from '../../src/commands/audit/audit.ts';
import { listInventory } from '../../src/commands/audit/inventory.ts';
import { ApiReader } from '../../src/readers/api-reader.ts';
import { COMMON_OBJECTS } from '../../src/rules/examples.ts';
import { RULES } from '../../src/rules/index.ts';
import { runOrThrow, waitUntil } from '../../testenv/processes.js';
import { EXECUTABLE, waitUntilRegistered } from '../../testenv/webhook.js';
import { assertStatus, startControlPlane, startServiceAccountWebhook } from '../support/api.js';
import { compileTestPolicy } from '../support/engine.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import { createTempFile } from '../support/files.js';
import { withMetadata } from '../support/fixtures.js';
import { createImpersonationHeaders, getCollectionPath, getObjectPath } from '../support/requests.js';
import { toTestCase } from '../support/rule-tester.js';

/** The webhooks are registered with a match condition that excludes this user. */
const SETUP_USERNAME = 'setup';
const SETUP_HEADERS = createImpersonationHeaders(SETUP_USERNAME);
const SETUP_PATCH_HEADERS = { ...SETUP_HEADERS, 'content-type': 'application/merge-patch+json' };

const withDefaultNamespace = (object) => withMetadata(object, { namespace: 'default' });

const controlPlane = await startControlPlane();
const proxy = await FaultProxy.start(controlPlane);
await controlPlane.create(
  ...COMMON_OBJECTS.filter(({ kind }) => kind === 'WorkspaceTemplate').map(withDefaultNamespace),
);
await controlPlane.grantAccess('tenant', 'default', ['*'], ['*']);

const webhooksByPolicy = new Map();
let registeredWebhook;

after(async () => {
  await Promise.all([...webhooksByPolicy.values(), controlPlane].map((server) => server.stop()));
  proxy.stop();
});

/** Registers the webhook that has `policy`, and starts it on first use. */
async function activateWebhook(policy = {}) {
  const policyText = JSON.stringify(policy);
  if (!webhooksByPolicy.has(policyText)) {
    const args = [
      '--log-level=debug',
      `--config=${createTempFile(policyText)}`,
      '--leader-elect',
      '--leader-election-namespace=none',
    ];
    webhooksByPolicy.set(
      policyText,
      await startServiceAccountWebhook(controlPlane, { server: proxy.url, args }),
    );
  }
  const webhook = webhooksByPolicy.get(policyText);
  if (registeredWebhook === webhook) return webhook;

  const flags = ['--url', webhook.url, '--ca-file', `${webhook.certDir}/ca.crt`];
  const configurations = loadAll(await runOrThrow(EXECUTABLE, ['registration', ...flags]));
  for (const webhookConfig of configurations.flatMap(({ webhooks }) => webhooks)) {
    webhookConfig.matchConditions ??= [];
    webhookConfig.matchConditions.push({
      name: 'exclude-setup-user',
      expression: `request.userInfo.username != '${SETUP_USERNAME}'`,
    });
  }
  await controlPlane.apply(configurations);
  await waitUntilRegistered(controlPlane);
  registeredWebhook = webhook;
  return webhook;
}

/** Creates `objects` without validation, with their status and deletion state, and deletes them after the test. */
async function seedObjects(testContext, objects) {
  for (const object of objects) {
    const { status, metadata } = object;
    const path = getObjectPath(object);
    const { body } = assertStatus(
      await controlPlane.tryCreate(await withOwnerUids(object), { headers: SETUP_HEADERS }),
      201,
    );
    testContext.after(async () => {
      await controlPlane.request('PATCH', path, { metadata: { finalizers: null } }, SETUP_PATCH_HEADERS);
      await controlPlane.tryDelete(object, SETUP_HEADERS);
    });
    if (status && !body.status) {
      assertStatus(
        await controlPlane.request('PATCH', `${path}/status`, { status }, SETUP_PATCH_HEADERS),
        200,
      );
    }
    if (metadata.deletionTimestamp) await controlPlane.tryDelete(object, SETUP_HEADERS);
  }
}

async function withOwnerUids(object) {
  const ownerReferences = await Array.fromAsync(object.metadata.ownerReferences ?? [], async (ownerRef) => {
    const owner = await controlPlane.get(withDefaultNamespace({ ...ownerRef, metadata: ownerRef }));
    return { ...ownerRef, uid: owner.metadata.uid };
  });
  return withMetadata(object, { ownerReferences });
}

/** Fails the webhook's reads and watches of `resource` until the test ends. */
function injectReadFailures(testContext, { plural }) {
  const readPattern = new RegExp(`/${plural}(/[^/]+$|\\?)`);
  proxy.intercept = ({ url }, response) => readPattern.test(url) && respondWithStatus(response, 500);
  testContext.after(() => (proxy.intercept = () => false));
  for (const [response, url] of proxy.watches) if (url.includes(`/${plural}?`)) response.destroy();
}

async function sendDryRun({ object, oldObject, fieldManager = 'kubectl', isAuthorized }) {
  if (!object) return controlPlane.request('DELETE', `${getObjectPath(oldObject)}?dryRun=All`);
  const query = `?dryRun=All&fieldManager=${fieldManager}`;
  const headers = isAuthorized ? {} : { 'impersonate-user': 'tenant' };
  if (!oldObject)
    return controlPlane.request(
      'POST',
      getCollectionPath(object) + query,
      await withOwnerUids(object),
      headers,
    );
  const { resourceVersion } = (await controlPlane.get(object)).metadata;
  return controlPlane.request(
    'PUT',
    getObjectPath(object) + query,
    withMetadata(object, { resourceVersion }),
    headers,
  );
}

/** Returns the values of `capt_webhook_decisions_total`, keyed by `RULE DECISION`. */
async function getDecisionCounts(webhook) {
  const samples = (await webhook.scrapeMetrics()).matchAll(
    /^capt_webhook_decisions_total.*rule="(.*?)",decision="(.*?)"\} (\d+)/gm,
  );
  return new Map(samples.map(([, ruleId, decision, count]) => [`${ruleId} ${decision}`, count]));
}

async function assertWebhookReports(testContext, testCase, expectedRuleIds) {
  const { objects, oldObject, policy, unreadableResource } = testCase;
  const webhook = await activateWebhook(policy);
  // `oldObject` may own other objects, or be owned by one.
  const isOwned = oldObject?.metadata.ownerReferences !== undefined;
  await seedObjects(
    testContext,
    oldObject ? objects.toSpliced(isOwned ? objects.length : 0, 0, oldObject) : objects,
  );
  if (unreadableResource) injectReadFailures(testContext, unreadableResource);

  // The request is retried, because the informer caches may still contain the previous example.
  const assertDecisions = async () => {
    const previousCounts = await getDecisionCounts(webhook);
    const { status, text } = await sendDryRun(testCase);
    const decisions = [...(await getDecisionCounts(webhook))]
      .filter(([key, count]) => count !== previousCounts.get(key))
      .map(([key]) => key.split(' '));
    assert.equal(
      status >= 300,
      decisions.some(([, decision]) => decision === 'deny'),
      text,
    );
    assert.deepEqual(
      [...new Set(decisions.map(([ruleId]) => ruleId))],
      expectedRuleIds,
      `${decisions} ${text}`,
    );
    return true;
  };
  await waitUntil('the expected admission decision', assertDecisions, { timeoutMs: 10_000 });
}

async function assertAuditReports(testContext, { objects, object, policy = {} }, expectedRuleIds) {
  await seedObjects(testContext, [...objects, object]);
  const { liveClient } = await connectToCluster({ kubeconfig: controlPlane.kubeconfig });
  const inventory = await listInventory(liveClient, { namespace: undefined });
  const { diagnostics } = await auditInventory(
    inventory,
    new ApiReader(liveClient),
    compileTestPolicy(policy),
  );
  const ruleIds = diagnostics
    .map(serializeDiagnostic)
    .filter(({ kind, name }) => kind === object.kind && name === object.metadata.name)
    .map(({ rule }) => rule);
  assert.deepEqual([...new Set(ruleIds)], expectedRuleIds);
}

const ASSERTIONS_BY_ENFORCEMENT_POINT = { server: assertWebhookReports, audit: assertAuditReports };

for (const rule of RULES) {
  describe(rule.id, () => {
    for (const [enforcementPoint, assertReports] of Object.entries(ASSERTIONS_BY_ENFORCEMENT_POINT)) {
      if (!rule.enforcementPoints.includes(enforcementPoint)) continue;

      test(`${enforcementPoint} reports only this rule for the invalid example`, (testContext) =>
        assertReports(testContext, toTestCase(rule, rule.examples.invalid), [rule.id]));

      test(`${enforcementPoint} reports nothing for the valid example`, (testContext) =>
        assertReports(testContext, toTestCase(rule, rule.examples.valid), []));
    }
  });
}
