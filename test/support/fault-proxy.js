import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';

/** HTTPS reverse proxy that injects network faults between a client and a real API server. */
export class FaultProxy {
  /** The received requests, formatted as "METHOD URL". */
  requests = [];
  /** The URL of each open watch, keyed by `ServerResponse`. */
  watches = new Map();
  connectionCount = 0;
  watchDelayMs = 0;
  /** Called for each request. A truthy result means that the request is handled and is not forwarded. */
  intercept = () => false;
  #sockets = new Set();
  #blackholedSockets = new WeakSet();
  #bufferedWrites;

  static async start(controlPlane, port = 0) {
    const proxy = new FaultProxy();
    const keyPair = {
      cert: controlPlane.ca,
      key: readFileSync(join(controlPlane.directory, 'apiserver.key')),
    };
    proxy.agent = new https.Agent({ keepAlive: true, ca: controlPlane.ca });
    proxy.server = https.createServer({ ...keyPair, keepAliveTimeout: 0 }, (request, response) =>
      proxy.#forwardRequest(controlPlane, request, response),
    );
    proxy.server.on('secureConnection', (socket) => {
      proxy.connectionCount++;
      proxy.#sockets.add(socket.on('close', () => proxy.#sockets.delete(socket)));
    });
    await once(proxy.server.listen(port, '127.0.0.1'), 'listening');
    proxy.url = `https://127.0.0.1:${proxy.server.address().port}`;
    return proxy;
  }

  /** Buffers watch data until the returned function is called. */
  pauseWatches() {
    const bufferedWrites = [];
    this.#bufferedWrites = bufferedWrites;
    return () => {
      this.#bufferedWrites = undefined;
      for (const writeResponse of bufferedWrites) writeResponse();
    };
  }

  dropWatches() {
    for (const response of this.watches.keys()) response.destroy();
  }

  /** Keeps the current connections open, but discards all of their further traffic. */
  blackholeConnections() {
    for (const socket of this.#sockets) this.#blackholedSockets.add(socket);
  }

  stop() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  #forwardRequest(controlPlane, request, response) {
    const { method, url, headers, socket } = request;
    this.requests.push(`${method} ${url}`);
    if (this.#blackholedSockets.has(socket) || this.intercept(request, response)) return;
    const isWatch = url.includes('watch=true');
    const scheduleWrite = (writeResponse) => {
      if (this.#blackholedSockets.has(socket)) return;
      if (isWatch && this.#bufferedWrites) this.#bufferedWrites.push(writeResponse);
      else if (isWatch && this.watchDelayMs > 0) setTimeout(() => writeResponse(), this.watchDelayMs);
      else writeResponse();
    };
    const upstreamRequest = https.request(
      controlPlane.url + url,
      { method, headers, agent: this.agent },
      (upstreamResponse) => {
        if (isWatch && !response.destroyed) this.watches.set(response, url);
        response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers).flushHeaders();
        upstreamResponse.on('data', (chunk) => scheduleWrite(() => response.write(chunk)));
        upstreamResponse
          .on('end', () => scheduleWrite(() => response.end()))
          .on('error', () => scheduleWrite(() => response.destroy()));
      },
    );
    request.pipe(upstreamRequest.on('error', () => response.destroy()));
    response.on('close', () => {
      this.watches.delete(response);
      if (!response.writableFinished) upstreamRequest.destroy();
    });
  }
}

export function respondWithStatus(response, code, headers = {}) {
  response
    .writeHead(code, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify({ kind: 'Status', code }));
  return true;
}
