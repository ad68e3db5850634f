import { join } from 'node:path';
import { REPOSITORY_ROOT, runProcess, runOrThrow } from '../../testenv/processes.js';
import { findProgramDirectory } from '../../testenv/tools.js';
import { createTempFile, createTempDirectory } from './files.js';
import { withMetadata } from './fixtures.js';
import { getObjectPath } from './requests.js';

const FLUX_DRIVER_PATH = join(REPOSITORY_ROOT, '.tools/flux-driver');

/** Returns test options that skip the test if `program` is not in `PATH`. */
export const skipUnlessInstalled = (program) => ({
  skip: !findProgramDirectory(program) && `${program} is not installed`,
});

export function runHelm(controlPlane, namespace, ...args) {
  const env = { ...process.env, HOME: controlPlane.directory };
  return runProcess('helm', [...args, '--namespace', namespace, '--kubeconfig', controlPlane.kubeconfig], {
    env,
  });
}

/** Writes a Helm chart that renders `objects` in order, and returns its directory. */
export const createChart = (objects) =>
  createTempDirectory({
    'Chart.yaml': [{ apiVersion: 'v2', name: 'app', version: '1.0.0' }],
    'templates/all.yaml': objects,
  });

export const buildFluxDriver = () =>
  runOrThrow('go', ['build', '-o', FLUX_DRIVER_PATH, '.'], {
    cwd: join(REPOSITORY_ROOT, 'test/interop/flux'),
  });

/** Runs one reconciliation with Flux's apply library, which prunes the `previous` objects that are not in `objects`. */
export function reconcileWithFlux(
  controlPlane,
  objects,
  { previous = [], force = false, name = 'app' } = {},
) {
  const fileFlags = [`-apply=${createTempFile(objects)}`, `-previous=${createTempFile(previous)}`];
  return runProcess(FLUX_DRIVER_PATH, [
    `-kubeconfig=${controlPlane.kubeconfig}`,
    `-name=${name}`,
    `-force=${force}`,
    ...fileFlags,
  ]);
}

// The following functions simulate clients by sending their tracking metadata. The requests set no
// `fieldManager`, so the API server derives the field manager from the User-Agent.

const createWithUserAgent = (controlPlane, userAgent, object) =>
  controlPlane.tryCreate(object, { headers: { 'user-agent': userAgent } });

export function withArgoTrackingId(object, application = 'app') {
  const { apiVersion, kind, metadata } = object;
  const trackingId = `${application}:${apiVersion.split('/')[0]}/${kind}:${metadata.namespace}/${metadata.name}`;
  return withMetadata(object, { annotations: { 'argocd.argoproj.io/tracking-id': trackingId } });
}

/** Argo CD uses client-side apply by default. */
export function createAsArgoCd(controlPlane, object) {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object) };
  return createWithUserAgent(controlPlane, 'argocd-controller/v3.1.0', withMetadata(object, { annotations }));
}

/** Velero keeps only the name, labels and annotations of a backup's metadata, and adds its restore labels. */
export function restoreWithVelero(controlPlane, storedObject, namespace = storedObject.metadata.namespace) {
  const { name, labels, annotations } = storedObject.metadata;
  const restoreMetadata = {
    labels: { 'velero.io/backup-name': 'nightly', 'velero.io/restore-name': 'nightly-1' },
  };
  const object = { ...storedObject, metadata: { name, namespace, labels, annotations } };
  return createWithUserAgent(
    controlPlane,
    'velero-server/v1.18.0 (linux/amd64) abc',
    withMetadata(object, restoreMetadata),
  );
}

/** clusterctl sends the complete object from the source cluster, including `managedFields`. */
export function moveWithClusterctl(controlPlane, storedObject, namespace = storedObject.metadata.namespace) {
  const object = withMetadata(storedObject, { namespace, resourceVersion: undefined, uid: undefined });
  return createWithUserAgent(controlPlane, 'clusterctl/v1.13.0 (linux/amd64)', object);
}

export function serverSideApply(controlPlane, fieldManager, object, { dryRun = false } = {}) {
  const query = `?fieldManager=${fieldManager}&force=true${dryRun ? '&dryRun=All' : ''}`;
  return controlPlane.request('PATCH', getObjectPath(object) + query, object, {
    'content-type': 'application/apply-patch+yaml',
  });
}
