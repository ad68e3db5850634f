import { DEFAULTED_NAMESPACE_ANNOTATION, isClone } from '../capt/annotations.ts';
import type { CaptKind } from '../capt/kinds.ts';
import { withReferenceNamespace } from '../capt/reference-namespace.ts';
import { getTemplateRef } from '../capt/references.ts';
import type { IdentifiedWriteRequest } from '../clients/request-client.ts';
import { getAnnotation, type KubeObject, LAST_APPLIED_ANNOTATION, withAnnotation } from '../kube/objects.ts';
import { getNestedField, tryParseJson, withNestedField } from '../util/json.ts';

/**
 * Defaults the namespace of the template reference, and records that in an annotation. A restore into
 * another namespace updates a defaulted namespace, but never one that the user specified.
 */
export function withDefaultedReference(kind: CaptKind, request: IdentifiedWriteRequest): KubeObject {
  const { namespace, oldObject } = request;
  const object = withReferenceNamespace(kind, request.object, namespace, oldObject);
  if (object !== request.object) return withAnnotation(object, DEFAULTED_NAMESPACE_ANNOTATION, namespace);

  const referenceNamespace = getTemplateRef(kind, object, namespace)?.namespace;
  if (referenceNamespace === undefined || referenceNamespace === namespace || isClone(object)) return object;
  if (request.client.role === 'restore-tool' && wasDefaulted(kind, object, referenceNamespace)) {
    const updatedObject = withNestedField(object, [...kind.templateRefPath, 'namespace'], namespace);
    return withAnnotation(updatedObject, DEFAULTED_NAMESPACE_ANNOTATION, namespace);
  }
  // In a manifest copied from another namespace, the reference's namespace counts as user-specified.
  return withAnnotation(object, DEFAULTED_NAMESPACE_ANNOTATION, undefined);
}

function wasDefaulted(kind: CaptKind, object: KubeObject, referenceNamespace: string): boolean {
  const lastAppliedManifest = tryParseJson(getAnnotation(object, LAST_APPLIED_ANNOTATION));
  if (getNestedField(lastAppliedManifest, [...kind.templateRefPath, 'namespace'])) return false;
  // Objects stored with release 0.1.0 lack the annotation, so the last applied manifest is checked too.
  return (
    getAnnotation(object, DEFAULTED_NAMESPACE_ANNOTATION) === referenceNamespace ||
    getNestedField(lastAppliedManifest, ['metadata', 'namespace']) === referenceNamespace
  );
}
