import { once } from 'node:events';
import type { Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import Fastify, { type FastifyHttpsOptions, type FastifyInstance } from 'fastify';

export interface BindAddress {
  /** `undefined` binds to all interfaces. */
  host: string | undefined;
  port: number;
}

function rejectSchema(): never {
  throw new Error('Fastify route schemas are disabled');
}

/** Creates a Fastify instance without schema compilers: Ajv mutates validated objects and uses extra memory. */
export function createApp(options: Partial<FastifyHttpsOptions<Server>>): FastifyInstance<Server> {
  const compilersFactory = { buildValidator: () => rejectSchema, buildSerializer: () => rejectSchema };
  return Fastify({ https: null, ...options, schemaController: { compilersFactory } });
}

/**
 * Returns the bound port. Bypasses `app.listen`, whose default host is localhost; Node's default is
 * all interfaces, including IPv6 where available.
 */
export async function startListening(
  app: FastifyInstance<Server>,
  { host, port }: BindAddress,
): Promise<number> {
  await app.ready();
  await once(app.server.listen({ host, port }), 'listening');
  return (app.server.address() as AddressInfo).port;
}

/** Closes idle connections immediately, and active connections when their requests finish or after `gracePeriodMs`. */
export async function shutdownServer(
  { server }: FastifyInstance<Server>,
  gracePeriodMs: number,
): Promise<void> {
  const forceCloseTimer = setTimeout(() => server.closeAllConnections(), gracePeriodMs);
  await once(server.close(), 'close');
  clearTimeout(forceCloseTimer);
}
