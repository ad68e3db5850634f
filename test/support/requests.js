import { randomUUID } from 'node:crypto';
import { CLUSTER_SCOPED_RESOURCES, getResourceByKind } from '../../testenv/crds.js';

// The paths of the CaptMachineTemplate webhooks.
export const VALIDATE_PATH = '/validate-infrastructure-cluster-x-k8s-io-v1beta1-captmachinetemplate';
export const MUTATE_PATH = VALIDATE_PATH.replace('validate', 'mutate');

/** Returns the API server path of the collection that contains the object. */
export function getCollectionPath({ apiVersion, kind, metadata }) {
  const resource = getResourceByKind(kind);
  const namespacePrefix = CLUSTER_SCOPED_RESOURCES.includes(resource)
    ? ''
    : `namespaces/${metadata.namespace}/`;
  return `/apis/${apiVersion}/${namespacePrefix}${resource.plural}`;
}

export const getObjectPath = (object) => `${getCollectionPath(object)}/${object.metadata.name}`;

/** The operation is CREATE without `oldObject`, DELETE without `object`, and UPDATE with both. */
export function createAdmissionReview(object, oldObject = null, requestOverrides = {}) {
  const { apiVersion, kind, metadata } = object ?? oldObject;
  const [group, version] = apiVersion.split('/');
  const request = {
    uid: randomUUID(),
    kind: { group, version, kind },
    name: metadata.name,
    namespace: metadata.namespace,
    operation: object ? (oldObject ? 'UPDATE' : 'CREATE') : 'DELETE',
    userInfo: { username: 'admin', groups: ['system:masters'] },
    object,
    oldObject,
    ...requestOverrides,
  };
  return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request };
}

export const createImpersonationHeaders = (username) => ({
  'impersonate-user': username,
  'impersonate-group': 'system:masters',
});

export const GARBAGE_COLLECTOR_USERNAME = 'system:serviceaccount:kube-system:generic-garbage-collector';
