import { MAX_FILE_BYTES } from './size-limits.ts';
import { type Token, tokenize } from './tokenizer.ts';

export interface NormalizedText {
  text: string;
  /** Converts an offset in `text` to the offset in the original document. */
  toSourceOffset: (offset: number) => number;
}

interface TextEdit {
  offset: number;
  deletedLength: number;
  insertedText: string;
}

/** Matches the line break and the indentation of a line that is neither blank nor a document marker. */
const LINE_INDENT = /[\r\n](?!\.\.\.\s) *(?! |\t*[\r\n])/g;

/**
 * Rewrites the whitespace that kubectl accepts but YAML 1.2 and js-yaml reject: under-indented lines in a
 * flow collection or a quoted scalar, tabs in a flow collection, and a comment with no space before it.
 * Returns undefined if there is nothing to rewrite, or if more than `MAX_FILE_BYTES` would be inserted.
 */
export function normalizeWhitespace(sourceText: string): NormalizedText | undefined {
  let text = '';
  let sourceOffset = 0;
  /** From `offset` in `text` onwards, offsets exceed those in `sourceText` by `shift`. */
  const shifts: { offset: number; shift: number }[] = [];
  for (const token of tokenize(sourceText)) {
    for (const { offset, deletedLength, insertedText } of getEdits(sourceText, token)) {
      text += sourceText.slice(sourceOffset, offset) + insertedText;
      sourceOffset = offset + deletedLength;
      const shift = text.length - sourceOffset;
      if (shift > MAX_FILE_BYTES) return undefined;
      shifts.push({ offset: text.length, shift });
    }
  }
  if (shifts.length === 0) return undefined;
  return {
    text: text + sourceText.slice(sourceOffset),
    toSourceOffset: (offset) => offset - (shifts.findLast((entry) => entry.offset <= offset)?.shift ?? 0),
  };
}

function getEdits(text: string, { type, start, end, isInFlow, minIndent }: Token): TextEdit[] {
  if (type === 'comment')
    return /\S/.test(text[start - 1] ?? '') ? [{ offset: start, deletedLength: 0, insertedText: ' ' }] : [];

  const edits: TextEdit[] = [];
  if (type === 'whitespace' && (isInFlow || /[[{&!]/.test(text[end] ?? ''))) {
    const sameLineWhitespace = /^[ \t]*/.exec(text.slice(start, end))?.[0] ?? '';
    const { length } = sameLineWhitespace;
    if (start > 0 && sameLineWhitespace.includes('\t'))
      edits.push({ offset: start, deletedLength: length, insertedText: ' '.repeat(length) });
  }
  if (!isInFlow && type !== 'quoted-scalar') return edits;
  const tokenText = text.slice(start, end);
  if (!/[\r\n]/.test(tokenText)) return edits;

  // A comment ends a plain scalar. Otherwise an unclosed bracket would absorb the following block mapping.
  const terminator = type === 'scalar' ? '#\n' : '';
  for (const { index, 0: lineIndent } of tokenText.matchAll(LINE_INDENT)) {
    if (lineIndent.length - 1 < minIndent)
      edits.push({
        offset: start + index + 1,
        deletedLength: 0,
        insertedText: terminator + ' '.repeat(minIndent),
      });
  }
  return edits;
}
