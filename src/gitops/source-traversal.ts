import type { LoadOptions } from '../manifests/manifest-set-builder.ts';
import type { UnknownValueMap } from '../manifests/unknown-values.ts';
import type { BuildInputs, BuildInputScanner } from '../render/build-inputs.ts';
import type { BuildResult, BuildSpec, DocumentGroup } from '../render/build-spec.ts';
import { Renderer } from '../render/renderer.ts';
import { getNestedArray, getNestedString, getOwnProperty, withNestedField } from '../util/json.ts';
import {
  type ApplicationSource,
  formatResourceId,
  type GitOpsResource,
  isUnrenderedSource,
  type RenderContext,
} from './application-source.ts';
import { applyPostBuild, type PostBuildVariables, resolvePostBuildVariables } from './flux/post-build.ts';
import { ReferenceResolver } from './reference-resolver.ts';
import { decodeResource, findResourceDocuments, type ResolvableResource } from './resources.ts';
import { RootSelector } from './root-selector.ts';
import type { RootSource } from './root-sources.ts';
import { createSourceNode, getPathToRoot, type SourceNode } from './source-node.ts';

export interface RenderedNode extends BuildResult {
  node: SourceNode;
  /**
   * Returns the function that transforms each object of `group` after the build. For every tool, it sets the
   * source's `targetNamespace` or the group's `namespace`. For a Flux Kustomization, it then substitutes the
   * `postBuild` variables.
   */
  createObjectTransformer: (group: DocumentGroup) => NonNullable<LoadOptions['transformObject']>;
}

/** A GitOps resource in the output of `node`. `object` is the document before the object transformer runs. */
interface RenderedResource {
  node: SourceNode;
  object: unknown;
  resource: ResolvableResource;
}

/** Bounds the recursion of a chart that renders a reference to itself with a new name at each level. */
const MAX_DEPTH = 12;

/** Matches a patch that may change which files a GitOps resource references. */
const SOURCE_FIELD_PATCH_PATTERN =
  /spec[./](?:path|sources?|chart|components|generators|template)\b|\bspec:[^]*\b(?:path|chart|components):/;

/** Expands root sources breadth-first: each GitOps resource in a node's output adds its sources as child nodes. */
export class SourceTraversal {
  readonly #scanner: BuildInputScanner;
  readonly #renderer: Renderer;
  readonly #rootSelector = new RootSelector();
  readonly #referenceResolver: ReferenceResolver;
  readonly #unknownValues: UnknownValueMap;
  readonly #defaultNamespace: string;
  readonly #needsBuildCache = new Map<BuildInputs, Promise<boolean>>();
  readonly #visitedKeysByTopResource = new Map<GitOpsResource, Set<string>>();

  constructor(scanner: BuildInputScanner, unknownValues: UnknownValueMap, defaultNamespace: string) {
    this.#scanner = scanner;
    this.#renderer = new Renderer(scanner);
    this.#referenceResolver = new ReferenceResolver(scanner.tree, this.#renderer, this.#rootSelector);
    this.#unknownValues = unknownValues;
    this.#defaultNamespace = defaultNamespace;
  }

  /** Returns the nodes that are applied, assuming that every selected root source is applied. */
  async traverseSources(rootSources: RootSource[]): Promise<SourceNode[]> {
    const rootNodes = rootSources.map((rootSource) =>
      createSourceNode({
        source: { buildSpec: rootSource.buildSpec },
        buildInputs: this.#scanner.scanInputs(rootSource.buildSpec),
        rootSource,
        destination: '',
      }),
    );
    for (let level = rootNodes; level.length > 0; level = level.flatMap(({ children }) => children))
      await this.#expandLevel(level);
    return rootNodes.flatMap((rootNode) => this.#rootSelector.getAppliedNodes(rootNode));
  }

  async renderNode(node: SourceNode): Promise<RenderedNode> {
    const buildResult = await this.#buildNode(node);
    const variables = await this.#resolveVariables(node, buildResult.documentGroups);
    const createObjectTransformer = (group: DocumentGroup) => (object: unknown) => {
      const namespace = node.source.targetNamespace || group.namespace;
      // Kustomize's namespace transformer renames a Namespace object.
      const field = getOwnProperty(object, 'kind') === 'Namespace' ? 'name' : 'namespace';
      const value = namespace ? withNestedField(object, ['metadata', field], namespace) : object;
      return variables ? applyPostBuild(value, variables, this.#unknownValues) : { value };
    };
    return { ...buildResult, node, createObjectTransformer };
  }

  async #expandLevel(level: SourceNode[]): Promise<void> {
    // The whole level is registered first, so that a resource can reference a ConfigMap from a sibling node.
    for (const node of level) {
      this.#referenceResolver.addNode(node);
      if (node.parent) this.#rootSelector.addNode(node);
    }
    const parentNodes = level.filter(({ buildInputs }) => buildInputs.hasGitOpsResources);
    const renderedResources = (
      await Promise.all(parentNodes.map((node) => this.#renderResources(node)))
    ).flat();
    for (const { node, resource } of renderedResources)
      this.#referenceResolver.addConsumer({ resourceId: formatResourceId(resource), node });
    const sourcesPerResource = await Promise.all(
      renderedResources.map(({ node, resource }) =>
        resource.resolveSources(this.#createContext(node, formatResourceId(resource))),
      ),
    );
    for (const [index, { node, object, resource }] of renderedResources.entries()) {
      for (const source of sourcesPerResource[index] ?? []) {
        node.resolvedObjects.add(object);
        if (isUnrenderedSource(source)) node.unrenderedSources.push(source);
        else this.#addChild(node, resource, source);
      }
    }
  }

  /**
   * Builds the source of `node`. If the build cannot affect any CAPT object, or fails and has no CAPT objects
   * in its inputs, the files are read as plain manifests instead.
   */
  async #buildNode(node: SourceNode): Promise<BuildResult> {
    const { buildSpec } = node.source;
    if (buildSpec.tool === 'none') return this.#renderer.readWithoutBuild(buildSpec);
    const needsBuild = await this.#needsBuildCache.getOrInsertComputed(node.buildInputs, () =>
      this.#mayAffectCaptObjects(node, buildSpec),
    );
    const buildResult = needsBuild ? await this.#renderer.build(buildSpec) : undefined;
    if (buildResult && (!buildResult.failure || node.buildInputs.hasCaptObjects)) return buildResult;
    return { ...this.#renderer.readWithoutBuild(buildSpec), failure: buildResult?.failure };
  }

  async #resolveVariables(
    { source, resource, parent }: SourceNode,
    documentGroups: DocumentGroup[],
  ): Promise<PostBuildVariables | undefined> {
    if (!source.postBuild || !resource || !parent) return undefined;
    // A `substituteFrom` lookup can require a build, so it is skipped if no document contains a variable.
    if (!documentGroups.some(({ documents }) => JSON.stringify(documents).includes('$'))) return undefined;
    const context = this.#createContext(parent, formatResourceId(resource));
    return resolvePostBuildVariables(source.postBuild, (kind, name) =>
      context.findObject(kind, resource.namespace, name),
    );
  }

  async #renderResources(node: SourceNode): Promise<RenderedResource[]> {
    const { documentGroups, createObjectTransformer } = await this.renderNode(node);
    const namespace = node.source.defaultNamespace ?? this.#defaultNamespace;
    return documentGroups.flatMap((group) => {
      const transformObject = createObjectTransformer(group);
      return findResourceDocuments(group.documents).map(({ value: object, getLocation }) => ({
        node,
        object,
        resource: decodeResource({ value: transformObject(object).value, getLocation }, namespace),
      }));
    });
  }

  #addChild(parent: SourceNode, resource: GitOpsResource, source: ApplicationSource): void {
    const resourceId = formatResourceId(resource);
    const buildInputs = this.#scanner.scanInputs(source.buildSpec);
    const ancestors = getPathToRoot(parent);
    const isCycle = ancestors.some(
      (ancestor) =>
        ancestor.buildInputs === buildInputs &&
        ancestor.resource !== undefined &&
        formatResourceId(ancestor.resource) === resourceId,
    );
    // A source that is reachable by several paths from one top-level resource is added once.
    const topResource = ancestors.at(-2)?.resource ?? resource;
    const visitedKeys = this.#visitedKeysByTopResource.getOrInsertComputed(topResource, () => new Set());
    const sourceKey = JSON.stringify([resourceId, parent.destination, source]);
    if (isCycle || visitedKeys.has(sourceKey)) return;
    visitedKeys.add(sourceKey);

    if (ancestors.length > MAX_DEPTH) {
      parent.unrenderedSources.push({
        location: resource.getLocation([]),
        message: `this ${resource.kind} is not rendered, because GitOps resources are nested more than ${MAX_DEPTH} levels deep`,
        remediation: 'check its source directory separately',
      });
      return;
    }
    const { rootSource } = parent;
    const destination = source.destination
      ? `${parent.destination}>${source.destination}`
      : parent.destination;
    parent.children.push(
      createSourceNode({ source, buildInputs, rootSource, resource, parent, destination }),
    );
  }

  #createContext(node: SourceNode, resourceId: string): RenderContext {
    return {
      scanner: this.#scanner,
      rootDirectories: this.#scanner.tree.getCandidateRoots(node.rootSource.directory),
      findObject: (kind, namespace, name) =>
        this.#referenceResolver.findObject({ kind, namespace, name }, { resourceId, node }),
    };
  }

  /** Returns true if the output of `node` may contain CAPT objects, or GitOps resources that lead to CAPT objects. */
  async #mayAffectCaptObjects(node: SourceNode, buildSpec: BuildSpec): Promise<boolean> {
    const { buildInputs } = node;
    if (buildInputs.hasCaptObjects) return true;
    if (!buildInputs.hasGitOpsResources) return false;
    if (buildSpec.tool === 'helm' || this.#mayPatchSourceFields(buildInputs)) return true;

    const context: RenderContext = { ...this.#createContext(node, ''), findObject: async () => undefined };
    const { documentGroups } = this.#renderer.readWithoutBuild(buildSpec);
    const sourcesPerResource = await Promise.all(
      findResourceDocuments(documentGroups.flatMap(({ documents }) => documents)).map((document) =>
        decodeResource(document, this.#defaultNamespace).resolveSources(context),
      ),
    );
    return sourcesPerResource.flat().some((source) => {
      if (isUnrenderedSource(source)) return true;
      const { hasCaptObjects, hasGitOpsResources } = this.#scanner.scanInputs(source.buildSpec);
      return hasCaptObjects || hasGitOpsResources;
    });
  }

  #mayPatchSourceFields({ inputFiles, namespacesByResourceFile, kustomizations }: BuildInputs): boolean {
    const inlinePatches = kustomizations.flatMap(({ fields }) => [
      ...getNestedArray(fields, ['patches']).map((entry) => getNestedString(entry, ['patch'])),
      JSON.stringify([fields.replacements, fields.patchesJson6902, fields.patchesStrategicMerge]),
    ]);
    if (inlinePatches.some((patch) => SOURCE_FIELD_PATCH_PATTERN.test(patch))) return true;

    const { tree } = this.#scanner;
    const kustomizationFiles = new Set(kustomizations.map(({ file }) => file));
    const patchFiles = [...inputFiles].filter(
      (file) => !namespacesByResourceFile.has(file) && !kustomizationFiles.has(file),
    );
    return patchFiles.some(
      (file) =>
        tree.scanFile(file).hasGitOpsResources ||
        SOURCE_FIELD_PATCH_PATTERN.test(getNestedString(tree.readFile(file), ['text'])),
    );
  }
}
