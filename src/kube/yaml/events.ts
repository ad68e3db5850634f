import { type Event as YamlEvent, parseEvents, YAMLException } from 'js-yaml';
import { diagnoseSyntaxError, TEMPLATE_MESSAGE, YamlError } from './errors.ts';
import { type NormalizedText, normalizeWhitespace } from './normalize.ts';
import { MAX_NODES, type SizeLimiter } from './size-limits.ts';
import { tokenize } from './tokenizer.ts';

/** The offsets in `events` refer to `text`. */
export interface EventStream extends NormalizedText {
  events: YamlEvent[];
}

/** Parses `sourceText` with the syntax that kubectl accepts. Throws a `YamlError` if it is invalid. */
export function parseEventStream(sourceText: string, limiter: SizeLimiter): EventStream {
  assertNodeCapacity(sourceText, limiter);
  let input: NormalizedText = { text: sourceText, toSourceOffset: (offset) => offset };
  let result = tryParseEvents(sourceText);
  if (result instanceof YAMLException) {
    input = normalizeWhitespace(sourceText) ?? input;
    if (input.text !== sourceText) result = tryParseEvents(input.text);
  }
  if (!(result instanceof YAMLException)) return { ...input, events: result };

  const offset = Math.min(input.toSourceOffset(result.mark?.position ?? 0), sourceText.length);
  const templateOffset = findTemplateExpression(sourceText.slice(0, offset));
  if (templateOffset !== undefined) throw new YamlError(templateOffset, TEMPLATE_MESSAGE);
  // The exception's `message` quotes the source, which may contain Terraform code, so only `reason` is used.
  throw diagnoseSyntaxError(sourceText, offset, result.reason);
}

function tryParseEvents(text: string): YamlEvent[] | YAMLException {
  // The exception is never shown, and capturing its stack trace takes longer than parsing a small document.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return parseEvents(text, {});
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * `parseEvents` cannot be interrupted, and the events of a dense file would exhaust the heap before the
 * nodes are counted. Throws first if a lower bound of the node count already exceeds the limit.
 */
function assertNodeCapacity(text: string, limiter: SizeLimiter): void {
  if (!mayExceedNodeLimit(text)) return;
  const openOffsets: number[] = [];
  let nodeCount = 0;
  // Each block indicator introduces a node, which may be empty and then has no token.
  let blockIndicatorCount = 0;
  for (const { type, start, isInFlow } of tokenize(text)) {
    if (type === 'flow-start') {
      openOffsets.push(start);
      limiter.assertCapacity(openOffsets.length, start);
    } else if (type === 'flow-end') limiter.assertCapacity(++nodeCount, openOffsets.pop() ?? start);
    else if (type === 'scalar' || type === 'quoted-scalar') limiter.assertCapacity(++nodeCount, start);
    else if (type === 'indicator' && !isInFlow) limiter.assertCapacity(++blockIndicatorCount, start);
  }
}

/**
 * A fast pre-check of `MAX_NODES` that counts indicator characters, of which every collection entry needs
 * one.
 */
function mayExceedNodeLimit(text: string): boolean {
  if (text.length <= MAX_NODES) return false;
  let indicatorCount = 0;
  for (const indicator of ',:-?[{') {
    for (let index = text.indexOf(indicator); index >= 0; index = text.indexOf(indicator, index + 1))
      if (++indicatorCount > MAX_NODES) return true;
  }
  return false;
}

/**
 * Returns the offset of the inner brace of the first complete `{{ ... }}` outside any scalar. Such an
 * expression is valid flow syntax, so the parser fails only later, at a location unrelated to the cause.
 */
function findTemplateExpression(text: string): number | undefined {
  if (!text.includes('{{')) return undefined;
  const openOffsets: number[] = [];
  for (const { type, start } of tokenize(text)) {
    if (type === 'flow-start') openOffsets.push(start);
    const openOffset = type === 'flow-end' ? openOffsets.pop() : undefined;
    if (openOffset !== undefined && text.startsWith('{{', openOffset)) return openOffset + 1;
  }
  return undefined;
}
