import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { toLookupResult } from '../../../src/kube/objects.ts';
import { compileTestPolicy, validateObject } from '../../support/engine.js';
import { createMachineTemplate, createWorkspaceTemplate } from '../../support/fixtures.js';

const createReferrers = (count) =>
  Array.from({ length: count }, (_, index) => ({ kind: 'CaptMachine', namespace: 'ns', name: `m${index}` }));

/** Validates the DELETE of a template with one referrer. `referrerList` overrides fields of the `ReferrerList`. */
function validateDelete({
  metadata,
  referrerList,
  oldObject = createWorkspaceTemplate('ns', 'nodes', metadata),
  reader,
  ...options
} = {}) {
  const listReferrers = async () =>
    toLookupResult({
      localReferrers: createReferrers(1),
      otherNamespaceCount: 0,
      unreadableKinds: [],
      ...referrerList,
    });
  return validateObject(null, { oldObject, reader: { listReferrers, ...reader }, ...options });
}

test('denies the DELETE of a referenced WorkspaceTemplate with 403, and names at most ten referrers', async () => {
  const getDenialMessage = async (referrerList) =>
    (await validateDelete({ referrerList })).response.status.details.causes[0].message;
  const { status } = (await validateDelete()).response;
  assert.equal(status.code, 403);
  assert.equal(status.details.name, 'nodes');
  assert.equal(status.details.causes[0].field, 'metadata.name');
  assert.match(
    await getDenialMessage({ localReferrers: createReferrers(2).toReversed() }),
    /"nodes" is used by CaptMachine "m0", CaptMachine "m1"; keep the template until.*allow-delete/,
  );
  assert.match(await getDenialMessage({ localReferrers: createReferrers(10) }), /"m9"; keep/);
  assert.match(
    await getDenialMessage({ localReferrers: createReferrers(12), otherNamespaceCount: 1 }),
    /"m9", 2 more, 1 object in other namespaces;/,
  );
  assert.match(
    await getDenialMessage({ localReferrers: [], otherNamespaceCount: 2 }),
    /is used by 2 objects in other namespaces;/,
  );
});

for (const [referrerList, warningPatterns] of [
  [{ localReferrers: [] }, []],
  [{ areInSameApplySet: true }, [/is used by .*same uninstall/]],
  [
    { localReferrers: [], unreadableKinds: ['CaptMachine', 'CAPTCluster'] },
    [/could not check whether any CaptMachine, CAPTCluster uses/],
  ],
  [{ areInSameApplySet: true, unreadableKinds: ['CAPTCluster'] }, [/same uninstall/, /could not check/]],
]) {
  test(`allows the DELETE with ${warningPatterns.length} warnings for ${JSON.stringify(referrerList)}`, async () => {
    const { response } = await validateDelete({ referrerList });
    assert.equal(response.allowed, true);
    assert.equal(response.warnings?.length ?? 0, warningPatterns.length);
    for (const [index, pattern] of warningPatterns.entries()) assert.match(response.warnings[index], pattern);
  });
}

test('denies the DELETE if a referrer exists, although another kind is unreadable', async () => {
  const { deniedRuleIds } = await validateDelete({ referrerList: { unreadableKinds: ['CAPTCluster'] } });
  assert.deepEqual(deniedRuleIds, ['workspace-template-in-use']);
});

test('warns about the DELETE of a referenced CaptMachineTemplate', async () => {
  const { warnedRuleIds } = await validateDelete({ oldObject: createMachineTemplate('ns', 'workers') });
  assert.deepEqual(warnedRuleIds, ['machine-template-in-use']);
});

describe('deletion protection', () => {
  const withAnnotation = (key, value) => ({ metadata: { annotations: { [key]: value } } });
  const withUsername = (username) => ({ request: { userInfo: { username } } });
  const GC_DELETE_OPTIONS = {
    preconditions: { uid: 'u', resourceVersion: '1' },
    propagationPolicy: 'Background',
  };
  /** Returns the options for a DELETE by a garbage collector with a custom username. */
  const withGcRequest = ({
    deleteOptions = GC_DELETE_OPTIONS,
    isAuthorized = true,
    ownerReferences = [{ name: 'owner' }],
  } = {}) => ({ metadata: { ownerReferences }, request: { options: deleteOptions }, isAuthorized });

  const ALLOWED_CASES = {
    'allow-delete is "true"': withAnnotation('capt-webhook/allow-delete', 'true'),
    'clusterctl moves the object': withAnnotation('clusterctl.cluster.x-k8s.io/delete-for-move', ''),
    'the object is already terminating': { metadata: { deletionTimestamp: '2027-01-01T00:00:00Z' } },
    'the namespace is terminating': { reader: { isNamespaceTerminating: async () => toLookupResult(true) } },
    'the rule is off': {
      policy: compileTestPolicy('rules: {workspace-template-in-use: off}'),
      reader: { listReferrers: assert.fail },
    },
    'the user is the namespace controller': withUsername(
      'system:serviceaccount:kube-system:namespace-controller',
    ),
    'the user is the garbage collector': withUsername(
      'system:serviceaccount:kube-system:generic-garbage-collector',
    ),
    'the user is kube-controller-manager': withUsername('system:kube-controller-manager'),
    "another user has the garbage collector's DeleteOptions and permissions": withGcRequest(),
  };
  const DENIED_CASES = {
    'allow-delete is "false"': withAnnotation('capt-webhook/allow-delete', 'false'),
    'allow-delete is empty': withAnnotation('capt-webhook/allow-delete', ''),
    "the user lacks the garbage collector's permissions": withGcRequest({ isAuthorized: false }),
    'the permission check fails': withGcRequest({ isAuthorized: { state: 'unknown' } }),
    'the uid precondition is missing': withGcRequest({
      deleteOptions: { ...GC_DELETE_OPTIONS, preconditions: { resourceVersion: '1' } },
    }),
    'the resourceVersion precondition is missing': withGcRequest({
      deleteOptions: { ...GC_DELETE_OPTIONS, preconditions: { uid: 'u' } },
    }),
    'propagationPolicy is missing': withGcRequest({
      deleteOptions: { preconditions: GC_DELETE_OPTIONS.preconditions },
    }),
    'DeleteOptions has only a uid precondition': withGcRequest({
      deleteOptions: { preconditions: { uid: 'u' } },
    }),
    'the object has no owner': withGcRequest({ ownerReferences: [] }),
  };
  for (const [isAllowed, optionsByCondition] of [
    [true, ALLOWED_CASES],
    [false, DENIED_CASES],
  ]) {
    for (const [condition, options] of Object.entries(optionsByCondition)) {
      test(`${isAllowed ? 'allows' : 'denies'} the DELETE if ${condition}`, async () => {
        const { response } = await validateDelete(options);
        assert.equal(response.allowed, isAllowed);
        assert.equal(response.warnings, undefined);
      });
    }
  }
});
