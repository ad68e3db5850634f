import { truncate } from '../../util/text.ts';

/** A document that cannot be parsed. `offset` is relative to the start of the document. */
export class YamlError extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

const NO_BREAK_SPACE_MESSAGE =
  'found a no-break space (U+00A0), probably copied from a web page; replace it with an ASCII space';
const JSON_COMMENT_MESSAGE = 'JSON does not allow comments; remove the comment';
export const TEMPLATE_MESSAGE =
  'found an unrendered template expression; render the template, and check the output';

/** Common copy-and-paste errors, for which the parser's message and offset are misleading. */
const KNOWN_ERRORS: [pattern: RegExp, message: string][] = [
  [/^ {0,3}(?:```|~~~)/m, 'found a Markdown code fence; remove the line'],
  [/(?<=^ *|^ *-|^[ -]*[\w./"-]+:)\u00a0/m, NO_BREAK_SPACE_MESSAGE],
  [/(?<=^[ \t]*|[,{["\]}][ \t]*)\/[/*]/m, JSON_COMMENT_MESSAGE],
];

/** Returns an error message if `key` is not a usable mapping key. */
export function validateKey(key: unknown): string | undefined {
  // `{{ name }}` parses as a mapping whose key is a mapping.
  if (typeof key === 'object')
    return key ? TEMPLATE_MESSAGE : 'a mapping key must be a string, a number or a boolean';
  if (typeof key !== 'string') return undefined;
  if (key.startsWith('\u00a0')) return NO_BREAK_SPACE_MESSAGE;
  return key.startsWith('// ') || key.startsWith('/* ') ? JSON_COMMENT_MESSAGE : undefined;
}

/** Returns the probable cause of the syntax error that the parser reported at `offset` of `text`. */
export function diagnoseSyntaxError(text: string, offset: number, parserReason: string): YamlError {
  const { start, lines } = getContextLines(text, offset);
  for (const [pattern, message] of KNOWN_ERRORS) {
    const match = pattern.exec(lines);
    if (match && (message !== JSON_COMMENT_MESSAGE || /^\s*[{[/]/.test(text)))
      return new YamlError(start + match.index, message);
  }
  return new YamlError(
    offset,
    /^[^#\n]*\{[{%]/m.test(lines) ? TEMPLATE_MESSAGE : truncate(parserReason, 200),
  );
}

/** Returns the line at `offset` and the two lines before it, since the parser often fails a line or two late. */
function getContextLines(text: string, offset: number): { start: number; lines: string } {
  const precedingText = text
    .slice(Math.max(0, offset - 1000), offset)
    .split('\n')
    .slice(-3)
    .join('\n');
  return {
    start: offset - precedingText.length,
    lines: precedingText + text.slice(offset, offset + 200).split('\n', 1)[0],
  };
}
