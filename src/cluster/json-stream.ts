import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { parseJson } from '../util/json.ts';
import { JsonScanner } from '../util/json-scanner.ts';

const NEWLINE = 0x0a;

/**
 * Parses a Kubernetes list one item at a time, and returns the list with empty `items`. Pagination
 * alone does not bound memory, because the server ignores `limit` when it serves from the watch cache.
 */
export async function readList(
  body: AsyncIterable<Buffer>,
  onItem: (item: unknown) => void,
): Promise<unknown> {
  const scanner = new JsonScanner();
  const envelopeChunks: Buffer[] = [];
  let itemChunks: Buffer[] | undefined;
  // Receives the scanned bytes. Undefined between two items, where the bytes are discarded.
  let targetChunks: Buffer[] | undefined = envelopeChunks;
  await forEachChunk(body, (chunk) => {
    let startOffset = 0;
    const switchTarget = (offset: number, nextTarget: Buffer[] | undefined) => {
      targetChunks?.push(chunk.subarray(startOffset, offset));
      startOffset = offset;
      targetChunks = nextTarget;
    };
    scanner.scan(chunk, (token, offset, depth) => {
      if (depth === 1 && token === '[') {
        switchTarget(offset + 1, undefined);
      } else if (depth === 1 && token === ']') {
        switchTarget(offset, envelopeChunks);
      } else if (depth === 2 && token === '{' && !targetChunks) {
        itemChunks = [];
        switchTarget(offset, itemChunks);
      } else if (depth === 2 && token === '}' && itemChunks) {
        switchTarget(offset + 1, undefined);
        onItem(parseChunks(itemChunks));
        itemChunks = undefined;
      }
    });
    switchTarget(chunk.length, targetChunks);
  });
  return parseChunks(envelopeChunks);
}

/** Parses newline-delimited JSON, the format of a watch response. */
export async function readLines(
  body: AsyncIterable<Buffer>,
  onValue: (value: unknown) => void,
): Promise<void> {
  let lineChunks: Buffer[] = [];
  await forEachChunk(body, (chunk) => {
    let startOffset = 0;
    let newlineOffset = chunk.indexOf(NEWLINE);
    while (newlineOffset >= 0) {
      onValue(parseChunks([...lineChunks, chunk.subarray(startOffset, newlineOffset)]));
      lineChunks = [];
      startOffset = newlineOffset + 1;
      newlineOffset = chunk.indexOf(NEWLINE, startOffset);
    }
    if (startOffset < chunk.length) lineChunks.push(chunk.subarray(startOffset));
  });
}

/** Uses a `Writable`, because `for await` buffers and concatenates chunks. */
function forEachChunk(body: AsyncIterable<Buffer>, onChunk: (chunk: Buffer) => void): Promise<void> {
  const writable = new Writable({
    write(chunk: Buffer, _encoding, callback) {
      try {
        onChunk(chunk);
      } catch (error) {
        return callback(error as Error);
      }
      callback();
    },
  });
  return pipeline(body, writable);
}

function parseChunks(chunks: Buffer[]): unknown {
  return parseJson(String(chunks.length === 1 ? chunks[0] : Buffer.concat(chunks)));
}
