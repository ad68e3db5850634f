import { APPLY, REFERRER_KINDS, WORKSPACE, WORKSPACE_TEMPLATE } from '../../src/capt/kinds.ts';
import { getBundledCrds } from '../../src/capt/versions.ts';
import { summarizeCrd } from '../../src/kube/crd.ts';
import { NAMESPACE, toLookupResult } from '../../src/kube/objects.ts';
import { APPLIES } from '../../src/readers/cache-entries.ts';
import { SnapshotReader } from '../../src/readers/snapshot-reader.ts';
import { getResourceByKind } from '../../testenv/crds.js';

const READ_FAILURE = { state: 'unknown', reason: 'connection reset' };

/** The reader methods, other than `getObject`, that depend on each resource. */
const METHOD_NAMES_BY_RESOURCE = new Map([
  [WORKSPACE_TEMPLATE, ['getTemplateMetadata']],
  [APPLY, ['listAppliesByWorkspace', 'listAppliesByTemplate']],
  [WORKSPACE, ['getWorkspace', 'getWorkspaceSummary']],
  [NAMESPACE, ['getNamespace']],
]);

const crdsByCaptVersion = new Map();

function getCrdSummaries(captVersion) {
  return crdsByCaptVersion.getOrInsertComputed(
    captVersion,
    () =>
      new Map(
        getBundledCrds(captVersion).map((crd) => [getResourceByKind(crd.spec.names.kind), summarizeCrd(crd)]),
      ),
  );
}

/**
 * Creates a `SnapshotReader` that simulates a cluster with `objects`, cluster-scoped Workspaces and the
 * CRDs of `captVersion`. The options are those of a rule tester case.
 */
export function createSnapshotReader(
  objects,
  { captVersion, isAuthorized = true, unreadableResource, reader: methodOverrides },
) {
  const entries = objects.map((object) => ({ resource: getResourceByKind(object.kind), object }));
  const listObjects = (resource) =>
    entries.filter((entry) => entry.resource.plural === resource.plural).map(({ object }) => object);
  const findObject = (resource, { namespace, name }) =>
    listObjects(resource).find(
      ({ metadata }) => metadata.name === name && (metadata.namespace ?? namespace) === namespace,
    );

  const reader = new SnapshotReader({
    findObject,
    crds: getCrdSummaries(captVersion),
    workspaceTemplates: listObjects(WORKSPACE_TEMPLATE),
    referrers: REFERRER_KINDS.flatMap((kind) => listObjects(kind).map((object) => ({ kind, object }))),
    applies: listObjects(APPLY).map(APPLIES.transform),
    contextObjects: entries,
  });

  // A snapshot has no data for these reads.
  Object.assign(reader, {
    checkAccess: async () => toLookupResult(isAuthorized),
    areWorkspacesNamespaced: async () => toLookupResult(false),
    getWorkspace: async (name) => toLookupResult(findObject(WORKSPACE, name)),
    getNamespace: async (name) => toLookupResult({ metadata: { name } }),
  });

  if (unreadableResource) {
    const getObject = reader.getObject.bind(reader);
    reader.getObject = async (query, deadline) =>
      query.resource.plural === unreadableResource.plural ? READ_FAILURE : getObject(query, deadline);
    for (const methodName of METHOD_NAMES_BY_RESOURCE.get(unreadableResource) ?? [])
      reader[methodName] = async () => READ_FAILURE;
  }
  return Object.assign(reader, methodOverrides);
}
