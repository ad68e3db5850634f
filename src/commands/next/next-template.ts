import { PREDECESSOR_ANNOTATION } from '../../capt/annotations.ts';
import { MACHINE_TEMPLATE } from '../../capt/kinds.ts';
import { NODE_GROUP_PATH } from '../../capt/node-group.ts';
import { getNestedSchema, type Schema } from '../../kube/crd.ts';
import { getNamespacedName, type KubeObject, type NamespacedName } from '../../kube/objects.ts';
import { readDocuments } from '../../kube/yaml/documents.ts';
import { SourceFile } from '../../kube/yaml/source-file.ts';
import { getNestedField, withNestedField } from '../../util/json.ts';
import { quote } from '../../util/text.ts';

/** Label and annotation keys with which a tool tracks an object. A copy would be misattributed to that tool. */
const TRACKING_KEY_PATTERNS = [
  /^capt-webhook\/(?:extends|filled|defaulted-namespace)$/,
  /^(?:kubectl\.kubernetes\.io|velero\.io|meta\.helm\.sh|helm\.sh)\//,
  /^app\.kubernetes\.io\/(?:managed-by|instance)$/,
  /^argocd\.argoproj\.io\/(?:tracking-id|instance)$/,
  /(?:\.toolkit\.fluxcd\.io|^resourceset\.fluxcd\.controlplane\.io|^instance\.timoni\.sh)\/(?:name|namespace)$/,
  /^cluster\.x-k8s\.io\/cloned-from-|^topology\.cluster\.x-k8s\.io\//,
];

export interface FieldEdits {
  /** The `FIELD=VALUE` arguments of `--set`. */
  assignments: string[];
  /** The arguments of `--unset`. */
  unsetFields: string[];
}

/** Finds the first unused name in the sequence `workers`, `workers-v2`, `workers-v3` after `templateRef`. */
export async function findNextName(
  templateRef: NamespacedName,
  isNameInUse: (name: NamespacedName) => Promise<boolean>,
): Promise<string> {
  const [, prefix = templateRef.name, currentVersion = '1'] =
    /^(.+)-v(\d{1,9})$/.exec(templateRef.name) ?? [];
  for (let version = Number(currentVersion) + 1; ; version++) {
    const name = `${prefix}-v${version}`;
    if (!(await isNameInUse({ ...templateRef, name }))) return name;
  }
}

/** Copies `template` without its server-set fields, owner references and tracking metadata, and applies the edits. */
export function buildNextTemplate(
  template: KubeObject,
  name: string,
  { assignments, unsetFields }: FieldEdits,
  schema: Schema | undefined,
): KubeObject {
  const { namespace, name: previousName } = getNamespacedName(template);
  const labels = omitTrackingKeys(template.metadata.labels);
  const annotations = {
    ...omitTrackingKeys(template.metadata.annotations),
    [PREDECESSOR_ANNOTATION]: previousName,
  };
  let nextTemplate: KubeObject = {
    apiVersion: template.apiVersion,
    kind: MACHINE_TEMPLATE.kind,
    metadata: { name, namespace, ...(Object.keys(labels).length > 0 && { labels }), annotations },
    spec: template.spec ?? {},
  };
  for (const field of unsetFields) {
    const path = parseFieldPath(field, schema);
    if (getNestedField(nextTemplate, path) === undefined) {
      throw new Error(`--unset ${quote(field)}: the template has no such field`);
    }
    nextTemplate = withNestedField(nextTemplate, path, undefined);
  }
  for (const assignment of assignments) {
    const [, field, valueText] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (field === undefined || valueText === undefined) {
      throw new Error(`--set ${quote(assignment)}: expected FIELD=VALUE`);
    }
    const path = parseFieldPath(field, schema);
    nextTemplate = withNestedField(nextTemplate, path, parseValue(valueText, getNestedSchema(schema, path)));
  }
  return nextTemplate;
}

function omitTrackingKeys(valuesByKey: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(valuesByKey).filter(
      ([key]) => !TRACKING_KEY_PATTERNS.some((pattern) => pattern.test(key)),
    ),
  );
}

/**
 * Converts the dotted `field` to a path under `spec.template.spec`. The text after a map field is one key and
 * may contain dots, as in `labels.example.com/tier`.
 */
function parseFieldPath(field: string, schema: Schema | undefined): string[] {
  const path: string[] = [...NODE_GROUP_PATH];
  const segments = field.replace(/^spec\.template\.spec\./, '').split('.');
  for (const [index, segment] of segments.entries()) {
    const parentSchema = getNestedSchema(schema, path);
    if (parentSchema?.additionalProperties) return [...path, segments.slice(index).join('.')];
    if (parentSchema?.items || segment.endsWith(']')) {
      throw new Error(`${quote(field)}: set the whole list, as in taints=[{key: gpu, effect: NoSchedule}]`);
    }
    path.push(segment);
  }
  return path;
}

/** Parses `text` as YAML unless the field is a string, so that `labels.gpu=true` needs no quotes. */
function parseValue(text: string, schema: Schema | undefined): unknown {
  if (schema?.type === 'string') return text;
  const [document] = readDocuments(new SourceFile('--set', Buffer.from(text)));
  if (document instanceof Error) throw document;
  return document?.value;
}
