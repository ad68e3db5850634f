import { readDocuments } from '../../kube/yaml/documents.ts';
import { SourceFile } from '../../kube/yaml/source-file.ts';
import { toYaml } from '../../kube/yaml/write.ts';
import type { Substitution } from '../../manifests/manifests.ts';
import type { UnknownValueMap } from '../../manifests/unknown-values.ts';
import { getNestedField, getOwnProperty, isRecord, type Path } from '../../util/json.ts';
import type { PostBuildSpec } from '../application-source.ts';
import { envsubst, SubstitutionError, type VariableResolver } from './envsubst.ts';

/** With the value `disabled`, as an annotation or a label, excludes an object from `postBuild` substitution. */
export const SUBSTITUTE_ANNOTATION = 'kustomize.toolkit.fluxcd.io/substitute';

export interface PostBuildVariables {
  /** A value is undefined if the variable is defined but its value is secret or cannot be evaluated. */
  valuesByName: Map<string, string | undefined>;
  /** Whether a `substituteFrom` object is not in the repository, and therefore may define any variable. */
  hasExternalSource: boolean;
}

/** Merges `substituteFrom` and `substitute`. Resolves to undefined if Flux would skip substitution. */
export async function resolvePostBuildVariables(
  { substitute, substituteFrom, shouldAlwaysSubstitute }: PostBuildSpec,
  findObject: (kind: string, name: string) => Promise<unknown>,
): Promise<PostBuildVariables | undefined> {
  const valuesByName: PostBuildVariables['valuesByName'] = new Map();
  const setVariable = (name: string, value: unknown) =>
    valuesByName.set(name, typeof value === 'string' ? value.replaceAll('\n', '') : undefined);
  let hasExternalSource = false;
  for (const { kind, name } of substituteFrom) {
    const object = await findObject(kind, name);
    if (!object) {
      // Later objects override earlier objects, but an external object is assumed to override no variable.
      hasExternalSource = true;
      continue;
    }
    const entries = ['data', 'stringData'].flatMap((field) =>
      Object.entries(getOwnProperty(object, field) ?? {}),
    );
    for (const [key, value] of entries) {
      // Secret values are never read. A ConfigMap value may be encrypted with SOPS or contain variables.
      const isReadable = kind !== 'Secret' && !/\$\{|^ENC\[/.test(String(value));
      setVariable(key, isReadable ? value : undefined);
    }
  }
  for (const [name, value] of Object.entries(substitute)) setVariable(name, value);
  const shouldSubstitute = valuesByName.size > 0 || hasExternalSource || shouldAlwaysSubstitute;
  return shouldSubstitute ? { valuesByName, hasExternalSource } : undefined;
}

/** Substitutes variables in `object` as Flux does. An unknown value is replaced with a token of `unknownValues`. */
export function applyPostBuild(
  object: unknown,
  { valuesByName, hasExternalSource }: PostBuildVariables,
  unknownValues: UnknownValueMap,
): { value: unknown; substitution: Substitution } {
  const substitution: Substitution = { undefinedVariables: [], unknownVariables: [], invalidPaths: [] };
  const createResolver = (path: Path): VariableResolver => ({
    createToken: (name) => unknownValues.createToken(name),
    getValue(name, { hasDefault }) {
      if (valuesByName.has(name)) return valuesByName.get(name);
      if (hasExternalSource) {
        substitution.unknownVariables.push({ name, path });
        return undefined;
      }
      if (!hasDefault) substitution.undefinedVariables.push({ name, path });
      return '';
    },
  });
  const substituteText = (text: string, path: Path, expandText: typeof expandScalar): unknown => {
    try {
      return text.includes('$') ? expandText(text, createResolver(path)) : text;
    } catch (error) {
      if (!(error instanceof SubstitutionError)) throw error;
      substitution.invalidPaths.push(path);
      return text;
    }
  };
  const substituteValue = (value: unknown, path: Path): unknown => {
    if (typeof value === 'string') return substituteText(value, path, expandScalar);
    if (Array.isArray(value)) return value.map((item, index) => substituteValue(item, [...path, index]));
    if (!isRecord(value)) return value;
    const entries = Object.entries(value).map(([key, fieldValue]) => [
      substituteText(key, [...path, key], envsubst),
      substituteValue(fieldValue, [...path, key]),
    ]);
    return Object.fromEntries(entries);
  };
  const isDisabled = ['labels', 'annotations'].some(
    (field) => getNestedField(object, ['metadata', field, SUBSTITUTE_ANNOTATION]) === 'disabled',
  );
  return { value: isDisabled ? object : substituteValue(object, []), substitution };
}

/**
 * Substitutes the variables in the string `text`. Flux substitutes in re-serialized YAML, which has no
 * redundant quotes, so `"${size}"` can become a number.
 */
function expandScalar(text: string, resolver: VariableResolver): unknown {
  // Go's YAML encoder does not quote a string that starts with `-`, `?` or `:`, whereas `toYaml` does.
  const isPlainScalar = /^[-?:]\S/.test(text) && toYaml([{ value: `a${text}` }]) === `value: a${text}\n`;
  const yaml = envsubst(isPlainScalar ? `value: ${text}\n` : toYaml([{ value: text }]), resolver);
  const [document] = readDocuments(new SourceFile('value', Buffer.from(yaml)));
  if (document instanceof Error) throw new SubstitutionError();
  return getOwnProperty(document?.value, 'value');
}
