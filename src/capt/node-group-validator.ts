import { Ajv } from 'ajv';
import { createObjectSchema, STRING_MAP_SCHEMA, STRING_SCHEMA } from '../util/json-schema.ts';

const INTEGER_SCHEMA = { type: 'integer' };

// The build replaces this module with the code that Ajv generates from it.
export const ajv = new Ajv({ code: { source: true, esm: true }, allErrors: true });

/** Validates the field types that the rules expect. All fields are optional, and unknown fields are allowed. */
export const hasKnownTypes = ajv.compile(
  createObjectSchema({
    nodeType: STRING_SCHEMA,
    instanceType: STRING_SCHEMA,
    scaling: createObjectSchema({
      minSize: INTEGER_SCHEMA,
      desiredSize: INTEGER_SCHEMA,
      maxSize: INTEGER_SCHEMA,
    }),
    labels: STRING_MAP_SCHEMA,
    taints: {
      type: 'array',
      items: createObjectSchema({ key: STRING_SCHEMA, value: STRING_SCHEMA, effect: STRING_SCHEMA }),
    },
    additionalTags: STRING_MAP_SCHEMA,
    tags: STRING_MAP_SCHEMA,
  }),
);
