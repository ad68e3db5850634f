import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import { getResourceKey } from '../capt/references.ts';
import type { Crd } from '../kube/crd.ts';
import { getNamespacedName, type KubeObject, type Resource } from '../kube/objects.ts';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { Finding } from '../rule-api/finding.ts';
import type { Path } from '../util/json.ts';
import { escapeControlChars } from '../util/text.ts';
import { containsCaptKindName } from './content-detection.ts';
import type { UnknownValueMap } from './unknown-values.ts';

export interface ParsedManifest {
  resource: Resource;
  /** Has a namespace and no null fields, but is not validated against a schema. */
  object: KubeObject;
  /** The fields that contain a variable such as `${NAME}`, and therefore cannot be validated. */
  unrenderedPaths?: Path[];
  /** Manifests with the same scope are rendered with the same variable values. */
  variableScope?: string;
}

/** The source of a document, and the cluster that it is applied to. */
export interface ManifestOrigin {
  /**
   * The directory of the file, overlay or chart, or of the root GitOps resource that references it,
   * as path segments relative to the common directory of all inputs.
   */
  directorySegments: string[];
  /** The display path of the kustomize overlay that built the document. */
  overlay?: string;
  /** The GitOps resource that applies the document, such as `Kustomization flux-system/pools`. */
  gitOpsResource?: string;
  /**
   * Identifies the target cluster by the `>`-joined chain of remote destinations that `SourceTraversal`
   * followed, such as `>fleet/prod-kubeconfig`. The empty string means that a GitOps resource applies the
   * document to the cluster of the root source. Undefined means that no GitOps resource applies the document,
   * so its cluster is unknown and it is compatible with every `destination`.
   */
  destination?: string;
  /** Whether a GitOps resource sets the target cluster, so that it is not inferred from directory names. */
  hasExplicitCluster?: boolean;
  /** Why the document is never applied, as a clause that follows "because". */
  unappliedReason?: string;
  /** Why the document may differ from the applied object, as a clause that follows "because". */
  partialRenderReason?: string;
  /** Whether the chart was rendered with its default values, because no GitOps resource references it. */
  hasDefaultValues?: boolean;
  /** The `namePrefix` and `nameSuffix` values that kustomize may have added to the name. */
  nameAffixes?: string[];
}

/** An occurrence of `${name}` in the field at `path`. */
export interface VariableReference {
  name: string;
  path: Path;
}

/** The result of Flux's `postBuild` variable substitution for one object. */
export interface Substitution {
  /** Variables with neither a value nor a default, which Flux replaces with an empty string. */
  undefinedVariables: VariableReference[];
  /** Variables whose values, if any, come from an object that is not in the repository. */
  unknownVariables: VariableReference[];
  /** The fields for which substitution fails. */
  invalidPaths: Path[];
}

export interface Manifest extends ParsedManifest, ManifestOrigin {
  /** False if the source document omits `metadata.namespace`. */
  hasExplicitNamespace: boolean;
  duplicateKeyPaths: Path[];
  getLocation: (path: Path) => SourceLocation;
  substitution?: Substitution;
}

/** A source that may add objects to a cluster, but that was not rendered. */
export interface UnrenderedSource {
  location: SourceLocation;
  message: string;
  remediation: string;
  /** Set if the source is not known to contain CAPT objects. It then yields a notice instead of a finding. */
  isInformational?: boolean;
  /**
   * Set for a kustomize remote base. It may be the only input of a valid overlay, so the input is not
   * reported as empty.
   */
  isRemoteBase?: boolean;
  /**
   * Whether the source may define an object of `kind`, in which case a missing reference to `kind` may be
   * valid.
   */
  mayDefineKind?: (kind: string) => boolean;
}

/** Creates `mayDefineKind` for an unrendered source whose `text` is available. */
export function createKindMatcher(text: string): UnrenderedSource['mayDefineKind'] {
  return (kind) => new RegExp(`kind\\W+${kind}\\b`).test(text);
}

export interface ManifestSet {
  manifests: Manifest[];
  /** The CRDs of CAPT's kinds. Included in `skippedCount`. */
  crds: (Crd & ManifestOrigin)[];
  /** Objects that rules look up but do not validate. Included in `skippedCount`. */
  contextObjects: (ManifestOrigin & ParsedManifest)[];
  /** The number of documents of other kinds, plus the number of unrelated files. */
  skippedCount: number;
  /** Findings for valid YAML whose CAPT objects kubectl would reject or drop. */
  findings: { finding: Finding; location: SourceLocation }[];
  errors: Error[];
  unrenderedSources: (UnrenderedSource & ManifestOrigin)[];
  /** The traversed GitOps resources. Two with the same `identity` must belong to different clusters. */
  gitOpsResources: (ManifestOrigin & { identity: string })[];
  /** The tokens that replace variables whose values are not in the repository. */
  unknownValues: UnknownValueMap;
}

export function isCaptManifest({ resource }: Pick<ParsedManifest, 'resource'>): boolean {
  return ALL_CAPT_KINDS.includes(resource);
}

/** True for a Cluster API object that references no CAPT kind. */
export function belongsToOtherProvider(manifest: ParsedManifest): boolean {
  return !isCaptManifest(manifest) && !containsCaptKindName(JSON.stringify(manifest.object));
}

export function getManifestKey({ resource, object }: ParsedManifest): string {
  return getResourceKey(resource, getNamespacedName(object));
}

/** Formats the file or overlay of a manifest, and the GitOps resource that applies it. */
export function formatOrigin({ gitOpsResource, overlay, getLocation }: Manifest): string {
  const displayPath = overlay ?? getLocation([]).file;
  return escapeControlChars(gitOpsResource ? `${displayPath} from ${gitOpsResource}` : displayPath);
}
