import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { REPOSITORY_ROOT, waitUntil } from '../../testenv/processes.js';
import { startWebhook } from '../../testenv/webhook.js';
import { assertExitCode, assertStatus, startControlPlane } from '../support/api.js';
import { CHART_DIRECTORY, FULL_VALUES, toValuesFlag } from '../support/chart.js';
import { runHelm, skipUnlessInstalled } from '../support/clients.js';
import { createMachineTemplate } from '../support/fixtures.js';

const NAMESPACE = 'hooks';
const DEPLOYMENT_PATH = `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/capt-webhook`;
const VALIDATING_CONFIGURATION_PATH =
  '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/capt-webhook';

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());

const runHelmOrThrow = async (...args) => assertExitCode(await runHelm(controlPlane, NAMESPACE, ...args), 0);

const listValidatingWebhooks = async () =>
  (await controlPlane.request('GET', VALIDATING_CONFIGURATION_PATH)).body.webhooks;

const dryRunCreatePod = (spec) =>
  controlPlane.request('POST', `/api/v1/namespaces/${NAMESPACE}/pods?dryRun=All`, {
    metadata: { name: 'p' },
    spec,
  });

const dryRunCreateTemplate = () =>
  controlPlane.tryCreate(createMachineTemplate('default', 'w'), { query: '?dryRun=All' });

/** Runs one replica until it is ready, by which time it has published its CA in `caBundle`. */
async function publishCaBundle(podSpec) {
  const token = await controlPlane.createToken(NAMESPACE, 'capt-webhook');
  const replica = await startWebhook({
    kubeconfig: controlPlane.writeKubeconfig({ user: { token } }),
    args: podSpec.containers[0].args.filter((arg) => arg.startsWith('--cert')),
  });
  await replica.stop();
}

describe('Helm chart', skipUnlessInstalled('helm'), () => {
  test('prints the release notes on install', async () => {
    const { stdout } = await runHelmOrThrow('install', 'w', CHART_DIRECTORY, '--dry-run=client');
    assert.match(stdout, /NOTES:[^]*rollout status/);
  });

  test('installs under Pod Security "restricted", preserves caBundle on upgrade, and uninstalls', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await controlPlane.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels } });
    await runHelmOrThrow('install', 'w', CHART_DIRECTORY);
    const podSpec = (await controlPlane.request('GET', DEPLOYMENT_PATH)).body.spec.template.spec;
    assert.equal(assertStatus(await dryRunCreatePod(podSpec), 201).body.spec.shareProcessNamespace, true);
    assert.match(
      assertStatus(await dryRunCreatePod({ ...podSpec, securityContext: {} }), 403).text,
      /restricted/,
    );

    await publishCaBundle(podSpec);
    const { caBundle } = (await listValidatingWebhooks())[0].clientConfig;
    assert.ok(caBundle);
    await waitUntil('the API server to call the stopped webhook', async () =>
      (await dryRunCreateTemplate()).text.includes('failed calling webhook'),
    );

    await runHelmOrThrow('upgrade', 'w', CHART_DIRECTORY, toValuesFlag(FULL_VALUES));
    for (const { clientConfig, failurePolicy, timeoutSeconds } of await listValidatingWebhooks()) {
      assert.deepEqual([clientConfig.caBundle, failurePolicy, timeoutSeconds], [caBundle, 'Ignore', 5]);
    }
    await runHelmOrThrow('upgrade', 'w', CHART_DIRECTORY, '--reset-values');
    await runHelmOrThrow('uninstall', 'w');
    await waitUntil('a CREATE to succeed', async () => (await dryRunCreateTemplate()).status === 201);
  });
});

test('install.yaml applies with kustomize and grants no access to other Secrets or to CAPT writes', async () => {
  const { stderr } = assertExitCode(
    await controlPlane.kubectl(['apply', '-k', join(REPOSITORY_ROOT, 'deploy')]),
    0,
  );
  assert.doesNotMatch(stderr, /Warning/);
  const headers = {
    authorization: `Bearer ${await controlPlane.createToken('capt-webhook', 'capt-webhook')}`,
  };
  const secretsPath = '/api/v1/namespaces/capt-webhook/secrets';
  assertStatus(await controlPlane.request('GET', secretsPath, undefined, headers), 403);
  assertStatus(
    await controlPlane.request('POST', secretsPath, { metadata: { name: 'other' } }, headers),
    403,
  );
  assertStatus(await controlPlane.tryCreate(createMachineTemplate('default', 'w'), { headers }), 403);
  const configurationResources = 'mutatingwebhookconfigurations,validatingwebhookconfigurations';
  assertExitCode(await controlPlane.kubectl(['delete', configurationResources, 'capt-webhook']), 0);
});
