import type { Path } from '../util/json.ts';
import { truncate } from '../util/text.ts';

const IDENTIFIER_PATTERN = /^[A-Za-z]\w{0,62}$/;

const MAP_FIELDS = new Set([
  'labels',
  'annotations',
  'matchLabels',
  'additionalTags',
  'tags',
  'variables',
  'vars',
  'varmap',
]);
const STRUCT_FIELDS = new Set([
  'spec',
  'template',
  'metadata',
  'workspaceTemplateRef',
  'nodeGroupRef',
  'scaling',
]);

/** Whether the CaptMachineTemplate value at `path` is a known struct, as opposed to a map with user-defined keys. */
export function isStructPath(path: Path): boolean {
  return STRUCT_FIELDS.has(String(path.at(-1))) || path.at(-2) === 'taints';
}

/** Formats `path` in Kubernetes field path notation, such as `spec.taints[0].key` or `spec.labels[role]`. */
export function formatPath(path: Path): string {
  let text = '';
  for (const [index, key] of path.entries()) {
    const isField =
      typeof key === 'string' && !MAP_FIELDS.has(String(path[index - 1])) && IDENTIFIER_PATTERN.test(key);
    if (isField) text += index === 0 ? key : `.${key}`;
    else text += `[${truncate(String(key))}]`;
  }
  return text;
}
