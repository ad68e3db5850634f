import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getApplySetIds } from '../../../src/clients/apply-sets.ts';
import { withArgoTrackingId } from '../../support/clients.js';
import { createMachineTemplate, withMetadata } from '../../support/fixtures.js';

const TEMPLATE = createMachineTemplate('ns', 'workers');

const withHelmRelease = (object, namespace = 'ns') =>
  withMetadata(object, {
    annotations: { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': namespace },
  });
const withTrackingLabels = (object, prefix, namespace = 'a') =>
  withMetadata(object, { labels: { [`${prefix}/name`]: 'app', [`${prefix}/namespace`]: namespace } });
const withFieldManagers = (object, ...managers) =>
  withMetadata(object, { managedFields: managers.map((manager) => ({ manager })) });
const hasCommonApplySet = (left, right) =>
  getApplySetIds(left).some((id) => getApplySetIds(right).includes(id));

test('returns a common ID only for the same tool, name and namespace', () => {
  const objects = [
    withHelmRelease(TEMPLATE),
    withHelmRelease(TEMPLATE, 'other'),
    withTrackingLabels(TEMPLATE, 'kustomize.toolkit.fluxcd.io'),
    withTrackingLabels(TEMPLATE, 'kustomize.toolkit.fluxcd.io', 'b'),
    withTrackingLabels(TEMPLATE, 'resourceset.fluxcd.controlplane.io'),
    withTrackingLabels(TEMPLATE, 'instance.timoni.sh'),
    withArgoTrackingId(TEMPLATE),
    withArgoTrackingId(TEMPLATE, 'b'),
  ];
  for (const left of objects)
    for (const right of objects) assert.equal(hasCommonApplySet(left, right), left === right);
});

test('keeps an object in its Helm release after kubectl edit, but excludes a copy created with kubectl', () => {
  const releaseObject = withFieldManagers(withHelmRelease(TEMPLATE), 'helm');
  const copy = withFieldManagers(releaseObject, 'kubectl-create');
  assert.deepEqual(getApplySetIds(withFieldManagers(releaseObject, 'helm', 'kubectl-edit')), ['helm ns/app']);
  assert.deepEqual(getApplySetIds(copy), ['copy of helm ns/app']);
  assert.equal(hasCommonApplySet(releaseObject, copy), false);
});

test('returns no ID for a Cluster API clone', () => {
  const releaseObject = withFieldManagers(withHelmRelease(TEMPLATE), 'helm');
  const clone = withMetadata(releaseObject, { annotations: { 'cluster.x-k8s.io/cloned-from-name': 'a' } });
  assert.deepEqual(getApplySetIds(clone), []);
});

test('ignores an Argo CD tracking ID with a different object name', () => {
  assert.deepEqual(getApplySetIds(withMetadata(withArgoTrackingId(TEMPLATE), { name: 'renamed' })), []);
});

test("matches Argo CD's tracking labels with its tracking ID, unless kubectl set the instance label", () => {
  const objectWithTrackingId = withArgoTrackingId(TEMPLATE);
  const createLabeledObject = (labelKey, manager) =>
    withFieldManagers(withMetadata(TEMPLATE, { labels: { [labelKey]: 'app' } }), manager);
  assert.deepEqual(getApplySetIds(createLabeledObject('app.kubernetes.io/instance', 'kubectl')), []);
  for (const labelKey of ['app.kubernetes.io/instance', 'argocd.argoproj.io/instance'])
    assert.equal(
      hasCommonApplySet(createLabeledObject(labelKey, 'argocd-controller'), objectWithTrackingId),
      true,
    );
});
