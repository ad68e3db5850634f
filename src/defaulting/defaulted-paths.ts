import { DEFAULTED_PATHS_ANNOTATION } from '../capt/annotations.ts';
import { getAnnotation, type KubeObject, withAnnotation } from '../kube/objects.ts';
import {
  getOwnProperty,
  isRecord,
  type JsonRecord,
  type Path,
  setOwnProperty,
  tryParseJson,
} from '../util/json.ts';
import { parsePointer, toPointer } from '../util/json-pointer.ts';

// `DEFAULTED_PATHS_ANNOTATION` is a JSON array of JSON Pointers, relative to `spec.template.spec`.
// It contains no values, so a forged annotation cannot change a spec.

/** Returns undefined if the annotation is missing or malformed. */
export function getDefaultedPaths(object: KubeObject): Path[] | undefined {
  const pointers = tryParseJson(getAnnotation(object, DEFAULTED_PATHS_ANNOTATION));
  const isValid = Array.isArray(pointers) && pointers.every((pointer) => typeof pointer === 'string');
  return isValid ? pointers.map(parsePointer) : undefined;
}

export function withDefaultedPaths(object: KubeObject, paths: Path[]): KubeObject {
  const pointers = [...new Set(paths.map(toPointer))].toSorted();
  return withAnnotation(object, DEFAULTED_PATHS_ANNOTATION, JSON.stringify(pointers));
}

/** Adds the fields of `defaults` that `value` lacks. Maps are merged recursively, and lists are atomic. */
export function mergeDefaults(value: unknown, defaults: unknown): unknown {
  if (!isRecord(defaults)) return value ?? defaults;
  if (value !== undefined && value !== null && !isRecord(value)) return value;
  let mergedRecord: JsonRecord | undefined;
  for (const [key, fieldDefault] of Object.entries(defaults)) {
    const fieldValue = getOwnProperty(value, key);
    const mergedValue = mergeDefaults(fieldValue, fieldDefault);
    if (mergedValue !== fieldValue) setOwnProperty((mergedRecord ??= { ...value }), key, mergedValue);
  }
  return mergedRecord ?? value;
}

/** Returns the paths of the scalars and lists that `mergeDefaults` added to `originalValue`. */
export function findAddedPaths(originalValue: unknown, mergedValue: unknown, path: Path = []): Path[] {
  if (originalValue === mergedValue) return [];
  if (!isRecord(mergedValue)) return [path];
  return Object.entries(mergedValue).flatMap(([key, fieldValue]) =>
    findAddedPaths(getOwnProperty(originalValue, key), fieldValue, [...path, key]),
  );
}

/** Returns a copy of `source` with only the scalars and lists at `paths`. */
export function pickPaths(source: unknown, paths: Path[]): unknown {
  if (paths.some((path) => path.length === 0)) return isRecord(source) ? undefined : source;
  if (!isRecord(source)) return undefined;
  const result: JsonRecord = {};
  for (const [key, keyPaths] of Map.groupBy(paths, (path) => String(path[0]))) {
    const relativePaths = keyPaths.map((path) => path.slice(1));
    const value = pickPaths(getOwnProperty(source, key), relativePaths);
    if (value !== undefined) setOwnProperty(result, key, value);
  }
  return result;
}

/** The inverse of `mergeDefaults`: removes the fields of `value` that equal those of `defaults`. */
export function omitUnchanged(value: unknown, defaults: unknown): unknown {
  if (!isRecord(value) || !isRecord(defaults))
    return JSON.stringify(value) === JSON.stringify(defaults) ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, fieldValue]) => [key, omitUnchanged(fieldValue, getOwnProperty(defaults, key))])
    .filter(([, fieldValue]) => fieldValue !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
