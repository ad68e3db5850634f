// The tests run no CAPT controllers. These functions create the objects that the controllers would create.
import { getWorkspaceName } from '../../src/capt/applies.ts';
import { buildDesiredApplies } from '../../src/capt/desired-applies.ts';
import { DEFAULT_CAPT_FEATURES } from '../../src/capt/features.ts';
import { renderWorkspace } from '../../src/capt/workspace.ts';
import { getResourceByKind } from '../../testenv/crds.js';
import { assertStatus } from './api.js';
import { createApply, createWorkspaceTemplate } from './fixtures.js';
import { createImpersonationHeaders } from './requests.js';

export const CAPT_HEADERS = createImpersonationHeaders(
  'system:serviceaccount:capt-system:capt-controller-manager',
);

/** Returns metadata with a controller reference to the stored `owner`. */
export async function getOwnerMetadata(controlPlane, owner) {
  const { apiVersion, kind, metadata } = await controlPlane.get(owner);
  return {
    ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }],
  };
}

/**
 * Creates the Workspace of the stored `object`, and its WorkspaceTemplateApply unless `object` has that kind.
 * Returns `[apply, workspace]`.
 */
export async function provisionWorkspace(controlPlane, object) {
  const { namespace } = object.metadata;
  const storedObject = await controlPlane.get(object);
  const [desiredApply] = buildDesiredApplies(
    getResourceByKind(object.kind),
    storedObject,
    namespace,
    DEFAULT_CAPT_FEATURES,
  );
  const { applyName, templateRef } = desiredApply;

  const variables = Object.fromEntries([...desiredApply.variables].map(([name, { value }]) => [name, value]));
  const apply = createApply(namespace, applyName, { templateRef, variables });
  if (apply.kind !== object.kind) {
    const ownerMetadata = await getOwnerMetadata(controlPlane, object);
    await controlPlane.create({ ...apply, metadata: { ...apply.metadata, ...ownerMetadata } });
  }

  const template = await controlPlane.get(createWorkspaceTemplate(templateRef.namespace, templateRef.name));
  const workspace = renderWorkspace(desiredApply, template);
  await controlPlane.create(workspace);

  const status = { applied: true, workspaceName: getWorkspaceName(applyName) };
  assertStatus(await controlPlane.patch(apply, { status }, '/status'), 200);
  return [apply, workspace];
}

/** Creates `object` as CAPT's service account, for which the webhook downgrades denials to warnings. */
export async function createAsCapt(controlPlane, object) {
  assertStatus(await controlPlane.tryCreate(object, { headers: CAPT_HEADERS }), 201);
}
