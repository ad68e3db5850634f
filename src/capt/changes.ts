import type { KubeObject } from '../kube/objects.ts';
import { getOwnProperty, isRecord, type Path } from '../util/json.ts';
import { isStructPath } from './field-path.ts';
import { MACHINE_TEMPLATE } from './kinds.ts';
import { withReferenceNamespace } from './reference-namespace.ts';

export interface FieldChange {
  path: Path;
  oldValue: unknown;
  newValue: unknown;
}

export function isEmptyValue(value: unknown): boolean {
  if (value === undefined || value === null || value === '') return true;
  return typeof value === 'object' && Object.keys(value).length === 0;
}

/** Compares semantically: an omitted reference namespace equals `namespace`, and an empty field equals an absent field. */
export function diffMachineTemplateSpecs(
  oldObject: KubeObject,
  newObject: KubeObject,
  namespace: string,
): FieldChange[] {
  const getDefaultedSpec = (object: KubeObject) =>
    withReferenceNamespace(MACHINE_TEMPLATE, object, namespace).spec;
  return diffValues(getDefaultedSpec(oldObject), getDefaultedSpec(newObject), ['spec']);
}

export function diffValues(oldValue: unknown, newValue: unknown, path: Path): FieldChange[] {
  const changes: FieldChange[] = [];
  collectChanges(oldValue, newValue, path, changes);
  return changes;
}

function collectChanges(oldValue: unknown, newValue: unknown, path: Path, changes: FieldChange[]): void {
  const keys = getComparableKeys(oldValue, newValue);
  if (keys === undefined) {
    if (!isEmptyValue(oldValue) || !isEmptyValue(newValue)) changes.push({ path, oldValue, newValue });
    return;
  }
  // In a map such as `tags`, an empty value differs from an absent key. Any path that is not a known struct
  // is treated as a map.
  const isPresenceSignificant = !isStructPath(path);
  for (const key of keys) {
    const oldChild = getOwnProperty(oldValue, key);
    const newChild = getOwnProperty(newValue, key);
    if (oldChild === newChild) continue;
    if (isPresenceSignificant && (oldChild === undefined || newChild === undefined)) {
      changes.push({ path: [...path, key], oldValue: oldChild, newValue: newChild });
    } else {
      collectChanges(oldChild, newChild, [...path, key], changes);
    }
  }
}

/** Returns the union of the keys of two records or two arrays, either of which may be absent. Otherwise returns undefined. */
function getComparableKeys(oldValue: unknown, newValue: unknown): Iterable<string | number> | undefined {
  // An absent value is replaced with the other value, which adds no keys to the union.
  const oldContainer = oldValue ?? newValue;
  const newContainer = newValue ?? oldValue;
  if (Array.isArray(oldContainer) && Array.isArray(newContainer))
    return (oldContainer.length > newContainer.length ? oldContainer : newContainer).keys();
  if (!isRecord(oldContainer) || !isRecord(newContainer)) return undefined;
  const keys = Object.keys(oldContainer);
  for (const key of Object.keys(newContainer)) if (!Object.hasOwn(oldContainer, key)) keys.push(key);
  return keys;
}
