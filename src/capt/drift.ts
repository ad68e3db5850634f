import { hash } from 'node:crypto';
import {
  getNestedString,
  getOwnProperty,
  isRecord,
  type JsonRecord,
  type Path,
  withNestedField,
} from '../util/json.ts';
import { diffValues, type FieldChange, isEmptyValue } from './changes.ts';
import { retainsInfrastructure, UNKNOWN_VALUE } from './workspace.ts';

/** The Workspace spec fields that a WorkspaceTemplate can set. Newer provider-terraform versions have additional fields. */
const TEMPLATED_FIELD_PATHS: Path[] = [
  ...[
    'deletionPolicy',
    'managementPolicies',
    'providerConfigRef',
    'publishConnectionDetailsTo',
    'writeConnectionSecretToRef',
  ].map((fieldName) => [fieldName]),
  ...[
    'applyArgs',
    'destroyArgs',
    'enableTerraformCLILogging',
    'entrypoint',
    'env',
    'initArgs',
    'inlineFormat',
    'module',
    'planArgs',
    'source',
    'varFiles',
    'varmap',
    'vars',
  ].map((fieldName) => ['forProvider', fieldName]),
];

/**
 * The default value of each field, serialized as JSON. A field with its default value equals an absent
 * field.
 */
const DEFAULT_JSON_BY_FIELD: JsonRecord = {
  deletionPolicy: '"Delete"',
  managementPolicies: '["*"]',
  providerConfigRef: '{"name":"default"}',
  inlineFormat: '"HCL"',
  enableTerraformCLILogging: 'false',
};

/**
 * Returns the changes from `liveSpec` to `desiredSpec`. Ignores values that are known only after apply,
 * and manual changes that retain the infrastructure on deletion.
 */
export function computeDrift(liveSpec: unknown, desiredSpec: unknown): FieldChange[] {
  const isManuallyRetained = retainsInfrastructure(liveSpec) && !retainsInfrastructure(desiredSpec);
  return diffValues(normalizeSpec(liveSpec), normalizeSpec(desiredSpec), ['spec']).filter(
    ({ path, newValue }) => {
      const isRetentionField = path[1] === 'deletionPolicy' || path[1] === 'managementPolicies';
      if (isManuallyRetained && isRetentionField) return false;
      return !JSON.stringify(newValue ?? '').includes(UNKNOWN_VALUE);
    },
  );
}

/** Equal fingerprints imply that `computeDrift` returns no changes. */
export function computeWorkspaceFingerprint(spec: unknown): string {
  return hash('sha256', JSON.stringify(normalizeSpec(spec)), 'base64url').slice(0, 22);
}

/** Returns the path of the `spec` or `spec.forProvider` field that contains the change. */
export function getChangedSpecField({ path }: FieldChange): Path {
  return path.slice(0, path[1] === 'forProvider' ? 3 : 2);
}

/** Removes default values and sorts keys. */
function normalizeSpec(spec: unknown): JsonRecord {
  let normalizedSpec: JsonRecord = { forProvider: {} };
  for (const path of TEMPLATED_FIELD_PATHS) {
    const fieldName = String(path.at(-1));
    const value = sortKeys(path.reduce(getOwnProperty, spec));
    const isDefault =
      fieldName in DEFAULT_JSON_BY_FIELD && JSON.stringify(value) === DEFAULT_JSON_BY_FIELD[fieldName];
    if (isDefault || isEmptyValue(value)) continue;
    normalizedSpec = withNestedField(
      normalizedSpec,
      path,
      Array.isArray(value) ? normalizeList(fieldName, value) : value,
    );
  }
  return normalizedSpec;
}

/** Converts `vars` and `env` to maps, because their order is insignificant, and defaults the `format` of `varFiles`. */
function normalizeList(fieldName: string, items: unknown[]): unknown {
  const toSortedMap = (keyField: string, getValue: (item: unknown) => unknown) =>
    sortKeys(Object.fromEntries(items.map((item) => [getNestedString(item, [keyField]), getValue(item)])));
  switch (fieldName) {
    case 'vars':
      return toSortedMap('key', (item) => getNestedString(item, ['value']));
    case 'env':
      return toSortedMap('name', (item) => item);
    case 'varFiles':
      return items.map((item) =>
        sortKeys(withNestedField(item, ['format'], getOwnProperty(item, 'format') ?? 'HCL')),
      );
    default:
      return items;
  }
}

function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isRecord(value)) return value;
  const sortedKeys = Object.keys(value).toSorted();
  return Object.fromEntries(sortedKeys.map((key) => [key, sortKeys(value[key])]));
}
