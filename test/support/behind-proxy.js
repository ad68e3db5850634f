import { pino } from 'pino';
import { Cluster } from '../../src/cluster/cluster.ts';
import { startServiceAccountWebhook } from './api.js';
import { FaultProxy } from './fault-proxy.js';

export async function startWebhookBehindProxy(
  controlPlane,
  context,
  options,
  startWebhook = startServiceAccountWebhook,
) {
  const proxy = await FaultProxy.start(controlPlane);
  const webhook = await startWebhook(controlPlane, { server: proxy.url, ...options });
  context.after(() => webhook.stop().then(() => proxy.stop()));
  return { proxy, webhook };
}

/** Starts an in-process `Cluster` with a short maximum backoff. */
export async function startClusterBehindProxy(controlPlane, context) {
  const proxy = await FaultProxy.start(controlPlane);
  const kubeconfig = controlPlane.writeKubeconfig({ server: proxy.url });
  const cluster = new Cluster({
    kubeconfig,
    log: pino({ level: 'silent' }),
    timing: { maxIdleMs: 30_000, maxBackoffMs: 10 },
  });
  const controller = new AbortController();
  const runPromise = cluster.cache.run(controller.signal);
  context.after(async () => {
    controller.abort();
    await runPromise;
    proxy.stop();
  });
  return { proxy, cluster };
}
