import { getOwnedApplyName, getWorkspaceName } from '../capt/applies.ts';
import { APPLY_KINDS, APPLY_OWNER_KINDS, type CaptKind, MACHINE_SET } from '../capt/kinds.ts';
import { getControllerOwner } from '../capt/owners.ts';
import { getReferenceIndexKey, listTemplateReferences, type Referrer } from '../capt/references.ts';
import { createStore } from '../cache/options.ts';
import type { CrdSummary } from '../kube/crd.ts';
import {
  getNamespacedName,
  getObjectKey,
  isTerminating,
  type KubeObject,
  type NamespacedName,
  type Resource,
  SECRET,
} from '../kube/objects.ts';
import type { ApplySummary } from '../rule-api/summaries.ts';
import { once } from '../util/once.ts';
import { WORKSPACE_TEMPLATES } from './cache-entries.ts';

/** A fixed set of objects, from manifests or from LIST responses. Every field is optional. */
export interface Snapshot {
  /** Returns undefined if the snapshot does not contain the object. */
  findObject?(
    resource: Resource,
    name: NamespacedName,
  ): KubeObject | Promise<KubeObject | undefined> | undefined;
  /** Whether the snapshot contains all objects of `resource` in `namespace`, so that a miss means absent. */
  isComplete?(resource: Resource, namespace: string): boolean;
  /** If set, schemas and CAPT features come from these CRDs instead of the fallback reader's. */
  crds?: ReadonlyMap<Resource, CrdSummary>;
  workspaceTemplates?: KubeObject[];
  /** Whether a WorkspaceTemplate with an unrendered variable in its name could resolve to `name`. */
  mayDefineTemplate?(name: NamespacedName): boolean;
  /** The names in each inheritance cycle, by the `namespace/name` of every member. */
  inheritanceCycles?: ReadonlyMap<string, string[]>;
  /** If omitted, the owners of a WorkspaceTemplateApply are read from the fallback. */
  referrers?: Referrer[];
  /** The objects that keep a template in use. Defaults to `referrers`. */
  templateReferrers?: Referrer[];
  applies?: ApplySummary[];
  /** Whether `applies` covers all namespaces. */
  hasAllApplies?: boolean;
  /** Namespaces, Secrets, Workspaces and ProviderConfigs. */
  contextObjects?: { resource: Resource; object: KubeObject }[];
}

export type SnapshotIndexes = ReturnType<typeof createSnapshotIndexes>;

/** Builds each index on first use, because `check` creates a snapshot per cluster and CAPT version. */
export function createSnapshotIndexes(snapshot: Snapshot) {
  const { workspaceTemplates = [], referrers = [], applies = [], contextObjects = [] } = snapshot;
  const { templateReferrers = referrers } = snapshot;
  const isActive = ({ object }: Referrer) => !isTerminating(object);
  const listByKinds = (kinds: CaptKind[]) =>
    referrers
      .filter(isActive)
      .filter((referrer): referrer is Referrer & { kind: CaptKind } =>
        kinds.some((kind) => kind === referrer.kind),
      );
  const contextObjectsByResource = new Map<Resource, Map<string, KubeObject>>();

  return {
    listApplySources: () => listByKinds(APPLY_KINDS),
    getTemplateStore: once(() =>
      createStore(workspaceTemplates.map(WORKSPACE_TEMPLATES.transform), WORKSPACE_TEMPLATES),
    ),
    getAppliesByWorkspace: once(() => Map.groupBy(applies, ({ name }) => getWorkspaceName(name))),
    getAppliesByTemplate: once(() => Map.groupBy(applies, ({ templateKeys }) => templateKeys[0])),
    getOwnersByApply: once(() =>
      Map.groupBy(listByKinds(APPLY_OWNER_KINDS), ({ kind, object }) =>
        getSiblingKey(object, getOwnedApplyName(kind, object)),
      ),
    ),
    getMachineSetsByOwner: once(() =>
      Map.groupBy(listByKinds([MACHINE_SET]), ({ object }) =>
        getSiblingKey(object, getControllerOwner(object)?.name),
      ),
    ),
    getReferencesByTemplate: once(() => {
      const references = templateReferrers.filter(isActive).flatMap(({ kind, object }) => {
        const referrer = { kind: object.kind ?? kind.kind, ...getNamespacedName(object) };
        return listTemplateReferences(kind, object).map((reference) => ({ reference, referrer }));
      });
      return Map.groupBy(references, ({ reference }) => getReferenceIndexKey(reference));
    }),
    /** Secrets are keyed by `namespace/name`, and the cluster-scoped kinds by name. */
    getContextObjects: (resource: Resource) =>
      contextObjectsByResource.getOrInsertComputed(resource, () => {
        const objectsByKey = new Map<string, KubeObject>();
        for (const contextObject of contextObjects) {
          if (contextObject.resource !== resource) continue;
          const name = getNamespacedName(contextObject.object);
          objectsByKey.set(resource === SECRET ? getObjectKey(name) : name.name, contextObject.object);
        }
        return objectsByKey;
      }),
  };
}

/** Returns the key of the object `name` in the namespace of `object`. */
function getSiblingKey(object: KubeObject, name: string | undefined): string | undefined {
  return name === undefined ? undefined : getObjectKey({ namespace: object.metadata.namespace ?? '', name });
}
