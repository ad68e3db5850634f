import { isRecord } from '../util/json.ts';
import { hasKnownTypes } from './node-group-validator.ts';

/** The path of the node group fields in a CaptMachineTemplate. */
export const NODE_GROUP_PATH = ['spec', 'template', 'spec'] as const;

/** The field is `additionalTags` in CAPT 0.3 and `tags` in later versions. */
export const TAG_FIELDS = ['additionalTags', 'tags'] as const;

export const FARGATE_FORBIDDEN_FIELDS = ['instanceType', 'scaling'] as const;

export interface Taint {
  key?: string;
  effect?: string;
  value?: string;
}

export interface Scaling {
  minSize?: number;
  desiredSize?: number;
  maxSize?: number;
}

/** The union of the node group fields of all CAPT versions. The installed CRD determines which fields exist. */
export interface NodeGroup {
  nodeType?: string;
  instanceType?: string;
  scaling?: Scaling;
  labels?: Record<string, string>;
  taints?: Taint[];
  additionalTags?: Record<string, string>;
  tags?: Record<string, string>;
}

/** A label or tag, with the name of the map field that contains it. */
export interface NodeGroupEntry {
  field: 'labels' | (typeof TAG_FIELDS)[number];
  key: string;
  value: string;
}

export function getNodeGroupEntries(
  nodeGroup: NodeGroup,
  fields: readonly NodeGroupEntry['field'][],
): NodeGroupEntry[] {
  const entries: NodeGroupEntry[] = [];
  for (const field of fields) {
    const valuesByKey = nodeGroup[field];
    for (const key in valuesByKey) entries.push({ field, key, value: valuesByKey[key] as string });
  }
  return entries;
}

/** Omits fields of an unexpected type: if a newer CRD changes a field's type, the rules no longer apply to it. */
export function readNodeGroup(value: unknown): NodeGroup {
  if (!isRecord(value)) return {};
  if (hasKnownTypes(value)) return value;
  const mistypedFields = new Set(
    hasKnownTypes.errors?.map(({ instancePath }) => instancePath.split('/', 2)[1]),
  );
  hasKnownTypes.errors = null;
  return Object.fromEntries(Object.entries(value).filter(([field]) => !mistypedFields.has(field)));
}
