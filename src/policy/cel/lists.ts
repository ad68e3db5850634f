import { Optional } from '@marcbachmann/cel-js';
import { findSubstringIndex } from './strings.ts';
import {
  asIndex,
  asList,
  type CelFunction,
  compareValues,
  containsValue,
  isEqual,
  throwNoSuchOverload,
} from './values.ts';

// The Kubernetes CEL list, set and optional libraries.

const MAX_RANGE_LENGTH = 1_000_000;

function containsAll(list: unknown, sublist: unknown): boolean {
  return asList(sublist).every((item) => containsValue(asList(list), item));
}

function findItemIndex(method: 'indexOf' | 'lastIndexOf', receiver: unknown, searchValue: unknown): bigint {
  if (typeof receiver === 'string') return findSubstringIndex(method, receiver, searchValue);
  const matchFlags = asList(receiver).map((item) => isEqual(item, searchValue));
  return BigInt(matchFlags[method](true));
}

/** Returns the maximum if `sign` is 1, and the minimum if `sign` is -1. */
function findExtremum(list: unknown, sign: 1 | -1): unknown {
  const items = asList(list);
  if (items.length === 0) throw new Error('the list is empty');
  return items.reduce((extremum, item) => (sign * compareValues(item, extremum) > 0 ? item : extremum));
}

function sumList(list: unknown): bigint | number {
  const items = asList(list);
  if (items.every((item) => typeof item === 'bigint')) return items.reduce((sum, item) => sum + item, 0n);
  if (items.every((item) => typeof item === 'number')) return items.reduce((sum, item) => sum + item, 0);
  return throwNoSuchOverload('a list of ints, or of doubles');
}

function sliceList(list: unknown, start: unknown, end: unknown): unknown[] {
  const items = asList(list);
  const startIndex = asIndex(start);
  const endIndex = asIndex(end);
  if (startIndex < 0 || startIndex > endIndex || endIndex > items.length)
    throw new Error(`cannot slice(${startIndex}, ${endIndex})`);
  return items.slice(startIndex, endIndex);
}

function flattenList(list: unknown, depth: unknown = 1n): unknown[] {
  if (asIndex(depth) < 0) return throwNoSuchOverload('a depth of 0 or more');
  return asList(list).flat(asIndex(depth));
}

function removeDuplicates(list: unknown): unknown[] {
  const items = asList(list);
  return items.filter((item, index) => items.findIndex((candidate) => isEqual(candidate, item)) === index);
}

function createRange(count: unknown): bigint[] {
  const length = asIndex(count);
  if (length > MAX_RANGE_LENGTH)
    throw new Error(`lists.range(${length}) exceeds the limit of ${MAX_RANGE_LENGTH} items`);
  return Array.from({ length }, (_, index) => BigInt(index));
}

function isSorted(list: unknown): boolean {
  const items = asList(list);
  return items.every((item, index) => index === 0 || compareValues(items[index - 1], item) <= 0);
}

function isZeroValue(value: unknown): boolean {
  return [null, false, '', 0n, [], new Map()].some((zeroValue) => isEqual(zeroValue, value));
}

export const LIST_FUNCTIONS: Record<string, CelFunction> = {
  '.indexOf/1': (receiver, searchValue) => findItemIndex('indexOf', receiver, searchValue),
  '.lastIndexOf/1': (receiver, searchValue) => findItemIndex('lastIndexOf', receiver, searchValue),
  '.isSorted/0': isSorted,
  '.min/0': (list) => findExtremum(list, -1),
  '.max/0': (list) => findExtremum(list, 1),
  '.sum/0': sumList,
  '.slice/2': sliceList,
  '.flatten/0': flattenList,
  '.flatten/1': flattenList,
  '.reverse/0': (list) => asList(list).toReversed(),
  '.sort/0': (list) => asList(list).toSorted(compareValues),
  '.distinct/0': removeDuplicates,
  '.first/0': (list) => Optional.of(asList(list)[0]),
  '.last/0': (list) => Optional.of(asList(list).at(-1)),
  'lists.range/1': createRange,
  'sets.contains/2': containsAll,
  'sets.equivalent/2': (left, right) => containsAll(left, right) && containsAll(right, left),
  'sets.intersects/2': (left, right) => asList(left).some((item) => containsValue(asList(right), item)),
  'optional.ofNonZeroValue/1': (value) => Optional.of(isZeroValue(value) ? undefined : value),
};
