import type { FastifyReply, FastifyRequest } from 'fastify';
import type { HealthChecks } from '../manager/health-checks.ts';
import type { Manager, Runnable } from '../manager/manager.ts';
import { waitForAbort } from '../util/async.ts';
import { type BindAddress, createApp, shutdownServer, startListening } from './app.ts';
import type { Metrics } from './metrics.ts';

type RouteHandler = (request: FastifyRequest, reply: FastifyReply) => unknown;

export function createProbeServer(manager: Manager, address: BindAddress): Runnable {
  return createHttpServer('probes', manager, address, {
    '/healthz': createProbeHandler(manager.health),
    '/readyz': createProbeHandler(manager.readiness),
  });
}

export function createMetricsServer(manager: Manager, address: BindAddress, { registry }: Metrics): Runnable {
  return createHttpServer('metrics', manager, address, {
    '/metrics': async (_request, reply) => reply.type(registry.contentType).send(await registry.metrics()),
  });
}

function createProbeHandler(checks: HealthChecks): RouteHandler {
  return (request, reply) => {
    const { isHealthy, lines } = checks.run();
    const isVerbose = 'verbose' in (request.query as object);
    return reply.code(isHealthy ? 200 : 503).send(isHealthy && !isVerbose ? 'ok' : `${lines.join('\n')}\n`);
  };
}

function createHttpServer(
  name: string,
  { cluster }: Manager,
  address: BindAddress,
  handlersByPath: Record<string, RouteHandler>,
): Runnable {
  return {
    name,
    stage: 'probes',
    async run(signal, onStarted) {
      const app = createApp({ requestTimeout: 10_000, bodyLimit: 1024 });
      for (const [path, handler] of Object.entries(handlersByPath)) app.get(path, handler as never);
      const port = await startListening(app, address);
      cluster.log.info({ server: name, port }, 'listening');
      onStarted();
      await waitForAbort(signal);
      await shutdownServer(app, 0);
    },
  };
}
