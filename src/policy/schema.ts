import { CAPT_VERSIONS, getBundledCrds, getNodeGroupSchemas } from '../capt/versions.ts';
import { getFieldSchema, type Schema } from '../kube/crd.ts';
import { toJsonSchema } from '../kube/crd-as-json-schema.ts';
import type { Mode } from '../rule-api/rule.ts';
import { RULE_IDS } from '../rules/index.ts';
import type { JsonRecord } from '../util/json.ts';
import { createStrictObjectSchema } from '../util/json-schema.ts';

/** YAML 1.1 parses an unquoted `off` as false, and tools such as Helm serialize it as `false`. */
type ModeSpec = Mode | false;

/** The content of a policy file. */
export interface PolicySpec {
  rules?: Record<string, ModeSpec> | null;
  validations?:
    | {
        name: string;
        kinds?: string[];
        expression: string;
        message?: string;
        messageExpression?: string;
        mode?: ModeSpec;
      }[]
    | null;
  variables?: { name: string; expression: string }[] | null;
  writers?: { setAppliers?: string[] | null; captAccounts?: string[] | null } | null;
  defaults?: { when?: string; spec: JsonRecord }[] | null;
}

const KIND_NAMES = [
  ...new Set(CAPT_VERSIONS.flatMap(getBundledCrds).map(({ spec }) => spec.names.kind)),
].toSorted();
const MODE_SCHEMA = { enum: ['deny', 'warn', 'off', false] };
const createStringSchema = (description: string) => ({ type: 'string', minLength: 1, description });
const createArraySchema = (items: object) => ({ type: ['array', 'null'], items });

/**
 * Returns a schema that accepts the fields of any of `schemas`. A default is merged into maps, so
 * `required` applies only inside list items.
 */
function mergeSchemas(schemas: Schema[], isInListItem = false): object {
  const latestSchema = schemas.at(-1) as Schema;
  if (latestSchema.items) {
    const itemSchemas = schemas.flatMap(({ items }) => items ?? []);
    return { ...toJsonSchema(latestSchema), items: mergeSchemas(itemSchemas, true) };
  }
  if (!latestSchema.properties) return toJsonSchema(latestSchema);
  const fieldNames = new Set(schemas.flatMap(({ properties = {} }) => Object.keys(properties)));
  const properties = [...fieldNames].map((fieldName) => {
    const fieldSchemas = schemas.flatMap((schema) => getFieldSchema(schema, fieldName) ?? []);
    return [fieldName, mergeSchemas(fieldSchemas, isInListItem)];
  });
  return createStrictObjectSchema(Object.fromEntries(properties), isInListItem ? latestSchema.required : []);
}

const VALIDATION_PROPERTIES = {
  name: {
    ...createStringSchema('Logs and metrics show the validation as policy/NAME.'),
    pattern: '^[A-Za-z0-9][-\\w.]{0,62}$',
  },
  kinds: {
    type: 'array',
    minItems: 1,
    items: { enum: KIND_NAMES },
    description: 'The default is CaptMachineTemplate.',
  },
  expression: createStringSchema(
    'A CEL expression over object, oldObject, request, namespaceObject and variables, which must be true.',
  ),
  message: createStringSchema('The message if the expression is false.'),
  messageExpression: createStringSchema('A CEL expression that computes the message.'),
  mode: MODE_SCHEMA,
};

const VARIABLE_PROPERTIES = {
  name: {
    ...createStringSchema('Expressions read the variable as variables.NAME.'),
    pattern: '^[A-Za-z_]\\w*$',
  },
  expression: createStringSchema('A CEL expression, which can read the preceding variables.'),
};

const DEFAULT_PROPERTIES = {
  when: createStringSchema('A CEL condition, as in a validation. If omitted, the default always applies.'),
  spec: mergeSchemas(getNodeGroupSchemas()),
};

const CLIENT_PROPERTIES = {
  setAppliers: createArraySchema({
    ...createStringSchema('The field manager of a GitOps tool. A trailing * matches any suffix.'),
    pattern: '^[^*]+\\*?$',
  }),
  captAccounts: createArraySchema({
    ...createStringSchema("A username of CAPT's controllers."),
    pattern: '^[^*]+$',
  }),
};

export const policySchema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'capt-webhook policy',
  ...createStrictObjectSchema({
    rules: {
      ...createStrictObjectSchema(Object.fromEntries(RULE_IDS.map((id) => [id, MODE_SCHEMA]))),
      type: ['object', 'null'],
    },
    variables: createArraySchema(createStrictObjectSchema(VARIABLE_PROPERTIES, ['name', 'expression'])),
    validations: createArraySchema(createStrictObjectSchema(VALIDATION_PROPERTIES, ['name', 'expression'])),
    defaults: createArraySchema(createStrictObjectSchema(DEFAULT_PROPERTIES, ['spec'])),
    writers: { ...createStrictObjectSchema(CLIENT_PROPERTIES), type: ['object', 'null'] },
  }),
};
