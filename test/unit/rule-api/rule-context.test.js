import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CAPT_CLUSTER, CLUSTER } from '../../../src/capt/kinds.ts';
import { INTERACTIVE_USER } from '../../../src/clients/request-client.ts';
import { toLookupResult } from '../../../src/kube/objects.ts';
import { RequestReader } from '../../../src/rule-api/request-reader.ts';
import { RuleContext } from '../../../src/rule-api/rule-context.ts';
import { createCaptCluster, createCluster } from '../../support/fixtures.js';
import { createAdmissionReview } from '../../support/requests.js';

const OTHER_NAMESPACE_TEMPLATE = { namespace: 'other', name: 'vpc' };

function createContext(kind, object, oldObject, username) {
  const { request } = createAdmissionReview(object, oldObject, { userInfo: { username } });
  const checkAccess = async (userInfo) => toLookupResult(userInfo.username === 'admin');
  return new RuleContext(
    kind,
    { ...request, client: INTERACTIVE_USER },
    { reader: new RequestReader({ checkAccess }, Infinity), enforcementPoint: 'server', accessMode: 'deny' },
  );
}

for (const [username, expectedAccess] of [
  ['admin', true],
  ['tenant', false],
]) {
  test(`derived contexts check access to another namespace as the requester "${username}"`, async () => {
    const captCluster = createCaptCluster('team', 'shop');
    const deleteContext = createContext(CLUSTER, null, createCluster('team', 'shop', captCluster), username);
    const updateContext = createContext(CAPT_CLUSTER, captCluster, captCluster, username);
    for (const context of [
      deleteContext.createDeletionContext(CAPT_CLUSTER, captCluster),
      updateContext.oldContext,
    ])
      assert.equal(await context.canReadTemplate(OTHER_NAMESPACE_TEMPLATE), expectedAccess);
  });
}
