import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { getNestedArray, getOwnProperty, isRecord, type JsonRecord } from '../util/json.ts';

// Conversions for the kustomize options that a Flux Kustomization and an Argo CD Application have in common.

/** Returns `options.components`, without missing paths if `options.ignoreMissingComponents` is set. */
export function getComponents(options: unknown, directory: string): unknown[] {
  const shouldIgnoreMissing = getOwnProperty(options, 'ignoreMissingComponents') === true;
  return getNestedArray(options, ['components']).filter(
    (path) => !shouldIgnoreMissing || existsSync(join(directory, String(path))),
  );
}

/** Returns the kustomization `labels` field that adds `pairs` to the metadata of every object. */
export function toLabelsField(pairs: unknown): JsonRecord[] {
  return isRecord(pairs) ? [{ pairs }] : [];
}

export function omitEmptyFields(fields: JsonRecord): JsonRecord {
  return Object.fromEntries(
    Object.entries(fields).filter(([, value]) => Object.keys(value ?? {}).length > 0),
  );
}
