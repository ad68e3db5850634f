import { compileFlatGlob } from '../flat-glob.ts';

// Implements the `${name}` syntax of github.com/fluxcd/pkg/envsubst. The npm packages implement the shell's
// syntax, which differs: in Flux, `${name:+text}` sets a default, and `${name-text}` is a syntax error.

export interface VariableResolver {
  /** Returns undefined if the value is unknown. */
  getValue(name: string, options: { hasDefault: boolean }): string | undefined;
  /** Returns the replacement for an expression whose result is unknown. */
  createToken(name: string): string;
}

/** A syntax error, on which Flux fails the whole Kustomization. */
export class SubstitutionError extends Error {}

const EXPRESSION_START_PATTERN = /\$\{(#?)([\p{L}\p{Nd}_]+)/uy;
const DEFAULT_OPERATOR_PATTERN = /:[-=?+]|=/y;
const MAX_NESTING_DEPTH = 20;

/** `pattern` matches from the end of the variable name to the closing brace. Its groups are the `operands`. */
type Operation = [pattern: RegExp, transformValue: (value: string, ...operands: string[]) => string];

const STRING_OPERATIONS: Operation[] = [
  [/\}/y, (value) => value],
  [/(\^\^?|,,?)\}/y, changeCase],
  [/:([^:}$]+)(?::+([^}$]+))?\}/y, getSubstring],
  [/\/([/#%]?)([^/$\\]+)\/+([^}$\\]*)\}/y, replaceSubstring],
  [/(##?|%%?)([^}$\\[]+)\}/y, trimAffix],
];
/** `${#name}` accepts no further operator. */
const LENGTH_OPERATION: Operation = [/\}/y, (value) => String(Buffer.byteLength(value))];
/** Matches a string operation whose operands may have nested variables or escapes, which are not evaluated. */
const UNSUPPORTED_OPERATION_PATTERN = /[:/#%](?:[^{}]|\{[^{}]*\})+\}/y;

type Expansion = [value: string, endOffset: number];

/** Expands each `${…}` in `text`, and unescapes `$$`. Throws `SubstitutionError` on invalid syntax. */
export function envsubst(text: string, resolver: VariableResolver): string {
  let expandedText = '';
  let offset = 0;
  for (let dollarOffset = text.indexOf('$'); dollarOffset >= 0; dollarOffset = text.indexOf('$', offset)) {
    const nextChar = text[dollarOffset + 1];
    const [value, endOffset] =
      nextChar === '{'
        ? expandExpression(text, dollarOffset, resolver, 0)
        : ['$', dollarOffset + (nextChar === '$' ? 2 : 1)];
    expandedText += text.slice(offset, dollarOffset) + value;
    offset = endOffset;
  }
  return expandedText + text.slice(offset);
}

function matchAtOffset(stickyPattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  stickyPattern.lastIndex = offset;
  return stickyPattern.exec(text);
}

/** Expands the `${…}` expression at `startOffset`. */
function expandExpression(
  text: string,
  startOffset: number,
  resolver: VariableResolver,
  depth: number,
): Expansion {
  const [head, lengthOperator, name] = matchAtOffset(EXPRESSION_START_PATTERN, text, startOffset) ?? [];
  if (head === undefined || name === undefined || depth > MAX_NESTING_DEPTH) throw new SubstitutionError();
  const offset = startOffset + head.length;

  const [defaultOperator] = matchAtOffset(DEFAULT_OPERATOR_PATTERN, text, offset) ?? [];
  if (defaultOperator && !lengthOperator) {
    const value = resolver.getValue(name, { hasDefault: true });
    // The variables in an unused default bypass `resolver`, so that they are not reported as undefined.
    const nestedResolver = value === '' ? resolver : { ...resolver, getValue: () => '' };
    const [defaultValue, endOffset] = expandDefault(
      text,
      offset + defaultOperator.length,
      nestedResolver,
      depth,
    );
    return [value === undefined ? resolver.createToken(name) : value || defaultValue, endOffset];
  }

  for (const [pattern, transformValue] of lengthOperator ? [LENGTH_OPERATION] : STRING_OPERATIONS) {
    const [tail, ...operands] = matchAtOffset(pattern, text, offset) ?? [];
    if (tail === undefined) continue;
    const value = resolver.getValue(name, { hasDefault: false });
    const expandedText =
      value === undefined ? resolver.createToken(name) : transformValue(value, ...operands);
    return [expandedText, offset + tail.length];
  }

  const [unsupportedTail = ''] = matchAtOffset(UNSUPPORTED_OPERATION_PATTERN, text, offset) ?? [];
  if (lengthOperator || !/[$\\[]/.test(unsupportedTail)) throw new SubstitutionError();
  return [resolver.createToken(name), offset + unsupportedTail.length];
}

/** Expands the default value from `startOffset` to the closing brace. */
function expandDefault(
  text: string,
  startOffset: number,
  resolver: VariableResolver,
  depth: number,
): Expansion {
  let expandedText = '';
  let offset = startOffset;
  while (text[offset] !== '}') {
    if (offset >= text.length) throw new SubstitutionError();
    const [value, endOffset] = text.startsWith('${', offset)
      ? expandExpression(text, offset, resolver, depth + 1)
      : [text[offset], offset + 1];
    expandedText += value;
    offset = endOffset;
  }
  return [expandedText, offset + 1];
}

/** `^` and `,` convert the first character to upper or lower case. `^^` and `,,` convert all characters. */
function changeCase(value: string, operator = ''): string {
  const convertCase = (text: string) => (operator.startsWith('^') ? text.toUpperCase() : text.toLowerCase());
  return operator.length === 2 ? convertCase(value) : value.replace(/^./su, convertCase);
}

function getSubstring(value: string, offset = '', length?: string): string {
  if (![offset, length ?? '0'].every((operand) => /^[-+]?\d+$/.test(operand))) return value;
  const suffix = value.slice(Number(offset));
  return length === undefined ? suffix : suffix.slice(0, Number(length));
}

/** `mode` selects the first occurrence (empty), all occurrences (`/`), a prefix (`#`) or a suffix (`%`). */
function replaceSubstring(value: string, mode = '', searchText = '', replacement = ''): string {
  if (mode === '') return value.replace(searchText, () => replacement);
  if (mode === '/') return value.replaceAll(searchText, () => replacement);
  if (replacement === '') return value;
  if (mode === '#')
    return value.startsWith(searchText) ? replacement + value.slice(searchText.length) : value;
  return value.endsWith(searchText) ? value.slice(0, -searchText.length) + replacement : value;
}

/** `#` and `%` remove the shortest prefix or suffix that matches `glob`. `##` and `%%` remove the longest. */
function trimAffix(value: string, operator = '', glob = ''): string {
  const isMatch = compileFlatGlob(glob);
  const isPrefix = operator.startsWith('#');
  const lengths = Array.from({ length: value.length }, (_, index) => index + 1);
  const isMatchLength = (length: number) => isMatch(isPrefix ? value.slice(0, length) : value.slice(-length));
  const affixLength =
    (operator.length === 1 ? lengths.find(isMatchLength) : lengths.findLast(isMatchLength)) ?? 0;
  return isPrefix ? value.slice(affixLength) : value.slice(0, value.length - affixLength);
}
