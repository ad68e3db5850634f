import { TOPOLOGY_DRY_RUN_ANNOTATION } from '../capt/annotations.ts';
import { getControllerOwner, isCaptOwner } from '../capt/owners.ts';
import type { AdmissionRequest, CreateOrUpdateRequest } from '../kube/admission.ts';
import { getAnnotation, type KubeObject, LAST_APPLIED_ANNOTATION } from '../kube/objects.ts';
import { getOwnProperty } from '../util/json.ts';

// Any client can forge a field manager or an annotation, so a `RequestClient` must never relax immutability, access
// checks or the policy's validations. Labels are not used for identification, because they are often copied.

/** A tool that applies a set of manifests in an order that its user does not control. */
export interface GitOpsTool {
  name: string;
  /** Whether objects of one kind are sent concurrently, so that a missing parent template may be in flight. */
  appliesConcurrently: boolean;
  /** Whether a 422 response can make the tool delete many objects, which it may then fail to recreate. */
  recreatesApplySet: boolean;
  /** The remediation for a template that the tool creates before its parent template. */
  orderingHint: string;
}

/** The client that sent an admission request. */
export interface RequestClient {
  /**
   * - `interactive-user` can read a denial, reorder the requests and retry.
   * - `gitops-tool` is described by `tool`.
   * - `restore-tool` recreates objects that were stored previously.
   * - `topology-dry-run` is Cluster API's topology controller, testing whether a template must be rotated.
   * - `controller` is a CAPT controller that writes an object that it owns.
   */
  role: 'interactive-user' | 'gitops-tool' | 'restore-tool' | 'topology-dry-run' | 'controller';
  tool?: GitOpsTool;
  /** Whether the request is an automated dry run, in which the tool's preceding creates were not persisted. */
  isToolDryRun?: boolean;
}

export interface WithClient {
  client: RequestClient;
}

export type IdentifiedWriteRequest = CreateOrUpdateRequest & WithClient;

export const HELM_RELEASE_ANNOTATION = 'meta.helm.sh/release-name';

export const INTERACTIVE_USER: RequestClient = { role: 'interactive-user' };
const RESTORE_TOOL: RequestClient = { role: 'restore-tool' };

const HELM = createToolClient({
  name: 'Helm',
  appliesConcurrently: true,
  recreatesApplySet: false,
  orderingHint:
    "Helm upgrades templates in the chart's order, so put the parent template before its child, or in an earlier release",
});
const ARGO_CD = createToolClient({
  name: 'Argo CD',
  appliesConcurrently: true,
  recreatesApplySet: true,
  orderingHint:
    'Argo CD creates the templates of one sync wave in an undefined order, so put the parent template in an earlier sync wave',
});
/** A tool in the policy's `writers.setAppliers`. Its behavior is unknown, so the worst case is assumed. */
const CUSTOM_TOOL = createToolClient({
  name: 'a tool in the policy setting writers.setAppliers',
  appliesConcurrently: true,
  recreatesApplySet: true,
  orderingHint: 'create the parent template before its child',
});

const CLIENTS_BY_FIELD_MANAGER = new Map<string, RequestClient>([
  ['helm', HELM],
  ['kustomize-controller', createFluxSsaClient('Flux', 'Kustomization with dependsOn')],
  ['flux-operator', createFluxSsaClient('Flux Operator', 'ResourceSet with dependsOn')],
  ['timoni', createFluxSsaClient('Timoni', 'instance')],
  ['argocd-controller', ARGO_CD],
  ['argocd-application-controller', ARGO_CD],
  ['velero-server', RESTORE_TOOL],
  ['velero', RESTORE_TOOL],
  ['clusterctl', RESTORE_TOOL],
  // Cluster API reports the denial of a clone in the Cluster's conditions, where a user can act on it.
  ['capi-topology', INTERACTIVE_USER],
]);

function createToolClient(tool: GitOpsTool): RequestClient {
  return { role: 'gitops-tool', tool };
}

/** Describes a tool that uses Flux's server-side apply library. `applySetKind` is the tool's unit of ordering. */
function createFluxSsaClient(name: string, applySetKind: string): RequestClient {
  return createToolClient({
    name,
    appliesConcurrently: false,
    recreatesApplySet: true,
    orderingHint: `${name} creates templates in the order of their names, so give the parent template a name that sorts before its child's, or put it in an earlier ${applySetKind}`,
  });
}

/** `isCustomTool` matches the field managers in the policy's `writers.setAppliers`. */
export function identifyClient(
  request: AdmissionRequest,
  isCustomTool?: (fieldManager: string) => boolean,
): RequestClient {
  const { object, userInfo, dryRun } = request;
  // A request simulated by `check`, `audit` or the audit controller has no `userInfo`, and gets no client exemption.
  if (!object || !userInfo) return INTERACTIVE_USER;
  if (dryRun && getAnnotation(object, TOPOLOGY_DRY_RUN_ANNOTATION) !== undefined)
    return { role: 'topology-dry-run' };

  const explicitManager = getOwnProperty(request.options, 'fieldManager');
  const hasExplicitManager = typeof explicitManager === 'string';
  const fieldManager = hasExplicitManager ? explicitManager : getLatestSpecManager(object);
  if (fieldManager === undefined || isKubectl(fieldManager)) return INTERACTIVE_USER;
  const knownClient =
    CLIENTS_BY_FIELD_MANAGER.get(fieldManager) ?? (isCustomTool?.(fieldManager) ? CUSTOM_TOOL : undefined);
  // The annotation identifies `kubectl apply --field-manager`.
  if (!knownClient && getAnnotation(object, LAST_APPLIED_ANNOTATION) !== undefined) return INTERACTIVE_USER;
  const client = knownClient ?? inferClientFromMetadata(object);
  return dryRun && (hasExplicitManager || client.tool) ? { ...client, isToolDryRun: true } : client;
}

function inferClientFromMetadata(object: KubeObject): RequestClient {
  if (isCaptOwner(getControllerOwner(object))) return { role: 'controller' };
  // A program that embeds Helm, such as Flux's helm-controller, uses its own field manager.
  return getAnnotation(object, HELM_RELEASE_ANNOTATION) === undefined ? INTERACTIVE_USER : HELM;
}

export function isKubectl(fieldManager: string): boolean {
  return fieldManager.startsWith('kubectl');
}

/**
 * Returns a remediation suffix for `kubectl diff` and `--dry-run=server`. A dry run persists nothing, so references
 * between the objects of one file do not resolve.
 */
export function getDryRunHint({ dryRun, client }: AdmissionRequest & WithClient): string {
  const hint =
    '; a dry run cannot see the objects that the same command would create, but "capt-webhook check" can';
  return dryRun && client.role === 'interactive-user' ? hint : '';
}

/**
 * Without a `fieldManager` option, the API server derives the manager from the User-Agent. Its entry is the newest
 * in `managedFields`, which may also contain entries that the client submitted.
 */
function getLatestSpecManager(object: KubeObject): string | undefined {
  let latestEntry;
  for (const entry of getSpecManagers(object))
    if ((entry.time ?? '') >= (latestEntry?.time ?? '')) latestEntry = entry;
  return latestEntry?.manager;
}

/** Returns the `managedFields` entries that own a field under `spec`, or that have no `fieldsV1`. */
export function getSpecManagers({ metadata: { managedFields = [] } }: KubeObject) {
  return managedFields.filter(
    ({ fieldsV1 }) => !fieldsV1 || getOwnProperty(fieldsV1, 'f:spec') !== undefined,
  );
}
