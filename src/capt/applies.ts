import type { KubeObject, NamespacedName } from '../kube/objects.ts';
import { getNestedArray, getNestedField, getNestedString, type Path } from '../util/json.ts';
import { APPLY, CAPT_CLUSTER, type CaptKind, CONTROL_PLANE, MACHINE } from './kinds.ts';

// CAPT creates each Workspace from one WorkspaceTemplateApply. A user creates the WorkspaceTemplateApply
// directly, or CAPT creates it for an owner in `APPLY_OWNER_KINDS`.

export const WAIT_FOR_WORKSPACES_PATH = ['spec', 'waitForWorkspaces'];
export const APPLY_NAME_PATH = ['spec', 'workspaceTemplateApplyName'];
export const CONNECTION_SECRET_PATH = ['spec', 'writeConnectionSecretToRef'];
export const EXISTING_VPC_ID_PATH = ['spec', 'existingVpcId'];

const APPLY_NAME_SUFFIXES_BY_KIND = new Map([
  [APPLY, ''],
  [MACHINE, '-machine'],
  [CAPT_CLUSTER, '-vpc'],
  [CONTROL_PLANE, '-eks-controlplane-apply'],
]);

/** CAPT names a Workspace after its WorkspaceTemplateApply, without the suffix `-apply`. */
export function getWorkspaceName(applyName: string): string {
  return applyName.endsWith('-apply') ? applyName.slice(0, -'-apply'.length) : applyName;
}

/** Whether CAPT has created the Workspace of `apply`. Terraform may not have run yet. */
export function isApplied(apply: KubeObject): boolean {
  return getNestedField(apply, ['status', 'applied']) === true;
}

/** Returns the names in `spec.waitForWorkspaces`, in order. */
export function getAwaitedWorkspaceNames(apply: KubeObject): string[] {
  return getNestedArray(apply, WAIT_FOR_WORKSPACES_PATH).map((workspaceRef) =>
    getNestedString(workspaceRef, ['name']),
  );
}

export function getNestedSecretRef(root: unknown, path: Path): NamespacedName | undefined {
  const name = getNestedString(root, [...path, 'name']);
  return name ? { namespace: getNestedString(root, [...path, 'namespace']), name } : undefined;
}

/** Returns the WorkspaceTemplateApply name that CAPT uses if `spec.workspaceTemplateApplyName` is unset. */
export function getDefaultApplyName(kind: CaptKind, objectName: string): string | undefined {
  const suffix = APPLY_NAME_SUFFIXES_BY_KIND.get(kind);
  return suffix === undefined ? undefined : objectName + suffix;
}

/** Returns undefined if `object` has no WorkspaceTemplateApply, or if CAPT generates the name. */
export function getApplyName(kind: CaptKind, object: KubeObject): string | undefined {
  if (getNestedField(object, kind.templateRefPath) === undefined) return undefined;
  if (getNestedString(object, EXISTING_VPC_ID_PATH)) return undefined;
  return getNestedString(object, APPLY_NAME_PATH) || getDefaultApplyName(kind, object.metadata.name ?? '');
}

/**
 * Returns the name of the WorkspaceTemplateApply that CAPT deletes with `object`. Unlike `getApplyName`,
 * covers a CAPTCluster that sets both `existingVpcId` and `workspaceTemplateApplyName`.
 */
export function getOwnedApplyName(kind: CaptKind, object: KubeObject): string | undefined {
  if (kind === APPLY) return undefined;
  return getNestedString(object, APPLY_NAME_PATH) || getApplyName(kind, object);
}
