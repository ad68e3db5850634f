import { getOwnProperty, isRecord, type Path } from '../util/json.ts';
import { containsCaptObjects } from './content-detection.ts';
import { detectResource } from './kind-detection.ts';
import { isCaptManifest } from './manifests.ts';

/** Returns the path of the first CAPT object that `value` embeds, as data or as text, for a controller to apply. */
export function findEmbeddedObject(value: unknown, path: Path = []): Path | undefined {
  if (typeof value === 'string')
    return /\bspec"?:/.test(value) && containsCaptObjects(value) ? path : undefined;
  if (!isRecord(value) && !Array.isArray(value)) return undefined;
  const resource = getOwnProperty(value, 'spec') === undefined ? undefined : detectResource(value);
  if (resource && isCaptManifest({ resource })) return path;
  for (const [key, childValue] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const embeddedPath = findEmbeddedObject(childValue, [...path, key]);
    if (embeddedPath) return embeddedPath;
  }
  return undefined;
}
