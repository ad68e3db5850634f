import type { YamlDocument } from '../kube/yaml/documents.ts';
import type { UnrenderedSource } from '../manifests/manifests.ts';
import type { Checkout } from '../manifests/source-tree.ts';
import type { JsonRecord } from '../util/json.ts';

export interface PlainFilesSpec {
  tool: 'none';
  files: string[];
}

export interface KustomizeBuildSpec {
  tool: 'kustomize';
  directory: string;
  /** If set, `directory` has no kustomization, and one is generated with these `resources`. */
  resources?: string[];
  /** Kustomization fields. A list is appended, a map is merged, and any other value replaces the original. */
  overrides?: JsonRecord;
  checkout?: Checkout;
}

export interface HelmBuildSpec {
  tool: 'helm';
  /** The real path of the chart's directory. */
  chart: string;
  releaseName: string;
  namespace: string;
  /** Values files and inline YAML, in ascending precedence. */
  values: ({ file: string } | { text: string })[];
  /** Whether the chart's `values.yaml` is omitted. */
  ignoresDefaultValues?: boolean;
  checkout?: Checkout;
  parameters?: { flag: '--set' | '--set-string' | '--set-file'; name: string; value: string }[];
}

/** Describes how to render objects from files. Must be JSON-serializable, because its JSON is a cache key. */
export type BuildSpec = PlainFilesSpec | KustomizeBuildSpec | HelmBuildSpec;

export interface BuildResult {
  /** One group for a build's output, or one for each file that was read without a build. */
  documentGroups: DocumentGroup[];
  /** The number of unrelated files that were not parsed. */
  skippedCount: number;
  unrenderedSources: UnrenderedSource[];
  failure?: BuildError;
}

export interface DocumentGroup {
  documents: (YamlDocument | Error)[];
  /** For a file that was read without a build, the namespace that kustomize would have set. */
  namespace?: string;
}

/**
 * A `BuildSpec` could not be built. `message` may name files, objects and fields, but must not quote their
 * content, which may include Terraform code or secrets.
 */
export class BuildError extends Error {
  /** `incomplete` means that the build depends on an input that is not in the repository. */
  readonly reason: 'invalid' | 'incomplete' | 'toolNotFound';

  constructor(message: string, reason: BuildError['reason'] = 'invalid') {
    super(message);
    this.reason = reason;
  }
}
