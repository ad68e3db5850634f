import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { identifyClient } from '../../../src/clients/request-client.ts';
import { UPSTREAM_DATA_DIRECTORY } from '../../../testenv/crds.js';
import { REPOSITORY_ROOT } from '../../../testenv/processes.js';
import { validateObject, withFieldManager } from '../../support/engine.js';
import {
  API_VERSION,
  createCaptMachine,
  createMachineTemplate,
  withTemplateRef,
} from '../../support/fixtures.js';
import { createAdmissionReview } from '../../support/requests.js';

const HELM_METADATA = {
  annotations: { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': 'ns' },
};
const CLIENT_NAMES_BY_FILE_PREFIX = {
  kubectl: 'interactive-user',
  helm: 'Helm',
  flux: 'Flux',
  argo: 'Argo CD',
  velero: 'restore-tool',
  clusterctl: 'restore-tool',
};

function getClientName(request) {
  const { role, tool } = identifyClient(request);
  return tool?.name ?? role;
}
const getExpectedClientName = (fileName) => CLIENT_NAMES_BY_FILE_PREFIX[/^[a-z]+/.exec(fileName)[0]];
const readRequest = (directory, fileName) => JSON.parse(readFileSync(join(directory, fileName))).request;
const createOwnerMetadata = (kind, apiVersion) => ({
  ownerReferences: [{ apiVersion, kind, name: 'a', uid: 'u', controller: true }],
});
const CAPT_OWNER_METADATA = createOwnerMetadata('CaptMachineSet', API_VERSION);

describe('captured admission requests', () => {
  const directory = join(REPOSITORY_ROOT, 'test/reviews');
  const toolResult = { deniedRuleIds: [], warnedRuleIds: ['deferred-reference'] };
  const expectedResultsByClientName = {
    'interactive-user': { deniedRuleIds: ['missing-reference'], warnedRuleIds: [] },
    'restore-tool': { deniedRuleIds: [], warnedRuleIds: ['missing-reference'] },
  };
  for (const fileName of readdirSync(directory)) {
    const clientName = getExpectedClientName(fileName);
    const expectedResult = expectedResultsByClientName[clientName] ?? toolResult;
    const decision = expectedResult.deniedRuleIds.length > 0 ? 'denies' : 'allows';
    test(`identifies ${fileName} as ${clientName}, and ${decision} its missing reference`, async () => {
      const request = readRequest(directory, fileName);
      assert.equal(getClientName(request), clientName);
      const { deniedRuleIds, warnedRuleIds } = await validateObject(request.object, {
        request,
        templateLookup: { state: 'absent' },
      });
      assert.deepEqual({ deniedRuleIds, warnedRuleIds }, expectedResult);
    });
  }

  test(
    'identifies the client of each upstream request',
    { skip: !UPSTREAM_DATA_DIRECTORY && 'no upstream data' },
    () => {
      const upstreamDirectory = join(UPSTREAM_DATA_DIRECTORY, 'tool-reviews');
      // The Argo CD requests were captured from a test program with a different field manager.
      for (const fileName of readdirSync(upstreamDirectory).filter((name) => !/delete|argo/.test(name))) {
        const fallbackName = fileName.includes('dry-run') ? 'topology-dry-run' : 'interactive-user';
        const expectedName = getExpectedClientName(fileName) ?? fallbackName;
        assert.equal(getClientName(readRequest(upstreamDirectory, fileName)), expectedName, fileName);
      }
    },
  );
});

describe('identifyClient', () => {
  const createEntry = (manager, time, field = 'f:spec') => ({ manager, time, fieldsV1: { [field]: {} } });
  const createRequest = (metadata, overrides) =>
    createAdmissionReview(createMachineTemplate('ns', 'workers', {}, metadata), null, overrides).request;

  for (const [fieldManager, metadata, expectedName] of [
    ['helm-controller', HELM_METADATA, 'Helm'],
    ['terraform-provider-helm', {}, 'interactive-user'],
    [
      'kubectl-create',
      { ...HELM_METADATA, managedFields: [createEntry('velero-server', '2')] },
      'interactive-user',
    ],
    ['capi-topology', HELM_METADATA, 'interactive-user'],
    ['kustomize-controller', HELM_METADATA, 'Flux'],
    [undefined, { labels: { 'velero.io/restore-name': 'r' } }, 'interactive-user'],
    [
      undefined,
      { managedFields: [createEntry('curl', '2'), createEntry('clusterctl', '1')] },
      'interactive-user',
    ],
    [
      undefined,
      { managedFields: [createEntry('clusterctl', '1'), createEntry('capi-manager', '2', 'f:metadata')] },
      'restore-tool',
    ],
    ['manager', CAPT_OWNER_METADATA, 'controller'],
    ['kubectl-client-side-apply', CAPT_OWNER_METADATA, 'interactive-user'],
    ['manager', createOwnerMetadata('Cluster', 'cluster.x-k8s.io/v1beta2'), 'interactive-user'],
    ['manager', createOwnerMetadata('CaptMachineSet', 'example.com/v1'), 'interactive-user'],
  ]) {
    test(`returns ${expectedName} for field manager ${fieldManager} and ${JSON.stringify(metadata).slice(0, 80)}`, () => {
      assert.equal(getClientName(createRequest(metadata, withFieldManager(fieldManager))), expectedName);
    });
  }

  test('returns interactive-user for a simulated request', () => {
    const request = createRequest({}, { ...withFieldManager('helm'), userInfo: undefined });
    assert.equal(identifyClient(request).role, 'interactive-user');
  });
});

test('denies a missing reference from kubectl apply --field-manager, despite Helm annotations', async () => {
  const getDeniedRules = async (annotations) => {
    const template = createMachineTemplate('ns', 'a', withTemplateRef('absent'), { annotations });
    return (await validateObject(template, { request: withFieldManager('deployer') })).deniedRuleIds;
  };
  const kubectlAnnotations = {
    ...HELM_METADATA.annotations,
    'kubectl.kubernetes.io/last-applied-configuration': '{}',
  };
  assert.deepEqual(await getDeniedRules(HELM_METADATA.annotations), []);
  assert.deepEqual(await getDeniedRules(kubectlAnnotations), ['missing-reference']);
});

test("downgrades an error to a warning in a controller's request for a CAPT-owned object", async () => {
  const machine = {
    ...createCaptMachine('ns', 'm', { instanceType: 'X' }),
    metadata: { namespace: 'ns', name: 'm', ...CAPT_OWNER_METADATA },
  };
  const { warnedRuleIds } = await validateObject(machine, { request: withFieldManager('manager') });
  assert.deepEqual(warnedRuleIds, ['malformed-instance-type']);
});
