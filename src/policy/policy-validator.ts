import { Ajv } from 'ajv';
import { policySchema, type PolicySpec } from './schema.ts';

// The build replaces this module with the code that Ajv generates from it.
export const ajv = new Ajv({ code: { source: true, esm: true }, allErrors: true, allowUnionTypes: true });

export const isPolicy = ajv.compile<PolicySpec>(policySchema);
