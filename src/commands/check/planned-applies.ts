import { getApplyName, getDefaultApplyName, isApplied } from '../../capt/applies.ts';
import { APPLY, APPLY_KINDS, type CaptKind } from '../../capt/kinds.ts';
import { getResourceKey } from '../../capt/references.ts';
import { isManifest } from '../../kube/manifest-validator.ts';
import { getNamespacedName, getObjectKey, type KubeObject } from '../../kube/objects.ts';
import { getManifestKey, type ParsedManifest } from '../../manifests/manifests.ts';
import { APPLIES, getCaptInformerOptions } from '../../readers/cache-entries.ts';
import type { ApplySummary } from '../../rule-api/summaries.ts';

/**
 * Returns the WorkspaceTemplateApplies that `manifests` define, or that CAPT creates for them. Those of
 * `baseManifests` are assumed to be applied.
 */
export function planTemplateApplies(
  manifests: ParsedManifest[],
  baseManifests: ParsedManifest[],
): ApplySummary[] {
  const baseAppliesByKey = indexApplies(baseManifests);
  const appliesByKey = indexApplies(manifests);
  const manifestKeys = new Set(manifests.filter(({ object }) => isManifest(object)).map(getManifestKey));
  for (const [key, baseApply] of baseAppliesByKey) {
    const { owner, namespace } = baseApply;
    // A removed object no longer owns its Workspace. An owner that is still in `manifests` keeps the
    // WorkspaceTemplateApply from the base revision.
    const isOwnerRetained =
      owner && manifestKeys.has(getResourceKey(owner.resource, { namespace, name: owner.name }));
    if (appliesByKey.has(key) || isOwnerRetained) {
      appliesByKey.set(key, { ...baseApply, isApplied: true, source: undefined });
    }
  }
  return [...appliesByKey.values()];
}

function indexApplies(manifests: ParsedManifest[]): Map<string, ApplySummary> {
  const appliesByKey = new Map<string, ApplySummary>();
  const prioritiesByKey = new Map<string, number>();
  for (const { resource, object } of manifests) {
    const kind = APPLY_KINDS.find((applyKind) => applyKind === resource);
    const applyName = kind && isManifest(object) ? getApplyName(kind, object) : undefined;
    if (!kind || !applyName) continue;
    const key = getObjectKey({ ...getNamespacedName(object), name: applyName });
    const priority = getPriority(kind, object, applyName);
    if (priority <= (prioritiesByKey.get(key) ?? -1)) continue;
    prioritiesByKey.set(key, priority);
    appliesByKey.set(key, summarizeApply(kind, object, applyName));
  }
  return appliesByKey;
}

/**
 * If several manifests map to `applyName`, the WorkspaceTemplateApply itself takes precedence, and then
 * the owner for which `applyName` is the default.
 */
function getPriority(kind: CaptKind, object: KubeObject, applyName: string): number {
  if (kind === APPLY) return 2;
  return applyName === getDefaultApplyName(kind, getNamespacedName(object).name) ? 1 : 0;
}

function summarizeApply(kind: CaptKind, object: KubeObject, applyName: string): ApplySummary {
  // Only a manifest that was exported from a cluster has `status.applied`.
  const hasAppliedStatus = kind === APPLY && isApplied(object);
  const summary: ApplySummary = {
    ...APPLIES.transform(object),
    name: applyName,
    applySetIds: [],
    isTerminating: false,
    isApplied: hasAppliedStatus,
    source: hasAppliedStatus ? undefined : 'manifest',
  };
  if (kind === APPLY) return summary;
  return {
    ...summary,
    owner: { resource: kind, name: getNamespacedName(object).name, uid: undefined },
    templateKeys: getCaptInformerOptions(kind).transform(object).templateKeys,
  };
}
