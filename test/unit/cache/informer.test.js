import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import * as fc from 'fast-check';
import { pino } from 'pino';
import { Informer } from '../../../src/cache/informer.ts';
import { InformerFactory } from '../../../src/cache/informer-factory.ts';
import { toCacheEntry } from '../../../src/cache/options.ts';
import { ApiError } from '../../../src/kube/api-error.ts';
import { waitUntil } from '../../../testenv/processes.js';

const log = pino({ level: 'silent' });
const TIMING = { maxIdleMs: 30_000, maxBackoffMs: 1 };
const INFORMER_OPTIONS = {
  resource: { group: '', plural: 'widgets' },
  transform: toCacheEntry,
  indexers: [{ name: 'parity', indexFunc: (entry) => [String(entry.resourceVersion % 2)] }],
};

/** In-memory `ListWatch` with deterministic disconnects and compactions. */
class FakeListWatch {
  objectsByName = new Map();
  #events = [];
  #compactedVersion = 0;
  #activeWatch;

  upsertObject(name) {
    const resourceVersion = String(this.#events.length + 1);
    const uid = this.objectsByName.get(name)?.metadata.uid ?? resourceVersion;
    const object = { metadata: { namespace: 'ns', name, uid, resourceVersion } };
    this.objectsByName.set(name, object);
    this.#emitEvent({ type: uid === resourceVersion ? 'ADDED' : 'MODIFIED', object });
  }

  deleteObject(name) {
    const metadata = {
      ...this.objectsByName.get(name)?.metadata,
      resourceVersion: String(this.#events.length + 1),
    };
    if (this.objectsByName.delete(name)) this.#emitEvent({ type: 'DELETED', object: { metadata } });
  }

  disconnectWatch() {
    this.#activeWatch?.reject(new Error('disconnected'));
    this.#activeWatch = undefined;
  }

  compactHistory() {
    this.#compactedVersion = this.#events.length;
  }

  async list(_options, onObject) {
    for (const object of this.objectsByName.values()) onObject(object);
    return String(this.#events.length);
  }

  async getLatestResourceVersion() {
    return String(this.#events.length);
  }

  async watch({ resourceVersion, signal }, { onOpen, onEvent }) {
    signal.throwIfAborted();
    onOpen();
    if (Number(resourceVersion) < this.#compactedVersion) throw new ApiError({ code: 410 });
    for (const event of this.#events.slice(Number(resourceVersion))) onEvent(event);
    this.#activeWatch = { ...Promise.withResolvers(), onEvent };
    signal.addEventListener('abort', () => this.disconnectWatch());
    return this.#activeWatch.promise;
  }

  #emitEvent(event) {
    this.#events.push(event);
    this.#activeWatch?.onEvent(event);
  }
}

/**
 * Returns a handler that mirrors the store, and records calls that violate the `ResourceEventHandler`
 * contract.
 */
function createValidatingHandler(onCall = async () => {}) {
  const entriesByName = new Map();
  const invalidCalls = [];
  const recordCall = ({ type, name, newEntry, isValid }) => {
    if (!isValid) invalidCalls.push(`${type} ${name}`);
    if (newEntry) entriesByName.set(name, newEntry);
    else entriesByName.delete(name);
    return onCall();
  };
  return {
    entriesByName,
    invalidCalls,
    onAdd(newEntry) {
      const { name } = newEntry;
      return recordCall({ type: 'add', name, newEntry, isValid: !entriesByName.has(name) });
    },
    onUpdate(oldEntry, newEntry) {
      const { name } = newEntry;
      const isValid =
        entriesByName.get(name) === oldEntry &&
        oldEntry.uid === newEntry.uid &&
        Number(newEntry.resourceVersion) >= Number(oldEntry.resourceVersion);
      return recordCall({ type: 'update', name, newEntry, isValid });
    },
    onDelete({ name, uid }) {
      return recordCall({ type: 'delete', name, isValid: entriesByName.get(name)?.uid === uid });
    },
  };
}

function formatVersions(entries) {
  return Array.from(entries, ({ name, resourceVersion }) => `${name}@${resourceVersion}`)
    .toSorted()
    .join();
}

async function runWithInformer(runTest) {
  const listWatch = new FakeListWatch();
  const informer = new Informer(INFORMER_OPTIONS, listWatch, TIMING, log);
  const controller = new AbortController();
  const runPromise = informer.run(controller.signal);
  const addHandler = (handler) => {
    informer.addEventHandler(handler, { signal: controller.signal });
    return handler;
  };
  try {
    await informer.waitForSync(controller.signal);
    await runTest({ listWatch, informer, addHandler });
  } finally {
    controller.abort();
    await runPromise;
  }
}

test('converges and calls handlers in a valid order for any sequence of writes, disconnects and compactions', () => {
  const actions = [
    'upsertObject',
    'upsertObject',
    'upsertObject',
    'deleteObject',
    'disconnectWatch',
    'compactHistory',
    'addHandler',
    'yield',
  ];
  const stepsArbitrary = fc.array(fc.tuple(fc.constantFrom(...actions), fc.constantFrom('a', 'b', 'c')), {
    maxLength: 60,
    size: 'max',
  });
  const property = fc.asyncProperty(stepsArbitrary, (steps) =>
    runWithInformer(async ({ listWatch, informer, addHandler }) => {
      const handlers = [
        addHandler(createValidatingHandler()),
        addHandler(createValidatingHandler(setImmediate)),
      ];
      for (const [action, name] of steps) {
        if (action === 'addHandler' && handlers.length < 6)
          handlers.push(addHandler(createValidatingHandler()));
        else if (action in listWatch) listWatch[action](name);
        else await setImmediate();
      }

      const expectedVersions = formatVersions(listWatch.objectsByName.values().map(toCacheEntry));
      const stores = [informer.store, ...handlers.map(({ entriesByName }) => entriesByName)];
      const hasConverged = () => stores.every((store) => formatVersions(store.values()) === expectedVersions);
      await waitUntil('convergence', hasConverged, { intervalMs: 1, timeoutMs: 10_000 });
      assert.deepEqual(
        handlers.flatMap(({ invalidCalls }) => invalidCalls),
        [],
      );
      const indexedEntries = ['0', '1'].flatMap((key) => [...informer.store.listByIndex('parity', key)]);
      assert.equal(formatVersions(indexedEntries), expectedVersions);
      assert.equal(informer.store.size, listWatch.objectsByName.size);
    }),
  );
  return fc.assert(property, { seed: 3, numRuns: 300 });
});

test('sets isFinalStateUnknown for a deletion that a relist detects', () =>
  runWithInformer(async ({ listWatch, addHandler }) => {
    const deletions = [];
    addHandler({ onDelete: ({ name }, isFinalStateUnknown) => deletions.push([name, isFinalStateUnknown]) });
    await setImmediate();
    for (const name of ['watched', 'missed']) listWatch.upsertObject(name);
    listWatch.deleteObject('watched');
    listWatch.disconnectWatch();
    listWatch.deleteObject('missed');
    listWatch.compactHistory();
    await waitUntil('both deletions', () => deletions.length === 2);
    assert.deepEqual(deletions, [
      ['watched', false],
      ['missed', true],
    ]);
  }));

test('isolates blocked and throwing handlers, and bounds the queue of a blocked handler', () =>
  runWithInformer(async ({ listWatch, addHandler }) => {
    const { promise: unblockPromise, resolve: unblockHandler } = Promise.withResolvers();
    let callCount = 0;
    const blockedHandler = addHandler(
      createValidatingHandler(() => {
        callCount++;
        return unblockPromise;
      }),
    );
    addHandler({ onAdd: () => assert.fail('thrown'), onUpdate: () => Promise.reject(new Error('rejected')) });
    const healthyHandler = addHandler(createValidatingHandler());
    listWatch.upsertObject('a');
    await waitUntil('the first handler call', () => callCount === 1);
    for (let index = 0; index < 30_000; index++) {
      if (index % 1000 === 7) listWatch.deleteObject('a');
      else listWatch.upsertObject('a');
    }

    const hasLatestVersion = ({ entriesByName }) => entriesByName.get('a')?.resourceVersion === '30001';
    await waitUntil('the healthy handler', () => hasLatestVersion(healthyHandler));
    unblockHandler();
    await waitUntil('the blocked handler', () => hasLatestVersion(blockedHandler));
    assert.deepEqual([...blockedHandler.invalidCalls, ...healthyHandler.invalidCalls], []);
    assert.ok(callCount < 10_100, `${callCount} calls`);
  }));

test('InformerFactory returns one informer per resource, and throws for conflicting options', () => {
  const factory = new InformerFactory(() => new FakeListWatch(), TIMING, log);
  assert.equal(factory.getInformer(INFORMER_OPTIONS), factory.getInformer(INFORMER_OPTIONS));
  assert.equal(factory.getInformer({ ...INFORMER_OPTIONS }), factory.getInformer(INFORMER_OPTIONS));
  assert.throws(
    () => factory.getInformer({ ...INFORMER_OPTIONS, metadataOnly: true }),
    /already exists with different options/,
  );
});
