import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LeaderElection } from '../../../src/manager/leader-election.ts';
import { waitForAbort } from '../../../src/util/async.ts';
import { waitUntil } from '../../../testenv/processes.js';
import { createFakeCluster, runInBackground } from '../../support/fake-cluster.js';

/**
 * `transitions` records `+name` when a candidate becomes the leader, and `-name` when its leadership
 * ends.
 */
function createElection(context, durationMs) {
  const objectsByPath = new Map();
  const transitions = [];
  const startCandidate = (name) => {
    const cluster = createFakeCluster(objectsByPath);
    const onStartedLeading = async (leaderSignal) => {
      transitions.push(`+${name}`);
      await waitForAbort(leaderSignal);
      transitions.push(`-${name}`);
    };
    const election = new LeaderElection(cluster, { namespace: 'ns', name: 'lease', durationMs });
    return {
      cluster,
      stop: runInBackground(context, (stopSignal) => election.run(stopSignal, onStartedLeading)),
    };
  };
  const getLease = () => objectsByPath.values().next().value;
  return { startCandidate, transitions, getLease };
}

test('the leader renews the Lease while running, and releases the Lease on shutdown', async (context) => {
  const { startCandidate, transitions, getLease } = createElection(context, 2000);
  const leader = startCandidate('a');
  await waitUntil('a leader', () => transitions.length === 1);
  const follower = startCandidate('b');
  await waitUntil('three acquire attempts', () => follower.cluster.requests.length >= 3);
  assert.deepEqual(transitions, ['+a']);
  assert.notEqual(getLease().spec.renewTime, getLease().spec.acquireTime);
  await leader.stop();
  assert.equal(getLease().spec.holderIdentity, '');
  await waitUntil('the next leader', () => transitions.length === 3);
  assert.deepEqual([transitions, getLease().spec.leaseTransitions], [['+a', '-a', '+b'], 1]);
});

test('a disconnected leader stops before another candidate acquires the Lease', async (context) => {
  const { startCandidate, transitions } = createElection(context, 1000);
  const leader = startCandidate('a');
  await waitUntil('a leader', () => transitions.length === 1);
  startCandidate('b');
  leader.cluster.failure = new Error('disconnected');
  await waitUntil('the failover', () => transitions.includes('+b'));
  assert.deepEqual(transitions, ['+a', '-a', '+b']);
});

test('the leader stops when holderIdentity changes, and does not release the Lease', async (context) => {
  const { startCandidate, transitions, getLease } = createElection(context, 2000);
  const leader = startCandidate('a');
  await waitUntil('a leader', () => transitions.length === 1);
  Object.assign(getLease(), {
    metadata: { resourceVersion: 'new' },
    spec: { holderIdentity: 'replica-b', leaseDurationSeconds: 3600 },
  });
  await waitUntil('the loss of leadership', () => transitions.includes('-a'));
  await leader.stop();
  assert.equal(getLease().spec.holderIdentity, 'replica-b');
});
