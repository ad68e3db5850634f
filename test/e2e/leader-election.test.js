import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { pino } from 'pino';
import { Cluster } from '../../src/cluster/cluster.ts';
import { Manager } from '../../src/manager/manager.ts';
import { waitForAbort } from '../../src/util/async.ts';
import { waitUntil } from '../../testenv/processes.js';
import { startControlPlane, startServiceAccountWebhook } from '../support/api.js';
import { runInBackground } from '../support/fake-cluster.js';
import { FaultProxy } from '../support/fault-proxy.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../support/fixtures.js';

const controlPlane = await startControlPlane({ kinds: ['WorkspaceTemplate', 'CaptMachineTemplate'] });
after(() => controlPlane.stop());
await controlPlane.create(createWorkspaceTemplate('default', 'nodes'));

test('two replicas elect one leader, both allow requests, and the follower leads after a SIGKILL', async (context) => {
  const args = ['--leader-elect', '--leader-elect-lease-duration=3s'];
  const replicas = [
    await startServiceAccountWebhook(controlPlane, { args }),
    await startServiceAccountWebhook(controlPlane, { args }),
  ];
  context.after(() => Promise.all(replicas.map((replica) => replica.stop())));
  const getLeaderGauges = () =>
    Promise.all(replicas.map((replica) => replica.getMetricValue('capt_webhook_leader')));
  await waitUntil('a leader', async () => (await getLeaderGauges()).includes(1));
  const leaderGauges = await getLeaderGauges();
  assert.deepEqual(leaderGauges.toSorted(), [0, 1]);
  const machineTemplate = createMachineTemplate('default', 'a', withTemplateRef('nodes'));
  for (const replica of replicas) assert.ok((await replica.sendAdmissionRequest(machineTemplate)).allowed);

  await replicas[leaderGauges.indexOf(1)].stop('SIGKILL');
  const follower = replicas[leaderGauges.indexOf(0)];
  await waitUntil('the failover', async () => (await follower.getMetricValue('capt_webhook_leader')) === 1);
  assert.equal(await follower.stop('SIGTERM'), 0);
  const { body: lease } = await controlPlane.request(
    'GET',
    '/apis/coordination.k8s.io/v1/namespaces/capt-webhook/leases/capt-webhook',
  );
  assert.equal(lease.spec.holderIdentity, '');
});

test('a disconnected leader stops its runnables, and restarts them after reconnecting', async (context) => {
  const proxy = await FaultProxy.start(controlPlane);
  const kubeconfig = controlPlane.writeKubeconfig({ server: proxy.url });
  const cluster = new Cluster({ kubeconfig, log: pino({ level: 'silent' }) });
  const manager = new Manager(cluster, { namespace: 'default', name: 'disconnected', durationMs: 1500 });
  const lifecycleEvents = [];
  manager.add({
    name: 'controller',
    stage: 'leader',
    async run(stopSignal, onStarted) {
      lifecycleEvents.push('start');
      onStarted();
      await waitForAbort(stopSignal);
      lifecycleEvents.push('stop');
    },
  });
  runInBackground(context, (stopSignal) => manager.run(stopSignal));
  context.after(() => proxy.stop());
  await waitUntil('the runnable to start', () => lifecycleEvents.at(-1) === 'start');
  proxy.intercept = () => true;
  await waitUntil('the runnable to stop', () => lifecycleEvents.at(-1) === 'stop');
  assert.equal(manager.isLeader, false);
  proxy.intercept = () => false;
  await waitUntil('the runnable to restart', () => lifecycleEvents.at(-1) === 'start');
});
