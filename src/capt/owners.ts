import type { KubeObject, Resource } from '../kube/objects.ts';
import { isClone } from './annotations.ts';
import { ALL_CAPT_KINDS, CLUSTER, REFERRER_KINDS } from './kinds.ts';

const OWNER_KINDS = [...REFERRER_KINDS, CLUSTER];

export interface Owner {
  resource: Resource;
  name: string;
  uid: string | undefined;
}

/** Returns the controller of `object`, or the Cluster that owns a clone. Ignores kinds outside `OWNER_KINDS`. */
export function getControllerOwner(object: KubeObject): Owner | undefined {
  for (const { apiVersion, kind, name, uid, controller } of object.metadata.ownerReferences ?? []) {
    const resource = OWNER_KINDS.find(
      (ownerKind) => ownerKind.kind === kind && apiVersion?.startsWith(`${ownerKind.group}/`),
    );
    // Cluster API does not set `controller` on the owner reference of a clone.
    if (resource && (controller || (resource === CLUSTER && isClone(object)))) return { resource, name, uid };
  }
  return undefined;
}

export function isCaptOwner(owner: Owner | undefined): boolean {
  return owner !== undefined && ALL_CAPT_KINDS.includes(owner.resource);
}
