import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readDocuments } from '../kube/yaml/documents.ts';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import { tryRealPath } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { getNestedArray, getOwnProperty, isRecord, type JsonRecord, type Path } from '../util/json.ts';
import type { KustomizeBuildSpec } from './build-spec.ts';

export const KUSTOMIZATION_FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/** Fields whose entries are files, directories or URLs that provide complete objects. */
export const RESOURCE_FIELDS = ['resources', 'bases', 'components'];
/** Fields whose entries are plugin configurations: files, directories or inline YAML. */
export const PLUGIN_FIELDS = ['generators', 'transformers', 'validators'];

export interface Kustomization {
  directory: string;
  /** The real path of the kustomization file. Undefined if Flux would generate the file. */
  file?: string;
  fields: JsonRecord;
  getLocation: (path: Path) => SourceLocation;
  /** Set if the file cannot be read or parsed. */
  error?: Error;
}

export function findKustomizationFile(directory: string): string | undefined {
  return KUSTOMIZATION_FILE_NAMES.map((name) => join(directory, name)).find((path) => existsSync(path));
}

export function readKustomization(directory: string, tree: SourceTree): Kustomization | undefined {
  const path = findKustomizationFile(directory);
  const file = path && tryRealPath(path);
  if (!file) return undefined;
  const getFileLocation = () => ({ file: tree.getDisplayPath(path), line: 1, column: 1 });
  const emptyKustomization = { directory, file, fields: {}, getLocation: getFileLocation };
  if (!tree.contains(file)) return emptyKustomization;

  const sourceFile = tree.readFile(file);
  const documents = sourceFile instanceof Error ? [sourceFile] : [...readDocuments(sourceFile)];
  const document = documents.find((candidate) => candidate instanceof Error || isRecord(candidate.value));
  if (!document || document instanceof Error) return { ...emptyKustomization, error: document };
  const entries = Object.entries(document.value as JsonRecord);
  const fields = Object.fromEntries(entries.map(([key, value]) => [normalizeKey(key), value]));
  return { directory, file, fields, getLocation: document.getLocation };
}

/** Go's JSON decoder matches keys case-insensitively, so `Resources` must be scanned like `resources`. */
function normalizeKey(key: string): string {
  const foldedKey = key.normalize('NFKC').toLowerCase();
  return RESOURCE_FIELDS.includes(foldedKey) || PLUGIN_FIELDS.includes(foldedKey) ? foldedKey : key;
}

/** Applies `spec.overrides` to `existingKustomization`, or to one generated from `spec.resources`. */
export function buildRootKustomization(
  { directory, resources = [], overrides = {} }: KustomizeBuildSpec,
  existingKustomization: Kustomization | undefined,
  tree: SourceTree,
): Kustomization {
  const kustomization: Kustomization = existingKustomization ?? {
    directory,
    fields: { resources },
    getLocation: () => ({ file: tree.getDisplayPath(directory), line: 1, column: 1 }),
  };
  const { fields } = kustomization;
  const mergedEntries = Object.entries(overrides).map(([key, override]) => {
    if (Array.isArray(override)) return [key, [...getNestedArray(fields, [key]), ...(override as unknown[])]];
    const originalValue = getOwnProperty(fields, key);
    return [
      key,
      isRecord(override) && isRecord(originalValue) ? { ...originalValue, ...override } : override,
    ];
  });
  if (mergedEntries.length === 0) return kustomization;
  return { ...kustomization, fields: { ...fields, ...Object.fromEntries(mergedEntries) } };
}

export function isInline(entry: string): boolean {
  return /\n|^\s*\{/.test(entry);
}

export function isRemote(entry: string): boolean {
  return /^(?:git::|gh:|[a-z][a-z+]*:\/\/|[\w.-]+@[\w.-]+[:/]|github\.com[:/])/i.test(entry);
}

export function isHttpUrl(entry: string): boolean {
  return /^https?:\/\/[\w.-]+(?::\d+)?\/[\w./~@=&?-]*$/.test(entry);
}

export function hasParentSegment(entry: string): boolean {
  return entry.split(/[\\/]/).includes('..');
}

/** A `patch` file modifies objects. A `data` file becomes the content of a ConfigMap or a Secret. */
export type FileRole = 'patch' | 'data';

const GENERATOR_FILE_FIELDS = ['files.*', 'envs.*', 'env'];
/** The paths of the fields that reference a file. `*` matches every item of a list. */
const FILE_FIELDS_BY_ROLE: Record<FileRole, string[]> = {
  patch: [
    ...['patches', 'patchesJson6902', 'replacements'].map((field) => `${field}.*.path`),
    ...['patchesStrategicMerge', 'configurations', 'crds', 'paths'].map((field) => `${field}.*`),
    'openapi.path',
    'path',
    'targetFilePath',
  ],
  data: ['configMapGenerator.*.', 'secretGenerator.*.', ''].flatMap((prefix) =>
    GENERATOR_FILE_FIELDS.map((field) => prefix + field),
  ),
};

/** Returns a copy of a kustomization or a built-in plugin's configuration, with each file reference mapped. */
export function mapFileReferences(
  fields: JsonRecord,
  mapReference: (reference: string, role: FileRole) => string,
): JsonRecord {
  const mapValue = (value: unknown, [key, ...remainingKeys]: string[], role: FileRole): unknown => {
    if (key === '*')
      return Array.isArray(value) ? value.map((item) => mapValue(item, remainingKeys, role)) : value;
    if (key !== undefined) {
      if (!isRecord(value) || !(key in value)) return value;
      return { ...value, [key]: mapValue(value[key], remainingKeys, role) };
    }
    if (typeof value !== 'string' || value === '' || isInline(value)) return value;
    // A generator's file reference may have the form `KEY=PATH`.
    const pathStart = role === 'data' ? value.indexOf('=') + 1 : 0;
    return value.slice(0, pathStart) + mapReference(value.slice(pathStart), role);
  };
  let mappedFields: unknown = fields;
  for (const role of ['patch', 'data'] as const)
    for (const fieldPath of FILE_FIELDS_BY_ROLE[role])
      mappedFields = mapValue(mappedFields, fieldPath.split('.'), role);
  return mappedFields as JsonRecord;
}
