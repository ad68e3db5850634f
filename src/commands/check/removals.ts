import { WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { getResourceKey } from '../../capt/references.ts';
import { evaluateRemoval, type EvaluationContext } from '../../engine/index.ts';
import { isManifest } from '../../kube/manifest-validator.ts';
import { getManifestKey, type Manifest } from '../../manifests/manifests.ts';
import { SnapshotReader } from '../../readers/snapshot-reader.ts';
import type { Snapshot } from '../../readers/snapshot.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { extractReferrers } from '../referrers.ts';
import { createManifestDiagnostics } from './manifest-diagnostics.ts';
import { planTemplateApplies } from './planned-applies.ts';

/** Evaluates a DELETE of each object that is in `baseManifests` but not in `manifests`. */
export async function checkRemovals(
  baseManifests: Manifest[],
  manifests: Manifest[],
  context: EvaluationContext,
): Promise<Diagnostic[]> {
  if (baseManifests.length === 0) return [];
  const retainedKeys = new Set(manifests.filter(isWellFormed).map(getManifestKey));
  const reader = new SnapshotReader(createRemovalSnapshot(baseManifests, manifests), context.reader);
  const diagnostics: Diagnostic[] = [];
  for (const manifest of baseManifests) {
    if (!isWellFormed(manifest) || retainedKeys.has(getManifestKey(manifest))) continue;
    const result = await evaluateRemoval(manifest.resource, manifest.object, { ...context, reader });
    diagnostics.push(...createManifestDiagnostics(manifest, result));
  }
  return diagnostics;
}

function isWellFormed({ object }: Manifest): boolean {
  return isManifest(object) && typeof object.apiVersion === 'string';
}

/**
 * Combines the templates and WorkspaceTemplateApplies of `baseManifests`, from which the existing Workspaces
 * were rendered, with the referrers of `manifests`, which remain after the change.
 */
function createRemovalSnapshot(baseManifests: Manifest[], manifests: Manifest[]): Snapshot {
  const baseTemplatesByKey = new Map(
    baseManifests
      .filter(({ resource, object }) => resource === WORKSPACE_TEMPLATE && isManifest(object))
      .map((manifest) => [getManifestKey(manifest), manifest.object]),
  );
  return {
    findObject: (resource, name) => baseTemplatesByKey.get(getResourceKey(resource, name)),
    applies: planTemplateApplies(baseManifests, baseManifests),
    templateReferrers: extractReferrers(manifests),
  };
}
