import type { Path } from '../../util/json.ts';
import { JsonScanner } from '../../util/json-scanner.ts';
import { once } from '../../util/once.ts';
import { type ComposedDocument, Composer, type DuplicateKey, type OffsetTree } from './composer.ts';
import { YamlError } from './errors.ts';
import { parseEventStream } from './events.ts';
import { SizeLimiter } from './size-limits.ts';
import { SourceError, type SourceFile, type SourceLocation } from './source-file.ts';

export interface YamlDocument {
  value: unknown;
  /** As in kubectl, `value` contains the last occurrence of each duplicate key. */
  duplicateKeys: DuplicateKey[];
  /** A field that is absent, or that comes from an alias, has the location of its closest ancestor. */
  getLocation: (path: Path) => SourceLocation;
}

type TextRange = [start: number, end: number];

const MAX_ERRORS_PER_FILE = 20;
/** Includes the byte order marks that remain when files are concatenated. */
const DOCUMENT_SEPARATOR = /^\ufeff?---(?:[ \t]*(?:#.*)?\r?\n\ufeff?|(?=\s|$))/gm;

/** Parses `file` as kubectl does. An invalid document yields an error, and the next document is still read. */
export function* readDocuments(file: SourceFile): Iterable<YamlDocument | SourceError> {
  const limiter = new SizeLimiter(file.text.length);
  let errorCount = 0;
  for (const [start, end] of splitDocuments(file.text)) {
    try {
      yield* parseRange(file, [start, end], limiter);
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      yield new SourceError(file.getLocation(start + error.offset), error.message);
      if (limiter.isExceeded || ++errorCount === MAX_ERRORS_PER_FILE) return;
    }
  }
}

/** YAML documents are separated by `---`. JSON documents may be concatenated without a separator. */
function* splitDocuments(text: string): Iterable<TextRange> {
  if (!/^---/m.test(text) && /^\s*\{\s*"/.test(text)) return yield* splitJsonDocuments(text);
  let start = 0;
  for (const { index, 0: separator } of text.matchAll(DOCUMENT_SEPARATOR)) {
    yield [start, index];
    start = index + separator.length;
  }
  yield [start, text.length];
}

function* splitJsonDocuments(text: string): Iterable<TextRange> {
  const starts: number[] = [];
  // The scanner reads bytes. One byte per UTF-16 code unit preserves the offsets.
  const bytes = Buffer.from(text.replace(/[^\0-\x7f]/g, '?'), 'latin1');
  new JsonScanner().scan(bytes, (delimiter, offset, depth) => {
    if (delimiter === '{' && depth === 0) starts.push(offset);
  });
  for (const [index, start] of starts.entries()) yield [start, starts[index + 1] ?? text.length];
}

/** A range has several documents if it contains the end marker `...`. */
function parseRange(file: SourceFile, [start, end]: TextRange, limiter: SizeLimiter): YamlDocument[] {
  const text = file.text.slice(start, end);
  // Offset trees are large and most documents have no finding, so they are built on demand by a second parse.
  const parseWithOffsets = once(() =>
    parseText(text, new SizeLimiter(file.text.length), { recordsOffsets: true }),
  );
  const getLocation = (index: number, path: Path) => {
    const { documents, toSourceOffset } = parseWithOffsets();
    const offsets = documents[index]?.offsets;
    return file.getLocation(start + (offsets ? toSourceOffset(findOffset(offsets, path)) : 0));
  };
  return parseText(text, limiter).documents.map(({ value, duplicateKeys }, index) => ({
    value,
    duplicateKeys,
    getLocation: getLocation.bind(undefined, index),
  }));
}

function parseText(
  sourceText: string,
  limiter: SizeLimiter,
  { recordsOffsets = false } = {},
): { documents: ComposedDocument[]; toSourceOffset: (offset: number) => number } {
  const { text, events, toSourceOffset } = parseEventStream(sourceText, limiter);
  // js-yaml emits no events for a document that has only comments or blank lines. Its value is null.
  if (events.length === 0 && !/^ *\n?$/.test(text))
    return {
      documents: [{ value: null, duplicateKeys: [], offsets: { offset: text.length } }],
      toSourceOffset,
    };
  try {
    return {
      documents: new Composer(text, events, limiter).composeDocuments({ recordsOffsets }),
      toSourceOffset,
    };
  } catch (error) {
    throw error instanceof YamlError ? new YamlError(toSourceOffset(error.offset), error.message) : error;
  }
}

function findOffset(root: OffsetTree, path: Path): number {
  let node = root;
  for (const key of path) {
    const childNode = node.children?.get(key);
    if (!childNode) break;
    node = childNode;
  }
  return node.offset;
}
