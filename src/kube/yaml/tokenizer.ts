export type TokenType =
  | 'whitespace'
  | 'comment'
  /** `-`, `?`, `:` or `,` */
  | 'indicator'
  | 'flow-start'
  | 'flow-end'
  /** An anchor or a tag. */
  | 'property'
  | 'quoted-scalar'
  /** A plain scalar, a block scalar or an alias. */
  | 'scalar';

export interface Token {
  type: TokenType;
  start: number;
  end: number;
  /** Whether a flow collection is open at `start`. */
  isInFlow: boolean;
  /** The indentation that YAML 1.2 requires of a continuation line of the current node. */
  minIndent: number;
}

const WHITESPACE = /[ \t\r\n]+/y;
const COMMENT = /#[^\r\n]*/y;
const QUOTED_SCALAR = /"[^"\\]*(?:\\[^][^"\\]*)*"?|'[^']*(?:''[^']*)*'?/y;
const PROPERTY_OR_ALIAS = /[&*!][^ \t\r\n,[\]{}]*/y;
const BLOCK_INDICATOR = /[-?:](?![^ \t\r\n])/y;
const FLOW_INDICATOR = /[,:]|\?(?![^ \t\r\n])/y;
const BLOCK_PLAIN_END = /:(?![^ \t\r\n])|[ \t]#|[\r\n]|$/g;
const FLOW_PLAIN_END = /[,[\]{}]|:(?![^ \t\r\n,[\]{}])|[ \t\r\n]#|$/g;
const NON_BLANK_LINE_INDENT = /[\r\n] *(?=[^ \r\n])/g;

/**
 * Splits one YAML document into tokens, without validation and in constant memory. Unlike js-yaml's
 * parser, it accepts any input, so it can locate flow collections and scalars in an invalid document.
 */
export function* tokenize(text: string): Generator<Token> {
  let flowDepth = 0;
  let lineStart = 0;
  /** The column of the innermost block mapping or sequence. */
  let parentColumn = -1;
  /** The column of the node that is being read in block context, including its properties. */
  let nodeColumn: number | undefined;

  for (let start = 0; start < text.length;) {
    const isInFlow = flowDepth > 0;
    const { type, end } = readToken(text, start, isInFlow, parentColumn);
    if (type === 'flow-start') flowDepth++;
    else if (type === 'flow-end' && isInFlow) flowDepth--;

    if (!isInFlow && type === 'whitespace') {
      const lastBreakIndex = text.slice(start, end).search(/[\r\n][ \t]*$/);
      if (lastBreakIndex >= 0) {
        lineStart = start + lastBreakIndex + 1;
        nodeColumn = undefined;
      }
    } else if (!isInFlow) {
      nodeColumn ??= start - lineStart;
      if (type === 'indicator') {
        parentColumn = nodeColumn;
        nodeColumn = undefined;
      }
    }
    yield { type, start, end, isInFlow, minIndent: parentColumn < 0 ? (nodeColumn ?? 0) : parentColumn + 1 };
    start = end;
  }
}

function readToken(
  text: string,
  start: number,
  isInFlow: boolean,
  parentColumn: number,
): Pick<Token, 'type' | 'end'> {
  switch (text[start]) {
    case ' ':
    case '\t':
    case '\r':
    case '\n':
      return { type: 'whitespace', end: findMatchEnd(WHITESPACE, text, start) };
    case '#':
      return { type: 'comment', end: findMatchEnd(COMMENT, text, start) };
    case '[':
    case '{':
      return { type: 'flow-start', end: start + 1 };
    case ']':
    case '}':
      return { type: 'flow-end', end: start + 1 };
    case '"':
    case "'":
      return { type: 'quoted-scalar', end: findMatchEnd(QUOTED_SCALAR, text, start) };
    case '&':
    case '!':
      return { type: 'property', end: findMatchEnd(PROPERTY_OR_ALIAS, text, start) };
    case '*':
      return { type: 'scalar', end: findMatchEnd(PROPERTY_OR_ALIAS, text, start) };
  }
  if (findMatchEnd(isInFlow ? FLOW_INDICATOR : BLOCK_INDICATOR, text, start) > start)
    return { type: 'indicator', end: start + 1 };
  if (isInFlow) return { type: 'scalar', end: findMatchStart(FLOW_PLAIN_END, text, start + 1) };
  const end = findMatchStart(BLOCK_PLAIN_END, text, start + 1);
  const isKey = text[end] === ':';
  return { type: 'scalar', end: isKey ? end : skipIndentedLines(text, end, parentColumn) };
}

/** Returns the offset of the line break before the next line that is not indented beyond `parentColumn`. */
function skipIndentedLines(text: string, start: number, parentColumn: number): number {
  NON_BLANK_LINE_INDENT.lastIndex = start;
  for (let match; (match = NON_BLANK_LINE_INDENT.exec(text));)
    if (match[0].length - 1 <= parentColumn) return match.index;
  return text.length;
}

/** Returns `start` if `stickyPattern` does not match there. */
function findMatchEnd(stickyPattern: RegExp, text: string, start: number): number {
  stickyPattern.lastIndex = start;
  return stickyPattern.test(text) ? stickyPattern.lastIndex : start;
}

function findMatchStart(globalPattern: RegExp, text: string, start: number): number {
  globalPattern.lastIndex = start;
  return globalPattern.exec(text)?.index ?? text.length;
}
