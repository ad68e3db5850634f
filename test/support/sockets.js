import { once } from 'node:events';
import { connect } from 'node:tls';
import { waitUntil } from '../../testenv/processes.js';
import { VALIDATE_PATH } from './requests.js';

/** Connects to a webhook from `startWebhook`. Socket errors after the handshake are ignored. */
export async function openTlsSocket(webhook, tlsOptions) {
  const socket = connect({ host: '127.0.0.1', port: webhook.port, ca: webhook.getCaBundle(), ...tlsOptions });
  await once(socket, 'secureConnect');
  return socket.on('error', () => {});
}

/** Returns the request line and headers of a POST to `VALIDATE_PATH` followed by `query`. */
export function formatRequestHead(contentLength, query = '') {
  return formatRequestHeadForPath(VALIDATE_PATH + query, contentLength);
}

export function formatRequestHeadForPath(path, contentLength) {
  return `POST ${path} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: ${contentLength}\r\n\r\n`;
}

/** Waits until exactly `expectedCount` requests to `VALIDATE_PATH` are in flight. */
export function waitForInFlightCount(webhook, expectedCount) {
  return waitUntil(
    `${expectedCount} in-flight requests`,
    async () => (await webhook.getMetricValue('in_flight', `"${VALIDATE_PATH}"`)) === expectedCount,
  );
}
