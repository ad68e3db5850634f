// Admission of a Cluster and the objects that the Cluster references.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createCaptCluster, createCluster } from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const countClusterRequests = async () =>
  (await webhook.getMetricValue('requests_total', 'v1beta1-cluster"', '"200"')) ?? 0;

test('receives no admission request for a Cluster of a different infrastructure provider', async () => {
  const namespace = await controlPlane.createNamespace([]);
  const initialRequestCount = await countClusterRequests();
  const nonCaptCluster = createCluster(namespace, 'other', {
    apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta2',
    kind: 'AWSCluster',
    metadata: { name: 'x' },
  });
  await controlPlane.create(nonCaptCluster);
  assertStatus(await controlPlane.tryDelete(nonCaptCluster), 200);
  await controlPlane.create(createCluster(namespace, namespace, createCaptCluster(namespace, namespace)));
  assert.equal(await countClusterRequests(), initialRequestCount + 1);
});

test(
  'allows the manifests of a valid cluster without a warning',
  { skip: !UPSTREAM_DATA_DIRECTORY },
  async () => {
    const manifestFile = join(UPSTREAM_DATA_DIRECTORY, 'workspaces/input.yaml');
    const { stderr } = assertExitCode(await controlPlane.kubectl(['apply', '-f', manifestFile]), 0);
    assert.equal(stderr, '');
  },
);
