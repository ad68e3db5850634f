import { ApiError, hasStatusCode, ignoreNotFound } from '../kube/api-error.ts';
import type { Resource, VersionedResource } from '../kube/objects.ts';
import { withAbort } from '../util/async.ts';
import type { ApiClient } from './client.ts';
import { SingleFlight } from './single-flight.ts';

/** The discovery information for one resource. */
export interface ServedResource {
  kind: string;
  namespaced: boolean;
  /** In the API server's order of preference. */
  versions: [string, ...string[]];
}

interface ApiGroup {
  versions: { version: string }[];
}

interface ApiResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

type ResourcesByPlural = Map<string, ServedResource>;

/** Discovers the API versions of custom resources. A group stays cached until a request returns 404. */
export class Discovery {
  readonly #client: ApiClient;
  readonly #resourcesByGroup = new Map<string, ResourcesByPlural>();
  readonly #singleFlight = new SingleFlight<ResourcesByPlural>();

  constructor(client: ApiClient) {
    this.#client = client;
  }

  getCachedResource({ group, plural }: Resource): ServedResource | undefined {
    return this.#resourcesByGroup.get(group)?.get(plural);
  }

  /** Returns undefined only if a discovery request that started after this call does not list `resource`. */
  async findResource(resource: Resource): Promise<ServedResource | undefined> {
    const { group, plural } = resource;
    const cachedResource = this.getCachedResource(resource);
    if (cachedResource) return cachedResource;
    const resourcesByPlural = await this.#singleFlight.do(
      group,
      () => this.#discoverGroup(group),
      (inFlightResult) => inFlightResult.has(plural),
    );
    return resourcesByPlural.get(plural);
  }

  /**
   * Calls `sendRequest` with the preferred version of `resource`. After a 404, refreshes discovery and
   * retries if the preferred version has changed. Rejects with a 404 if no version is served.
   */
  async withServedVersion<T>(
    resource: Resource,
    sendRequest: (resource: VersionedResource) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    if (resource.version !== undefined) return sendRequest(resource as VersionedResource);
    const version = await withAbort(this.#getPreferredVersion(resource), signal);
    try {
      return await sendRequest({ ...resource, version });
    } catch (error) {
      if (!hasStatusCode(error, 404)) throw error;
      this.#resourcesByGroup.delete(resource.group);
      const refreshedVersion = await withAbort(this.#getPreferredVersion(resource), signal);
      if (refreshedVersion === version) throw error;
      return sendRequest({ ...resource, version: refreshedVersion });
    }
  }

  async #getPreferredVersion(resource: Resource): Promise<string> {
    const servedResource = await this.findResource(resource);
    if (!servedResource)
      throw new ApiError({ code: 404, message: `resource ${resource.plural} is not served` });
    return servedResource.versions[0];
  }

  /**
   * Reads every version of `group`. Other Cluster API providers share CAPT's groups, so the group's
   * preferred version may not contain CAPT's resources.
   */
  async #discoverGroup(group: string): Promise<ResourcesByPlural> {
    const apiGroup = await this.#getIfExists<ApiGroup>(`/apis/${group}`);
    const versions = apiGroup?.versions.map(({ version }) => version) ?? [];
    const resourceLists = await Promise.all(
      versions.map((version) => this.#getIfExists<ApiResourceList>(`/apis/${group}/${version}`)),
    );
    const resourcesByPlural: ResourcesByPlural = new Map();
    for (const [index, version] of versions.entries()) {
      for (const { name, kind, namespaced } of resourceLists[index]?.resources ?? []) {
        const servedResource = resourcesByPlural.get(name);
        if (servedResource) servedResource.versions.push(version);
        else resourcesByPlural.set(name, { kind, namespaced, versions: [version] });
      }
    }
    this.#resourcesByGroup.set(group, resourcesByPlural);
    return resourcesByPlural;
  }

  #getIfExists<T>(path: string): Promise<T | undefined> {
    return this.#client.requestJson<T>({ path }).catch(ignoreNotFound);
  }
}
