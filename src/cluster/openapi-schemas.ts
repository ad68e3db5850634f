import { text as readText } from 'node:stream/consumers';
import { hasStatusCode, ignoreNotFound } from '../kube/api-error.ts';
import { compactSchema, type Schema } from '../kube/crd.ts';
import { getApiVersion, type GroupVersionKind, type LookupResult, toLookupResult } from '../kube/objects.ts';
import { withDeadline } from '../util/async.ts';
import { parseJson } from '../util/json.ts';
import type { ApiClient } from './client.ts';
import { SingleFlight } from './single-flight.ts';
import { TIMED_OUT, toUnknownResult } from './unknown-result.ts';

/** Cached schemas are revalidated after this TTL, because CAPT can be upgraded while the webhook runs. */
const SCHEMA_TTL_MS = 1000;
/** Maximum wait for a revalidation before the cached schema is returned. */
const REVALIDATION_TIMEOUT_MS = 1000;

interface OpenApiDocument {
  components?: {
    schemas?: Record<string, Schema & { 'x-kubernetes-group-version-kind'?: GroupVersionKind[] }>;
  };
}

interface CachedDocument {
  etag: string | undefined;
  schemasByKind: Map<string, Schema>;
}

/** Caches CRD schemas from the OpenAPI v3 endpoints, which every authenticated user can read. */
export class OpenApiSchemaCache {
  readonly #client: ApiClient;
  readonly #documentsByApiVersion = new Map<string, CachedDocument>();
  readonly #fetchTimesByApiVersion = new Map<string, number>();
  readonly #singleFlight = new SingleFlight<LookupResult<CachedDocument>>();

  constructor(client: ApiClient) {
    this.#client = client;
  }

  async getSchema(gvk: GroupVersionKind, deadline = Infinity): Promise<LookupResult<Schema>> {
    const apiVersion = getApiVersion(gvk);
    const cachedSchema = this.#documentsByApiVersion.get(apiVersion)?.schemasByKind.get(gvk.kind);
    const now = performance.now();
    if (cachedSchema && now - (this.#fetchTimesByApiVersion.get(apiVersion) ?? 0) < SCHEMA_TTL_MS)
      return toLookupResult(cachedSchema);

    const startRead = () => this.#fetchDocument(apiVersion).then(toLookupResult, toUnknownResult);
    const resultPromise = this.#singleFlight.do(apiVersion, startRead, () => true);
    const fetchDeadline = cachedSchema ? Math.min(deadline, now + REVALIDATION_TIMEOUT_MS) : deadline;
    const result = await withDeadline(resultPromise, fetchDeadline, TIMED_OUT);
    this.#fetchTimesByApiVersion.set(apiVersion, performance.now());
    if (result.state === 'found') return toLookupResult(result.value.schemasByKind.get(gvk.kind));
    return cachedSchema ? toLookupResult(cachedSchema) : result;
  }

  async #fetchDocument(apiVersion: string): Promise<CachedDocument | undefined> {
    const cachedDocument = this.#documentsByApiVersion.get(apiVersion);
    const request = { path: `/openapi/v3/apis/${apiVersion}`, ifNoneMatch: cachedDocument?.etag };
    try {
      const document = await this.#client.requestStream(request, async (response) => ({
        etag: response.headers.etag,
        schemasByKind: indexSchemasByKind(parseJson(await readText(response)) as OpenApiDocument),
      }));
      this.#documentsByApiVersion.set(apiVersion, document);
      return document;
    } catch (error) {
      return hasStatusCode(error, 304) ? cachedDocument : ignoreNotFound(error);
    }
  }
}

function indexSchemasByKind({ components }: OpenApiDocument): Map<string, Schema> {
  const schemasByKind = new Map<string, Schema>();
  for (const schema of Object.values(components?.schemas ?? {})) {
    const kind = schema['x-kubernetes-group-version-kind']?.[0]?.kind;
    if (kind !== undefined) schemasByKind.set(kind, compactSchema(schema));
  }
  return schemasByKind;
}
