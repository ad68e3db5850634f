const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;

export type StructuralToken = '{' | '}' | '[' | ']' | ',';

/**
 * Incremental scanner that reports the structural tokens of a JSON stream, regardless of chunk
 * boundaries, so that callers can pass bounded slices to `JSON.parse`. Does not validate the input.
 */
export class JsonScanner {
  #depth = 0;
  #isInString = false;
  #nextChunkOffset = 0;

  /**
   * `depth` is the number of containers that enclose `token`, excluding the container that a bracket
   * delimits.
   */
  scan(bytes: Uint8Array, onToken: (token: StructuralToken, offset: number, depth: number) => void): void {
    const byteCount = bytes.length;
    let offset = this.#nextChunkOffset;
    while (offset < byteCount) {
      if (this.#isInString) {
        offset = this.#skipString(bytes, offset);
        continue;
      }
      const byte = bytes[offset];
      if (byte === QUOTE) this.#isInString = true;
      else if (byte === COMMA) onToken(',', offset, this.#depth);
      else if (byte === OPEN_OBJECT) onToken('{', offset, this.#depth++);
      else if (byte === CLOSE_OBJECT) onToken('}', offset, --this.#depth);
      else if (byte === OPEN_ARRAY) onToken('[', offset, this.#depth++);
      else if (byte === CLOSE_ARRAY) onToken(']', offset, --this.#depth);
      offset++;
    }
    // If the chunk ends in a backslash, the escaped byte is the first byte of the next chunk.
    this.#nextChunkOffset = offset - byteCount;
  }

  #skipString(bytes: Uint8Array, startOffset: number): number {
    let offset = startOffset;
    while (offset < bytes.length) {
      const byte = bytes[offset++];
      if (byte === BACKSLASH) offset++;
      else if (byte === QUOTE) {
        this.#isInString = false;
        break;
      }
    }
    return offset;
  }
}
