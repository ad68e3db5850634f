import jsonPatch from 'fast-json-patch';
import { computeDrift, computeWorkspaceFingerprint, getChangedSpecField } from '../../capt/drift.ts';
import { WORKSPACE } from '../../capt/kinds.ts';
import { UNKNOWN_VALUE } from '../../capt/workspace.ts';
import { getCrdName } from '../../kube/crd.ts';
import { formatPatchCommand } from '../../kube/kubectl.ts';
import { getNamespacedName, type KubeObject, type NamespacedName } from '../../kube/objects.ts';
import type { RequestReader } from '../../rule-api/request-reader.ts';
import {
  getNestedArray,
  getNestedField,
  getOwnProperty,
  type Path,
  withNestedField,
} from '../../util/json.ts';

export interface LiveComparison {
  /**
   * `taken` if the Workspace exists but belongs to a different object. `gone` if CAPT created the Workspace
   * and it is deleted or terminating.
   */
  state: 'new' | 'current' | 'drifted' | 'taken' | 'gone';
  differences?: { path: Path; liveValue: unknown; plannedValue: unknown }[];
  /** The `kubectl patch` command that removes the drift. */
  patchCommand?: string;
}

/** The property that identifies an element of each list field. */
const MERGE_KEYS_BY_FIELD: Partial<Record<string, string>> = { vars: 'key', env: 'name' };

/**
 * Compares `plannedWorkspace` with the live Workspace `name`. `isOwned` indicates that CAPT has created that
 * Workspace for the planned object.
 */
export async function compareWithLive(
  plannedWorkspace: KubeObject,
  { name, isOwned }: { name: NamespacedName; isOwned: boolean },
  reader: RequestReader,
): Promise<LiveComparison> {
  const summary = await reader.getWorkspaceSummary(name);
  if (!isOwned) return { state: summary ? 'taken' : 'new' };
  if (!summary || summary.isTerminating) return { state: 'gone' };
  if (summary.fingerprint === computeWorkspaceFingerprint(plannedWorkspace.spec)) return { state: 'current' };

  const liveWorkspace = await reader.getWorkspace(name);
  if (!liveWorkspace) return { state: 'gone' };
  const changes = computeDrift(liveWorkspace.spec, plannedWorkspace.spec);
  if (changes.length === 0) return { state: 'current' };
  return {
    state: 'drifted',
    differences: changes.map(({ path, oldValue, newValue }) => ({
      path,
      liveValue: oldValue,
      plannedValue: newValue,
    })),
    patchCommand: buildPatchCommand(liveWorkspace, plannedWorkspace, changes.map(getChangedSpecField)),
  };
}

/**
 * Builds the `kubectl patch` command for `changedPaths`, or returns undefined if the patch would be empty.
 * The command fails if the Workspace's spec has changed since `liveWorkspace` was read.
 */
function buildPatchCommand(
  liveWorkspace: KubeObject,
  plannedWorkspace: KubeObject,
  changedPaths: Path[],
): string | undefined {
  let patchedWorkspace = liveWorkspace;
  for (const path of changedPaths) {
    patchedWorkspace = withNestedField(
      patchedWorkspace,
      path,
      getPatchValue(path, plannedWorkspace, liveWorkspace),
    );
  }
  const operations = jsonPatch.compare(liveWorkspace, patchedWorkspace);
  if (operations.length === 0) return undefined;
  const precondition = { op: 'test', path: '/metadata/generation', value: liveWorkspace.metadata.generation };
  return formatPatchCommand(getCrdName(WORKSPACE), getNamespacedName(liveWorkspace), [
    precondition,
    ...operations,
  ]);
}

/** Returns the planned value at `path`, but keeps the live value of each part that is known only after apply. */
function getPatchValue(path: Path, plannedWorkspace: KubeObject, liveWorkspace: KubeObject): unknown {
  const plannedValue = getNestedField(plannedWorkspace, path);
  if (isKnown(plannedValue)) return plannedValue;
  const mergeKey = MERGE_KEYS_BY_FIELD[String(path.at(-1))];
  if (mergeKey === undefined) return getNestedField(liveWorkspace, path);
  return getNestedArray(plannedWorkspace, path).flatMap((plannedItem) => {
    if (isKnown(plannedItem)) return [plannedItem];
    const itemId = getOwnProperty(plannedItem, mergeKey);
    return getNestedArray(liveWorkspace, path).filter(
      (liveItem) => getOwnProperty(liveItem, mergeKey) === itemId,
    );
  });
}

function isKnown(value: unknown): boolean {
  return !JSON.stringify(value ?? '').includes(UNKNOWN_VALUE);
}
