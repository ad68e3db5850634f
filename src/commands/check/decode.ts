import { getNestedSchema, type Schema } from '../../kube/crd.ts';
import { isManifest } from '../../kube/manifest-validator.ts';
import {
  isLabelKey,
  isLabelValue,
  isNamespaceName,
  isObjectName,
  LABEL_KEY_HINT,
  LABEL_VALUE_HINT,
  NAMESPACE_NAME_HINT,
  OBJECT_NAME_HINT,
} from '../../kube/names.ts';
import { getApiVersion, type KubeObject } from '../../kube/objects.ts';
import { pruneUnknownFields, withSchemaDefaults } from '../../kube/pruning.ts';
import { isCaptManifest, type ParsedManifest } from '../../manifests/manifests.ts';
import { formatSuggestion } from '../../util/closest-match.ts';
import { getOwnProperty, type Path, withNestedField } from '../../util/json.ts';
import { collectSchemaErrors, type SchemaError } from '../../util/schema-errors.ts';
import { quote } from '../../util/text.ts';
import { findObjectSchema, type SchemaSet } from '../schema-selection.ts';

const MAX_ANNOTATION_BYTES = 256 * 1024;
const MAX_UNKNOWN_FIELDS = 200;

export interface DecodeResult {
  /** The pruned and defaulted object. Undefined if the API server would call no webhook. */
  object: KubeObject | undefined;
  errors: SchemaError[];
}

/** Simulates the decoding that the API server performs before admission. */
export function decodeManifest(manifest: ParsedManifest, schemas: SchemaSet): DecodeResult {
  // No schemas are bundled for Cluster API kinds, of which only the references are validated.
  if (!isCaptManifest(manifest)) {
    return { object: isManifest(manifest.object) ? manifest.object : undefined, errors: [] };
  }
  const schema = findObjectSchema(schemas, manifest);
  const structureErrors = collectSchemaErrors(isManifest, manifest.object);
  const errors = [
    ...(schema ? [] : validateTypeMeta(manifest, schemas)),
    ...(structureErrors.length > 0 ? structureErrors : validateMetadata(manifest.object)),
  ];
  if (!schema || errors.length > 0) return { object: undefined, errors };
  const { value, unknownFields } = pruneUnknownFields(omitUnrenderedFields(manifest, schema), schema);
  return {
    object: withSchemaDefaults(value, schema),
    errors: unknownFields.slice(0, MAX_UNKNOWN_FIELDS).map((path) => createUnknownFieldError(path, schema)),
  };
}

/**
 * Omits each unrendered field that is not a string or has an `enum`, because its token would fail schema
 * validation. An array element is kept.
 */
function omitUnrenderedFields({ object, unrenderedPaths = [] }: ParsedManifest, schema: Schema): KubeObject {
  let prunedObject = object;
  for (const path of unrenderedPaths) {
    const { type = 'string', enum: enumValues } = getNestedSchema(schema, path) ?? {};
    const acceptsToken = type === 'string' && !enumValues;
    const isArrayElement = typeof path.at(-1) === 'number';
    if (!acceptsToken && !isArrayElement) prunedObject = withNestedField(prunedObject, path, undefined);
  }
  return prunedObject;
}

function validateTypeMeta({ resource, object }: ParsedManifest, { crds, origin }: SchemaSet): SchemaError[] {
  const crd = crds.get(resource);
  if (!crd) {
    const message = `${resource.kind} is not a kind in ${origin}`;
    return [{ path: ['kind'], message, remediation: 'install a CAPT version that serves this kind' }];
  }
  const apiVersions = Object.keys(crd.schemas).map((version) => getApiVersion({ ...resource, version }));
  return Object.entries({ apiVersion: apiVersions, kind: [crd.kind] })
    .filter(
      ([fieldName, servedValues]) => !servedValues.includes(getOwnProperty(object, fieldName) as string),
    )
    .map(([fieldName, servedValues]) => ({
      path: [fieldName],
      message: `${quote(getOwnProperty(object, fieldName))} is not served`,
      remediation: `use ${servedValues.map(quote).join(' or ')}`,
    }));
}

function createUnknownFieldError(path: Path, schema: Schema): SchemaError {
  const siblingNames = Object.keys(getNestedSchema(schema, path.slice(0, -1))?.properties ?? {});
  const remediation =
    formatSuggestion(String(path.at(-1)), siblingNames) ?? 'correct the field name or remove the field';
  return { path, message: 'unknown field', remediation };
}

function validateMetadata({ metadata }: KubeObject): SchemaError[] {
  const { name = '', namespace = '', labels = {}, annotations = {} } = metadata;
  const errors: SchemaError[] = [];
  const addError = (path: Path, value: string, remediation: string) =>
    errors.push({ path: ['metadata', ...path], message: `${quote(value)} is invalid`, remediation });

  if (!isObjectName(name)) addError(['name'], name, OBJECT_NAME_HINT);
  if (!isNamespaceName(namespace)) addError(['namespace'], namespace, NAMESPACE_NAME_HINT);
  for (const [key, value] of Object.entries(labels)) {
    if (!isLabelKey(key)) addError(['labels', key], key, LABEL_KEY_HINT);
    if (!isLabelValue(value)) addError(['labels', key], value, LABEL_VALUE_HINT);
  }
  let annotationBytes = 0;
  for (const [key, value] of Object.entries(annotations)) {
    if (!isLabelKey(key.toLowerCase())) addError(['annotations', key], key, LABEL_KEY_HINT);
    annotationBytes += Buffer.byteLength(key) + Buffer.byteLength(value);
  }
  if (annotationBytes > MAX_ANNOTATION_BYTES) {
    errors.push({
      path: ['metadata', 'annotations'],
      message: 'total size exceeds 256 KiB',
      remediation: 'shorten or remove annotations',
    });
  }
  return errors;
}
