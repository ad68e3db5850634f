import { RE2JS } from 're2js';
import { toCelString } from './conversions.ts';
import { asIndex, asList, asString, type CelFunction, throwNoSuchOverload } from './values.ts';

// The Kubernetes CEL string and regex libraries. Indexes count code points, not UTF-16 code units.
// Patterns use RE2, which runs in linear time.

const FORMAT_SPECIFIER = /%(?:\.(\d+))?(.?)/gs;
const ESCAPE_SEQUENCES: Record<string, string> = {
  '\x07': '\\a',
  '\b': '\\b',
  '\f': '\\f',
  '\n': '\\n',
  '\r': '\\r',
  '\t': '\\t',
  '\v': '\\v',
  '"': '\\"',
  '\\': '\\\\',
};

function toCodePoints(text: unknown): string[] {
  return Array.from(asString(text));
}

function toRegex(pattern: unknown): RE2JS {
  return pattern instanceof RE2JS ? pattern : RE2JS.compile(asString(pattern));
}

function toBoundedIndex(codePoints: string[], value: unknown): number {
  const index = asIndex(value);
  if (index < 0 || index > codePoints.length) throw new Error(`index out of range: ${index}`);
  return index;
}

function getCharAt(text: unknown, index: unknown): string {
  const codePoints = toCodePoints(text);
  return codePoints[toBoundedIndex(codePoints, index)] ?? '';
}

function getSubstring(text: unknown, start: unknown, end?: unknown): string {
  const codePoints = toCodePoints(text);
  const startIndex = toBoundedIndex(codePoints, start);
  const endIndex = end === undefined ? codePoints.length : toBoundedIndex(codePoints, end);
  if (startIndex > endIndex) throw new Error(`invalid substring range: ${startIndex} is after ${endIndex}`);
  return codePoints.slice(startIndex, endIndex).join('');
}

export function findSubstringIndex(
  method: 'indexOf' | 'lastIndexOf',
  text: unknown,
  substring: unknown,
  offset?: unknown,
): bigint {
  const codePoints = toCodePoints(text);
  let codeUnitOffset: number | undefined;
  if (offset !== undefined) {
    const startIndex = asIndex(offset);
    if (startIndex < 0) throw new Error(`index out of range: ${startIndex}`);
    if (substring === '') return BigInt(startIndex);
    if (startIndex >= codePoints.length) return -1n;
    codeUnitOffset = codePoints.slice(0, startIndex).join('').length;
  }
  const codeUnitIndex = asString(text)[method](asString(substring), codeUnitOffset);
  return codeUnitIndex < 0 ? -1n : BigInt(toCodePoints(asString(text).slice(0, codeUnitIndex)).length);
}

/** A negative `limit` means unlimited. */
function splitString(text: unknown, separator: unknown, limit: unknown = -1n): string[] {
  const segments = separator === '' ? toCodePoints(text) : asString(text).split(asString(separator));
  const maxCount = asIndex(limit);
  if (maxCount < 0 || segments.length <= maxCount) return segments;
  if (maxCount === 0) return [];
  return [...segments.slice(0, maxCount - 1), segments.slice(maxCount - 1).join(asString(separator))];
}

function replaceSubstring(
  text: unknown,
  substring: unknown,
  replacement: unknown,
  limit: unknown = -1n,
): string {
  const segments =
    substring === '' ? ['', ...toCodePoints(text), ''] : asString(text).split(asString(substring));
  const segmentCount = asIndex(limit) < 0 ? segments.length : asIndex(limit) + 1;
  const replacedPrefix = segments.slice(0, segmentCount).join(asString(replacement));
  return [replacedPrefix, ...segments.slice(segmentCount)].join(asString(substring));
}

function trimWhitespace(text: unknown): string {
  const codePoints = toCodePoints(text);
  const isNonWhitespace = (codePoint: string) => !/\p{White_Space}/u.test(codePoint);
  return codePoints
    .slice(codePoints.findIndex(isNonWhitespace), codePoints.findLastIndex(isNonWhitespace) + 1)
    .join('');
}

function quoteString(text: unknown): string {
  const escapedCodePoints = toCodePoints(text).map((codePoint) => ESCAPE_SEQUENCES[codePoint] ?? codePoint);
  return `"${escapedCodePoints.join('')}"`;
}

function matchesPattern(text: unknown, pattern: unknown): boolean {
  return toRegex(pattern).test(asString(text));
}

function findAllMatches(text: unknown, pattern: unknown, limit: unknown = -1n): string[] {
  const matcher = toRegex(pattern).matcher(asString(text));
  const matches: string[] = [];
  let previousEndIndex = -1;
  while (matches.length !== asIndex(limit) && matcher.find()) {
    // Go omits an empty match that is adjacent to the previous match.
    if (matcher.end() !== previousEndIndex) matches.push(matcher.group() ?? '');
    previousEndIndex = matcher.end();
  }
  return matches;
}

/** Throws if `template` contains an unsupported format specifier. */
export function validateFormatString(template: string): void {
  for (const [specifier, , verb = ''] of template.matchAll(FORMAT_SPECIFIER)) {
    if (!/^[sdf%]$/.test(verb)) throw new Error(`format() supports %s, %d and %f, but not ${specifier}`);
  }
}

function formatString(template: unknown, args: unknown): string {
  validateFormatString(asString(template));
  const remainingArgs = [...asList(args)];
  return asString(template).replace(FORMAT_SPECIFIER, (_, precision: string | undefined, verb: string) => {
    if (verb === '%') return '%';
    if (remainingArgs.length === 0) return throwNoSuchOverload('an argument for each format specifier');
    const value = remainingArgs.shift();
    if (verb === 'd') return typeof value === 'bigint' ? String(value) : throwNoSuchOverload('an int for %d');
    if (verb === 's') return formatValue(value);
    if (typeof value !== 'number') return throwNoSuchOverload('a double for %f');
    const digitCount = Number(precision ?? 6);
    return value.toLocaleString('en-US', {
      minimumFractionDigits: digitCount,
      maximumFractionDigits: digitCount,
      roundingMode: 'halfEven',
    });
  });
}

/** Formats the argument of a `%s` specifier. */
function formatValue(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return `[${value.map(formatNestedValue).join(', ')}]`;
  if (value instanceof Map) {
    const entries = [...value].map(([key, item]) => `${formatNestedValue(key)}:${formatNestedValue(item)}`);
    return `{${entries.toSorted().join(', ')}}`;
  }
  return toCelString(value);
}

/** Inside a list or map, a string is quoted and a double has six fractional digits. */
function formatNestedValue(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  return typeof value === 'number' ? value.toFixed(6) : formatValue(value);
}

export const STRING_FUNCTIONS: Record<string, CelFunction> = {
  '.charAt/1': getCharAt,
  '.format/1': formatString,
  '.lowerAscii/0': (text) => asString(text).replace(/[A-Z]+/g, (match) => match.toLowerCase()),
  '.upperAscii/0': (text) => asString(text).replace(/[a-z]+/g, (match) => match.toUpperCase()),
  '.replace/2': replaceSubstring,
  '.replace/3': replaceSubstring,
  '.split/1': splitString,
  '.split/2': splitString,
  '.substring/1': getSubstring,
  '.substring/2': getSubstring,
  '.trim/0': trimWhitespace,
  '.indexOf/2': (text, substring, offset) => findSubstringIndex('indexOf', text, substring, offset),
  '.lastIndexOf/2': (text, substring, offset) => findSubstringIndex('lastIndexOf', text, substring, offset),
  'strings.quote/1': quoteString,
};

/** Functions whose second operand is an RE2 pattern. */
export const REGEX_FUNCTIONS: Record<string, CelFunction> = {
  'matches/2': matchesPattern,
  '.matches/1': matchesPattern,
  '.find/1': (text, pattern) => findAllMatches(text, pattern, 1n)[0] ?? '',
  '.findAll/1': findAllMatches,
  '.findAll/2': findAllMatches,
};
