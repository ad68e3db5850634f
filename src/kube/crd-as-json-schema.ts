import { getOwnProperty, type JsonRecord, mapValues } from '../util/json.ts';
import type { Schema } from './crd.ts';

const DATE_TIME_PATTERN = String.raw`^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])[Tt]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$`;

const CONSTRAINTS_BY_FORMAT: Record<string, JsonRecord> = {
  int32: { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 },
  'date-time': { pattern: DATE_TIME_PATTERN },
};

/** Converts a CRD's OpenAPI v3 schema to JSON Schema. */
export function toJsonSchema(schema: Schema): JsonRecord {
  const {
    properties,
    required,
    additionalProperties,
    items,
    format,
    exclusiveMinimum,
    exclusiveMaximum,
    ...otherKeywords
  } = schema;
  const constraints = Object.entries(otherKeywords).filter(
    ([keyword]) => !/^(?:x-|default$|nullable$)/.test(keyword),
  );
  return {
    ...(getOwnProperty(CONSTRAINTS_BY_FORMAT, String(format)) as JsonRecord | undefined),
    ...Object.fromEntries(constraints),
    ...(schema['x-kubernetes-int-or-string'] === true && { type: ['integer', 'string'] }),
    ...(exclusiveMinimum === true && { exclusiveMinimum: schema.minimum }),
    ...(exclusiveMaximum === true && { exclusiveMaximum: schema.maximum }),
    ...(properties && { properties: mapValues(properties, toJsonSchema) }),
    // The API server applies defaults before validation, so a field with a default is optional.
    ...(required && { required: required.filter((field) => properties?.[field]?.default === undefined) }),
    ...(additionalProperties && { additionalProperties: toJsonSchema(additionalProperties) }),
    ...(items && { items: toJsonSchema(items) }),
  };
}
