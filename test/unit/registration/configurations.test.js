import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildWebhookConfigurations } from '../../../src/registration/configurations.ts';
import { getClusterPathPrefix } from '../../../src/webhooks/definitions.ts';
import { MUTATE_PATH } from '../../support/requests.js';

const [mutatingConfig, validatingConfig] = buildWebhookConfigurations((path) => ({
  url: getClusterPathPrefix('eu') + path,
}));
const webhooks = [...mutatingConfig.webhooks, ...validatingConfig.webhooks];

test('sets failurePolicy: Fail only on the CaptMachineTemplate write webhooks and the authorize webhooks', () => {
  const failClosedNames = webhooks
    .filter(({ failurePolicy }) => failurePolicy === 'Fail')
    .map(({ name }) => name.split('.', 2).join(' '));
  assert.deepEqual(
    failClosedNames.filter((name) => !name.startsWith('authorize')),
    ['mutate captmachinetemplate', 'validate captmachinetemplate'],
  );
  assert.equal(failClosedNames.length, 10);
});

test('gives each webhook a unique name, all API versions of its resource, and a backward-compatible path', () => {
  const [{ clientConfig, rules, matchConditions }] = mutatingConfig.webhooks;
  assert.equal(clientConfig.url, `/clusters/eu${MUTATE_PATH}`);
  assert.deepEqual([rules[0].apiVersions, rules[0].resources], [['*'], ['captmachinetemplates']]);
  assert.match(matchConditions[0].expression, /object\.\?spec/);
  assert.equal(new Set(webhooks.map(({ name }) => name)).size, webhooks.length);
  assert.ok(mutatingConfig.webhooks.every(({ name }) => name.startsWith('mutate.')));
});
