import { resolve } from 'node:path';
import { readDocuments } from '../kube/yaml/documents.ts';
import { SourceFile, type SourceLocation } from '../kube/yaml/source-file.ts';
import { containsCaptObjects, toSearchableText } from '../manifests/content-detection.ts';
import { isDirectory, isWithin, tryRealPath } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { getNestedArray, getNestedString, getOwnProperty, isRecord, type JsonRecord } from '../util/json.ts';
import type { BuildSpec, HelmBuildSpec, KustomizeBuildSpec } from './build-spec.ts';
import { archiveHasCaptObjects, type Chart, getHelmChartSpecs, isRenderInput, readChart } from './charts.ts';
import {
  buildRootKustomization,
  isInline,
  isRemote,
  type Kustomization,
  mapFileReferences,
  PLUGIN_FIELDS,
  readKustomization,
  RESOURCE_FIELDS,
} from './kustomization-file.ts';

export interface RemoteBase {
  url: string;
  location: SourceLocation;
}

/** The inputs of a `BuildSpec`, as far as they can be determined without running the build. */
export interface BuildInputs {
  /**
   * The real paths of the kustomization, resource, patch, chart and values files of the build. They are
   * evaluated through the output of the build, and not as plain manifests.
   */
  inputFiles: Set<string>;
  /** The input files that contain complete objects, with the namespace that kustomize would set. */
  namespacesByResourceFile: Map<string, string>;
  /** In breadth-first order from the root. */
  kustomizations: Kustomization[];
  remoteBases: RemoteBase[];
  /** The referenced Git submodules that are not checked out. */
  missingSubmodules: Set<string>;
  /** The referenced paths that resolve outside the repository. */
  externalPaths: Set<string>;
  hasCaptObjects: boolean;
  hasGitOpsResources: boolean;
}

/** Finds the inputs of builds. Caches each kustomization, chart and result. */
export class BuildInputScanner {
  readonly tree: SourceTree;
  readonly #kustomizationsByDirectory = new Map<string, Kustomization | undefined>();
  readonly #chartsByDirectory = new Map<string, Chart>();
  readonly #inputsBySpec = new Map<string, BuildInputs>();

  constructor(tree: SourceTree) {
    this.tree = tree;
  }

  getKustomization(directory: string): Kustomization | undefined {
    return this.#kustomizationsByDirectory.getOrInsertComputed(directory, () =>
      readKustomization(directory, this.tree),
    );
  }

  getRootKustomization(spec: KustomizeBuildSpec): Kustomization {
    const existingKustomization = spec.resources ? undefined : this.getKustomization(spec.directory);
    return buildRootKustomization(spec, existingKustomization, this.tree);
  }

  getChart(directory: string): Chart {
    return this.#chartsByDirectory.getOrInsertComputed(directory, () => readChart(directory, this.tree));
  }

  scanInputs(spec: BuildSpec): BuildInputs {
    return this.#inputsBySpec.getOrInsertComputed(JSON.stringify(spec), () => {
      const inputs: BuildInputs = {
        inputFiles: new Set(),
        namespacesByResourceFile: new Map(),
        kustomizations: [],
        remoteBases: [],
        missingSubmodules: new Set(),
        externalPaths: new Set(),
        hasCaptObjects: false,
        hasGitOpsResources: false,
      };
      if (spec.tool === 'helm') this.#addChart(inputs, spec);
      else if (spec.tool === 'kustomize') this.#addKustomizations(inputs, spec);
      else {
        for (const file of spec.files) {
          this.#addInputFile(inputs, file);
          inputs.namespacesByResourceFile.set(file, '');
        }
      }
      return inputs;
    });
  }

  #addInputFile(inputs: BuildInputs, file: string): void {
    const { hasCaptObjects, hasGitOpsResources } = this.tree.scanFile(file);
    inputs.inputFiles.add(file);
    inputs.hasCaptObjects ||= hasCaptObjects;
    inputs.hasGitOpsResources ||= hasGitOpsResources;
  }

  #addChart(inputs: BuildInputs, { chart, values }: HelmBuildSpec): void {
    const chartFiles = [...this.getChart(chart).realPathsByChartPath]
      .filter(([chartPath]) => isRenderInput(chartPath))
      .map(([, realPath]) => realPath);
    const valuesFiles = values.flatMap((source) =>
      'file' in source ? (tryRealPath(source.file) ?? []) : [],
    );
    for (const file of [...chartFiles, ...valuesFiles]) {
      if (!this.tree.contains(file)) continue;
      if (file.endsWith('.tgz')) inputs.hasCaptObjects ||= archiveHasCaptObjects(file);
      else this.#addInputFile(inputs, file);
    }
    inputs.hasCaptObjects ||= values.some((source) => 'text' in source && containsCaptObjects(source.text));
  }

  #addKustomizations(inputs: BuildInputs, spec: KustomizeBuildSpec): void {
    const root = this.getRootKustomization(spec);
    // Serves as the queue and the visited set: a Map iterator also yields entries that are added later.
    const queue = new Map([[root.directory, { kustomization: root, inheritedNamespace: '' }]]);
    for (const { kustomization, inheritedNamespace } of queue.values()) {
      // The `namespace` of an overlay overrides that of its bases.
      const namespace = inheritedNamespace || getNestedString(kustomization.fields, ['namespace']);
      for (const base of this.#addKustomization(inputs, kustomization, namespace))
        queue.getOrInsert(base.directory, { kustomization: base, inheritedNamespace: namespace });
    }
    inputs.hasCaptObjects ||= containsCaptObjects(toSearchableText(spec.overrides ?? {}));
  }

  /** Adds the direct inputs of `kustomization`, and returns the kustomizations that it references. */
  #addKustomization(inputs: BuildInputs, kustomization: Kustomization, namespace: string): Kustomization[] {
    const { directory, file, fields, error } = kustomization;
    inputs.kustomizations.push(kustomization);
    if (file !== undefined && this.tree.contains(file)) this.#addInputFile(inputs, file);
    else if (file !== undefined) inputs.externalPaths.add(file);
    // An unparsable kustomization may reference any file in its directory.
    if (error) this.#addDirectoryFiles(inputs, directory);

    const bases: Kustomization[] = [];
    for (const field of [...RESOURCE_FIELDS, ...PLUGIN_FIELDS]) {
      for (const [index, entry] of getNestedArray(fields, [field]).entries()) {
        if (typeof entry !== 'string' || isInline(entry)) continue;
        const realPath = this.#resolveReference(inputs, directory, entry);
        if (realPath === undefined) {
          if (isRemote(entry))
            inputs.remoteBases.push({ url: entry, location: kustomization.getLocation([field, index]) });
          continue;
        }
        const base = this.getKustomization(realPath);
        if (base) bases.push(base);
        else if (!isDirectory(realPath)) {
          this.#addInputFile(inputs, realPath);
          if (RESOURCE_FIELDS.includes(field)) inputs.namespacesByResourceFile.set(realPath, namespace);
        }
      }
    }
    for (const config of [fields, ...this.#readPluginConfigs(inputs, kustomization)])
      this.#addPatchFiles(inputs, directory, config);
    for (const chartSpec of getHelmChartSpecs(kustomization))
      if (chartSpec) this.#addChart(inputs, chartSpec);
    return bases;
  }

  /** Adds the patch files that `config`, a kustomization's fields or a plugin's configuration, references. */
  #addPatchFiles(inputs: BuildInputs, directory: string, config: JsonRecord): void {
    mapFileReferences(config, (reference, role) => {
      const realPath = role === 'patch' ? this.#resolveReference(inputs, directory, reference) : undefined;
      if (realPath !== undefined && !isDirectory(realPath)) this.#addInputFile(inputs, realPath);
      return reference;
    });
  }

  #readPluginConfigs(inputs: BuildInputs, { directory, fields }: Kustomization): JsonRecord[] {
    const entries = PLUGIN_FIELDS.flatMap((field) => getNestedArray(fields, [field]).map(String));
    return entries.flatMap((entry) => {
      const realPath = isInline(entry) ? undefined : this.#resolveReference(inputs, directory, entry);
      const file =
        realPath === undefined ? new SourceFile('plugin', Buffer.from(entry)) : this.tree.readFile(realPath);
      const documents = file instanceof Error ? [] : [...readDocuments(file)];
      return documents.map((document) => getOwnProperty(document, 'value')).filter(isRecord);
    });
  }

  #addDirectoryFiles(inputs: BuildInputs, directory: string): void {
    for (const entry of this.tree.listDirectory(directory))
      if (!entry.isDirectory && this.tree.contains(entry.realPath))
        this.#addInputFile(inputs, entry.realPath);
  }

  /** Returns the real path of `reference` if it is in the repository. Records missing submodules and external paths. */
  #resolveReference(inputs: BuildInputs, directory: string, reference: string): string | undefined {
    const path = resolve(directory, reference);
    const missingSubmodule = this.tree.getMissingSubmodules().find((submodule) => isWithin(submodule, path));
    if (missingSubmodule !== undefined) {
      inputs.missingSubmodules.add(missingSubmodule);
      return undefined;
    }
    const realPath = tryRealPath(path);
    if (realPath === undefined || this.tree.contains(realPath)) return realPath;
    inputs.externalPaths.add(path);
    return undefined;
  }
}
