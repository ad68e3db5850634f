export type JsonRecord = Record<string, unknown>;
export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is JsonRecord {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * Ignores inherited properties, because `constructor` and `__proto__` are valid keys in user-supplied
 * maps.
 */
export function getOwnProperty(parent: unknown, key: string | number): unknown {
  if (typeof parent !== 'object' || parent === null || !Object.hasOwn(parent, key)) return undefined;
  return (parent as JsonRecord)[key];
}

export function getNestedField(root: unknown, path: Path): unknown {
  let value = root;
  for (const key of path) value = getOwnProperty(value, key);
  return value;
}

/** Returns `''` if the field is missing or is not a string. */
export function getNestedString(root: unknown, path: Path): string {
  const value = getNestedField(root, path);
  return typeof value === 'string' ? value : '';
}

/** Returns `[]` if the field is missing or is not an array. */
export function getNestedArray(root: unknown, path: Path): unknown[] {
  const value = getNestedField(root, path);
  return Array.isArray(value) ? value : [];
}

/** Returns `[]` if the field is missing or is not an object. */
export function getNestedKeys(root: unknown, path: Path): string[] {
  const value = getNestedField(root, path);
  return isRecord(value) ? Object.keys(value) : [];
}

/** Treats `__proto__` as a data property, so that user-supplied keys cannot change the prototype. */
export function setOwnProperty(parent: JsonRecord, key: string, value: unknown): void {
  if (key !== '__proto__') parent[key] = value;
  else Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
}

/**
 * Returns a copy of `root` with `value` at `path`, or without the field if `value` is undefined.
 * Unchanged subtrees are shared with `root`.
 */
export function withNestedField<T>(root: T, path: Path, value: unknown, depth = 0): T {
  const key = path[depth];
  if (key === undefined) return value as T;
  const replacement = withNestedField(getOwnProperty(root, key), path, value, depth + 1);
  if (Array.isArray(root) && typeof key === 'number') return root.with(key, replacement) as T;
  const copy: JsonRecord = isRecord(root) ? { ...root } : {};
  if (replacement === undefined) delete copy[key];
  else setOwnProperty(copy, String(key), replacement);
  return copy as T;
}

/** Replaces the error of `JSON.parse`, which quotes input that may contain Terraform source or a token. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new SyntaxError('the body is not valid JSON');
  }
}

export function mapValues<T, U>(record: Record<string, T>, transform: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, transform(value)]));
}

/** Returns undefined for invalid JSON, such as an annotation that a client has overwritten. */
export function tryParseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}
