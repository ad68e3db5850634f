import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { escapeControlChars, getErrorMessage } from '../util/text.ts';
import type { BuildInputScanner } from './build-inputs.ts';
import { BuildError, type BuildResult, type BuildSpec, type PlainFilesSpec } from './build-spec.ts';
import { parseHelmOutput, runHelm } from './helm.ts';
import { runKustomize, toUnrenderedRemoteBase } from './kustomize.ts';

/** Runs kustomize and Helm with bounded concurrency, and caches the result of each `BuildSpec`. */
export class Renderer {
  readonly #scanner: BuildInputScanner;
  readonly #limitConcurrency = pLimit(availableParallelism());
  readonly #resultsBySpec = new Map<string, Promise<BuildResult>>();
  readonly #unreachableUrls = new Set<string>();

  constructor(scanner: BuildInputScanner) {
    this.#scanner = scanner;
  }

  /** Parses the resource files of `spec` as they are, without applying patches or templates. */
  readWithoutBuild(spec: BuildSpec): BuildResult {
    const { tree } = this.#scanner;
    const { namespacesByResourceFile, inputFiles, remoteBases } = this.#scanner.scanInputs(spec);
    const documentGroups = [...namespacesByResourceFile]
      .filter(([path]) => tree.scanFile(path).file)
      .map(([path, namespace]) => ({ documents: tree.scanFile(path).getDocuments(), namespace }));
    return {
      documentGroups,
      skippedCount: inputFiles.size - documentGroups.length,
      unrenderedSources: remoteBases.map(toUnrenderedRemoteBase),
    };
  }

  /** May omit unrelated objects unless `includesAllObjects` is set. A build error is returned in `failure`. */
  async build(spec: BuildSpec, { includesAllObjects = false } = {}): Promise<BuildResult> {
    if (spec.tool === 'none') return this.readWithoutBuild(spec);
    return this.#resultsBySpec.getOrInsertComputed(JSON.stringify([spec, includesAllObjects]), async () => {
      try {
        return await this.#limitConcurrency(() => this.#runBuildTool(spec, { includesAllObjects }));
      } catch (error) {
        const failure =
          error instanceof BuildError ? error : new BuildError(escapeControlChars(getErrorMessage(error)));
        const { unrenderedSources } = this.readWithoutBuild(spec);
        return { documentGroups: [], skippedCount: 0, unrenderedSources, failure };
      }
    });
  }

  async #runBuildTool(
    spec: Exclude<BuildSpec, PlainFilesSpec>,
    options: { includesAllObjects: boolean },
  ): Promise<BuildResult> {
    if (spec.tool === 'kustomize')
      return runKustomize(spec, this.#scanner, { ...options, unreachableUrls: this.#unreachableUrls });
    const documents = parseHelmOutput(await runHelm(spec, this.#scanner), spec, this.#scanner);
    return { documentGroups: [{ documents }], skippedCount: 0, unrenderedSources: [] };
  }
}
