import type { UnrenderedSource } from '../manifests/manifests.ts';
import type { BuildInputs } from '../render/build-inputs.ts';
import type { ApplicationSource, GitOpsResource } from './application-source.ts';
import type { RootSource } from './root-sources.ts';

/** A node in the tree of sources under a `RootSource`. Each edge of the tree is a GitOps resource. */
export interface SourceNode {
  source: ApplicationSource;
  buildInputs: BuildInputs;
  rootSource: RootSource;
  /** The resource that references `source`. Undefined for a root node. */
  resource?: GitOpsResource;
  /** The node whose output contains `resource`. Undefined for a root node. */
  parent?: SourceNode;
  /**
   * The `ApplicationSource.destination` of each remote cluster between the root node and this node, each
   * prefixed with `>`. Empty for the cluster that `rootSource` is applied to.
   */
  destination: string;
  /** The sources of the GitOps resources in this node's output. */
  children: SourceNode[];
  /** The sources of those resources that cannot be rendered. */
  unrenderedSources: UnrenderedSource[];
  /** The objects in this node's output that resolved to at least one source. */
  resolvedObjects: Set<unknown>;
}

export function createSourceNode(
  fields: Omit<SourceNode, 'children' | 'unrenderedSources' | 'resolvedObjects'>,
): SourceNode {
  return { ...fields, children: [], unrenderedSources: [], resolvedObjects: new Set() };
}

/** Returns `node` and its descendants in pre-order. */
export function flattenSubtree(node: SourceNode): SourceNode[] {
  return [node, ...node.children.flatMap(flattenSubtree)];
}

/** Returns `node` and its ancestors, ending with the root node. */
export function getPathToRoot(node: SourceNode): SourceNode[] {
  return node.parent ? [node, ...getPathToRoot(node.parent)] : [node];
}
