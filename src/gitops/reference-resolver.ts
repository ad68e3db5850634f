import { sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readDocuments } from '../kube/yaml/documents.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import type { DocumentGroup } from '../render/build-spec.ts';
import type { Renderer } from '../render/renderer.ts';
import { getNestedArray, getNestedString, getOwnProperty } from '../util/json.ts';
import { getGeneratedArtifacts } from './flux/artifact-generator.ts';
import type { RootSelector } from './root-selector.ts';
import type { RootSource } from './root-sources.ts';
import type { SourceNode } from './source-node.ts';

export interface ObjectReference {
  kind: string;
  namespace: string;
  name: string;
}

/** A GitOps resource that references an object, and the node whose output contains the resource. */
export interface Consumer {
  resourceId: string;
  node: SourceNode;
}

/** A build input of `node` that may define a referenced object. */
interface Provider {
  node: SourceNode;
  file: string;
}

/** The suffix that kustomize's `configMapGenerator` appends to a name. */
const CONTENT_HASH_PATTERN = /-[2456789bcdfghkmt]{10}$/;

/**
 * Finds the ConfigMaps, Secrets and Flux source objects that GitOps resources reference. A source is built only
 * if one of its input files contains the referenced name.
 */
export class ReferenceResolver {
  readonly #providersByName = new Map<string, Provider[]>();
  readonly #rootSourcesByResourceId = new Map<string, Set<RootSource>>();
  readonly #documentsByFile = new Map<string, DocumentGroup['documents']>();
  readonly #tree: SourceTree;
  readonly #renderer: Renderer;
  readonly #rootSelector: RootSelector;

  constructor(tree: SourceTree, renderer: Renderer, rootSelector: RootSelector) {
    this.#tree = tree;
    this.#renderer = renderer;
    this.#rootSelector = rootSelector;
  }

  addNode(node: SourceNode): void {
    for (const file of node.buildInputs.inputFiles)
      for (const name of this.#tree.scanFile(file).referenceableNames)
        this.#providersByName.getOrInsertComputed(name, () => []).push({ node, file });
  }

  addConsumer({ resourceId, node }: Consumer): void {
    this.#rootSourcesByResourceId.getOrInsertComputed(resourceId, () => new Set()).add(node.rootSource);
  }

  /**
   * Returns the object from the directory closest to `consumer`. Returns undefined if no object matches, or if
   * equally close objects differ in `data` or `spec`.
   */
  async findObject(reference: ObjectReference, consumer: Consumer): Promise<unknown> {
    const { rootSource, destination } = consumer.node;
    const unhashedName = reference.name.replace(CONTENT_HASH_PATTERN, '');
    const providers = (this.#providersByName.get(unhashedName) ?? []).filter(
      ({ node }) =>
        (!node.parent || node.destination === destination) &&
        (node.rootSource === rootSource || this.#rootSelector.isSelected(node.rootSource)),
    );
    const providersByProximity = Map.groupBy(providers, ({ node }) =>
      node === consumer.node ? Infinity : getProximity(node.rootSource, rootSource),
    );
    for (const [, equallyCloseProviders] of [...providersByProximity].toSorted(
      ([left], [right]) => right - left,
    )) {
      const objectsPerProvider = await Promise.all(
        equallyCloseProviders
          .filter(({ node }) => !this.#belongsToOtherCluster(node.rootSource, consumer))
          .map((provider) => this.#readMatchingObjects(provider, reference)),
      );
      const [object, ...duplicates] = objectsPerProvider.flat();
      if (object)
        return duplicates.every((duplicate) => hasSameContent(object, duplicate)) ? object : undefined;
    }
    return undefined;
  }

  /**
   * Whether `providerRoot` is closer to a different root source that defines the same `resourceId`. GitOps
   * resources with the same ID must be in different clusters, and a provider belongs to the cluster of the
   * closest resource.
   */
  #belongsToOtherCluster(providerRoot: RootSource, { resourceId, node }: Consumer): boolean {
    if (providerRoot.directory === node.rootSource.directory) return false;
    const consumerProximity = getProximity(providerRoot, node.rootSource);
    return [...(this.#rootSourcesByResourceId.get(resourceId) ?? [])].some(
      (duplicateRoot) =>
        getProximity(providerRoot, duplicateRoot) > consumerProximity &&
        this.#rootSelector.isSelected(duplicateRoot),
    );
  }

  async #readMatchingObjects(
    provider: Provider,
    { kind, namespace, name }: ObjectReference,
  ): Promise<unknown[]> {
    const { targetNamespace, defaultNamespace = '' } = provider.node.source;
    const documentGroups = await this.#readDocumentGroups(provider, kind);
    return documentGroups.flatMap((group) =>
      group.documents
        .map((document) => getOwnProperty(document, 'value'))
        .flatMap((value) =>
          getOwnProperty(value, 'kind') === 'List' ? getNestedArray(value, ['items']) : [value],
        )
        .flatMap((object) => [object, ...getGeneratedArtifacts(object)])
        .filter((object) => {
          if (getOwnProperty(object, 'kind') !== kind) return false;
          if (getNestedString(object, ['metadata', 'name']) !== name) return false;
          const objectNamespace =
            targetNamespace ||
            group.namespace ||
            getNestedString(object, ['metadata', 'namespace']) ||
            defaultNamespace;
          return objectNamespace === '' || objectNamespace === namespace;
        }),
    );
  }

  async #readDocumentGroups({ node, file }: Provider, kind: string): Promise<DocumentGroup[]> {
    const { buildSpec } = node.source;
    // Only a ConfigMap's values are substituted into manifests, so other kinds do not justify a build.
    if (kind === 'ConfigMap' && buildSpec.tool !== 'none') {
      const buildResult = await this.#renderer.build(buildSpec, { includesAllObjects: true });
      if (!buildResult.failure) return buildResult.documentGroups;
    }
    const namespace = node.buildInputs.namespacesByResourceFile.get(file);
    return namespace === undefined ? [] : [{ documents: this.#parseFile(file), namespace }];
  }

  #parseFile(path: string): DocumentGroup['documents'] {
    return this.#documentsByFile.getOrInsertComputed(path, () => {
      const sourceFile = this.#tree.readFile(path);
      return sourceFile instanceof Error ? [] : [...readDocuments(sourceFile)];
    });
  }
}

function hasSameContent(left: unknown, right: unknown): boolean {
  return ['data', 'spec'].every((field) =>
    isDeepStrictEqual(getOwnProperty(left, field), getOwnProperty(right, field)),
  );
}

/** Returns the number of leading path segments that the directories share, or the maximum if `left` is `right`. */
function getProximity(left: RootSource, right: RootSource): number {
  if (left === right) return Number.MAX_SAFE_INTEGER;
  const leftSegments = left.directory.split(sep);
  const rightSegments = right.directory.split(sep);
  const mismatchIndex = leftSegments.findIndex((segment, index) => segment !== rightSegments[index]);
  return mismatchIndex < 0 ? leftSegments.length : mismatchIndex;
}
