import type { YamlDocument } from '../kube/yaml/documents.ts';
import { getNestedArray, getNestedString, getOwnProperty } from '../util/json.ts';
import type { GitOpsResource, RenderContext, ResolvedSource, SourceResolver } from './application-source.ts';
import { resolveApplicationSet } from './argocd/application-set.ts';
import { resolveApplication } from './argocd/application.ts';
import { resolveHelmRelease } from './flux/helm-release.ts';
import { resolveKustomization } from './flux/kustomization.ts';

const RESOLVERS_BY_GROUP_KIND = new Map<string, SourceResolver>([
  ['kustomize.toolkit.fluxcd.io Kustomization', resolveKustomization],
  ['helm.toolkit.fluxcd.io HelmRelease', resolveHelmRelease],
  ['argoproj.io Application', resolveApplication],
  ['argoproj.io ApplicationSet', resolveApplicationSet],
]);

export type ResourceDocument = Pick<YamlDocument, 'value' | 'getLocation'>;

export interface ResolvableResource extends GitOpsResource {
  resolveSources(context: RenderContext): Promise<ResolvedSource[]>;
}

/** Returns the GitOps resources in `documents`, including those in the `items` of a List. */
export function findResourceDocuments(documents: (ResourceDocument | Error)[]): ResourceDocument[] {
  return documents.flatMap((document) => {
    if (document instanceof Error) return [];
    const { value, getLocation } = document;
    if (RESOLVERS_BY_GROUP_KIND.has(getGroupKind(value))) return [document];
    const items = getOwnProperty(value, 'kind') === 'List' ? getNestedArray(value, ['items']) : [];
    return findResourceDocuments(
      items.map((item, index) => ({
        value: item,
        getLocation: (path) => getLocation(['items', index, ...path]),
      })),
    );
  });
}

export function decodeResource(
  { value, getLocation }: ResourceDocument,
  defaultNamespace: string,
): ResolvableResource {
  const resource: GitOpsResource = {
    kind: getNestedString(value, ['kind']),
    namespace: getNestedString(value, ['metadata', 'namespace']) || defaultNamespace,
    name: getNestedString(value, ['metadata', 'name']),
    spec: getOwnProperty(value, 'spec'),
    getLocation,
  };
  const resolver = RESOLVERS_BY_GROUP_KIND.get(getGroupKind(value));
  return { ...resource, resolveSources: async (context) => resolver?.(resource, context) ?? [] };
}

function getGroupKind(object: unknown): string {
  const [group] = getNestedString(object, ['apiVersion']).split('/');
  return `${group} ${getNestedString(object, ['kind'])}`;
}
