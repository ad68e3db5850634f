import type { KubeObject } from '../kube/objects.ts';
import { withNestedField } from '../util/json.ts';
import type { CaptKind } from './kinds.ts';
import { getTemplateRef } from './references.ts';

/**
 * Defaults the namespace of the WorkspaceTemplate reference to `namespace`. CAPT's controllers resolve
 * an omitted namespace as the empty namespace and fail.
 *
 * An unchanged reference that `oldObject` stores without a namespace is not defaulted, because the
 * immutability webhook of CAPT 0.4 and later would deny the change.
 */
export function withReferenceNamespace(
  kind: CaptKind,
  object: KubeObject,
  namespace: string,
  oldObject?: KubeObject | null,
): KubeObject {
  const newRef = getTemplateRef(kind, object, '');
  if (newRef?.namespace !== '') return object;
  const oldRef = oldObject && getTemplateRef(kind, oldObject, '');
  if (oldRef?.namespace === '' && oldRef.name === newRef.name) return object;
  return withNestedField(object, [...kind.templateRefPath, 'namespace'], namespace);
}
