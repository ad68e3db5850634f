import { readDocuments } from '../kube/yaml/documents.ts';
import { SourceFile } from '../kube/yaml/source-file.ts';
import { containsCaptObjects } from '../manifests/content-detection.ts';
import { getNestedArray, getNestedString, getOwnProperty, isRecord, type JsonRecord } from '../util/json.ts';
import { isHttpUrl, isInline } from './kustomization-file.ts';

/**
 * Adds an explicit `target` to each patch of a non-CAPT object. Such objects may be omitted from the build,
 * and a patch without `target` fails if its object is missing, whereas a `target` may match nothing.
 */
export function withOptionalPatches(fields: JsonRecord, readPatchFile: (path: string) => string): JsonRecord {
  const legacyEntries = getNestedArray(fields, ['patchesStrategicMerge']).map((entry) =>
    typeof entry === 'string' && isInline(entry) ? { patch: entry } : { path: entry },
  );
  // kustomize applies `patchesStrategicMerge` before `patches`.
  const entries = [...legacyEntries, ...getNestedArray(fields, ['patches'])];
  if (entries.length === 0) return fields;
  const patches = entries.flatMap((entry) => {
    if (!isRecord(entry) || entry.target || isHttpUrl(getNestedString(entry, ['path']))) return [entry];
    const text =
      typeof entry.path === 'string' ? readPatchFile(entry.path) : getNestedString(entry, ['patch']);
    const patchTexts = text.split(/^---.*\n/m).filter((patchText) => /^\s*[^\s#]/m.test(patchText));
    return patchTexts.map((patch) => ({ patch, options: entry.options, target: inferPatchTarget(patch) }));
  });
  return { ...fields, patchesStrategicMerge: undefined, patches };
}

function inferPatchTarget(patch: string): JsonRecord | undefined {
  const [document] = readDocuments(new SourceFile('patch', Buffer.from(patch)));
  const value = getOwnProperty(document, 'value');
  const kind = getNestedString(value, ['kind']);
  const name = getNestedString(value, ['metadata', 'name']);
  if (kind === '' || name === '' || containsCaptObjects(patch)) return undefined;
  const namespace = getNestedString(value, ['metadata', 'namespace']);
  return { kind, name: escapeGoRegExp(name), namespace: escapeGoRegExp(namespace) || undefined };
}

/** The fields of `target` are Go regular expressions, which do not support all escapes of `RegExp.escape`. */
function escapeGoRegExp(text: string): string {
  return text.replace(/[^\w-]/g, '\\$&');
}
