import { compactSchema, type Crd, getCrdName, type Schema } from '../kube/crd.ts';
import { quote } from '../util/text.ts';

// The codec for crd-table.json. CRD schemas are flattened to one row per field, so a field that is
// identical in all versions is stored once and a new CAPT release produces a short diff.
//
// A schema version is one API version of one CAPT version, such as `0.4/v1beta1`.

type VersionMetadata = Omit<Crd['spec']['versions'][number], 'name' | 'served' | 'schema'> & { kind: string };
type FieldSchema = Omit<Schema, 'required'> & { required?: true };

/** `schemaVersions` is omitted if the field exists in all schema versions of the CRD. */
type FieldRow = [path: string, schema: FieldSchema, schemaVersions?: string[]];

/** Entries by CRD name. The keys of `editions` are schema versions. */
export type CrdTable = Record<string, { editions: Record<string, VersionMetadata>; fields: FieldRow[] }>;

const ITEMS_SEGMENT = '[]';
const ADDITIONAL_PROPERTIES_SEGMENT = '*';

/** Returns the CAPT versions in `table`, oldest first. */
export function listCaptVersions(table: CrdTable): string[] {
  const schemaVersions = Object.values(table).flatMap((entry) => Object.keys(entry.editions));
  const captVersions = new Set(schemaVersions.map((schemaVersion) => schemaVersion.split('/')[0] as string));
  return [...captVersions].toSorted(compareVersions);
}

/** Rebuilds the CRDs of `captVersion`, without descriptions. */
export function decodeCrdTable(table: CrdTable, captVersion: string): Crd[] {
  return Object.entries(table).flatMap(([crdName, { editions: metadataByVersion, fields }]) => {
    const versionEntries = Object.entries(metadataByVersion).filter(([schemaVersion]) =>
      schemaVersion.startsWith(`${captVersion}/`),
    );
    const kind = versionEntries[0]?.[1].kind;
    if (!kind) return [];

    const versions = versionEntries.map(([schemaVersion, { storage, subresources }]) => {
      const rows = fields.filter(([, , schemaVersions]) => schemaVersions?.includes(schemaVersion) ?? true);
      return {
        name: schemaVersion.slice(captVersion.length + 1),
        served: true,
        storage,
        ...(subresources && { subresources }),
        schema: { openAPIV3Schema: unflattenSchema(rows) },
      };
    });
    const [plural = '', ...groupSegments] = crdName.split('.');
    return [{ spec: { group: groupSegments.join('.'), names: { kind, plural }, versions } }];
  });
}

/** The inverse of `decodeCrdTable`. */
export function encodeCrdTable(crdsByCaptVersion: Record<string, Crd[]>): CrdTable {
  const flattenedVersions = Object.keys(crdsByCaptVersion)
    .toSorted(compareVersions)
    .flatMap((captVersion) =>
      (crdsByCaptVersion[captVersion] ?? []).flatMap((crd) => flattenCrd(captVersion, crd)),
    );
  const versionsByCrdName = Map.groupBy(flattenedVersions, ({ crdName }) => crdName);
  const tableEntries = Array.from(versionsByCrdName, ([crdName, versions]) => {
    const schemaVersionsByRowJson = new Map<string, string[]>();
    for (const { schemaVersion, rows } of versions) {
      for (const row of rows)
        schemaVersionsByRowJson.getOrInsert(JSON.stringify(row), []).push(schemaVersion);
    }
    const fields = Array.from(schemaVersionsByRowJson, ([rowJson, schemaVersions]) => {
      const row = JSON.parse(rowJson) as FieldRow;
      return schemaVersions.length === versions.length ? row : [...row, schemaVersions];
    });
    const metadataByVersion = Object.fromEntries(
      versions.map(({ schemaVersion, metadata }) => [schemaVersion, metadata]),
    );
    return [crdName, { editions: metadataByVersion, fields: fields.toSorted(compareByFirstElement) }];
  });
  return Object.fromEntries(tableEntries.toSorted(compareByFirstElement));
}

function flattenCrd(captVersion: string, { spec: { group, names, versions } }: Crd) {
  return versions
    .filter(({ served }) => served)
    .map(({ name, storage, subresources, schema }) => ({
      crdName: getCrdName({ ...names, group }),
      schemaVersion: `${captVersion}/${name}`,
      metadata: { kind: names.kind, storage, ...(subresources && { subresources }) },
      rows: flattenSchema(compactSchema(schema.openAPIV3Schema), []),
    }));
}

function flattenSchema(
  { properties, required, items, additionalProperties }: Schema,
  path: string[],
): FieldRow[] {
  const childSchemas = {
    ...properties,
    [ITEMS_SEGMENT]: items,
    [ADDITIONAL_PROPERTIES_SEGMENT]: additionalProperties,
  };
  return Object.entries(childSchemas).flatMap(([key, schema]): FieldRow[] => {
    if (!schema) return [];
    if (key.includes('.')) throw new Error(`cannot encode field ${quote(key)}: the name contains a dot`);
    const {
      properties: _properties,
      required: _required,
      items: _items,
      additionalProperties: _additionalProperties,
      ...keywords
    } = schema;
    const row: FieldRow = [
      [...path, key].join('.'),
      { ...keywords, ...(required?.includes(key) && { required: true }) },
    ];
    return [row, ...flattenSchema(schema, [...path, key])];
  });
}

/** `rows` must be sorted by path, so that each parent precedes its children. */
function unflattenSchema(rows: FieldRow[]): Schema {
  const rootSchema: Schema = { type: 'object' };
  const schemasByPath = new Map([['', rootSchema]]);
  for (const [path, { required, ...schema }] of rows) {
    const dotIndex = path.lastIndexOf('.');
    const parentSchema = schemasByPath.get(path.slice(0, Math.max(0, dotIndex))) as Schema;
    const key = path.slice(dotIndex + 1);
    schemasByPath.set(path, schema);
    if (key === ITEMS_SEGMENT) parentSchema.items = schema;
    else if (key === ADDITIONAL_PROPERTIES_SEGMENT) parentSchema.additionalProperties = schema;
    else (parentSchema.properties ??= {})[key] = schema;
    if (required) (parentSchema.required ??= []).push(key);
  }
  return rootSchema;
}

/** Compares numerically, so that 0.10 sorts after 0.9. */
function compareVersions(left: string, right: string): number {
  const padNumbers = (version: string) => version.replace(/\d+/g, (digits) => digits.padStart(4, '0'));
  return padNumbers(left) < padNumbers(right) ? -1 : 1;
}

function compareByFirstElement([left]: unknown[], [right]: unknown[]): number {
  if (left === right) return 0;
  return (left as string) < (right as string) ? -1 : 1;
}
