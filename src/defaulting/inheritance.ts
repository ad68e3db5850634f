import { EXTENDS_ANNOTATION, isClone } from '../capt/annotations.ts';
import type { RequestClient } from '../clients/request-client.ts';
import { getAnnotation, type KubeObject } from '../kube/objects.ts';
import { getDefaultedPaths } from './defaulted-paths.ts';

export const EXTENDS_PATH = ['metadata', 'annotations', EXTENDS_ANNOTATION];

/**
 * Returns the value of `EXTENDS_ANNOTATION`. Returns undefined for a clone, a restore or a copy of a stored
 * template, which already contain the inherited fields.
 */
export function getParentTemplateName(object: KubeObject, client: RequestClient): string | undefined {
  const name = getAnnotation(object, EXTENDS_ANNOTATION);
  if (name === undefined || client.role === 'restore-tool') return undefined;
  return getDefaultedPaths(object) !== undefined || isClone(object) ? undefined : name;
}
