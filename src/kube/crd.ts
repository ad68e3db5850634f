import { getOwnProperty, mapValues, type Path } from '../util/json.ts';
import type { Resource } from './objects.ts';

/** The schema keywords that constrain a value itself, as opposed to its children. */
const VALUE_KEYWORDS = [
  'type',
  'format',
  'enum',
  'pattern',
  'default',
  'nullable',
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
  'minProperties',
  'maxProperties',
  'x-kubernetes-int-or-string',
  'x-kubernetes-preserve-unknown-fields',
  'x-kubernetes-embedded-resource',
] as const;

export interface Schema extends Partial<Record<(typeof VALUE_KEYWORDS)[number], unknown>> {
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema;
  items?: Schema;
}

/** A CRD's `spec.names.kind`, and the schema of each served version. */
export interface CrdSummary {
  kind: string;
  schemas: Record<string, Schema>;
}

export interface Crd {
  spec: {
    group: string;
    names: { kind: string; plural: string };
    versions: {
      name: string;
      served: boolean;
      storage: boolean;
      subresources?: object;
      schema: { openAPIV3Schema: Schema };
    }[];
  };
}

export function getCrdName({ plural, group }: Pick<Resource, 'plural' | 'group'>): string {
  return `${plural}.${group}`;
}

export function summarizeCrd({ spec }: Crd): CrdSummary {
  const servedVersions = spec.versions.filter((version) => version.served);
  const schemaEntries = servedVersions.map(({ name, schema }) => [
    name,
    compactSchema(schema.openAPIV3Schema),
  ]);
  return { kind: spec.names.kind, schemas: Object.fromEntries(schemaEntries) };
}

/** Drops the descriptions, the merge hints, and the CEL and `oneOf` rules, which are not evaluated. */
export function compactSchema(schema: Schema): Schema {
  const { properties, required, additionalProperties, items } = schema;
  const compactedSchema: Schema = {};
  for (const keyword of VALUE_KEYWORDS)
    if (schema[keyword] !== undefined) compactedSchema[keyword] = schema[keyword];
  if (properties) compactedSchema.properties = mapValues(properties, compactSchema);
  if (required?.length) compactedSchema.required = required.toSorted();
  if (additionalProperties) compactedSchema.additionalProperties = compactSchema(additionalProperties);
  if (items) compactedSchema.items = compactSchema(items);
  return compactedSchema;
}

/** Returns the schema of the field, map entry or list item `key`, or undefined if `parent` declares none. */
export function getFieldSchema(parent: Schema | undefined, key: string | number): Schema | undefined {
  if (typeof key === 'number') return parent?.items;
  return (getOwnProperty(parent?.properties, key) as Schema | undefined) ?? parent?.additionalProperties;
}

export function getNestedSchema(schema: Schema | undefined, path: Path): Schema | undefined {
  return path.reduce(getFieldSchema, schema);
}
