import { dump, type DumpOptions, SCALAR_STYLE, type ScalarLayout, strTag, timestampTag } from 'js-yaml';
import { resolvePlainScalar } from './yaml-dialect.ts';

/** Characters that only a double-quoted scalar can escape. A line feed is handled separately. */
const NON_PRINTABLE = /[^\n -~\xa1-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]/u;
const INDICATOR = /^[-?:,[\]{}#&*!|=>'"%@` ]|[ :]$|: | #/;
const FLOW_INDICATOR = /[,[\]{}]/;
/** The merge key and the sexagesimal numbers of YAML 1.1. */
const YAML_11_LITERAL = /^(?:<<|[-+]?[\d_]+(?::[\d_]+)+(?:\.[\d_]*)?)$/;
const DOCUMENT_END_MARKER = /(?<=\n)\.\.\.\n$/;

const DUMP_OPTIONS: DumpOptions = {
  lineWidth: -1,
  noRefs: true,
  skipInvalid: true,
  maxDepth: Infinity,
  maxOutputLength: Infinity,
};

/** Serializes `objects` as a YAML stream. Collections at `flowLevel` or deeper use flow style. */
export function toYaml(objects: object[], { flowLevel = -1 } = {}): string {
  const scalarStyleRules = [(layout: ScalarLayout) => setStringStyle(layout, flowLevel)];
  const options = { ...DUMP_OPTIONS, flowLevel, scalarStyleRules };
  return objects.map((object) => dump(object, options).replace(DOCUMENT_END_MARKER, '')).join('---\n');
}

/**
 * Replaces js-yaml's default style rules, which do not cover kubectl's numbers and vary between releases.
 * The style is significant for Flux's variable substitution, which operates on the serialized text.
 */
function setStringStyle(layout: ScalarLayout, flowLevel: number): void {
  const { node, isKey, level, flowOnly: isInFlow } = layout;
  if (node.tag !== strTag.tagName) return;
  const isSingleLine = isKey || isInFlow || (flowLevel >= 0 && level >= flowLevel);
  if (NON_PRINTABLE.test(node.value)) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
  else if (node.value.includes('\n'))
    layout.style = isSingleLine ? SCALAR_STYLE.DOUBLE_QUOTED : SCALAR_STYLE.LITERAL_BLOCK;
  else if (needsQuotes(node.value, isInFlow)) layout.style = SCALAR_STYLE.SINGLE_QUOTED;
}

/** Whether kubectl or a YAML 1.1 parser would read the unquoted `text` as anything but that string. */
function needsQuotes(text: string, isInFlow: boolean): boolean {
  return (
    INDICATOR.test(text) ||
    (isInFlow && FLOW_INDICATOR.test(text)) ||
    resolvePlainScalar(text) !== text ||
    YAML_11_LITERAL.test(text) ||
    timestampTag.checkPattern(text)
  );
}
