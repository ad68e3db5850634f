import { setTimeout as sleep } from 'node:timers/promises';
import type { CrdSummary, Schema } from '../kube/crd.ts';
import type { GroupVersionKind, Resource } from '../kube/objects.ts';
import { getErrorMessage } from '../util/text.ts';
import type { LiveClient } from './live-client.ts';
import type { OpenApiSchemaCache } from './openapi-schemas.ts';

/** The API server publishes the schema of a new CRD about one second after it starts to serve the kind. */
const SCHEMA_TIMEOUT_MS = 5000;
const POLL_INTERVAL_MS = 200;

/**
 * Returns the kind and schemas of each served resource in `resources`. Uses discovery and OpenAPI, so
 * no permission to read CustomResourceDefinitions is required.
 */
export async function readInstalledDefinitions(
  liveClient: LiveClient,
  resources: Resource[],
): Promise<Map<Resource, CrdSummary>> {
  try {
    const entries = await Promise.all(
      resources.map(async (resource) => {
        const crdSummary = await readCrdSummary(liveClient, resource);
        return crdSummary ? [[resource, crdSummary] as const] : [];
      }),
    );
    return new Map(entries.flat());
  } catch (cause) {
    throw new Error(`cannot read the cluster's schemas: ${getErrorMessage(cause)}`, { cause });
  }
}

async function readCrdSummary(
  { discovery, schemas }: LiveClient,
  resource: Resource,
): Promise<CrdSummary | undefined> {
  const servedResource = await discovery.findResource(resource);
  if (!servedResource) return undefined;
  const { kind, versions } = servedResource;
  const crdSummary: CrdSummary = { kind, schemas: {} };
  for (const version of versions)
    crdSummary.schemas[version] = await waitForSchema(schemas, { group: resource.group, version, kind });
  return crdSummary;
}

async function waitForSchema(schemaCache: OpenApiSchemaCache, gvk: GroupVersionKind): Promise<Schema> {
  const deadline = performance.now() + SCHEMA_TIMEOUT_MS;
  while (performance.now() < deadline) {
    const result = await schemaCache.getSchema(gvk);
    if (result.state === 'found') return result.value;
    if (result.state === 'unknown') throw new Error(result.detail ?? result.reason);
    await sleep(POLL_INTERVAL_MS);
  }
  throw new Error(`the API server publishes no OpenAPI schema for ${gvk.kind} ${gvk.version}`);
}
