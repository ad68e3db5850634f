import { APPLY, VALIDATED_KINDS } from '../../capt/kinds.ts';
import { getResourceKey } from '../../capt/references.ts';
import { getNamespacedName, type Resource } from '../../kube/objects.ts';
import { APPLIES } from '../../readers/cache-entries.ts';
import { SnapshotReader } from '../../readers/snapshot-reader.ts';
import type { Snapshot } from '../../readers/snapshot.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { getInventoryObjects, type Inventory } from './inventory.ts';

/** Reads the listed kinds and namespaces from `inventory`, and everything else from `clusterReader`. */
export function createInventoryReader(inventory: Inventory, clusterReader: ResourceReader): ResourceReader {
  const { namespace: listedNamespace, workspaceTemplates, referrers, listErrors } = inventory;
  const objectsByKey = new Map(
    getInventoryObjects(inventory).map(({ kind, object }) => [
      getResourceKey(kind, getNamespacedName(object)),
      object,
    ]),
  );
  const isComplete = (resource: Resource, namespace: string) =>
    VALIDATED_KINDS.includes(resource) &&
    (listedNamespace === undefined || listedNamespace === namespace) &&
    !listErrors.some(({ kind }) => kind === resource.kind);
  const snapshot: Snapshot = {
    findObject: (resource, name) =>
      isComplete(resource, name.namespace) ? objectsByKey.get(getResourceKey(resource, name)) : undefined,
    isComplete,
    workspaceTemplates,
    referrers,
    applies: referrers.filter(({ kind }) => kind === APPLY).map(({ object }) => APPLIES.transform(object)),
    hasAllApplies: listedNamespace === undefined,
  };
  return new SnapshotReader(snapshot, clusterReader);
}
