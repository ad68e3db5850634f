import { join } from 'node:path';
import type { YamlDocument } from '../kube/yaml/documents.ts';
import { FileError, type SourceLocation } from '../kube/yaml/source-file.ts';
import type { LoadOptions, ManifestSetBuilder } from '../manifests/manifest-set-builder.ts';
import {
  getManifestKey,
  isCaptManifest,
  type ManifestOrigin,
  type UnrenderedSource,
} from '../manifests/manifests.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import type { BuildError } from '../render/build-spec.ts';
import { CHART_FILE } from '../render/charts.ts';
import type { BuiltDocument } from '../render/source-locations.ts';
import { getNestedString, getOwnProperty } from '../util/json.ts';
import { escapeControlChars } from '../util/text.ts';
import { formatResourceId, PIPE_REMEDIATION } from './application-source.ts';
import { getPathToRoot, type SourceNode } from './source-node.ts';
import { describeMissingSubmodule } from './source-path.ts';
import type { RenderedNode } from './source-traversal.ts';

/** Adds the manifests, build errors and unrendered sources of each rendered node to a `ManifestSet`. */
export class ManifestLoader {
  readonly #builder: ManifestSetBuilder;
  readonly #tree: SourceTree;
  readonly #defaultOptions: LoadOptions;

  constructor(builder: ManifestSetBuilder, tree: SourceTree, defaultOptions: LoadOptions) {
    this.#builder = builder;
    this.#tree = tree;
    this.#defaultOptions = defaultOptions;
  }

  /** `rootOrigin` is the origin of the node's root source. */
  loadNode(renderedNode: RenderedNode, rootOrigin: ManifestOrigin): void {
    const { manifestSet } = this.#builder;
    const { node, failure } = renderedNode;
    const { source, resource, parent, resolvedObjects } = node;
    const origin = { ...rootOrigin, ...this.#getNodeOrigin(node) };
    const startIndex = manifestSet.manifests.length;
    for (const group of renderedNode.documentGroups) {
      const documents = group.documents.map((document) => withPatchLocation(document, node));
      this.#builder.addFile(documents, origin, {
        namespace: source.defaultNamespace ?? this.#defaultOptions.namespace,
        isNamespaceEnforced: this.#defaultOptions.isNamespaceEnforced && !resource,
        transformObject: renderedNode.createObjectTransformer(group),
        isEvaluatedElsewhere: (document) =>
          resolvedObjects.has(document.value) || isGeneratedConfigMap(document),
      });
    }
    manifestSet.skippedCount += renderedNode.skippedCount;
    const hasCaptOutput = manifestSet.manifests.slice(startIndex).some(isCaptManifest);
    if (source.overridesPreviousSources) this.#removeOverriddenManifests(startIndex);
    if (resource && parent && resource.kind !== 'HelmRelease') {
      const identity = `${parent.destination} ${formatResourceId(resource)}`;
      manifestSet.gitOpsResources.push({ ...rootOrigin, identity });
    }

    const buildDiagnostics = [
      ...renderedNode.unrenderedSources,
      ...this.#diagnoseBuild(node, failure, hasCaptOutput),
    ];
    for (const diagnostic of buildDiagnostics) {
      if (diagnostic instanceof FileError) manifestSet.errors.push(diagnostic);
      else manifestSet.unrenderedSources.push({ ...origin, ...diagnostic });
    }
    for (const unrenderedSource of node.unrenderedSources)
      manifestSet.unrenderedSources.push({ ...rootOrigin, ...unrenderedSource });
  }

  #getNodeOrigin(node: SourceNode): Partial<ManifestOrigin> {
    const { source, resource, destination, buildInputs } = node;
    const { buildSpec, partialRenderReason, applicationName } = source;
    if (buildSpec.tool === 'none' && !resource) return {};
    const overlayOrigin: Partial<ManifestOrigin> = {};
    if (buildSpec.tool === 'kustomize') {
      overlayOrigin.overlay = this.#tree.getDisplayPath(buildSpec.directory);
      overlayOrigin.nameAffixes = buildInputs.kustomizations
        .flatMap(({ fields }) => [
          getNestedString(fields, ['namePrefix']),
          getNestedString(fields, ['nameSuffix']),
        ])
        .filter(Boolean);
    }
    if (!resource) return { ...overlayOrigin, hasDefaultValues: buildSpec.tool === 'helm' };
    const applyingResource =
      applicationName === undefined ? resource : { ...resource, kind: 'Application', name: applicationName };
    return {
      ...overlayOrigin,
      partialRenderReason,
      destination,
      gitOpsResource: formatResourceId(applyingResource),
      hasExplicitCluster: getPathToRoot(node).some((ancestor) => ancestor.source.destination !== undefined),
    };
  }

  /** Removes the manifests of the same GitOps resource whose keys are redefined at or after `startIndex`. */
  #removeOverriddenManifests(startIndex: number): void {
    const { manifests } = this.#builder.manifestSet;
    const newManifests = manifests.slice(startIndex);
    const { gitOpsResource, destination } = newManifests[0] ?? {};
    if (gitOpsResource === undefined) return;
    const newKeys = new Set(newManifests.map(getManifestKey));
    for (let index = startIndex - 1; index >= 0; index--) {
      const manifest = manifests[index];
      if (manifest?.gitOpsResource !== gitOpsResource) return;
      if (manifest.destination === destination && newKeys.has(getManifestKey(manifest)))
        manifests.splice(index, 1);
    }
  }

  /** Explains why the output of the node's kustomize or Helm build is missing or incomplete. */
  #diagnoseBuild(
    node: SourceNode,
    failure: BuildError | undefined,
    hasCaptOutput: boolean,
  ): (UnrenderedSource | FileError)[] {
    const { source, buildInputs } = node;
    if (source.buildSpec.tool === 'none') return [];
    const tree = this.#tree;
    const missingSubmodules = [...buildInputs.missingSubmodules]
      .filter((submodule) => !tree.isExcluded(submodule))
      .map((submodule) => describeMissingSubmodule(submodule, tree, () => true));
    const location = node.resource?.getLocation([]) ?? this.#getRootLocation(node);
    if (buildInputs.hasCaptObjects) {
      const diagnostic = diagnoseCaptBuild(node, failure, location, hasCaptOutput);
      return diagnostic ? [...missingSubmodules, diagnostic] : missingSubmodules;
    }

    // The inputs contain no CAPT objects, so these problems do not affect the exit code.
    const messages = [...buildInputs.externalPaths].map((path) => tree.formatExternalPathError(path));
    if (failure) messages.push(failure.message);
    return [
      ...missingSubmodules,
      ...messages.map((message) => ({ location, message, remediation: '', isInformational: true })),
    ];
  }

  #getRootLocation({ rootSource: { buildSpec, directory, file } }: SourceNode): SourceLocation {
    const path = buildSpec.tool === 'helm' ? join(directory, CHART_FILE) : file;
    return { file: this.#tree.getDisplayPath(path), line: 1, column: 1 };
  }
}

/** Diagnoses a build whose inputs contain CAPT objects. Returns undefined if the output is complete. */
function diagnoseCaptBuild(
  { source, resource }: SourceNode,
  failure: BuildError | undefined,
  location: SourceLocation,
  hasCaptOutput: boolean,
): UnrenderedSource | FileError | undefined {
  const { buildSpec, partialRenderReason } = source;
  const usesDefaultValues = buildSpec.tool === 'helm' && !resource;
  const remediation = PIPE_REMEDIATION;
  if (failure) {
    // The build may succeed with the inputs that only the GitOps tool has, so this failure is not an error.
    const hasMissingInputs =
      failure.reason === 'incomplete' || usesDefaultValues || partialRenderReason !== undefined;
    if (hasMissingInputs && failure.reason !== 'toolNotFound')
      return { location, message: failure.message, remediation, mayDefineKind: () => true };
    if (!resource) return new FileError(location.file, failure.message);
    const resourceId = escapeControlChars(formatResourceId(resource));
    return new FileError(location.file, `${resourceId}: ${failure.message}`, location);
  }
  if (partialRenderReason) {
    const message = `the CAPT objects from this source are only partially validated, because ${partialRenderReason}`;
    return { location, message, remediation, mayDefineKind: () => true };
  }
  if (usesDefaultValues && !hasCaptOutput) {
    const message = 'this chart has templates for CAPT objects, but renders none with its default values';
    return { location, message, remediation };
  }
  return undefined;
}

/** Attributes a field that is in no input file to `spec.patches` of the node's GitOps resource. */
function withPatchLocation(
  document: YamlDocument | BuiltDocument | Error,
  { resource, source: { buildSpec } }: SourceNode,
): YamlDocument | Error {
  if (!resource || !('findSourceLocation' in document) || buildSpec.tool !== 'kustomize') return document;
  if (!buildSpec.resources && !buildSpec.overrides?.patches) return document;
  return {
    ...document,
    getLocation: (path) => document.findSourceLocation(path) ?? resource.getLocation(['spec', 'patches']),
  };
}

/**
 * Whether kustomize generated the ConfigMap `document`. The files that `configMapGenerator` embeds in a
 * ConfigMap are also loaded as plain files.
 */
function isGeneratedConfigMap(document: YamlDocument | BuiltDocument): boolean {
  return (
    'findSourceLocation' in document &&
    getOwnProperty(document.value, 'kind') === 'ConfigMap' &&
    !document.findSourceLocation([])
  );
}
