import { getReferenceKey, getResourceKey, type ObjectReference } from '../../capt/references.ts';
import { getNamespacedName } from '../../kube/objects.ts';
import { formatLocation } from '../../kube/yaml/source-file.ts';
import {
  getManifestKey,
  type Manifest,
  type ManifestOrigin,
  type UnrenderedSource,
} from '../../manifests/manifests.ts';
import { once } from '../../util/once.ts';
import { quoteName } from '../../util/text.ts';
import { type Diagnostic, downgradeToWarning } from '../diagnostics.ts';
import { mayResolveTo } from './unrendered-variables.ts';

export interface ReferenceScope {
  /** The manifests that are visible to the cluster. */
  manifests: Manifest[];
  /** The unrendered sources that are visible to the cluster. */
  unrenderedSources: (UnrenderedSource & ManifestOrigin)[];
  /** Returns the manifests of all clusters. */
  getAllManifestsByKey: () => Map<string, Manifest>;
}

/**
 * Adds the probable cause to each diagnostic that has a `missingObject`. If an unrendered source or
 * variable may define that object, the diagnostic is downgraded or moved to `unverifiedReferences`.
 */
export function annotateMissingReferences(
  diagnostics: Diagnostic[],
  { manifests, unrenderedSources, getAllManifestsByKey }: ReferenceScope,
): { diagnostics: Diagnostic[]; unverifiedReferences: UnrenderedSource[] } {
  const getManifestsByOriginalKey = once(() => indexByOriginalKey(manifests));
  const getVisibleKeys = once(() => new Set(manifests.map(getManifestKey)));
  const listPartlyRenderedManifests = once(() =>
    manifests.filter(({ gitOpsResource, unrenderedPaths }) => gitOpsResource && unrenderedPaths),
  );
  const isClusterApplied = !manifests.some(({ unappliedReason }) => unappliedReason);
  const unverifiedReferences: UnrenderedSource[] = [];

  function annotateDiagnostic(diagnostic: Diagnostic): Diagnostic | undefined {
    const { missingObject } = diagnostic.finding;
    if (!missingObject) return diagnostic;
    const targetKey = getReferenceKey(missingObject);
    if (getVisibleKeys().has(targetKey)) return diagnostic;

    const renamedTarget = getManifestsByOriginalKey().get(targetKey);
    if (renamedTarget)
      return { ...diagnostic, unresolvedTarget: { manifest: renamedTarget, reason: 'renamed' } };

    const externalTarget = getAllManifestsByKey().get(targetKey);
    if (externalTarget?.unappliedReason && isClusterApplied) {
      return { ...diagnostic, unresolvedTarget: { manifest: externalTarget, reason: 'unapplied' } };
    }

    const unrenderedSource = unrenderedSources.find(
      (source) =>
        source.mayDefineKind?.(missingObject.kind) &&
        (!source.isInformational || isSameBuild(source, diagnostic)),
    );
    if (unrenderedSource?.isInformational) {
      unverifiedReferences.push(toUnverifiedReference(diagnostic, missingObject, unrenderedSource));
      return undefined;
    }
    if (unrenderedSource) {
      return downgradeToWarning(
        diagnostic,
        `the unrendered source at ${formatLocation(unrenderedSource.location)} may define the ${missingObject.kind}`,
      );
    }

    const possibleTarget = listPartlyRenderedManifests().find((manifest) =>
      mayResolveTo(manifest, missingObject),
    );
    if (possibleTarget) {
      const targetLocation = formatLocation(possibleTarget.getLocation([]));
      return downgradeToWarning(
        diagnostic,
        `a variable in the ${missingObject.kind} at ${targetLocation} may resolve to that name`,
      );
    }
    if (!externalTarget) return diagnostic;
    return { ...diagnostic, unresolvedTarget: { manifest: externalTarget, reason: 'otherCluster' } };
  }

  return {
    diagnostics: diagnostics.flatMap((diagnostic) => annotateDiagnostic(diagnostic) ?? []),
    unverifiedReferences,
  };
}

function isSameBuild(origin: ManifestOrigin, diagnostic: Diagnostic): boolean {
  return origin.overlay === diagnostic.overlay && origin.gitOpsResource === diagnostic.gitOpsResource;
}

function toUnverifiedReference(
  { location = { file: '', line: 1, column: 1 } }: Diagnostic,
  { kind, name }: ObjectReference,
  source: UnrenderedSource,
): UnrenderedSource {
  const message = `${kind} ${quoteName(name)} is not in the input, and ${source.message}`;
  return { location, message, remediation: '', isInformational: true };
}

/** Indexes each manifest by the keys that it may have had before kustomize added a prefix or suffix. */
function indexByOriginalKey(manifests: Manifest[]): Map<string, Manifest> {
  const manifestsByKey = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { nameAffixes = [], resource, object } = manifest;
    if (nameAffixes.length === 0) continue;
    const { namespace, name: renderedName } = getNamespacedName(object);
    // A Set iterator also visits the elements that are added during the iteration.
    const names = new Set([String(renderedName)]);
    for (const name of names) {
      for (const affix of nameAffixes) {
        if (name.startsWith(affix)) names.add(name.slice(affix.length));
        if (name.endsWith(affix)) names.add(name.slice(0, -affix.length));
      }
      if (name !== renderedName) manifestsByKey.set(getResourceKey(resource, { namespace, name }), manifest);
    }
  }
  return manifestsByKey;
}
