// kubectl parses YAML with go-yaml v2, which implements neither YAML 1.1 nor 1.2: `yes` is a boolean and
// `010` is 8, but `1:30` and dates are strings, `1e3` is a number, and an unknown tag is ignored.

const NUMBER_PREFIX = /^[-+.\d]/;
const INTEGER = /^[-+]?(?:0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+)$/;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;
const NON_FINITE_NUMBER = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const TRUE_LITERALS = new Set('y Y yes Yes YES on On ON true True TRUE'.split(' '));
const FALSE_LITERALS = new Set('n N no No NO off Off OFF false False FALSE'.split(' '));
const NULL_LITERALS = new Set(['', '~', 'null', 'Null', 'NULL']);
const MAX_LITERAL_LENGTH = 'false'.length;

/** Matches both spellings of a standard tag, such as `!!int` and `!<tag:yaml.org,2002:int>`. */
const STANDARD_TAG = /^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/;

/** Returns the value of an unquoted scalar that has no tag. */
export function resolvePlainScalar(text: string): unknown {
  if (text.length <= MAX_LITERAL_LENGTH) {
    if (NULL_LITERALS.has(text)) return null;
    const booleanValue = parseBoolean(text);
    if (booleanValue !== undefined) return booleanValue;
  }
  return parseNumber(text) ?? text;
}

/**
 * Returns the value of a scalar with an explicit `tag`, or undefined if `text` is invalid for the tag.
 * `text` is null for a node that has no content.
 */
export function resolveTaggedScalar(tag: string, text: string | null): unknown {
  switch (STANDARD_TAG.exec(tag)?.[1]) {
    case 'str':
      return text ?? '';
    case 'null':
      return NULL_LITERALS.has(text ?? '') ? null : undefined;
    case 'bool':
      return parseBoolean(text ?? '');
    case 'int':
    case 'float':
      return parseNumber(text ?? '');
    case 'binary':
      return Buffer.from(text ?? '', 'base64').toString();
    case 'seq':
      return text ?? [];
    case 'map':
      return text ?? {};
    default:
      return text;
  }
}

function parseBoolean(text: string): boolean | undefined {
  if (TRUE_LITERALS.has(text)) return true;
  return FALSE_LITERALS.has(text) ? false : undefined;
}

function parseNumber(text: string): number | undefined {
  if (!NUMBER_PREFIX.test(text)) return undefined;
  if (NON_FINITE_NUMBER.test(text)) return Number.NaN;
  const digits = text.replaceAll('_', '');
  if (INTEGER.test(digits)) {
    const magnitude = Number(digits.replace(/^[-+]/, '').replace(/^0(?=\d)/, '0o'));
    return digits.startsWith('-') ? -magnitude : magnitude;
  }
  return DECIMAL.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}
