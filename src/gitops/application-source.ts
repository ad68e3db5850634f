import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { UnrenderedSource } from '../manifests/manifests.ts';
import type { BuildInputScanner } from '../render/build-inputs.ts';
import type { BuildSpec } from '../render/build-spec.ts';
import type { Path } from '../util/json.ts';

/** A Flux Kustomization or HelmRelease, or an Argo CD Application or ApplicationSet, after rendering. */
export interface GitOpsResource {
  kind: string;
  namespace: string;
  name: string;
  spec: unknown;
  getLocation: (path: Path) => SourceLocation;
}

/** A tool-independent description of the manifests that a `GitOpsResource` applies to one cluster. */
export interface ApplicationSource {
  buildSpec: BuildSpec;
  /** The directory that the resource references. Files in it that `buildSpec` omits are never applied. */
  directory?: string;
  /**
   * The remote target cluster: the `namespace/name` of Flux's kubeconfig object, or Argo CD's cluster name or
   * URL. For the cluster that stores the resource, empty with Argo CD and undefined with Flux.
   */
  destination?: string;
  /** The namespace of objects that do not set `metadata.namespace`. */
  defaultNamespace?: string;
  /** Overrides `metadata.namespace` of every object. */
  targetNamespace?: string;
  postBuild?: PostBuildSpec;
  /** Why the rendered output may differ from the GitOps tool's, as a clause that follows "because". */
  partialRenderReason?: string;
  /** Whether the objects replace those with the same key from the resource's previous sources. */
  overridesPreviousSources?: boolean;
  /** The name of the generated Application, if the resource is an ApplicationSet. */
  applicationName?: string;
}

/** `spec.postBuild` of a Flux Kustomization. */
export interface PostBuildSpec {
  substitute: Record<string, string>;
  substituteFrom: { kind: string; name: string }[];
  /** `substituteStrategy: Always`. By default, Flux skips substitution if no variable is defined. */
  shouldAlwaysSubstitute: boolean;
}

/** The dependencies of a `SourceResolver`. */
export interface RenderContext {
  scanner: BuildInputScanner;
  /** The candidate repository roots that source paths are resolved against, outermost first. */
  rootDirectories: string[];
  /** Finds a ConfigMap, Secret or Flux source object that the repository applies to the same cluster. */
  findObject(kind: string, namespace: string, name: string): Promise<unknown>;
}

export type ResolvedSource = ApplicationSource | UnrenderedSource;

/** Converts one kind of `GitOpsResource` to its sources. Sources in other repositories are omitted. */
export type SourceResolver = (
  resource: GitOpsResource,
  context: RenderContext,
) => ResolvedSource[] | Promise<ResolvedSource[]>;

export function isUnrenderedSource(source: object): source is UnrenderedSource {
  return 'message' in source;
}

export function formatResourceId({ kind, namespace, name }: GitOpsResource): string {
  return `${kind} ${namespace}/${name}`;
}

export const PIPE_REMEDIATION = 'render the manifests separately and pipe them to: capt-webhook check -';
