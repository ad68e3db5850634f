import { isDeepStrictEqual } from 'node:util';
import { Ajv, type ValidateFunction } from 'ajv';
import { RE2JS } from 're2js';
import { type Path, getNestedField } from '../util/json.ts';
import { type SchemaError, collectSchemaErrors } from '../util/schema-errors.ts';
import type { Schema } from './crd.ts';
import { toJsonSchema } from './crd-as-json-schema.ts';
import type { KubeObject } from './objects.ts';

/** A CRD's `pattern` uses Go's RE2 syntax. */
const compileRe2Pattern = Object.assign((pattern: string) => RE2JS.compile(pattern), {
  code: 'RE2JS.compile',
});
const validatorsBySchema = new WeakMap<Schema, ValidateFunction>();

/** Returns the errors that the API server's schema validation would report for the pruned `object`. */
export function validateAgainstCrdSchema(
  schema: Schema,
  object: KubeObject,
  oldObject?: KubeObject | null,
): SchemaError[] {
  const validateObject = validatorsBySchema.getOrInsertComputed(schema, () => compileSchema(schema));
  const shouldReport = (path: Path) => !oldObject || !isUnchanged(path, oldObject, object);
  return collectSchemaErrors(validateObject, object, shouldReport);
}

/** Uses one Ajv instance per schema, so that a replaced schema can be garbage-collected. */
function compileSchema(schema: Schema): ValidateFunction {
  // `metadata` is validated separately, and the API server ignores `status` in a CREATE or UPDATE.
  const { metadata: _metadata, status: _status, ...properties } = schema.properties ?? {};
  const options = { allErrors: true, strict: false, meta: false, validateSchema: false };
  return new Ajv({ ...options, code: { regExp: compileRe2Pattern, optimize: false } }).compile(
    toJsonSchema({ ...schema, properties }),
  );
}

/**
 * Whether the value at `path` is equal in `oldObject` and `object`. A path into a list compares the whole
 * list. Implements validation ratcheting, by which an UPDATE may keep an unchanged invalid value.
 */
function isUnchanged(path: Path, oldObject: KubeObject, object: KubeObject): boolean {
  const listIndexPosition = path.findIndex((key) => typeof key === 'number');
  const comparedPath = listIndexPosition < 0 ? path : path.slice(0, listIndexPosition);
  return isDeepStrictEqual(getNestedField(oldObject, comparedPath), getNestedField(object, comparedPath));
}
