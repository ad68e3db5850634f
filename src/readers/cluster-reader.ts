import { type CaptFeatures, detectCaptFeatures } from '../capt/features.ts';
import { MACHINE_TEMPLATE, WORKSPACE } from '../capt/kinds.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import type { ResourceAttributes, UserInfo } from '../kube/admission.ts';
import type { Schema } from '../kube/crd.ts';
import { isObjectName } from '../kube/names.ts';
import {
  ABSENT,
  type GroupVersionKind,
  type KubeObject,
  type LookupResult,
  mapLookupResult,
  type NamespacedName,
  type Resource,
} from '../kube/objects.ts';
import type { ObjectQuery, ReadPromise } from '../rule-api/resource-reader.ts';
import type { ModuleSummary } from '../terraform/module-summary.ts';
import type { ModuleSource } from '../terraform/parse.ts';
import { terraformParser } from '../terraform/parser.ts';

/** The uncached reads that `ApiReader` and `CacheReader` share. */
export abstract class ClusterReader {
  protected readonly client: LiveClient;

  constructor(client: LiveClient) {
    this.client = client;
  }

  async getObject(query: ObjectQuery, deadline: number): ReadPromise<KubeObject> {
    return ignoreNotServed(await this.client.get(query, query, deadline));
  }

  checkAccess(user: UserInfo, attributes: ResourceAttributes, deadline: number): ReadPromise<boolean> {
    return this.client.checkAccess(user, attributes, deadline);
  }

  getSchema(kind: GroupVersionKind, deadline: number): ReadPromise<Schema> {
    return this.client.schemas.getSchema(kind, deadline);
  }

  async getCaptFeatures(deadline: number): ReadPromise<CaptFeatures> {
    const discoveryResult = await this.client.getServedResource(MACHINE_TEMPLATE, deadline);
    if (discoveryResult.state !== 'found') return discoveryResult;
    const { versions } = discoveryResult.value;
    const schemaResult = await this.getSchema({ ...MACHINE_TEMPLATE, version: versions[0] }, deadline);
    return mapLookupResult(schemaResult, (schema) => detectCaptFeatures(versions, schema));
  }

  async areWorkspacesNamespaced(deadline: number): ReadPromise<boolean> {
    return mapLookupResult(
      await this.client.getServedResource(WORKSPACE, deadline),
      ({ namespaced }) => namespaced,
    );
  }

  parseModule(source: ModuleSource, deadline: number): ReadPromise<ModuleSummary> {
    return terraformParser.parseModule(source, deadline);
  }

  getWorkspace(name: NamespacedName, deadline: number): ReadPromise<KubeObject> {
    return this.getProviderObject(WORKSPACE, name, deadline);
  }

  /** provider-terraform's CRDs may be missing, and are namespaced only in CAPT's test setup. */
  protected async getProviderObject(
    resource: Resource,
    { namespace, name }: NamespacedName,
    deadline: number,
  ): Promise<LookupResult<KubeObject>> {
    const discoveryResult = isObjectName(name)
      ? await this.client.getServedResource(resource, deadline)
      : ABSENT;
    if (discoveryResult.state !== 'found') return discoveryResult;
    const scopedName = { namespace: discoveryResult.value.namespaced ? namespace : '', name };
    return ignoreNotServed(await this.client.get({ resource }, scopedName, deadline));
  }
}

/** No object of a kind exists while its CRD is not installed. */
function ignoreNotServed<T>(result: LookupResult<T>): LookupResult<T> {
  return result.state === 'unknown' && result.isNotServed ? ABSENT : result;
}
