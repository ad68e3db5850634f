import { Duration, UnsignedInt } from '@marcbachmann/cel-js/evaluator';
import { asString, type CelFunction } from './values.ts';

// Type conversions with cel-go's semantics. cel-js uses JavaScript's, in which `int('')` is 0.

const DOUBLE_PATTERN = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const TIMESTAMP_PATTERN =
  /^(\d{4}-\d\d-\d\d)T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)$/;
const DURATION_COMPONENT_PATTERN = /(?=\.?\d)(\d{0,19})(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/gy;
const NANOSECONDS_PER_SECOND = 10n ** 9n;
const NANOSECONDS_BY_UNIT: Record<string, bigint> = {
  ns: 1n,
  us: 1000n,
  µs: 1000n,
  μs: 1000n,
  ms: 10n ** 6n,
  s: NANOSECONDS_PER_SECOND,
  m: 60n * NANOSECONDS_PER_SECOND,
  h: 3600n * NANOSECONDS_PER_SECOND,
};

function throwConversionError(type: string): never {
  throw new Error(`type conversion error to ${type}`);
}

function toInteger(value: unknown, type: 'int' | 'uint'): bigint {
  const integer = toUnboundedInteger(value, type);
  const wrappedInteger = type === 'int' ? BigInt.asIntN(64, integer) : BigInt.asUintN(64, integer);
  return wrappedInteger === integer ? integer : throwConversionError(type);
}

function toUnboundedInteger(value: unknown, type: 'int' | 'uint'): bigint {
  if (typeof value === 'bigint') return value;
  if (value instanceof UnsignedInt) return value.value;
  if (typeof value === 'number' && Number.isFinite(value)) return BigInt(Math.trunc(value));
  if (value instanceof Date && type === 'int') return BigInt(Math.floor(value.getTime() / 1000));
  const pattern = type === 'int' ? /^[-+]?\d{1,40}$/ : /^\d{1,40}$/;
  return typeof value === 'string' && pattern.test(value) ? BigInt(value) : throwConversionError(type);
}

function toDouble(value: unknown): number {
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  if (value instanceof UnsignedInt) return Number(value.value);
  if (typeof value !== 'string') return throwConversionError('double');
  if (/^[-+]?inf(?:inity)?$/i.test(value)) return value.startsWith('-') ? -Infinity : Infinity;
  if (/^nan$/i.test(value)) return NaN;
  return DOUBLE_PATTERN.test(value) && Number.isFinite(Number(value))
    ? Number(value)
    : throwConversionError('double');
}

function toTimestamp(value: unknown): Date {
  if (value instanceof Date) return value;
  if (typeof value === 'bigint') return new Date(Number(value) * 1000);
  const date = typeof value === 'string' ? TIMESTAMP_PATTERN.exec(value)?.[1] : undefined;
  // `Date` normalizes February 30 to March instead of rejecting the date.
  const isValidDate = date !== undefined && new Date(date).toJSON()?.startsWith(date);
  return isValidDate ? new Date(value as string) : throwConversionError('timestamp');
}

function toDuration(value: unknown): Duration {
  if (value instanceof Duration) return value;
  const unsignedText = asString(value).replace(/^[-+]/, '');
  const components = unsignedText.matchAll(DURATION_COMPONENT_PATTERN);
  let nanoseconds = 0n;
  let parsedLength = unsignedText === '0' ? 1 : 0;
  for (const [component, integerPart = '', fractionPart = '', unit = ''] of components) {
    const fractionDigits = fractionPart.slice(0, 18);
    const scale = 10n ** BigInt(fractionDigits.length);
    nanoseconds += (BigInt(integerPart + fractionDigits) * (NANOSECONDS_BY_UNIT[unit] as bigint)) / scale;
    parsedLength += component.length;
  }
  if (parsedLength === 0 || parsedLength < unsignedText.length || nanoseconds >= 2n ** 63n)
    return throwConversionError('duration');
  const signedNanoseconds = asString(value).startsWith('-') ? -nanoseconds : nanoseconds;
  return new Duration(
    signedNanoseconds / NANOSECONDS_PER_SECOND,
    Number(signedNanoseconds % NANOSECONDS_PER_SECOND),
  );
}

export function toCelString(value: unknown): string {
  if (typeof value === 'number') return formatDouble(value);
  if (typeof value === 'string' || typeof value === 'bigint' || typeof value === 'boolean')
    return String(value);
  if (value instanceof UnsignedInt) return String(value.value);
  if (value instanceof Duration) return `${Number(value) / 1000}s`;
  if (value instanceof Date) return value.toISOString().replace(/\.?0*Z$/, 'Z');
  if (value instanceof Uint8Array) return new TextDecoder('utf-8', { fatal: true }).decode(value);
  return throwConversionError('string');
}

/** Formats `value` like Go's `%g`. */
function formatDouble(value: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  const needsExponent = value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e6);
  return needsExponent ? value.toExponential().replace(/e([-+])(\d)$/, 'e$10$2') : String(value);
}

export const CONVERSIONS: Record<string, CelFunction> = {
  'int/1': (value) => toInteger(value, 'int'),
  'uint/1': (value) => new UnsignedInt(toInteger(value, 'uint')),
  'double/1': toDouble,
  'string/1': toCelString,
  'timestamp/1': toTimestamp,
  'duration/1': toDuration,
};
