import { getFoundValue, getObjectKey, type KubeObject } from '../kube/objects.ts';
import type { ObjectQuery, ResourceReader } from '../rule-api/resource-reader.ts';

/** Resolves to undefined if the object is absent, and rejects if the read fails. */
export async function readObject(
  reader: ResourceReader,
  query: ObjectQuery,
): Promise<KubeObject | undefined> {
  const result = await reader.getObject(query, Infinity);
  if (result.state === 'unknown') {
    throw new Error(
      `cannot read ${query.resource.kind} ${getObjectKey(query)}: ${result.detail ?? result.reason}`,
    );
  }
  return getFoundValue(result);
}
