import type { Crd } from '../kube/crd.ts';
import { findInputs, MANIFEST_FILE_PATTERN, readInput, readStandardInput, STANDARD_INPUT } from './inputs.ts';
import { ManifestSetBuilder } from './manifest-set-builder.ts';
import { scanSourceFile } from './source-tree.ts';

/** Reads the CAPT CRDs in `paths`. Throws if `paths` cannot be read or contain no CAPT CRD. */
export async function readCrds(paths: string[]): Promise<Crd[]> {
  const builder = new ManifestSetBuilder();
  const { files, errors } = findInputs(paths);
  for (const input of files.filter(
    ({ path, isExplicit }) => isExplicit || MANIFEST_FILE_PATTERN.test(path),
  )) {
    const file = input.path === STANDARD_INPUT ? await readStandardInput() : readInput(input);
    const documents = scanSourceFile(file, input.isExplicit).getDocuments();
    builder.addFile(
      documents,
      { directorySegments: [] },
      { namespace: 'default', isNamespaceEnforced: false },
    );
  }
  const { crds } = builder.manifestSet;
  const [firstError] = [...errors, ...builder.manifestSet.errors];
  if (firstError) throw firstError;
  if (crds.length === 0) throw new Error(`found no CAPT CRDs in ${paths.join(', ')}`);
  return crds;
}
