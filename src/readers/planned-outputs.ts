import { getWorkspaceName } from '../capt/applies.ts';
import { buildDesiredApplies } from '../capt/desired-applies.ts';
import { DEFAULT_CAPT_FEATURES } from '../capt/features.ts';
import type { CaptKind } from '../capt/kinds.ts';
import { isValidTemplateRef } from '../capt/references.ts';
import { getFoundValue, getObjectKey, type KubeObject, type NamespacedName } from '../kube/objects.ts';
import { getConnectionSecretRef } from '../rule-api/resolved-apply.ts';
import type { DependencyName, ResourceReader } from '../rule-api/resource-reader.ts';
import { findClosestMatch } from '../util/closest-match.ts';

/** Each suggestion scans all names, so this limit keeps a run with many misses linear. */
const MAX_SUGGESTIONS = 500;

interface PlannedWorkspace {
  name: string;
  secretRef: NamespacedName | undefined;
}

/** The names of the Workspaces and connection Secrets that CAPT creates for a set of objects. */
export class PlannedOutputs {
  readonly #workspaceNames: Set<string>;
  readonly #workspacesBySecret: Map<string | undefined, PlannedWorkspace[]>;
  readonly #secretsByNamespace: Map<string, NamespacedName[]>;
  #suggestionCount = 0;

  static async compute(
    objects: { kind: CaptKind; object: KubeObject }[],
    reader: ResourceReader,
  ): Promise<PlannedOutputs> {
    const features = getFoundValue(await reader.getCaptFeatures(Infinity)) ?? DEFAULT_CAPT_FEATURES;
    const workspaces: PlannedWorkspace[] = [];
    for (const { kind, object } of objects) {
      for (const apply of buildDesiredApplies(kind, object, object.metadata.namespace ?? '', features)) {
        const needsTemplate = !apply.secretRef && isValidTemplateRef(apply.templateRef);
        const templateSummary = needsTemplate
          ? getFoundValue(await reader.getTemplateSummary(apply.templateRef, Infinity))
          : undefined;
        const secretRef = getConnectionSecretRef(apply, templateSummary);
        workspaces.push({ name: getWorkspaceName(apply.applyName ?? ''), secretRef });
      }
    }
    return new PlannedOutputs(workspaces);
  }

  private constructor(workspaces: PlannedWorkspace[]) {
    const secretRefs = workspaces.flatMap(({ secretRef }) => secretRef ?? []);
    this.#workspaceNames = new Set(workspaces.map(({ name }) => name));
    this.#workspacesBySecret = Map.groupBy(
      workspaces,
      ({ secretRef }) => secretRef && getObjectKey(secretRef),
    );
    this.#secretsByNamespace = Map.groupBy(secretRefs, ({ namespace }) => namespace);
  }

  listSecretWriters(secret: NamespacedName): string[] {
    return this.#workspacesBySecret.get(getObjectKey(secret))?.map(({ name }) => name) ?? [];
  }

  findSimilarName(dependency: DependencyName): string | undefined {
    const { kind, namespace, name } = dependency;
    const isPlanned =
      kind === 'Secret'
        ? this.#workspacesBySecret.has(getObjectKey(dependency))
        : this.#workspaceNames.has(name);
    if (isPlanned || this.#suggestionCount++ >= MAX_SUGGESTIONS) return undefined;
    const candidates =
      kind === 'Secret'
        ? (this.#secretsByNamespace.get(namespace) ?? []).map((secret) => secret.name)
        : [...this.#workspaceNames];
    return (
      candidates.find((candidate) => differsByOneSegment(candidate, name)) ??
      findClosestMatch(name, candidates)
    );
  }
}

/** Whether removing one hyphen-separated segment from either name gives the other. */
function differsByOneSegment(left: string, right: string): boolean {
  const [longerName, shorterName] = left.length > right.length ? [left, right] : [right, left];
  const segments = longerName.split('-');
  // The first segment is usually the cluster name, so removing it would match another cluster's object.
  return (
    segments.length > 2 &&
    segments.some((_, index) => index > 0 && segments.toSpliced(index, 1).join('-') === shorterName)
  );
}
