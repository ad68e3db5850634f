import { isDeepStrictEqual } from 'node:util';
import type { YamlDocument } from '../kube/yaml/documents.ts';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { getNestedField, getNestedString, getOwnProperty, type Path } from '../util/json.ts';
import { once } from '../util/once.ts';
import type { BuildInputs } from './build-inputs.ts';

/** A document of kustomize's output whose locations refer to the input files. */
export interface BuiltDocument extends YamlDocument {
  /** Returns undefined if no input file sets `path` to the built value. */
  findSourceLocation: (path: Path) => SourceLocation | undefined;
}

const MAX_NAME_LENGTH = 253;

/**
 * kustomize does not report source locations. A field is attributed to the first input document that has
 * the same kind, the same value, and a name that is a substring of the built name.
 */
export function attachSourceLocations(
  outputDocuments: (YamlDocument | Error)[],
  inputs: BuildInputs,
  tree: SourceTree,
): (BuiltDocument | Error)[] {
  const getInputIndex = once(() => indexByKindAndName(inputs.inputFiles, tree));
  const rootLocation = {
    ...(inputs.kustomizations[0]?.getLocation([]) as SourceLocation),
    line: 1,
    column: 1,
  };
  return outputDocuments.map((document) => {
    if (document instanceof Error) return document;
    const getCandidates = once(() => {
      const documentsByName = getInputIndex().get(getOwnProperty(document.value, 'kind'));
      return listSubstrings(getName(document.value)).flatMap((name) => documentsByName?.get(name) ?? []);
    });
    const findSourceLocation = (path: Path) =>
      findSourceDocument(getCandidates(), document.value, path)?.getLocation(path);
    return {
      ...document,
      findSourceLocation,
      getLocation: (path) => findSourceLocation(path) ?? rootLocation,
    };
  });
}

function getName(object: unknown): string {
  return getNestedString(object, ['metadata', 'name']);
}

function indexByKindAndName(files: Set<string>, tree: SourceTree): Map<unknown, Map<string, YamlDocument[]>> {
  const index = new Map<unknown, Map<string, YamlDocument[]>>();
  for (const file of files) {
    for (const document of tree.scanFile(file).getDocuments()) {
      if (document instanceof Error) continue;
      const documentsByName = index.getOrInsertComputed(
        getOwnProperty(document.value, 'kind'),
        () => new Map(),
      );
      documentsByName.getOrInsert(getName(document.value), []).push(document);
    }
  }
  return index;
}

/**
 * Returns the substrings of `name`, longest first: its possible values before `namePrefix` and `nameSuffix`.
 */
function listSubstrings(name: string): string[] {
  const substrings = new Set<string>();
  for (let length = Math.min(name.length, MAX_NAME_LENGTH); length > 0; length--)
    for (let start = 0; start + length <= name.length && start < MAX_NAME_LENGTH; start++)
      substrings.add(name.slice(start, start + length));
  return [...substrings];
}

function findSourceDocument(
  candidates: YamlDocument[],
  builtObject: unknown,
  path: Path,
): YamlDocument | undefined {
  const builtValue = getNestedField(builtObject, path);
  // For the object itself or a missing field, the base (scanned last) is a better location than a patch.
  if (builtValue === undefined || path.length === 0)
    return candidates.findLast(({ value }) => getName(value) === getName(candidates[0]?.value));
  return candidates.find(({ value }) => isDeepStrictEqual(getNestedField(value, path), builtValue));
}
