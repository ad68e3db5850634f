import { dirname, relative, sep } from 'node:path';
import { findGeneratedCaptKind } from '../manifests/content-detection.ts';
import { createExcludeFilter } from '../manifests/exclude-filter.ts';
import {
  findInputs,
  GENERATOR_FILE_PATTERN,
  readStandardInput,
  STANDARD_INPUT,
} from '../manifests/inputs.ts';
import { type LoadOptions, ManifestSetBuilder } from '../manifests/manifest-set-builder.ts';
import { createKindMatcher, type ManifestSet, type UnrenderedSource } from '../manifests/manifests.ts';
import { getCommonDirectory, tryRealPath } from '../manifests/paths.ts';
import { scanSourceFile, SourceTree, type SourceTreeOptions } from '../manifests/source-tree.ts';
import type { UnknownValueMap } from '../manifests/unknown-values.ts';
import { BuildInputScanner } from '../render/build-inputs.ts';
import { PIPE_REMEDIATION } from './application-source.ts';
import { ManifestLoader } from './manifest-loader.ts';
import { findRootSources, type RootSource } from './root-sources.ts';
import type { SourceNode } from './source-node.ts';
import { describeMissingSubmodule } from './source-path.ts';
import { SourceTraversal } from './source-traversal.ts';
import { UnappliedSourceDetector } from './unapplied.ts';

export interface ReadOptions
  extends Pick<LoadOptions, 'namespace' | 'isNamespaceEnforced'>, Omit<SourceTreeOptions, 'isExcluded'> {
  /** The `--exclude` globs, and the input root of the current revision. */
  exclude?: { globs: string[]; root: string };
  /** The directory that contains all input paths. Defaults to their deepest common directory. */
  root?: string;
  /** Shared between the base and current revisions, so that a variable has the same token in both. */
  unknownValues?: UnknownValueMap;
}

/** Reads the manifests that kubectl, kustomize, Helm, Flux and Argo CD would apply from `paths` (`-` is stdin). */
export async function readManifests(paths: string[], options: ReadOptions): Promise<ManifestSet> {
  const { exclude, namespace, isNamespaceEnforced, root = getCommonDirectory(paths) } = options;
  const loadOptions = { namespace, isNamespaceEnforced };
  const builder = new ManifestSetBuilder(options.unknownValues);
  const { manifestSet } = builder;
  const isExcluded = exclude && createExcludeFilter(exclude.globs, root, exclude.root);
  const { files, errors } = findInputs(paths, isExcluded);
  manifestSet.errors.push(...errors);
  const tree = new SourceTree(paths, files, { ...options, isExcluded });
  const realRoot = tryRealPath(root) ?? root;
  const toSegments = (directory: string) => relative(realRoot, directory).split(sep).filter(Boolean);

  if (files.some(({ path }) => path === STANDARD_INPUT)) {
    const documents = scanSourceFile(await readStandardInput(), true).getDocuments();
    builder.addFile(documents, { directorySegments: [] }, loadOptions);
  }

  const scanner = new BuildInputScanner(tree);
  const diskFiles = files.filter(({ path }) => path !== STANDARD_INPUT);
  const { generatorSources = [], manifestSources = [] } = Object.groupBy(
    findRootSources(diskFiles, scanner, namespace),
    (rootSource) => (isGeneratorSource(rootSource, tree) ? 'generatorSources' : 'manifestSources'),
  );
  const traversal = new SourceTraversal(scanner, manifestSet.unknownValues, namespace);
  const nodes = await traversal.traverseSources(manifestSources);
  const relevantNodes = nodes.filter((node) => !isIrrelevantFile(node, tree));
  manifestSet.skippedCount += nodes.length - relevantNodes.length;

  const unappliedDetector = new UnappliedSourceDetector(nodes, tree);
  const loader = new ManifestLoader(builder, tree, loadOptions);
  for (const renderedNode of await Promise.all(relevantNodes.map((node) => traversal.renderNode(node)))) {
    const { rootSource } = renderedNode.node;
    loader.loadNode(renderedNode, {
      directorySegments: toSegments(rootSource.directory),
      unappliedReason: unappliedDetector.getUnappliedReason(rootSource),
    });
  }

  for (const { file, directory } of generatorSources) {
    const unrenderedSource = describeGeneratorFile(file, tree);
    if (unrenderedSource)
      manifestSet.unrenderedSources.push({ ...unrenderedSource, directorySegments: toSegments(directory) });
  }
  for (const submodule of tree.getMissingSubmodules()) {
    if (!tree.isInput(submodule) || tree.isExcluded(submodule)) continue;
    manifestSet.unrenderedSources.push({
      ...describeMissingSubmodule(submodule, tree),
      directorySegments: toSegments(dirname(submodule)),
    });
  }
  // A file that is applied to several clusters produces each of its errors once per cluster.
  manifestSet.errors = [...new Map(manifestSet.errors.map((error) => [error.message, error])).values()];
  return manifestSet;
}

function isIrrelevantFile({ rootSource, resource }: SourceNode, tree: SourceTree): boolean {
  const isPlainFile = !resource && rootSource.buildSpec.tool === 'none' && !rootSource.isUnusedComponent;
  return isPlainFile && !tree.scanFile(rootSource.file).file;
}

/**
 * Returns true for the input of an unsupported generator, such as Jsonnet. A file that was passed as an argument
 * and parses as YAML is a manifest regardless of its extension.
 */
function isGeneratorSource({ buildSpec, file, isExplicit }: RootSource, tree: SourceTree): boolean {
  if (buildSpec.tool !== 'none' || !GENERATOR_FILE_PATTERN.test(file)) return false;
  if (!isExplicit) return true;
  const documents = tree.scanFile(file).getDocuments();
  return documents.some((document) => document instanceof Error);
}

/**
 * Reports the generator's source file at `path` as unrendered. Returns undefined if it generates no CAPT
 * objects.
 */
function describeGeneratorFile(path: string, tree: SourceTree): UnrenderedSource | undefined {
  const sourceFile = tree.readFile(path);
  if (sourceFile instanceof Error) return undefined;
  const offset = findGeneratedCaptKind(sourceFile.text);
  if (offset === undefined) return undefined;
  return {
    location: sourceFile.getLocation(offset),
    message: 'this file generates CAPT objects with a tool that capt-webhook does not run',
    remediation: PIPE_REMEDIATION,
    mayDefineKind: createKindMatcher(sourceFile.text),
  };
}
