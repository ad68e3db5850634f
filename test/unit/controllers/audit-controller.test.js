import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pino } from 'pino';
import { InformerFactory } from '../../../src/cache/informer-factory.ts';
import { DEFAULT_CACHE_TIMING } from '../../../src/cache/reflector.ts';
import { AuditController } from '../../../src/controllers/audit-controller.ts';
import { ApiError } from '../../../src/kube/api-error.ts';
import { mapLookupResult, toLookupResult } from '../../../src/kube/objects.ts';
import { WorkQueue } from '../../../src/manager/work-queue.ts';
import { DEFAULT_POLICY } from '../../../src/policy/policy.ts';
import { ClusterCache } from '../../../src/readers/cluster-cache.ts';
import { waitUntil } from '../../../testenv/processes.js';
import { createMachineTemplate, createWorkspaceTemplate, withMetadata } from '../../support/fixtures.js';

const toStoredObject = (object, resourceVersion = '1') =>
  withMetadata(object, { uid: object.metadata.name, resourceVersion });

/** Runs the controller on an in-memory cluster, whose watches and Event writes the test controls. */
function startController(context, objectsByPlural, timing) {
  const state = { watchesByPlural: {}, readNames: [], eventReasons: [], failsEvents: false };
  const createListWatch = ({ resource: { plural } }) => ({
    async list(_options, onObject) {
      for (const object of objectsByPlural[plural] ?? []) onObject(object);
      return '1';
    },
    getLatestResourceVersion: async () => '100',
    watch: ({ signal }, { onOpen, onEvent }) =>
      new Promise((_resolve, reject) => {
        onOpen();
        state.watchesByPlural[plural] = { onEvent, reject };
        signal.addEventListener('abort', () => reject(signal.reason));
      }),
  });
  const findObject = ({ resource }, { name }) =>
    toLookupResult(objectsByPlural[resource.plural]?.find(({ metadata }) => metadata.name === name));
  const liveClient = {
    async get(options, name) {
      state.readNames.push(name.name);
      return findObject(options, name);
    },
    getEntry: async (options, name) => mapLookupResult(findObject(options, name), options.transform),
  };
  const events = {
    async record(_resource, _object, { reason }) {
      state.eventReasons.push(reason);
      if (state.failsEvents) throw new ApiError({ code: 503 });
    },
  };
  const log = pino({ level: 'silent' });
  const informerFactory = new InformerFactory(createListWatch, DEFAULT_CACHE_TIMING, log);
  const cache = new ClusterCache({ log, cache: informerFactory, liveClient, events });
  const abortController = new AbortController();
  const runPromises = [
    informerFactory.run(abortController.signal),
    new AuditController(cache, () => DEFAULT_POLICY, timing).run(abortController.signal, () => {}),
  ];
  context.after(() => {
    abortController.abort();
    return Promise.all(runPromises);
  });
  return state;
}

test('scans only the changed WorkspaceTemplates after a relist', async (context) => {
  const templates = ['unchanged', 'changed'].map((name) =>
    toStoredObject(createWorkspaceTemplate('ns', name)),
  );
  const state = startController(
    context,
    { workspacetemplates: templates },
    { graceMs: 0, repeatMs: 3_600_000 },
  );
  await waitUntil('the initial scans', () => state.readNames.length === 2);

  state.readNames.length = 0;
  templates[1] = toStoredObject(templates[1], '2');
  state.watchesByPlural.workspacetemplates.reject(new ApiError({ code: 410 }));
  await waitUntil('the scan of the changed template', () => state.readNames.includes('changed'));
  assert.deepEqual(state.readNames, ['changed']);
});

test('requeues after the grace period, although the repeat interval of a stale condition has passed', async (context) => {
  const objectsByPlural = { captmachinetemplates: [toStoredObject(createMachineTemplate('ns', 'workers'))] };
  const timing = { graceMs: 0, repeatMs: 20 };
  const state = startController(context, objectsByPlural, timing);
  await waitUntil('the warning Event', () => state.eventReasons.includes('DanglingReference'));

  // The recovery Event fails, so the condition `dangling` remains active.
  const template = toStoredObject(createWorkspaceTemplate('ns', 'nodes'));
  const templateWatch = state.watchesByPlural.workspacetemplates;
  state.failsEvents = true;
  templateWatch.onEvent({ type: 'ADDED', object: template });
  await waitUntil('the recovery Event', () => state.eventReasons.includes('ReferenceResolved'));

  timing.graceMs = 60_000;
  const addAfter = context.mock.method(WorkQueue.prototype, 'addAfter');
  templateWatch.onEvent({ type: 'DELETED', object: template });
  const requeueCall = await waitUntil('the requeue', () =>
    addAfter.mock.calls.find((call) => call.arguments[0] === 'ns/workers'),
  );
  assert.ok(requeueCall.arguments[1] > 30_000, `requeued after ${requeueCall.arguments[1]} ms`);
});
