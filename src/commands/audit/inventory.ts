import { CLUSTER, REFERRER_KINDS, type ReferrerKind, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import type { Referrer } from '../../capt/references.ts';
import type { LiveClient } from '../../cluster/live-client.ts';
import {
  getFoundValue,
  type KubeObject,
  LAST_APPLIED_ANNOTATION,
  type Resource,
  withAnnotation,
} from '../../kube/objects.ts';
import { withNestedField } from '../../util/json.ts';

/** A failed LIST of one kind. */
export interface ListError {
  kind: string;
  reason: string;
  isForbidden: boolean;
}

/** The stored objects that `audit` and `plan` evaluate. */
export interface Inventory {
  /** Undefined if all namespaces were listed. */
  namespace: string | undefined;
  workspaceTemplates: KubeObject[];
  clusters: KubeObject[];
  referrers: Referrer[];
  listErrors: ListError[];
}

interface InventoryOptions {
  namespace: string | undefined;
  /** Called for each listed object, to report progress. */
  onObject?: () => void;
}

export async function listInventory(liveClient: LiveClient, options: InventoryOptions): Promise<Inventory> {
  // Referrers are listed before their targets. Otherwise a target and its referrer that are both created
  // between the two requests would be reported as a dangling reference.
  const clusterList = await listObjects(liveClient, CLUSTER, options);
  const referrerList = await listReferrers(liveClient, REFERRER_KINDS, options);
  const templateList = await listObjects(liveClient, WORKSPACE_TEMPLATE, options);
  if (!templateList.isServed) {
    throw new Error("this cluster does not serve WorkspaceTemplates; install CAPT's CRDs");
  }
  return {
    namespace: options.namespace,
    workspaceTemplates: templateList.objects,
    clusters: clusterList.objects,
    referrers: referrerList.referrers,
    listErrors: [...referrerList.listErrors, ...templateList.listErrors, ...clusterList.listErrors],
  };
}

/**
 * Lists the objects of `kinds`. A kind whose CRD is not installed has no objects, and no entry in
 * `listErrors`.
 */
export async function listReferrers(
  liveClient: LiveClient,
  kinds: ReferrerKind[],
  options: InventoryOptions,
): Promise<Pick<Inventory, 'referrers' | 'listErrors'>> {
  const lists = await Promise.all(
    kinds.map(async (kind) => ({ kind, ...(await listObjects(liveClient, kind, options)) })),
  );
  return {
    referrers: lists.flatMap(({ kind, objects }) => objects.map((object): Referrer => ({ kind, object }))),
    listErrors: lists.flatMap(({ listErrors }) => listErrors),
  };
}

export function getInventoryObjects({
  workspaceTemplates,
  referrers,
  clusters,
}: Inventory): { kind: Resource; object: KubeObject }[] {
  return [
    ...workspaceTemplates.map((object) => ({ kind: WORKSPACE_TEMPLATE, object })),
    ...referrers,
    ...clusters.map((object) => ({ kind: CLUSTER, object })),
  ];
}

async function listObjects(
  liveClient: LiveClient,
  resource: Resource,
  { namespace, onObject }: InventoryOptions,
) {
  const result = await liveClient.list({ resource, namespace }, (object) => {
    onObject?.();
    return stripManagedMetadata(object);
  });
  const listErrors: ListError[] = [];
  if (result.state === 'unknown') {
    const { reason, detail = reason, isForbidden = false } = result;
    listErrors.push({ kind: resource.kind, reason: detail, isForbidden });
  }
  return { objects: getFoundValue(result) ?? [], listErrors, isServed: result.state !== 'absent' };
}

/** Removes `managedFields` and the last-applied annotation, which can be larger than the rest of the object. */
function stripManagedMetadata(object: KubeObject): KubeObject {
  const strippedObject = withNestedField(object, ['metadata', 'managedFields'], undefined);
  return withAnnotation(strippedObject, LAST_APPLIED_ANNOTATION, undefined);
}
