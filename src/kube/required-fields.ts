import { getOwnProperty, isRecord } from '../util/json.ts';
import type { Schema } from './crd.ts';

/**
 * Adds a placeholder of the schema's type for each missing required field, so that an incomplete object
 * passes a dry run.
 */
export function withRequiredFields(value: unknown, schema: Schema): unknown {
  if (value === undefined) return createPlaceholder(schema);
  if (!isRecord(value)) return value;
  let completedRecord = value;
  for (const [field, fieldSchema] of Object.entries(schema.properties ?? {})) {
    const fieldValue = getOwnProperty(value, field);
    if (fieldValue === undefined && !schema.required?.includes(field)) continue;
    const completedValue = withRequiredFields(fieldValue, fieldSchema);
    if (completedValue !== fieldValue) completedRecord = { ...completedRecord, [field]: completedValue };
  }
  return completedRecord;
}

function createPlaceholder(schema: Schema): unknown {
  if (Array.isArray(schema.enum)) return schema.enum[0];
  if (schema.type === 'object') return withRequiredFields({}, schema);
  if (schema.type === 'array') return [];
  if (schema.type === 'boolean') return false;
  return schema.type === 'string' ? 'inherited' : (schema.minimum ?? 0);
}
