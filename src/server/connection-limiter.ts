import type { Server, Socket } from 'node:net';

export interface TrackedConnection {
  /** The TCP socket, which exists before the TLS handshake. */
  socket: Socket;
  activeRequestCount: number;
  /** The sequence number of the last completed admission request, or 0 if there has been none. */
  lastRequestSequence: number;
}

/**
 * Limits the number of connections without letting unauthenticated clients displace the API server.
 * At `maxConnections`, evicts the oldest connection that has served no admission request, or else the
 * least recently used idle connection.
 */
export class ConnectionLimiter {
  readonly #maxConnections: number;
  /** In insertion order, oldest first. */
  readonly #connectionsByAddress = new Map<string, TrackedConnection>();
  readonly #connectionsByTlsSocket = new WeakMap<Socket, TrackedConnection | undefined>();
  #completedRequestCount = 0;

  constructor(server: Server, maxConnections: number) {
    this.#maxConnections = maxConnections;
    server.on('connection', (socket) => this.#onConnection(socket));
  }

  /** Protects the connection of `tlsSocket` from eviction until the result is passed to `endRequest`. */
  startRequest(tlsSocket: Socket): TrackedConnection | undefined {
    const connection = this.#connectionsByTlsSocket.getOrInsertComputed(tlsSocket, () =>
      this.#connectionsByAddress.get(getAddressKey(tlsSocket)),
    );
    if (connection) connection.activeRequestCount++;
    return connection;
  }

  endRequest(connection: TrackedConnection | undefined): void {
    if (!connection) return;
    connection.activeRequestCount--;
    connection.lastRequestSequence = ++this.#completedRequestCount;
  }

  #onConnection(socket: Socket): void {
    if (this.#connectionsByAddress.size >= this.#maxConnections && !this.#evictIdleConnection()) {
      socket.destroy();
      return;
    }
    const addressKey = getAddressKey(socket);
    this.#connectionsByAddress.set(addressKey, { socket, activeRequestCount: 0, lastRequestSequence: 0 });
    socket.on('close', () => {
      if (this.#connectionsByAddress.get(addressKey)?.socket === socket)
        this.#connectionsByAddress.delete(addressKey);
    });
  }

  /** Returns `false` if every connection has an active request. */
  #evictIdleConnection(): boolean {
    let evictionKey: string | undefined;
    let minSequence = Infinity;
    for (const [addressKey, { activeRequestCount, lastRequestSequence }] of this.#connectionsByAddress) {
      if (activeRequestCount > 0 || lastRequestSequence >= minSequence) continue;
      evictionKey = addressKey;
      minSequence = lastRequestSequence;
      if (minSequence === 0) break;
    }
    if (evictionKey === undefined) return false;
    this.#connectionsByAddress.get(evictionKey)?.socket.destroy();
    this.#connectionsByAddress.delete(evictionKey);
    return true;
  }
}

function getAddressKey({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
