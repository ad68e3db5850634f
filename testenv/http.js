import http from 'node:http';
import https from 'node:https';
import { text as readText } from 'node:stream/consumers';

const ignoreError = () => {};

/**
 * Sends one HTTP request. `body` is serialized as JSON unless it is a string or a Buffer. The result's `body`
 * is parsed if the response has a JSON content type.
 */
export async function sendRequest(url, { body, headers, ...options } = {}) {
  const isSerialized = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
  const payload = isSerialized ? body : JSON.stringify(body);
  const requestOptions = {
    method: payload === undefined ? 'GET' : 'POST',
    ...options,
    headers: {
      'content-type': 'application/json',
      ...(payload !== undefined && { 'content-length': Buffer.byteLength(payload) }),
      ...headers,
    },
  };
  const response = await new Promise((resolve, reject) => {
    (url.startsWith('https:') ? https : http)
      .request(url, requestOptions, resolve)
      .on('error', reject)
      // A server that responds before reading the whole request body may reset the connection.
      .on('socket', (socket) => {
        if (!socket.listeners('error').includes(ignoreError)) socket.on('error', ignoreError);
      })
      .end(payload);
  });
  const responseText = await readText(response);
  const isJson = response.headers['content-type']?.includes('json');
  return {
    status: response.statusCode,
    headers: response.headers,
    text: responseText,
    body: isJson ? JSON.parse(responseText) : responseText,
  };
}
