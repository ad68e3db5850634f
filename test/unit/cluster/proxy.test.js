import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getProxyUrl } from '../../../src/cluster/kubeconfig/proxy.ts';

for (const [serverUrl, NO_PROXY, isProxied] of [
  ['https://api.example.com', '', true],
  ['https://localhost:6443', '', false],
  ['https://[::1]:6443', '', false],
  ['https://api.example.com', '*', false],
  ['https://api.example.com', 'other.test, Example.com', false],
  ['https://api.example.com', 'ample.com', true],
  ['https://example.com', '.example.com', true],
  ['https://api.example.com', '*.example.com', false],
  ['https://api.example.com', 'example.com:443', false],
  ['https://api.example.com', 'example.com:6443', true],
  ['https://10.96.0.1', '10.96.0.0/12', false],
  ['https://10.112.0.1', '10.96.0.0/12,10.0.0.0/99', true],
  ['https://[fd00::1]', 'fd00::/8', false],
  ['https://[fd00::1]', 'fd00::1', false],
  ['http://api.example.com', '', false],
]) {
  test(`${isProxied ? 'uses' : 'bypasses'} the proxy for ${serverUrl} with NO_PROXY=${NO_PROXY}`, () => {
    assert.equal(
      getProxyUrl(new URL(serverUrl), { https_proxy: 'proxy:3128', NO_PROXY }),
      isProxied ? 'http://proxy:3128' : undefined,
    );
  });
}
