import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CLUSTER, MACHINE } from '../../../src/capt/kinds.ts';
import { ABSENT, toLookupResult } from '../../../src/kube/objects.ts';
import { classifyReferrer, toReferrerList } from '../../../src/readers/referrer-class.ts';

const SAME_SET = ['template-set'];
const OTHER_SET = ['other-set'];
const CAPT_OWNER = { resource: MACHINE, name: 'owner', uid: 'owner-uid' };
const CLUSTER_OWNER = { ...CAPT_OWNER, resource: CLUSTER };

const createOwnerResult = (fields) => toLookupResult({ uid: 'owner-uid', applySetIds: [], ...fields });

for (const [expectedClass, condition, referrer, ownerResult] of [
  ['sameApplySet', 'one of its apply sets matches', { applySetIds: [...OTHER_SET, ...SAME_SET] }],
  ['terminating', 'it is terminating', { applySetIds: SAME_SET, isTerminating: true }],
  [
    'terminating',
    'its CAPT owner is terminating',
    { owner: CAPT_OWNER },
    createOwnerResult({ isTerminating: true }),
  ],
  ['terminating', 'its CAPT owner is absent', { owner: CAPT_OWNER }, ABSENT],
  [
    'terminating',
    'its CAPT owner was recreated with a new uid',
    { owner: CAPT_OWNER },
    createOwnerResult({ uid: 'new-uid', applySetIds: SAME_SET }),
  ],
  ['external', 'the owner lookup fails', { owner: CAPT_OWNER }, { state: 'unknown' }],
  [
    'external',
    'its CAPT owner is in another apply set',
    { owner: CAPT_OWNER, applySetIds: SAME_SET },
    createOwnerResult({ applySetIds: OTHER_SET }),
  ],
  [
    'external',
    'the owner references form a cycle',
    { owner: CAPT_OWNER },
    createOwnerResult({ owner: CAPT_OWNER }),
  ],
  [
    'sameApplySet',
    'only its Cluster is in another apply set',
    { owner: CLUSTER_OWNER, applySetIds: SAME_SET },
    createOwnerResult({ applySetIds: OTHER_SET }),
  ],
  [
    'external',
    'its Cluster is terminating',
    { owner: CLUSTER_OWNER },
    createOwnerResult({ isTerminating: true }),
  ],
]) {
  test(`classifies a referrer as ${expectedClass} if ${condition}`, () => {
    const referrerClass = classifyReferrer({ applySetIds: [], ...referrer }, SAME_SET, () => ownerResult);
    assert.equal(referrerClass, expectedClass);
  });
}

test('toReferrerList counts referrers in other namespaces, and omits their names', () => {
  const localReferrer = { kind: 'CaptMachine', namespace: 'ns', name: 'local' };
  const crossNamespaceReferrer = { kind: 'CaptMachine', namespace: 'other', name: 'secret' };
  assert.deepEqual(toReferrerList([localReferrer, crossNamespaceReferrer], 'ns'), {
    localReferrers: [localReferrer],
    otherNamespaceCount: 1,
    unreadableKinds: [],
  });
});
