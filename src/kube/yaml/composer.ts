import {
  type AliasEvent,
  COLLECTION_STYLE,
  EVENT_ID,
  type Event as YamlEvent,
  getScalarValue,
  type MappingEvent,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
} from 'js-yaml';
import { isRecord, type JsonRecord, type Path, setOwnProperty } from '../../util/json.ts';
import { truncate } from '../../util/text.ts';
import { validateKey, YamlError } from './errors.ts';
import { ALIAS_LIMIT_MESSAGE, type ExpandedSize, type SizeLimiter } from './size-limits.ts';
import { resolvePlainScalar, resolveTaggedScalar } from './yaml-dialect.ts';

export interface DuplicateKey {
  path: Path;
  /** The value of the previous occurrence of the key. */
  overwrittenValue: unknown;
}

/** The offset of a node, or of its key if it is a mapping value, and the offsets of its children. */
export interface OffsetTree {
  offset: number;
  children?: Map<string | number, OffsetTree>;
}

export interface ComposedDocument {
  value: unknown;
  duplicateKeys: DuplicateKey[];
  /** Set only if `composeDocuments` is called with `recordsOffsets`. */
  offsets?: OffsetTree;
}

type NodeEvent = AliasEvent | MappingEvent | ScalarEvent | SequenceEvent;

interface Anchor {
  value: unknown;
  /** Undefined while the anchored collection is being composed. */
  size?: ExpandedSize;
}

interface MappingEntry {
  /** Undefined for a merge key. */
  key: string | undefined;
  value: unknown;
  keyEvent: NodeEvent;
}

const MAX_DUPLICATE_KEYS = 20;
const FLOW_INDICATORS = new Set(',[]{}');
/** Matches from the end of a key's content to a `:` on a later line. */
const COLON_ON_LATER_LINE = /["']?[ \t]*(?:(?:#.*)?[\r\n][ \t]*)+:/y;
/** Matches at a position that only indentation and an optional `?` precede on its line. */
const KEY_LINE_PREFIX = /(?<=[\r\n][ \t]*(?:\?[ \t]+)?)/y;
const BLOCK_SCALAR_HEADER = /[|>][-+\d]*(?:[ \t]+(?:#.*)?)?$/;

/**
 * Builds values from parser events. Replaces js-yaml's `constructFromEvents`, which cannot report
 * duplicate keys without failing, limit the size of aliases, or apply merge keys in kubectl's order.
 */
export class Composer {
  readonly #text: string;
  readonly #events: YamlEvent[];
  readonly #limiter: SizeLimiter;
  readonly #anchorsByName = new Map<string, Anchor>();
  /** The path of the current node. An element is undefined inside a key or a merged value. */
  readonly #path: (string | number | undefined)[] = [];
  #duplicateKeys: DuplicateKey[] = [];
  /** The offsets of the current node, if they are being recorded. */
  #offsets: OffsetTree | undefined;
  #eventIndex = 0;

  constructor(text: string, events: YamlEvent[], limiter: SizeLimiter) {
    this.#text = text;
    this.#events = events;
    this.#limiter = limiter;
  }

  /** Throws a `YamlError` whose offset refers to `text`. */
  composeDocuments({ recordsOffsets = false } = {}): ComposedDocument[] {
    const documents: ComposedDocument[] = [];
    while (this.#events[this.#eventIndex++]?.type === EVENT_ID.DOCUMENT) {
      this.#anchorsByName.clear();
      this.#duplicateKeys = [];
      const rootEvent = this.#readNodeEvent() as NodeEvent;
      if (recordsOffsets)
        this.#offsets = { offset: getNodeOffset(this.#text, rootEvent) ?? this.#text.length };
      const value = this.#composeNode(rootEvent);
      documents.push({ value, duplicateKeys: this.#duplicateKeys, offsets: this.#offsets });
      // Skips the event that closes the document.
      this.#eventIndex++;
    }
    return documents;
  }

  /** Consumes the next event. Returns undefined at the end of the current collection. */
  #readNodeEvent(): NodeEvent | undefined {
    const event = this.#events[this.#eventIndex++];
    return event?.type === EVENT_ID.POP ? undefined : (event as NodeEvent | undefined);
  }

  #composeNode(event: NodeEvent): unknown {
    if (event.type === EVENT_ID.ALIAS) return this.#resolveAlias(event);
    // js-yaml ends a tag at a flow indicator, whereas kubectl rejects it.
    if (event.tagStart >= 0 && FLOW_INDICATORS.has(this.#text.charAt(event.tagEnd)))
      throw new YamlError(event.tagEnd, 'tag suffix cannot contain flow indicator characters');
    if (event.anchorStart < 0) return this.#composeContent(event);

    const anchor: Anchor = { value: undefined };
    this.#anchorsByName.set(this.#text.slice(event.anchorStart, event.anchorEnd), anchor);
    const startSize = this.#limiter.getSize();
    anchor.value = this.#composeContent(event);
    anchor.size = this.#limiter.getSizeSince(startSize);
    return anchor.value;
  }

  #resolveAlias(event: AliasEvent): unknown {
    const name = this.#text.slice(event.anchorStart, event.anchorEnd);
    const anchor = this.#anchorsByName.get(name);
    if (!anchor) throw new YamlError(event.anchorEnd, truncate(`unidentified alias "${name}"`, 200));
    // The alias is inside the collection that it refers to.
    if (!anchor.size) throw new YamlError(event.anchorStart - 1, ALIAS_LIMIT_MESSAGE);
    this.#limiter.addAlias(anchor.size, event.anchorStart - 1);
    return anchor.value;
  }

  #composeContent(event: Exclude<NodeEvent, AliasEvent>): unknown {
    if (event.type === EVENT_ID.SCALAR) {
      const scalar = this.#composeScalar(event);
      this.#limiter.addNode(scalar, Math.max(0, event.valueStart));
      return scalar;
    }
    const collection =
      event.type === EVENT_ID.MAPPING ? this.#composeMapping(event) : this.#composeSequence();
    this.#limiter.addNode(collection, event.start);
    return collection;
  }

  #composeScalar(event: ScalarEvent): unknown {
    const scalarText = getScalarValue(this.#text, event);
    if (event.tagStart < 0)
      return event.style === SCALAR_STYLE.PLAIN ? resolvePlainScalar(scalarText) : scalarText;

    const tag = this.#text.slice(event.tagStart, event.tagEnd);
    const value = resolveTaggedScalar(tag, event.valueStart < 0 ? null : scalarText);
    if (value !== undefined) return value;
    throw new YamlError(Math.max(event.tagEnd, event.valueEnd), `the value is not valid for the tag ${tag}`);
  }

  #composeChild(pathElement: string | number | undefined, event: NodeEvent, keyEvent = event): unknown {
    const parentOffsets = this.#offsets;
    if (parentOffsets) {
      this.#offsets = { offset: getNodeOffset(this.#text, keyEvent) ?? parentOffsets.offset };
      if (pathElement !== undefined) (parentOffsets.children ??= new Map()).set(pathElement, this.#offsets);
    }
    this.#path.push(pathElement);
    const value = this.#composeNode(event);
    this.#path.pop();
    this.#offsets = parentOffsets;
    return value;
  }

  #composeSequence(): unknown[] {
    const items: unknown[] = [];
    for (let event; (event = this.#readNodeEvent());) items.push(this.#composeChild(items.length, event));
    return items;
  }

  #composeMapping({ style }: MappingEvent): JsonRecord {
    const record: JsonRecord = {};
    /** The entries from the first merge key onwards. */
    let orderedEntries: MappingEntry[] | undefined;
    let followsSequence = false;
    for (let keyEvent; (keyEvent = this.#readNodeEvent());) {
      if (style === COLLECTION_STYLE.FLOW) this.#assertColonOnKeyLine(keyEvent);
      else if (followsSequence) this.#assertKeyStartsLine(keyEvent);
      const key = this.#composeKey(keyEvent);
      if (key === undefined) orderedEntries ??= [];
      else if (Object.hasOwn(record, key)) this.#addDuplicateKey(key, record[key]);
      const value = this.#composeChild(key, this.#readNodeEvent() as NodeEvent, keyEvent);
      if (key !== undefined) setOwnProperty(record, key, value);
      orderedEntries?.push({ key, value, keyEvent });
      followsSequence = Array.isArray(value);
    }
    if (orderedEntries) this.#applyMerges(record, orderedEntries);
    return record;
  }

  /** Unlike YAML 1.2, kubectl requires the `:` on the line of a flow mapping's key, unless `?` precedes the key. */
  #assertColonOnKeyLine(keyEvent: NodeEvent): void {
    if (keyEvent.type !== EVENT_ID.SCALAR || keyEvent.valueEnd < 0) return;
    COLON_ON_LATER_LINE.lastIndex = keyEvent.valueEnd;
    if (!COLON_ON_LATER_LINE.test(this.#text)) return;
    const isExplicitKey = this.#text.slice(0, getNodeOffset(this.#text, keyEvent)).trimEnd().endsWith('?');
    if (!isExplicitKey)
      throw new YamlError(COLON_ON_LATER_LINE.lastIndex - 1, 'missed comma between flow collection entries');
  }

  /** js-yaml accepts a key on the line of a sequence's last item, as in `- "a" b: 1`, whereas kubectl does not. */
  #assertKeyStartsLine(keyEvent: NodeEvent): void {
    const offset = getNodeOffset(this.#text, keyEvent);
    if (offset === undefined) return;
    KEY_LINE_PREFIX.lastIndex = offset;
    if (!KEY_LINE_PREFIX.test(this.#text)) throw new YamlError(offset, 'a mapping key must start a new line');
  }

  /** Returns undefined for the merge key `<<`. */
  #composeKey(event: NodeEvent): string | undefined {
    const key = this.#composeChild(undefined, event);
    const errorMessage = validateKey(key);
    if (errorMessage) throw new YamlError(this.#getErrorOffset(event), errorMessage);
    const isMergeKey = key === '<<' && this.#text.startsWith('<<', getNodeOffset(this.#text, event));
    return isMergeKey ? undefined : String(key);
  }

  /** kubectl applies a merge at its position in the mapping, so it overrides the preceding keys. */
  #applyMerges(record: JsonRecord, entries: MappingEntry[]): void {
    for (const { key, value, keyEvent } of entries) {
      if (key !== undefined) {
        setOwnProperty(record, key, value);
        continue;
      }
      const sources: unknown[] = Array.isArray(value) ? value.toReversed() : [value];
      if (!sources.every(isRecord))
        throw new YamlError(
          this.#getErrorOffset(keyEvent),
          'the value of a merge key "<<" must be a map or a list of maps',
        );
      for (const source of sources)
        for (const sourceKey of Object.keys(source)) setOwnProperty(record, sourceKey, source[sourceKey]);
    }
  }

  #addDuplicateKey(key: string, overwrittenValue: unknown): void {
    // A duplicate top-level `kind` indicates a missing `---`, so it is exempt from the limit.
    const isRootKind = key === 'kind' && this.#path.length === 0;
    if (this.#duplicateKeys.length >= MAX_DUPLICATE_KEYS && !isRootKind) return;
    const path = [...this.#path, key];
    if (path.every((element) => element !== undefined)) this.#duplicateKeys.push({ path, overwrittenValue });
  }

  /** An empty node has no offset, so the closest preceding node is used. */
  #getErrorOffset(event: NodeEvent): number {
    for (let index = this.#events.lastIndexOf(event, this.#eventIndex); index >= 0; index--) {
      const offset = getNodeOffset(this.#text, this.#events[index] as YamlEvent);
      if (offset !== undefined) return offset;
    }
    return 0;
  }
}

/** Returns the offset of a node, including its properties. Returns undefined for an empty node. */
function getNodeOffset(text: string, event: YamlEvent): number | undefined {
  if (event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) return undefined;
  // `anchorStart` excludes the `&` or `*`.
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  const { anchorStart, tagStart } = event;
  if (anchorStart >= 0) return tagStart >= 0 ? Math.min(tagStart, anchorStart - 1) : anchorStart - 1;
  if (tagStart >= 0) return tagStart;
  if (event.type !== EVENT_ID.SCALAR) return event.start;

  const { style, valueStart } = event;
  if (valueStart < 0) return undefined;
  if (style === SCALAR_STYLE.PLAIN) return valueStart;
  if (style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED) return valueStart - 1;
  // The content of a block scalar starts on the line after its header.
  const headerLineStart = text.lastIndexOf('\n', valueStart - 2) + 1;
  return (
    headerLineStart +
    Math.max(0, text.slice(headerLineStart, valueStart).trimEnd().search(BLOCK_SCALAR_HEADER))
  );
}
