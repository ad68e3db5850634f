import { posix } from 'node:path';
import { getNestedArray, getNestedString, getOwnProperty } from '../../util/json.ts';

// A Flux ArtifactGenerator copies directories of a source into ExternalArtifacts, which a Kustomization
// references in `spec.sourceRef`.

export const EXTERNAL_ARTIFACT_KIND = 'ExternalArtifact';

/** Returns a stub for each ExternalArtifact that `object` generates. A stub's `spec` lists its copy operations. */
export function getGeneratedArtifacts(object: unknown): unknown[] {
  if (getOwnProperty(object, 'kind') !== 'ArtifactGenerator') return [];
  const namespace = getNestedString(object, ['metadata', 'namespace']);
  return getNestedArray(object, ['spec', 'artifacts']).map((artifact) => ({
    kind: EXTERNAL_ARTIFACT_KIND,
    metadata: { namespace, name: getOwnProperty(artifact, 'name') },
    spec: getNestedArray(artifact, ['copy']),
  }));
}

/** Returns the `from` path of each copy operation. */
export function getCopiedPaths(artifact: unknown): string[] {
  return getNestedArray(artifact, ['spec']).map((operation) =>
    parseCopyPath(getNestedString(operation, ['from'])),
  );
}

/**
 * Returns the source directory that corresponds to the root of `artifact`, or undefined if the copy operations
 * move or filter files.
 */
export function getMirroredDirectory(artifact: unknown): string | undefined {
  const directories = getNestedArray(artifact, ['spec']).map((operation) => {
    const fromReference = getNestedString(operation, ['from']);
    const fromPath = parseCopyPath(fromReference);
    const toPath = parseCopyPath(getNestedString(operation, ['to']));
    const isFullCopy =
      fromReference.endsWith('/**') && !/[*?[{]/.test(fromPath) && !getOwnProperty(operation, 'exclude');
    return isFullCopy && fromPath.endsWith(toPath)
      ? fromPath.slice(0, fromPath.length - toPath.length)
      : undefined;
  });
  return new Set(directories).size === 1 ? directories[0] : undefined;
}

/** Returns `/apps` for `@repo/apps/**`, and the empty string for `@artifact/`. */
function parseCopyPath(reference: string): string {
  return posix.normalize(`/${reference.replace(/^@[^/]*|\*\*$/g, '')}`).replace(/\/$/, '');
}
