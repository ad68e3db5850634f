import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { pino } from 'pino';
import { Cluster } from '../../src/cluster/cluster.ts';
import { AuditController } from '../../src/controllers/audit-controller.ts';
import { Manager } from '../../src/manager/manager.ts';
import { DEFAULT_POLICY } from '../../src/policy/policy.ts';
import { ClusterCache } from '../../src/readers/cluster-cache.ts';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane } from '../support/api.js';
import { FaultProxy, respondWithStatus } from '../support/fault-proxy.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';
import { getCollectionPath } from '../support/requests.js';

const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
after(() => controlPlane.stop());

/** Runs an `AuditController` in process, because no flag sets `repeatMs`. */
async function startController(context, timing, getPolicy = () => DEFAULT_POLICY) {
  const namespace = await controlPlane.createNamespace([]);
  const proxy = await FaultProxy.start(controlPlane);
  const cluster = new Cluster({
    kubeconfig: controlPlane.writeKubeconfig({ server: proxy.url }),
    log: pino({ level: 'silent' }),
  });
  const controller = new AuditController(new ClusterCache(cluster), getPolicy, {
    graceMs: 0,
    repeatMs: 3_600_000,
    ...timing,
  });
  const manager = new Manager(cluster);
  manager.add(controller);
  const abortController = new AbortController();
  const runPromise = manager.run(abortController.signal);
  context.after(async () => {
    abortController.abort();
    await runPromise;
    proxy.stop();
    await controlPlane.request('DELETE', getCollectionPath(createMachineTemplate(namespace)));
  });
  return { namespace, proxy, controller };
}

const waitForDanglingEvent = (namespace, name) =>
  waitUntil(
    `exactly one DanglingReference Event on ${name}`,
    async () => (await controlPlane.listEvents(namespace, name)).join() === 'Warning DanglingReference',
  );

const waitForLiveRead = (proxy, templateName) =>
  waitUntil(`a GET of WorkspaceTemplate ${templateName}`, () =>
    proxy.requests.some((requestLine) => requestLine.endsWith(`/workspacetemplates/${templateName}`)),
  );

test('reports and counts only a reference that is still dangling after the grace period', async (context) => {
  const { namespace, proxy, controller } = await startController(context, { graceMs: 4000 });
  await controlPlane.create(
    createMachineTemplate(namespace, 'valid'),
    createMachineTemplate(namespace, 'placeholder', withTemplateRef('replace-me')),
    createMachineTemplate(namespace, 'typo', withTemplateRef('ndoes')),
  );
  await waitForLiveRead(proxy, 'ndoes');
  await controlPlane.create(createWorkspaceTemplate(namespace, 'nodes'));
  assert.equal(controller.countMachineTemplates().dangling, 0);
  await waitForDanglingEvent(namespace, 'typo');
  assert.deepEqual(await controlPlane.listEvents(namespace, 'valid'), []);
  assert.deepEqual(await controlPlane.listEvents(namespace, 'placeholder'), []);
  assert.equal(controller.countMachineTemplates().dangling, 1);
});

test('repeats the Event of an active condition every repeatMs', async (context) => {
  const { namespace } = await startController(context, { repeatMs: 300 });
  await controlPlane.create(createMachineTemplate(namespace, 'workers'));
  const listEvents = () => controlPlane.listEvents(namespace, 'workers');
  await waitUntil('three Events', async () => (await listEvents()).length >= 3);
  assert.deepEqual(new Set(await listEvents()), new Set(['Warning DanglingReference']));
});

test('reports a dangling reference if the informer misses both the CREATE and the DELETE of its target', async (context) => {
  const { namespace, proxy } = await startController(context);
  await waitUntil('the WorkspaceTemplate watch', () =>
    proxy.watches.values().some((url) => url.includes('/workspacetemplates')),
  );
  proxy.intercept = ({ url }) => url.includes('/workspacetemplates?');
  proxy.dropWatches();
  const workspaceTemplate = createWorkspaceTemplate(namespace, 'nodes');
  await controlPlane.create(workspaceTemplate, createMachineTemplate(namespace, 'workers'));
  await waitForLiveRead(proxy, 'nodes');
  await controlPlane.tryDelete(workspaceTemplate);
  await waitForDanglingEvent(namespace, 'workers');
});

test('rate-limits retries while Events are forbidden, and shares one live read among referrers', async (context) => {
  const { namespace, proxy, controller } = await startController(context, { graceMs: 1500 });
  const eventTimestampsMs = [];
  proxy.intercept = ({ url }, response) => {
    if (!url.endsWith('/events')) return false;
    eventTimestampsMs.push(performance.now());
    return respondWithStatus(response, 403);
  };
  const startTimeMs = performance.now();
  await Promise.all(
    Array.from({ length: 60 }, (_, index) =>
      controlPlane.create(createMachineTemplate(namespace, `w${index}`)),
    ),
  );
  await waitUntil(
    '60 dangling references and 11 Event requests',
    () => controller.countMachineTemplates().dangling === 60 && eventTimestampsMs.length > 10,
  );
  assert.ok(eventTimestampsMs[10] - eventTimestampsMs[0] >= 900);
  const readCount = proxy.requests.filter((requestLine) =>
    requestLine.endsWith(`/${namespace}/workspacetemplates/nodes`),
  ).length;
  assert.ok(readCount <= 1 + (performance.now() - startTimeMs) / 5000, `${readCount} live reads`);
});

test('re-evaluates a stored CaptMachineTemplate only if its spec or the policy changes', async (context) => {
  const evaluatedNames = [];
  const createRecordingPolicy = () => ({
    ...DEFAULT_POLICY,
    hasValidations: ({ kind }) => kind === 'CaptMachineTemplate',
    validate(_resource, { name }) {
      evaluatedNames.push(name);
      return [];
    },
  });
  let policy = createRecordingPolicy();
  const { namespace, controller } = await startController(context, {}, () => policy);
  const templates = Array.from({ length: 25 }, (_, index) => createMachineTemplate(namespace, `w${index}`));
  const waitForFullScan = () =>
    waitUntil('every template to be evaluated', () => new Set(evaluatedNames).size === templates.length);
  await controlPlane.create(createWorkspaceTemplate(namespace, 'nodes'), ...templates);
  await waitForFullScan();

  evaluatedNames.length = 0;
  for (const note of ['a', 'b', 'c']) {
    await controlPlane.patch(templates[0], { metadata: { annotations: { note } } });
  }
  await controlPlane.patch(templates[1], { spec: { template: { spec: { instanceType: 'm5.large' } } } });
  await waitUntil('the changed spec to be evaluated', () => evaluatedNames.includes('w1'));
  assert.deepEqual(evaluatedNames, ['w1']);

  evaluatedNames.length = 0;
  policy = createRecordingPolicy();
  controller.onPolicyChange();
  await waitForFullScan();
});
