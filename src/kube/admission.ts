import {
  type GroupVersionKind,
  type KubeObject,
  getNamespacedName,
  type NamespacedName,
  type Resource,
  getVersion,
} from './objects.ts';

export type Operation = 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';

export interface UserInfo {
  username?: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

export interface AdmissionRequest {
  uid: string;
  kind: GroupVersionKind;
  resource?: { group: string; version: string; resource: string };
  requestKind?: GroupVersionKind;
  requestResource?: AdmissionRequest['resource'];
  subResource?: string;
  name?: string;
  namespace: string;
  operation: Operation;
  /** Undefined in a simulated request. */
  userInfo?: UserInfo;
  object?: KubeObject | null;
  oldObject?: KubeObject | null;
  dryRun?: boolean;
  options?: unknown;
}

/** An UPDATE if `oldObject` is set, and otherwise a CREATE. */
export interface CreateOrUpdateRequest extends AdmissionRequest {
  object: KubeObject;
}

export interface DeleteRequest extends AdmissionRequest {
  oldObject: KubeObject;
}

export interface Status {
  status?: string;
  code?: number;
  reason?: string;
  message?: string;
  details?: {
    group?: string;
    kind?: string;
    name?: string;
    retryAfterSeconds?: number;
    causes?: { reason?: string; message?: string; field?: string }[];
  };
}

export interface AdmissionResponse {
  uid: string;
  allowed: boolean;
  status?: Status;
  warnings?: string[];
  patchType?: 'JSONPatch';
  patch?: string;
}

/** Builds the request that the API server would send for `object`, without `userInfo`. */
export function simulateCreateOrUpdate(
  resource: Resource,
  object: KubeObject,
  oldObject?: KubeObject,
): CreateOrUpdateRequest {
  const operation = oldObject ? 'UPDATE' : 'CREATE';
  return { ...buildSimulatedRequest(resource, object, operation), object, oldObject: oldObject ?? null };
}

export function simulateDelete(resource: Resource, oldObject: KubeObject): DeleteRequest {
  return { ...buildSimulatedRequest(resource, oldObject, 'DELETE'), object: null, oldObject };
}

const OPTIONS_KINDS_BY_OPERATION = {
  CREATE: 'CreateOptions',
  UPDATE: 'UpdateOptions',
  DELETE: 'DeleteOptions',
};

function buildSimulatedRequest(
  { group, plural, kind: defaultKind }: Resource,
  object: KubeObject,
  operation: keyof typeof OPTIONS_KINDS_BY_OPERATION,
): AdmissionRequest {
  const version = getVersion(object);
  const kind = { group, version, kind: object.kind ?? defaultKind };
  const resource = { group, version, resource: plural };
  return {
    uid: '',
    kind,
    resource,
    requestKind: kind,
    requestResource: resource,
    ...getNamespacedName(object),
    operation,
    dryRun: false,
    options: { apiVersion: 'meta.k8s.io/v1', kind: OPTIONS_KINDS_BY_OPERATION[operation] },
  };
}

/**
 * Whether `request` is for the given resource, in any version. If `request.resource` is not set, compares the
 * kinds case-insensitively.
 */
export function isRequestFor({ group, plural, kind }: Resource, request: AdmissionRequest): boolean {
  const { resource } = request;
  if (resource) return resource.resource === plural && resource.group === group;
  return request.kind.group === group && request.kind.kind.toLowerCase() === kind.toLowerCase();
}

/** The `resourceAttributes` of a SubjectAccessReview. */
export interface ResourceAttributes extends Partial<NamespacedName> {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
}
