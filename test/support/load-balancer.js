import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** A round-robin TCP proxy that simulates a Service: a connection stays on the endpoint selected at accept time. */
export class LoadBalancer {
  endpoints = new Set();
  #clientSockets = new Set();
  #connectionCount = 0;

  static async start() {
    const loadBalancer = new LoadBalancer();
    loadBalancer.server = createServer({ noDelay: true }, (clientSocket) =>
      loadBalancer.#forwardConnection(clientSocket),
    );
    await once(loadBalancer.server.listen(0, '127.0.0.1'), 'listening');
    loadBalancer.port = loadBalancer.server.address().port;
    return loadBalancer;
  }

  /** Forces the API server to perform a new TLS handshake. Call only while no request is in flight. */
  async dropConnections() {
    await Promise.all(
      [...this.#clientSockets].map((socket) => once(socket.unpipe().resume().end(), 'close').catch(() => {})),
    );
  }

  stop() {
    this.server.close();
    for (const socket of this.#clientSockets) socket.destroy();
  }

  #forwardConnection(clientSocket) {
    const { port } = [...this.endpoints][this.#connectionCount++ % this.endpoints.size];
    const backendSocket = connect({ port, host: '127.0.0.1', noDelay: true });
    this.#clientSockets.add(clientSocket);
    clientSocket.on('close', () => {
      this.#clientSockets.delete(clientSocket);
      backendSocket.destroy();
    });
    clientSocket.on('error', () => {});
    backendSocket.on('error', () => clientSocket.destroy());
    clientSocket.pipe(backendSocket).pipe(clientSocket);
  }
}
