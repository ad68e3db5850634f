import { pino } from 'pino';
import { ApiError } from '../../src/kube/api-error.ts';

function incrementResourceVersion({ metadata }) {
  metadata.resourceVersion = String(Number(metadata.resourceVersion) + 1);
}

/**
 * Returns an in-memory `Cluster` for tests that need a lagging watch or a precisely timed request
 * failure. An update with a stale `resourceVersion` fails with 409 Conflict.
 */
export function createFakeCluster(objectsByPath = new Map()) {
  const registrations = [];
  const cluster = {
    name: '',
    /** The HTTP method of each request. */
    requests: [],
    /** If set, every request rejects with this error. */
    failure: undefined,
    log: pino({ level: 'silent' }),
    cache: {
      getInformer: (options) => ({ addEventHandler: (handler) => registrations.push({ options, handler }) }),
    },
    client: { requestJson, getOrCreate },
    /** Calls `onUpdate` on the event handlers for `object.kind`. Writes do not emit watch events. */
    emitUpdate(object) {
      for (const { options, handler } of registrations) {
        if (options.resource.kind === object.kind) handler.onUpdate(undefined, options.transform(object));
      }
    },
  };

  async function requestJson({ method = 'GET', path, body }) {
    cluster.requests.push(method);
    if (cluster.failure) throw cluster.failure;
    const storedObject = objectsByPath.get(path);
    if (!storedObject) throw new ApiError({ code: 404 });
    if (method === 'GET') return structuredClone(storedObject);
    if (body.metadata.resourceVersion !== storedObject.metadata.resourceVersion)
      throw new ApiError({ code: 409 });
    for (const { name, clientConfig } of body.webhooks ?? []) {
      Object.assign(
        storedObject.webhooks.find((webhook) => webhook.name === name).clientConfig,
        clientConfig,
      );
    }
    storedObject.spec = body.spec;
    incrementResourceVersion(storedObject);
    return structuredClone(storedObject);
  }

  function getOrCreate(_resource, { namespace, name }) {
    const path = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases/${name}`;
    objectsByPath.getOrInsert(path, { metadata: { resourceVersion: '1' } });
    return requestJson({ path });
  }

  return cluster;
}

/** Returns a fake cluster with a ValidatingWebhookConfiguration of one webhook. A PATCH mutates `clientConfig`. */
export function createClusterWithWebhook(clientConfig, annotations) {
  const storedConfig = {
    kind: 'ValidatingWebhookConfiguration',
    metadata: { resourceVersion: '1', annotations },
    webhooks: [{ name: 'delete.workspacetemplate.capt-webhook', clientConfig }],
  };
  const path = '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/capt-webhook';
  return Object.assign(createFakeCluster(new Map([[path, storedConfig]])), {
    getConfig: () => structuredClone(storedConfig),
    updateClientConfig(fields) {
      Object.assign(clientConfig, fields);
      incrementResourceVersion(storedConfig);
    },
  });
}

/** Runs `runTask` until the test ends. Returns a function that stops the task earlier. */
export function runInBackground(context, runTask) {
  const abortController = new AbortController();
  const taskPromise = runTask(abortController.signal);
  const stopTask = () => {
    abortController.abort();
    return taskPromise;
  };
  context.after(stopTask);
  return stopTask;
}
