// Requests that would destroy infrastructure as a side effect.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { runOrThrow, waitUntil } from '../../testenv/processes.js';
import { assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import {
  CAPT_HEADERS,
  createAsCapt,
  getOwnerMetadata,
  provisionWorkspace,
} from '../support/capt-controller.js';
import { skipUnlessInstalled } from '../support/clients.js';
import {
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createCluster,
  withMetadata,
} from '../support/fixtures.js';
import { createImpersonationHeaders, getObjectPath } from '../support/requests.js';

const GARBAGE_COLLECTOR_HEADERS = createImpersonationHeaders(
  'system:serviceaccount:kube-system:generic-garbage-collector',
);
const CLUSTER_API_HEADERS = createImpersonationHeaders('system:serviceaccount:capi-system:capi-manager');
const ALLOW_DELETE_ANNOTATIONS = { 'capt-webhook/allow-delete': 'true' };

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const dryRunDelete = (object, headers, extraQuery = '') =>
  controlPlane.request('DELETE', `${getObjectPath(object)}?dryRun=All${extraQuery}`, undefined, headers);
const addAnnotations = (object, annotations) => controlPlane.patch(object, { metadata: { annotations } });

describe('a CAPTCluster with retainVpcOnDelete', () => {
  async function provisionRetainedVpc() {
    const namespace = await controlPlane.createNamespace();
    const captCluster = createCaptCluster(namespace, namespace, { retainVpcOnDelete: true });
    const cluster = createCluster(namespace, namespace, captCluster);
    await controlPlane.create(cluster, captCluster);
    await provisionWorkspace(controlPlane, captCluster);
    return { namespace, captCluster, cluster };
  }

  test("denies a DELETE of the Cluster until the denial's kubectl patch command has run", async () => {
    const { captCluster, cluster } = await provisionRetainedVpc();
    const { message } = assertStatus(await dryRunDelete(cluster), 403).body;
    const [patchCommand] = /kubectl patch .*?\}'/.exec(message);
    await runOrThrow('sh', ['-c', patchCommand], {
      env: { ...process.env, KUBECONFIG: controlPlane.kubeconfig },
    });
    for (const object of [cluster, captCluster]) {
      assert.equal(assertStatus(await dryRunDelete(object), 200).headers.warning, undefined);
    }
  });

  test('denies a DELETE from a user, Cluster API and the garbage collector', async () => {
    const { captCluster } = await provisionRetainedVpc();
    for (const headers of [{}, CLUSTER_API_HEADERS, GARBAGE_COLLECTOR_HEADERS]) {
      assertStatus(await dryRunDelete(captCluster, headers), 403);
    }
  });

  test('allows a DELETE with propagationPolicy Orphan of the CAPTCluster, but not of the Cluster', async () => {
    const { captCluster, cluster } = await provisionRetainedVpc();
    assertStatus(await dryRunDelete(captCluster, {}, '&propagationPolicy=Orphan'), 200);
    assertStatus(await dryRunDelete(cluster, {}, '&propagationPolicy=Orphan'), 403);
  });

  for (const annotations of [
    ALLOW_DELETE_ANNOTATIONS,
    { 'clusterctl.cluster.x-k8s.io/delete-for-move': '' },
  ]) {
    test(`allows a DELETE with the annotation ${Object.keys(annotations)[0]}`, async () => {
      const { captCluster } = await provisionRetainedVpc();
      await addAnnotations(captCluster, annotations);
      assertStatus(await dryRunDelete(captCluster), 200);
    });
  }

  test('allows a DELETE from Cluster API once a Cluster with allow-delete is terminating', async () => {
    const { captCluster, cluster } = await provisionRetainedVpc();
    await controlPlane.patch(cluster, {
      metadata: { annotations: ALLOW_DELETE_ANNOTATIONS, finalizers: ['cluster.cluster.x-k8s.io/hold'] },
    });
    assertStatus(await dryRunDelete(captCluster, CLUSTER_API_HEADERS), 403);
    assertStatus(await controlPlane.tryDelete(cluster), 200);
    assertStatus(await dryRunDelete(captCluster, CLUSTER_API_HEADERS), 200);
  });

  test(
    "denies the garbage collector's retries, and allows the deletion of the namespace",
    skipUnlessInstalled('kube-controller-manager'),
    async (context) => {
      const { namespace, captCluster, cluster } = await provisionRetainedVpc();
      await controlPlane.patch(captCluster, { metadata: await getOwnerMetadata(controlPlane, cluster) });
      await addAnnotations(cluster, ALLOW_DELETE_ANNOTATIONS);
      assertStatus(await controlPlane.tryDelete(cluster), 200);
      const controllerManager = controlPlane.startControllerManager('garbagecollector,namespace');
      context.after(() => controllerManager.stop());
      const isVpcDenial = (logEntry) =>
        logEntry.namespace === namespace && JSON.stringify(logEntry).includes('retained-vpc-delete');
      await waitUntil('two logged denials', () => webhook.getLogs().filter(isVpcDenial).length >= 2);
      assert.equal((await controlPlane.get(captCluster)).metadata.deletionTimestamp, undefined);

      await controlPlane.request('DELETE', `/api/v1/namespaces/${namespace}`);
      await waitUntil(
        'the deletion of the CAPTCluster',
        async () => (await controlPlane.request('GET', getObjectPath(captCluster))).status === 404,
      );
    },
  );
});

describe("a renamed copy of a CAPTControlPlane that keeps the original's workspaceTemplateApplyName", () => {
  const createControlPlaneCopy = (namespace, workspaceTemplateApplyName) =>
    createCaptControlPlane(namespace, 'copy', { workspaceTemplateApplyName });

  /** Stores the original CAPTControlPlane with its WorkspaceTemplateApply. `copyManifest` is not stored. */
  async function provisionOriginal() {
    const namespace = await controlPlane.createNamespace();
    const originalManifest = createCaptControlPlane(namespace, namespace);
    await controlPlane.create(originalManifest);
    const [sharedApply] = await provisionWorkspace(controlPlane, originalManifest);
    const copyManifest = createControlPlaneCopy(namespace, sharedApply.metadata.name);
    return { namespace, originalManifest, sharedApply, copyManifest };
  }

  test('denies the CREATE, and names the original CAPTControlPlane', async () => {
    const { namespace, copyManifest } = await provisionOriginal();
    const { message } = assertStatus(await controlPlane.tryCreate(copyManifest), 422).body;
    assert.match(message, new RegExp(`belongs to CAPTControlPlane "${namespace}"`));
  });

  test('denies the CREATE before CAPT has created the WorkspaceTemplateApply', async () => {
    const namespace = await controlPlane.createNamespace();
    await controlPlane.create(createCaptControlPlane(namespace, namespace));
    const copyManifest = createControlPlaneCopy(namespace, `${namespace}-eks-controlplane-apply`);
    assertStatus(await controlPlane.tryCreate(copyManifest), 422);
  });

  test('denies a DELETE of the copy or its Cluster until workspaceTemplateApplyName is removed', async () => {
    const { namespace, copyManifest, originalManifest } = await provisionOriginal();
    const cluster = createCluster(namespace, 'copy', copyManifest);
    await controlPlane.create(cluster);
    await createAsCapt(controlPlane, copyManifest);
    assertStatus(await dryRunDelete(cluster), 403);
    assertStatus(await dryRunDelete(copyManifest), 403);
    assertStatus(await dryRunDelete(copyManifest, GARBAGE_COLLECTOR_HEADERS), 403);
    assertStatus(await dryRunDelete(originalManifest), 200);

    assertStatus(await controlPlane.patch(copyManifest, { spec: { workspaceTemplateApplyName: null } }), 200);
    for (const object of [cluster, copyManifest]) assertStatus(await dryRunDelete(object), 200);
  });

  test("denies a DELETE of the original's WorkspaceTemplateApply from CAPT's finalizer", async () => {
    const { sharedApply } = await provisionOriginal();
    assertStatus(await dryRunDelete(sharedApply, CAPT_HEADERS), 403);
  });
});

describe("a CaptMachine's WorkspaceTemplateApply", () => {
  async function provisionMachine() {
    const namespace = await controlPlane.createNamespace();
    const machine = withMetadata(createCaptMachine(namespace, namespace), {
      finalizers: ['example.com/hold'],
    });
    await controlPlane.create(machine);
    const [apply, workspace] = await provisionWorkspace(controlPlane, machine);
    return { machine, apply, workspace };
  }

  test('denies a DELETE until the CaptMachine is terminating', async () => {
    const { machine, apply } = await provisionMachine();
    const { message } = assertStatus(await dryRunDelete(apply), 403).body;
    assert.match(message, new RegExp(`CaptMachine "${machine.metadata.name}"`));
    await controlPlane.tryDelete(machine);
    assertStatus(await dryRunDelete(apply, CAPT_HEADERS), 200);
  });

  test('allows a DELETE after the Workspace is deleted, so that CAPT can recreate the Workspace', async () => {
    const { apply, workspace } = await provisionMachine();
    await controlPlane.tryDelete(workspace);
    assertStatus(await dryRunDelete(apply), 200);
  });
});

test("denies changing a CAPTCluster's workspaceTemplateApplyName, even if the WorkspaceTemplateApply has no owner", async () => {
  const namespace = await controlPlane.createNamespace();
  const captCluster = createCaptCluster(namespace, namespace);
  await controlPlane.create(captCluster);
  const [apply] = await provisionWorkspace(controlPlane, captCluster);
  await controlPlane.patch(apply, { metadata: { ownerReferences: null } });
  assertStatus(await controlPlane.patch(captCluster, { spec: { workspaceTemplateApplyName: 'net' } }), 403);
});
