import { Optional } from '@marcbachmann/cel-js';
import { asList, asOptional, compareValues, throwNoSuchOverload } from './values.ts';

// The variable-binding macros of Kubernetes CEL that cel-js does not implement.

/** Evaluates an expression argument of a macro, with the macro's variables bound to `values`. */
export type MacroBody = (...values: unknown[]) => unknown;

export interface BindingMacro {
  /** The number of leading arguments that are variable names. The remaining arguments are expressions. */
  variableCount: number;
  evaluate(receiver: unknown, ...bodies: MacroBody[]): unknown;
}

/** Returns the key-value pairs of a map, or the index-item pairs of a list. */
function getEntries(collection: unknown): [unknown, unknown][] {
  if (collection instanceof Map) return [...collection];
  return asList(collection).map((item, index) => [BigInt(index), item]);
}

function asBoolean(value: unknown): boolean {
  return typeof value === 'boolean' ? value : throwNoSuchOverload('a bool');
}

/** As with `&&` and `||`, an error propagates only if no entry evaluates to `shortCircuitValue`. */
function createQuantifier({ shortCircuitValue }: { shortCircuitValue: boolean }): BindingMacro {
  return {
    variableCount: 2,
    evaluate(collection: unknown, predicate: MacroBody) {
      let firstError: unknown;
      for (const entry of getEntries(collection)) {
        try {
          if (asBoolean(predicate(...entry)) === shortCircuitValue) return shortCircuitValue;
        } catch (error) {
          firstError ??= error;
        }
      }
      if (firstError) throw firstError;
      return !shortCircuitValue;
    },
  };
}

/** `bodies` is `[transform]` or `[predicate, transform]`. */
function transformEntries(collection: unknown, bodies: MacroBody[]): [unknown, unknown][] {
  const [transform, predicate] = bodies.toReversed() as [MacroBody, MacroBody?];
  return getEntries(collection)
    .filter((entry) => !predicate || asBoolean(predicate(...entry)))
    .map(([key, value]) => [key, transform(key, value)]);
}

const EXISTS_ONE: BindingMacro = {
  variableCount: 2,
  evaluate: (collection, predicate) =>
    getEntries(collection).filter((entry) => asBoolean(predicate(...entry))).length === 1,
};
const TRANSFORM_LIST: BindingMacro = {
  variableCount: 2,
  evaluate: (collection, ...bodies) => transformEntries(collection, bodies).map(([, item]) => item),
};
const TRANSFORM_MAP: BindingMacro = {
  variableCount: 2,
  evaluate: (collection, ...bodies) => new Map(transformEntries(collection, bodies)),
};

function flatMapOptional(receiver: unknown, body: MacroBody): Optional {
  const optional = asOptional(receiver);
  return optional.hasValue() ? asOptional(body(optional.value())) : optional;
}

function sortByKey(list: unknown, getSortKey: MacroBody): unknown[] {
  return asList(list)
    .map((item) => ({ item, key: getSortKey(item) }))
    .toSorted((left, right) => compareValues(left.key, right.key))
    .map(({ item }) => item);
}

export const BINDING_MACROS: Record<string, BindingMacro> = {
  '.all/3': createQuantifier({ shortCircuitValue: false }),
  '.exists/3': createQuantifier({ shortCircuitValue: true }),
  '.existsOne/3': EXISTS_ONE,
  '.exists_one/3': EXISTS_ONE,
  '.transformList/3': TRANSFORM_LIST,
  '.transformList/4': TRANSFORM_LIST,
  '.transformMap/3': TRANSFORM_MAP,
  '.transformMap/4': TRANSFORM_MAP,
  '.sortBy/2': { variableCount: 1, evaluate: sortByKey },
  '.optFlatMap/2': { variableCount: 1, evaluate: flatMapOptional },
  '.optMap/2': {
    variableCount: 1,
    evaluate: (receiver, body) => flatMapOptional(receiver, (value) => Optional.of(body(value))),
  },
};
