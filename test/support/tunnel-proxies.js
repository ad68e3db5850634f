import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';

// These proxies record each destination in `requestedHosts`, but always connect to `targetPort` on loopback.

/** Starts an HTTP CONNECT proxy. With `keyPair`, the proxy serves TLS. */
export function startConnectProxy(context, targetPort, keyPair) {
  const requestedHosts = new Set();
  const server = keyPair ? https.createServer(keyPair) : http.createServer();
  server.on('connect', ({ url }, clientSocket) => {
    requestedHosts.add(url);
    openTunnel(clientSocket, targetPort, 'HTTP/1.1 200 OK\r\n\r\n');
  });
  return listenOnLoopback(context, server, requestedHosts);
}

/** Starts a SOCKS 5 proxy without authentication. Supports only the domain name address type. */
export function startSocksProxy(context, targetPort) {
  const requestedHosts = new Set();
  const server = net.createServer((clientSocket) => {
    clientSocket.once('data', () => {
      clientSocket.write(Buffer.from([5, 0]));
      clientSocket.once('data', (request) => {
        requestedHosts.add(request.subarray(5, -2).toString());
        openTunnel(clientSocket, targetPort, Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      });
    });
  });
  return listenOnLoopback(context, server, requestedHosts);
}

function openTunnel(clientSocket, targetPort, successReply) {
  const upstreamSocket = net.connect(targetPort, '127.0.0.1', () => clientSocket.write(successReply));
  clientSocket.on('error', () => upstreamSocket.destroy());
  upstreamSocket.on('error', () => clientSocket.destroy());
  clientSocket.pipe(upstreamSocket).pipe(clientSocket);
}

async function listenOnLoopback(context, server, requestedHosts) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.after(() => server.close());
  return { port: server.address().port, requestedHosts };
}
