import type { KubeObject } from '../kube/objects.ts';
import { getNestedField, type Path } from '../util/json.ts';
import { isClone } from './annotations.ts';

const PLACEHOLDER_PATTERN =
  /^<?(?:(?:will|to)[-_ ]?be[-_ ]?)?(?:(?:replace|change|patch)[-_ ]?me|replaced|patched|overridden|placeholder|todo|tbd)(?:[-_ ]?by.*)?>?$/i;

/**
 * Whether the value at `path` is a placeholder, such as `REPLACEME`, for a ClusterClass patch. Always false
 * for a clone, which Cluster API has already patched.
 */
export function isPlaceholderField(template: KubeObject, path: Path): boolean {
  const value = getNestedField(template, path);
  return typeof value === 'string' && PLACEHOLDER_PATTERN.test(value) && !isClone(template);
}
