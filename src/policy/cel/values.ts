import { Optional } from '@marcbachmann/cel-js';
import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';

// cel-js represents a CEL int as a BigInt, a double as a number, and a map as a Map.

/** Implements a CEL function. For a method, the first argument is the receiver. */
export type CelFunction = (...args: unknown[]) => unknown;

export function throwNoSuchOverload(expectedType: string): never {
  throw new Error(`no such overload: expected ${expectedType}`);
}

export function asString(value: unknown): string {
  return typeof value === 'string' ? value : throwNoSuchOverload('a string');
}

export function asIndex(value: unknown): number {
  return typeof value === 'bigint' ? Number(value) : throwNoSuchOverload('an int');
}

export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : throwNoSuchOverload('a list');
}

export function asOptional(value: unknown): Optional {
  return value instanceof Optional ? value : throwNoSuchOverload('an optional');
}

function toNumeric(value: unknown): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  return value instanceof UnsignedInt ? value.value : undefined;
}

/** Compares int, uint and double by value. Values of any other two types are unequal, without an error. */
export function isEqual(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left === 'string' || left === null || right === null) return false;
  const leftNumber = toNumeric(left);
  const rightNumber = toNumeric(right);
  // Loose equality compares a BigInt with a number by value.
  // oxlint-disable-next-line eqeqeq
  if (leftNumber !== undefined && rightNumber !== undefined) return leftNumber == rightNumber;
  if (Array.isArray(left) && Array.isArray(right)) {
    return left.length === right.length && left.every((item, index) => isEqual(item, right[index]));
  }
  if (left instanceof Map && right instanceof Map) {
    return (
      left.size === right.size &&
      [...left].every(([key, value]) => right.has(key) && isEqual(value, right.get(key)))
    );
  }
  if (left instanceof Optional && right instanceof Optional)
    return isEqual(left.orValue(undefined), right.orValue(undefined));
  if (left instanceof Uint8Array && right instanceof Uint8Array) return Buffer.compare(left, right) === 0;
  return isSameTimeType(left, right) && Number(left) === Number(right);
}

/** Tests membership in a list's items or a map's keys. */
export function containsValue(container: unknown, searchValue: unknown): boolean {
  if (container instanceof Map) return container.get(searchValue) !== undefined;
  return asList(container).some((item) => isEqual(item, searchValue));
}

/** Comparator for CEL values. Strings are ordered by their UTF-8 bytes. */
export function compareValues(left: unknown, right: unknown): number {
  if (typeof left === 'string' && typeof right === 'string')
    return Buffer.compare(Buffer.from(left), Buffer.from(right));
  if (isSameTimeType(left, right) || (typeof left === 'boolean' && typeof right === 'boolean'))
    return Number(left) - Number(right);
  const leftNumber = toNumeric(left);
  const rightNumber = toNumeric(right);
  if (leftNumber === undefined || rightNumber === undefined) return throwNoSuchOverload('comparable values');
  return Number(leftNumber > rightNumber) - Number(leftNumber < rightNumber);
}

function isSameTimeType(left: unknown, right: unknown): boolean {
  return [Date, Duration].some((type) => left instanceof type && right instanceof type);
}
