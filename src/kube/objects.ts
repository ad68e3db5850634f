import { getOwnProperty, withNestedField } from '../util/json.ts';

export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

export interface OwnerReference {
  apiVersion?: string;
  kind?: string;
  name: string;
  uid?: string;
  controller?: boolean;
}

interface ObjectMeta {
  name?: string;
  generateName?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  managedFields?: { manager?: string; time?: string; fieldsV1?: object }[];
}

/** `spec` is untyped, because mutating webhooks run before CRD schema validation. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  spec?: unknown;
}

export interface NamespacedName {
  namespace: string;
  name: string;
}

/** Identified by `group` and `plural`. The spelling of `kind` can differ between clusters. */
export interface Resource {
  /** Empty for the core group. */
  group: string;
  plural: string;
  kind: string;
  /** If unset, discovery selects a served version. */
  version?: string;
}

export type VersionedResource = Resource & { version: string };

export const NAMESPACE: VersionedResource = {
  group: '',
  version: 'v1',
  kind: 'Namespace',
  plural: 'namespaces',
};

export const SECRET: VersionedResource = { group: '', version: 'v1', kind: 'Secret', plural: 'secrets' };

export interface GroupVersionKind {
  group: string;
  version: string;
  kind: string;
}

/** `absent` requires a 404 from the API server. A failed lookup is `unknown`. */
export type LookupResult<T> = { state: 'found'; value: T } | { state: 'absent' } | UnknownResult;

export const ABSENT = { state: 'absent' } as const;

export interface UnknownResult {
  state: 'unknown';
  /** Safe to include in an admission response. */
  reason: string;
  /** For the kubeconfig's owner only: may contain addresses, paths or a credential plugin's output. */
  detail?: string;
  isForbidden?: boolean;
  /** Whether the resource is not served, typically because its CRD is not installed. */
  isNotServed?: boolean;
}

export function getApiVersion({ group, version }: { group: string; version: string }): string {
  return group === '' ? version : `${group}/${version}`;
}

export function getVersion({ apiVersion = '' }: KubeObject): string {
  return apiVersion.slice(apiVersion.indexOf('/') + 1);
}

export function getNamespacedName({ metadata }: KubeObject): NamespacedName {
  return { namespace: metadata.namespace ?? '', name: metadata.name ?? '' };
}

export function getObjectKey({ namespace, name }: NamespacedName): string {
  return `${namespace}/${name}`;
}

export function getAnnotation(object: KubeObject, key: string): string | undefined {
  const value = getOwnProperty(object.metadata.annotations, key);
  return typeof value === 'string' ? value : undefined;
}

export function getLabel(object: KubeObject, key: string): string | undefined {
  const value = getOwnProperty(object.metadata.labels, key);
  return typeof value === 'string' ? value : undefined;
}

/** Returns `object` with the annotation `key` set to `value`, or removed if `value` is undefined. */
export function withAnnotation(object: KubeObject, key: string, value: string | undefined): KubeObject {
  return getAnnotation(object, key) === value
    ? object
    : withNestedField(object, ['metadata', 'annotations', key], value);
}

export function isTerminating(object: KubeObject): boolean {
  return typeof object.metadata.deletionTimestamp === 'string';
}

export function toLookupResult<T>(value: T | undefined): LookupResult<T> {
  return value === undefined ? ABSENT : { state: 'found', value };
}

/** Returns undefined for both `absent` and `unknown`, so the caller must handle `unknown` first. */
export function getFoundValue<T>(result: LookupResult<T>): T | undefined {
  return result.state === 'found' ? result.value : undefined;
}

export function mapLookupResult<T, U>(result: LookupResult<T>, transform: (value: T) => U): LookupResult<U> {
  return result.state === 'found' ? { state: 'found', value: transform(result.value) } : result;
}
