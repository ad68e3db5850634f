import { YamlError } from './errors.ts';

export const MAX_FILE_BYTES = 32 * 1024 * 1024;
export const MAX_NODES = 1_500_000;
/** Aliases may expand a file by this factor, or to `MIN_EXPANSION_LIMIT` if that is larger. */
const MAX_EXPANSION_FACTOR = 100;
const MIN_EXPANSION_LIMIT = 100_000;

export const ALIAS_LIMIT_MESSAGE = 'YAML aliases exceed the expansion limit';
/** Avoids `toLocaleString`, which loads ICU data that adds 5 MiB to the server's resident set. */
const MAX_NODES_TEXT = String(MAX_NODES).replace(/\B(?=(\d{3})+$)/g, ',');
const NODE_LIMIT_MESSAGE = `the file has over ${MAX_NODES_TEXT} keys and values; split it`;

export interface ExpandedSize {
  nodeCount: number;
  characterCount: number;
}

/**
 * Limits the size of one file after alias expansion, which bounds memory use. js-yaml's `maxAliases` is
 * not sufficient, because it counts aliases regardless of their size.
 */
export class SizeLimiter {
  isExceeded = false;
  #nodeCount = 0;
  #characterCount = 0;
  readonly #maxExpandedSize: number;

  constructor(textLength: number) {
    const proportionalLimit = Math.max(MIN_EXPANSION_LIMIT, textLength * MAX_EXPANSION_FACTOR);
    this.#maxExpandedSize = Math.min(2 * MAX_FILE_BYTES, proportionalLimit);
  }

  getSize(): ExpandedSize {
    return { nodeCount: this.#nodeCount, characterCount: this.#characterCount };
  }

  getSizeSince(startSize: ExpandedSize): ExpandedSize {
    return {
      nodeCount: this.#nodeCount - startSize.nodeCount,
      characterCount: this.#characterCount - startSize.characterCount,
    };
  }

  /** Counts one node, excluding its children. Throws a `YamlError` at `offset` if a limit is exceeded. */
  addNode(value: unknown, offset: number): void {
    this.#nodeCount++;
    if (typeof value === 'string') this.#characterCount += value.length;
    this.#enforceLimits(offset, NODE_LIMIT_MESSAGE);
  }

  addAlias(anchorSize: ExpandedSize, offset: number): void {
    this.#nodeCount += anchorSize.nodeCount;
    this.#characterCount += anchorSize.characterCount;
    this.#enforceLimits(offset, ALIAS_LIMIT_MESSAGE);
  }

  /** Throws if `pendingNodeCount` more nodes would exceed `MAX_NODES`. Does not count them. */
  assertCapacity(pendingNodeCount: number, offset: number): void {
    if (this.#nodeCount + pendingNodeCount > MAX_NODES) this.#throwLimitError(offset, NODE_LIMIT_MESSAGE);
  }

  #enforceLimits(offset: number, message: string): void {
    if (this.#nodeCount > MAX_NODES || this.#nodeCount + this.#characterCount > this.#maxExpandedSize)
      this.#throwLimitError(offset, message);
  }

  #throwLimitError(offset: number, message: string): never {
    this.isExceeded = true;
    throw new YamlError(offset, message);
  }
}
