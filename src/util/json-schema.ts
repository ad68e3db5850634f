// JSON Schema builders.

export const STRING_SCHEMA = { type: 'string' };
export const STRING_ARRAY_SCHEMA = { type: 'array', items: STRING_SCHEMA };
export const STRING_MAP_SCHEMA = { type: 'object', additionalProperties: STRING_SCHEMA };

export function createObjectSchema(properties: object, requiredKeys: string[] = []) {
  return { type: 'object', properties, required: requiredKeys };
}

export function createStrictObjectSchema(properties: object, requiredKeys: string[] = []) {
  return { ...createObjectSchema(properties, requiredKeys), additionalProperties: false };
}
