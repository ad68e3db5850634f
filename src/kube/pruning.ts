import { getOwnProperty, isRecord, type JsonRecord, type Path, setOwnProperty } from '../util/json.ts';
import { getFieldSchema, type Schema } from './crd.ts';

const IMPLICIT_FIELDS = new Set(['apiVersion', 'kind', 'metadata']);

export interface PruneResult<T> {
  value: T;
  /** The paths of the fields that were dropped. */
  unknownFields: Path[];
}

/** Drops the fields that `schema` does not declare, as the API server does before it calls any webhook. */
export function pruneUnknownFields<T>(object: T, schema: Schema): PruneResult<T> {
  const unknownFields: Path[] = [];
  const pruneValue = (value: unknown, valueSchema: Schema, path: Path): unknown => {
    const { items } = valueSchema;
    if (Array.isArray(value) && items)
      return value.map((item, index) => pruneValue(item, items, [...path, index]));
    // A value of the wrong type is kept, so that schema validation reports it.
    if (!isRecord(value) || valueSchema.type !== 'object') return value;
    const isResource = path.length === 0 || valueSchema['x-kubernetes-embedded-resource'] === true;
    const prunedRecord: JsonRecord = {};
    for (const [key, fieldValue] of Object.entries(value)) {
      const isExempt = isResource && IMPLICIT_FIELDS.has(key);
      const fieldSchema = isExempt ? undefined : getFieldSchema(valueSchema, key);
      if (fieldSchema)
        setOwnProperty(
          prunedRecord,
          key,
          typeof fieldValue === 'object' ? pruneValue(fieldValue, fieldSchema, [...path, key]) : fieldValue,
        );
      else if (isExempt || valueSchema['x-kubernetes-preserve-unknown-fields'])
        setOwnProperty(prunedRecord, key, fieldValue);
      else unknownFields.push([...path, key]);
    }
    return prunedRecord;
  };
  const value = pruneValue(object, schema, []) as T;
  return { value: unknownFields.length > 0 ? value : object, unknownFields };
}

/** Applies the defaults that `schema` declares, as the API server does after pruning. */
export function withSchemaDefaults<T>(value: T, schema: Schema): T {
  const { items, properties = {} } = schema;
  if (Array.isArray(value) && items)
    return value.map((item: unknown) => withSchemaDefaults(item, items)) as T;
  if (!isRecord(value)) return value;
  let defaultedRecord = value;
  for (const [field, fieldSchema] of Object.entries(properties)) {
    const defaultedValue = withSchemaDefaults(
      getOwnProperty(value, field) ?? fieldSchema.default,
      fieldSchema,
    );
    if (defaultedValue !== getOwnProperty(value, field))
      defaultedRecord = { ...defaultedRecord, [field]: defaultedValue };
  }
  return defaultedRecord;
}
