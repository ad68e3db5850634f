import { basename } from 'node:path';
import { WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { listTemplateReferences, type ObjectReference } from '../../capt/references.ts';
import {
  getNamespacedName,
  getObjectKey,
  type KubeObject,
  LAST_APPLIED_ANNOTATION,
  type NamespacedName,
} from '../../kube/objects.ts';
import type { Manifest, ParsedManifest } from '../../manifests/manifests.ts';
import { UNKNOWN_VALUE_TOKEN, type UnknownValueMap } from '../../manifests/unknown-values.ts';
import type { Policy } from '../../policy/policy.ts';
import { field } from '../../rule-api/field-error.ts';
import { unrenderedVariableRule } from '../../rules/input-files.ts';
import { isRecord, type Path } from '../../util/json.ts';
import { escapeControlChars, formatShellCommand, pluralize } from '../../util/text.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { extractReferrers } from '../referrers.ts';
import { reportManifestErrors } from './manifest-diagnostics.ts';

// clusterctl and Flux substitute `${NAME}` before they apply a file. A variable whose value is not in the
// input is "unrendered", and is replaced with a token for the evaluation.

/** Matches `${NAME}` and forms with an operator, such as `${NAME:=default}`, but not the escape `$${NAME}`. */
const VARIABLE_PATTERN = /(?<!\$)\$\{ *([A-Za-z_]\w*) *(?:[-:=+?/#%^,](?:[^${}]|\$\{\w+\}|\$(?!\{))*)?\}/g;

/**
 * Replaces each `${NAME}` in `manifest` with a token, and records all fields with tokens in
 * `unrenderedPaths`.
 */
export function tokenizeVariables(manifest: Manifest, unknownValues: UnknownValueMap): Manifest {
  const hasToken = (text: string) => unknownValues.restoreVariables(text) !== text;
  const objectJson = JSON.stringify(manifest.object);
  if (!objectJson.includes('${') && !hasToken(objectJson)) return manifest;

  const unrenderedPaths: Path[] = [];
  const currentPath: (string | number)[] = [];

  function replaceVariables(text: string): string {
    if (isLiteralField(manifest, currentPath)) return text;
    return text.replace(VARIABLE_PATTERN, (_, name: string) => unknownValues.createToken(name));
  }

  function tokenizeChild(value: unknown, key: string | number): unknown {
    currentPath.push(key);
    const result = tokenizeValue(value);
    currentPath.pop();
    return result;
  }

  function tokenizeEntry([originalKey, value]: [string, unknown]): [string, unknown] {
    const key = replaceVariables(originalKey);
    if (hasToken(key)) unrenderedPaths.push([...currentPath, key]);
    return [key, tokenizeChild(value, key)];
  }

  function tokenizeValue(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(tokenizeChild);
    if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(tokenizeEntry));
    if (typeof value !== 'string') return value;
    const text = replaceVariables(value);
    if (!hasToken(text)) return value;
    unrenderedPaths.push([...currentPath]);
    const isMetadataMap = /^metadata,(?:labels|annotations)$/.test(currentPath.join());
    return isMetadataMap ? {} : text;
  }

  const object = tokenizeValue(manifest.object) as KubeObject;
  if (unrenderedPaths.length === 0) return manifest;
  // Every clusterctl flavor file defines names such as `${CLUSTER_NAME}-md-0`. Treating the file as a
  // directory prevents one flavor from being evaluated as an update of another flavor.
  const isPlainFile = !manifest.overlay && !manifest.gitOpsResource;
  const isFlavorFile = isPlainFile && unrenderedPaths.some((path) => path.join() === 'metadata,name');
  const directorySegments = isFlavorFile
    ? [...manifest.directorySegments, basename(manifest.getLocation([]).file)]
    : manifest.directorySegments;
  return { ...manifest, object, unrenderedPaths, directorySegments };
}

/**
 * `${…}` is literal in the output of Flux's `postBuild`, in a WorkspaceTemplate's spec (where CAPT
 * substitutes it), and in kubectl's last-applied annotation (which no rule validates).
 */
function isLiteralField({ substitution, resource }: Manifest, path: Path): boolean {
  return (
    substitution !== undefined ||
    (resource === WORKSPACE_TEMPLATE && path[0] === 'spec') ||
    (path[0] === 'metadata' && path[2] === LAST_APPLIED_ANNOTATION)
  );
}

/**
 * Returns a predicate that matches `unrenderedPaths`, their ancestors and their descendants, or
 * undefined if `unrenderedPaths` is empty.
 */
export function createUnrenderedMatcher(unrenderedPaths: Path[] = []): ((path: Path) => boolean) | undefined {
  if (unrenderedPaths.length === 0) return undefined;
  const getPrefixKeys = (path: Path) => path.map((_, index) => JSON.stringify(path.slice(0, index + 1)));
  const pathKeys = new Set(unrenderedPaths.map((path) => JSON.stringify(path)));
  const prefixKeys = new Set(unrenderedPaths.flatMap(getPrefixKeys));
  return (path) =>
    prefixKeys.has(JSON.stringify(path)) || getPrefixKeys(path).some((key) => pathKeys.has(key));
}

/**
 * Implements `Snapshot.mayDefineTemplate`. Returns undefined if no manifest has an unrendered variable. A
 * variable in a template's name matches only references with the same `variableScope`, because it would
 * otherwise match every misspelled reference.
 */
export function createTemplateNameMatcher(
  manifests: ParsedManifest[],
): ((name: NamespacedName) => boolean) | undefined {
  if (!manifests.some(({ unrenderedPaths }) => unrenderedPaths)) return undefined;
  const scopesByTargetKey = new Map<string, Set<string | undefined>>();
  for (const manifest of manifests) {
    const references = extractReferrers([manifest]).flatMap(({ kind, object }) =>
      listTemplateReferences(kind, object),
    );
    for (const reference of references) {
      scopesByTargetKey
        .getOrInsertComputed(getObjectKey(reference), () => new Set())
        .add(manifest.variableScope);
    }
  }
  const templates = manifests.filter(({ resource }) => resource === WORKSPACE_TEMPLATE);
  const templatesByScope = Map.groupBy(templates, ({ variableScope }) => variableScope);
  const templatesByName = Map.groupBy(templates, ({ object }) => getNamespacedName(object).name);

  return ({ namespace, name }) => {
    const target = { kind: WORKSPACE_TEMPLATE.kind, namespace, name };
    const scopes = [...(scopesByTargetKey.get(getObjectKey(target)) ?? [])];
    const templateGroups = [templatesByName.get(name), ...scopes.map((scope) => templatesByScope.get(scope))];
    return templateGroups.some((group) => group?.some((template) => mayResolveTo(template, target)));
  };
}

/** Whether some values of the unrendered variables would make the manifest define `target`. */
export function mayResolveTo({ resource, object }: ParsedManifest, target: ObjectReference): boolean {
  const { namespace, name } = getNamespacedName(object);
  return (
    resource.kind === target.kind && mayBeEqual(name, target.name) && mayBeEqual(namespace, target.namespace)
  );
}

function mayBeEqual(left: unknown, right: string): boolean {
  if (typeof left !== 'string') return false;
  return left === right || matchesTokenPattern(left, right) || matchesTokenPattern(right, left);
}

/** Compares only the text before the first token and after the last token of `pattern`. */
function matchesTokenPattern(pattern: string, text: string): boolean {
  const literals = pattern.split(UNKNOWN_VALUE_TOKEN);
  return literals.length > 1 && text.startsWith(literals[0] ?? '') && text.endsWith(literals.at(-1) ?? '');
}

/** Reports one diagnostic per file, at the first unrendered field. */
export function reportUnrenderedVariables(manifests: Manifest[], policy: Policy): Diagnostic[] {
  const summariesByFile = new Map<string, { manifest: Manifest; path: Path; fieldCount: number }>();
  for (const manifest of manifests) {
    const { unrenderedPaths = [] } = manifest;
    const [path] = unrenderedPaths;
    if (!path) continue;
    const summary = summariesByFile.getOrInsert(manifest.getLocation(path).file, {
      manifest,
      path,
      fieldCount: 0,
    });
    summary.fieldCount += unrenderedPaths.length;
  }
  return [...summariesByFile].flatMap(([file, { manifest, path, fieldCount }]) => {
    const error = field.invalid(path, {
      message: `this file has \${…} in ${pluralize(fieldCount, 'field')}, and the substituted values are unverified`,
      remediation: getRemediation(manifest, file),
    });
    return reportManifestErrors(unrenderedVariableRule, [error], manifest, policy);
  });
}

function getRemediation({ substitution, overlay, gitOpsResource }: Manifest, file: string): string {
  if (substitution)
    return 'define the variables in spec.postBuild.substitute, or in a ConfigMap in this repository';
  if (gitOpsResource)
    return `define the variables in ${escapeControlChars(gitOpsResource)}, because nothing in the input substitutes them`;
  if (overlay) return 'add the Flux Kustomization that defines the variables to the input';
  const command = formatShellCommand([
    'clusterctl',
    'generate',
    'yaml',
    '--from',
    file === '<stdin>' ? '-' : file,
  ]);
  return `render the file first, for example: ${command} | capt-webhook check -`;
}
