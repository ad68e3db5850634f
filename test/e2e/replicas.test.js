// CaptMachineSets and CaptMachineDeployments for which CAPT would create machines indefinitely.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { withNestedField } from '../../src/util/json.ts';
import { waitUntil } from '../../testenv/processes.js';
import { assertExitCode, assertStatus, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createAsCapt, getOwnerMetadata } from '../support/capt-controller.js';
import {
  createCaptMachineDeployment,
  createCaptMachineSet,
  withMetadata,
  withSpec,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const MISMATCHED_SELECTOR = { selector: { matchLabels: { pool: 'a' } } };

/** Returns a copy of `object` with an empty selector and no template labels, and then `fields` replaced. */
const withoutLabels = (object, fields) =>
  withSpec(object, { selector: {}, template: { spec: object.spec.template.spec }, ...fields });
const createUnlabeledSet = (namespace, fields) =>
  withoutLabels(createCaptMachineSet(namespace, 'set'), fields);
const createUnlabeledDeployment = (namespace, fields) =>
  withoutLabels(createCaptMachineDeployment(namespace, 'deployment'), fields);

test('allows pausing and fixing an invalid CaptMachineDeployment, and denies resuming it unfixed', async () => {
  const deployment = createUnlabeledDeployment(await controlPlane.createNamespace(), {
    ...MISMATCHED_SELECTOR,
    strategy: undefined,
  });
  await createAsCapt(controlPlane, deployment);
  assertStatus(await controlPlane.patch(deployment, { spec: { paused: true } }), 200);
  assert.match(
    assertStatus(await controlPlane.patch(deployment, { spec: { paused: false } }), 403).text,
    /indefinitely.*recreate/s,
  );
  assertStatus(await controlPlane.patch(deployment, { spec: { strategy: { type: 'RollingUpdate' } } }), 200);
  const validSpec = { paused: false, template: { metadata: { labels: { pool: 'a' } } } };
  assertStatus(await controlPlane.patch(deployment, { spec: validSpec }), 200);
});

test('denies adding a selector to a CaptMachineDeployment that has no strategy', async () => {
  const deployment = createUnlabeledDeployment(await controlPlane.createNamespace(), {
    selector: undefined,
    strategy: undefined,
  });
  await createAsCapt(controlPlane, deployment);
  assert.match(
    assertStatus(await controlPlane.patch(deployment, { spec: { selector: {} } }), 403).text,
    /recreate/,
  );
});

test('warns about a new selector label, even if a previous UPDATE added the label to spec.template', async () => {
  const machineSet = createUnlabeledSet(await controlPlane.createNamespace());
  await controlPlane.create(machineSet);
  await controlPlane.patch(machineSet, { spec: { template: { metadata: { labels: { pool: 'a' } } } } });
  assert.match(
    assertStatus(await controlPlane.patch(machineSet, { spec: MISMATCHED_SELECTOR }), 200).headers.warning,
    /may not match/,
  );
});

test('denies kubectl scale from zero for a CaptMachineSet with a mismatched selector', async () => {
  const namespace = await controlPlane.createNamespace();
  const machineSet = createUnlabeledSet(namespace, { ...MISMATCHED_SELECTOR, replicas: 0 });
  assert.match(
    assertStatus(await controlPlane.tryCreate(machineSet), 201).headers.warning,
    /spec.replicas is 0/,
  );
  const scaleResult = await controlPlane.kubectl([
    'scale',
    'captmachineset',
    machineSet.metadata.name,
    '-n',
    namespace,
    '--replicas=2',
  ]);
  assert.match(assertExitCode(scaleResult, 1).stderr, /indefinitely/);
});

test('kubectl scale of a CaptMachineDeployment prints the command that scales its CaptMachineSet', async () => {
  const namespace = await controlPlane.createNamespace();
  const machineSet = createUnlabeledSet(namespace);
  const deployment = createUnlabeledDeployment(namespace);
  await controlPlane.create(deployment);
  await controlPlane.create(withMetadata(machineSet, await getOwnerMetadata(controlPlane, deployment)));
  const scaleDeployment = () =>
    controlPlane.kubectl([
      'scale',
      'captmachinedeployment',
      deployment.metadata.name,
      '-n',
      namespace,
      '--replicas=4',
      '--dry-run=server',
    ]);
  const expectedCommand = `kubectl scale captmachineset ${machineSet.metadata.name} -n ${namespace} --replicas=4`;
  await waitUntil('the CaptMachineSet name in the warning', async () =>
    assertExitCode(await scaleDeployment(), 0).stderr.includes(expectedCommand),
  );
});

test("reports a CRD that prunes the template labels, like the CRD in CAPT's Helm chart", async (context) => {
  const metadataSchemaPath =
    'spec.versions.0.schema.openAPIV3Schema.properties.spec.properties.template.properties.metadata'
      .split('.')
      .with(2, 0);
  await controlPlane.installCrds(['CaptMachineSet'], (crd) =>
    withNestedField(crd, metadataSchemaPath, { type: 'object' }),
  );
  context.after(() => controlPlane.installCrds(['CaptMachineSet']));
  const machineSet = createUnlabeledSet(await controlPlane.createNamespace(), MISMATCHED_SELECTOR);
  const labeledSet = withNestedField(machineSet, ['spec', 'template', 'metadata', 'labels'], { pool: 'a' });
  await waitUntil('the new schema', async () =>
    /CRD prunes.*selector: \{\}/.test(
      (await controlPlane.tryCreate(labeledSet, { query: '?dryRun=All' })).text,
    ),
  );
});
