import { DEFAULTED_NAMESPACE_ANNOTATION, DEFAULTED_PATHS_ANNOTATION } from '../capt/annotations.ts';
import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { FARGATE_FORBIDDEN_FIELDS, NODE_GROUP_PATH } from '../capt/node-group.ts';
import type { IdentifiedWriteRequest } from '../clients/request-client.ts';
import type { CreateOrUpdateRequest } from '../kube/admission.ts';
import type { Schema } from '../kube/crd.ts';
import { getAnnotation, type KubeObject, type LookupResult, withAnnotation } from '../kube/objects.ts';
import type { Finding } from '../rule-api/finding.ts';
import { getNestedField, getOwnProperty, isRecord, withNestedField } from '../util/json.ts';
import {
  findAddedPaths,
  getDefaultedPaths,
  mergeDefaults,
  omitUnchanged,
  pickPaths,
  withDefaultedPaths,
} from './defaulted-paths.ts';
import { applyPolicyDefaults, type PolicyDefault } from './policy-defaults.ts';
import { withDefaultedReference } from './reference-namespace.ts';

interface DefaultSources {
  parentTemplate: KubeObject | undefined;
  /** The installed CRD's schema. Required only if `defaults` is not empty. */
  schema: LookupResult<Schema> | undefined;
  defaults: readonly PolicyDefault[];
}

/** The precedence is: the template's own fields, the parent template's, and then the policy's defaults. */
export function defaultNewTemplate(
  request: IdentifiedWriteRequest,
  { parentTemplate, schema, defaults }: DefaultSources,
): { object: KubeObject; findings: Finding[] } {
  // The reference is defaulted before inheritance, so that it never inherits the namespace of the parent
  // template's reference.
  const userTemplate = withDefaultedReference(MACHINE_TEMPLATE, request);
  const policyDefaults = request.client.role === 'restore-tool' ? [] : defaults;
  if (!parentTemplate && policyDefaults.length === 0) return { object: userTemplate, findings: [] };

  const mergeFields = (template: KubeObject, fields: unknown) => {
    const mergedTemplate = mergeNodeGroup(template, fields, userTemplate);
    if (mergedTemplate === template) return template;
    return withDefaultedReference(MACHINE_TEMPLATE, { ...request, object: mergedTemplate });
  };
  const inheritedTemplate = parentTemplate
    ? mergeFields(userTemplate, getInheritableFields(parentTemplate))
    : userTemplate;
  const { object, findings } = applyPolicyDefaults(
    { ...request, object: inheritedTemplate },
    policyDefaults,
    schema,
    mergeFields,
  );
  const addedPaths = findAddedPaths(getNodeGroup(userTemplate), getNodeGroup(object));
  if (!parentTemplate && addedPaths.length === 0) return { object, findings };
  return {
    object: withDefaultedPaths(object, [...(getDefaultedPaths(userTemplate) ?? []), ...addedPaths]),
    findings,
  };
}

/** Restores the fields that were defaulted at creation, and adds no others. */
export function defaultUpdatedTemplate(request: IdentifiedWriteRequest, oldObject: KubeObject): KubeObject {
  // Cluster API rotates a template only if the result of its dry run lacks a removed field, so that dry run
  // must not restore defaults.
  const defaultedPaths =
    request.client.role === 'topology-dry-run' ? undefined : getDefaultedPaths(oldObject);
  const userTemplate = withDefaultedReference(MACHINE_TEMPLATE, request);
  if (!defaultedPaths) return userTemplate;
  const storedDefaults = pickPaths(getInheritableFields(oldObject), defaultedPaths);
  const object = withDefaultedPaths(
    mergeNodeGroup(userTemplate, storedDefaults, userTemplate),
    defaultedPaths,
  );
  return withDefaultedReference(MACHINE_TEMPLATE, { ...request, object });
}

/** Returns `object` without the defaulted fields that have the same value in `oldObject`. */
export function stripDefaults({ object, oldObject }: CreateOrUpdateRequest): KubeObject {
  const defaultedPaths = oldObject && getDefaultedPaths(oldObject);
  if (!defaultedPaths) return object;
  const userFields = omitUnchanged(getNodeGroup(object), pickPaths(getNodeGroup(oldObject), defaultedPaths));
  return withAnnotation(
    withNestedField(object, NODE_GROUP_PATH, userFields),
    DEFAULTED_PATHS_ANNOTATION,
    undefined,
  );
}

/** Omits a defaulted reference namespace, so that the child gets its own default and annotation. */
function getInheritableFields(template: KubeObject): unknown {
  const path = [...MACHINE_TEMPLATE.templateRefPath, 'namespace'];
  const namespace = getNestedField(template, path);
  const isDefaulted =
    namespace === template.metadata.namespace &&
    namespace === getAnnotation(template, DEFAULTED_NAMESPACE_ANNOTATION);
  return getNodeGroup(isDefaulted ? withNestedField(template, path, undefined) : template);
}

/** A Fargate node group takes `FARGATE_FORBIDDEN_FIELDS` only from `userTemplate`, never from `fields`. */
function mergeNodeGroup(template: KubeObject, fields: unknown, userTemplate: KubeObject): KubeObject {
  const mergedTemplate = mergeDefaults(template, withNestedField({}, NODE_GROUP_PATH, fields)) as KubeObject;
  const nodeGroup = getNodeGroup(mergedTemplate);
  if (mergedTemplate === template || !isRecord(nodeGroup) || nodeGroup.nodeType !== 'Fargate')
    return mergedTemplate;
  return FARGATE_FORBIDDEN_FIELDS.reduce(
    (result, fieldName) =>
      withNestedField(
        result,
        [...NODE_GROUP_PATH, fieldName],
        getOwnProperty(getNodeGroup(userTemplate), fieldName),
      ),
    mergedTemplate,
  );
}

function getNodeGroup(template: KubeObject): unknown {
  return getNestedField(template, NODE_GROUP_PATH);
}
