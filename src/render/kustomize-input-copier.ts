import { randomUUID } from 'node:crypto';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { readDocuments } from '../kube/yaml/documents.ts';
import { SourceFile, type SourceLocation } from '../kube/yaml/source-file.ts';
import { containsCaptObjects, isRelevant, toSearchableText } from '../manifests/content-detection.ts';
import { createKindMatcher, type UnrenderedSource } from '../manifests/manifests.ts';
import { isDirectory, isWithin, tryRealPath } from '../manifests/paths.ts';
import type { Checkout } from '../manifests/source-tree.ts';
import { getNestedArray, getNestedString, getOwnProperty, isRecord, type JsonRecord } from '../util/json.ts';
import { escapeControlChars, quote } from '../util/text.ts';
import type { BuildInputScanner } from './build-inputs.ts';
import type { BuildSandbox } from './build-sandbox.ts';
import { BuildError, type KustomizeBuildSpec } from './build-spec.ts';
import { getHelmChartSpecs } from './charts.ts';
import { runHelm } from './helm.ts';
import {
  hasParentSegment,
  isHttpUrl,
  isInline,
  isRemote,
  type Kustomization,
  mapFileReferences,
  PLUGIN_FIELDS,
  RESOURCE_FIELDS,
} from './kustomization-file.ts';
import { withOptionalPatches } from './optional-patches.ts';

export interface CopyOptions {
  /** Whether unrelated resource files are copied too. kustomize's run time is quadratic in their number. */
  includesAllObjects: boolean;
  /** The remote bases to remove from the kustomizations. */
  omittedUrls: ReadonlySet<string>;
}

/**
 * Copies the inputs of a kustomize build into a sandbox. Flux allows a kustomization to reference any file
 * in the repository, so such a file is copied into the kustomization's directory. kustomize can then run
 * with `LoadRestrictionsRootOnly`, which also confines the fields that this class does not handle.
 */
export class KustomizeInputCopier {
  readonly unrenderedSources: UnrenderedSource[] = [];
  /** The number of unrelated files that were omitted. */
  skippedCount = 0;
  /** Whether an input was omitted that the remaining inputs may depend on. */
  isIncomplete = false;
  readonly #sandbox: BuildSandbox;
  readonly #scanner: BuildInputScanner;
  readonly #spec: KustomizeBuildSpec;
  readonly #options: CopyOptions;

  constructor(
    sandbox: BuildSandbox,
    scanner: BuildInputScanner,
    spec: KustomizeBuildSpec,
    options: CopyOptions,
  ) {
    this.#sandbox = sandbox;
    this.#scanner = scanner;
    this.#spec = spec;
    this.#options = options;
  }

  /** Copies the files that `kustomization` references, and writes a version of it that references the copies. */
  async copyKustomization(kustomization: Kustomization): Promise<void> {
    const { directory, file, error } = kustomization;
    if (error) throw new BuildError(error.message);
    // Throws if the kustomization file is ignored or outside the repository.
    if (file !== undefined) this.#resolveReference(directory, file);

    const { helmCharts: _helmCharts, helmGlobals: _helmGlobals, ...sourceFields } = kustomization.fields;
    if (!this.#options.includesAllObjects && sourceFields.secretGenerator)
      sourceFields.secretGenerator = getNestedArray(sourceFields, ['secretGenerator']).map(withoutSecretData);
    const fields = mapFileReferences(
      withOptionalPatches(sourceFields, (reference) => this.#readText(directory, reference)),
      (reference, role) =>
        role === 'patch' && isHttpUrl(reference) ? reference : this.#copyFile(directory, reference),
    );

    for (const field of [...RESOURCE_FIELDS, ...PLUGIN_FIELDS]) {
      if (!fields[field]) continue;
      if (!Array.isArray(fields[field])) throw new BuildError(`${field} must be a list`);
      fields[field] = getNestedArray(fields, [field]).flatMap((entry, index) => {
        if (typeof entry !== 'string') return [entry];
        if (RESOURCE_FIELDS.includes(field) || isRemote(entry) || isDirectory(resolve(directory, entry)))
          return this.#copyResource(directory, entry);
        const configText = isInline(entry) ? entry : this.#readText(directory, entry);
        return this.#copyPluginConfigs(kustomization, [field, index], configText);
      });
    }
    fields.resources = [
      ...getNestedArray(fields, ['resources']),
      ...(await this.#renderHelmCharts(kustomization)),
    ];
    this.#sandbox.writeFile(join(directory, 'kustomization.yaml'), JSON.stringify(fields));
  }

  /** Returns the entries that replace `entry`: none if the resource is omitted. */
  #copyResource(directory: string, entry: string): string[] {
    const { tree } = this.#scanner;
    const path = resolve(directory, entry);
    const isInMissingSubmodule = tree.getMissingSubmodules().some((submodule) => isWithin(submodule, path));
    if (isInMissingSubmodule || this.#options.omittedUrls.has(entry)) {
      this.isIncomplete = true;
      return [];
    }
    // kustomize also tries a URL as a path, so a URL with `..` is handled as a path, which confines it.
    if (isRemote(entry) && !tryRealPath(path) && !hasParentSegment(entry)) return [entry];

    const realPath = this.#resolveReference(directory, entry);
    if (isDirectory(realPath)) {
      if (!this.#scanner.getKustomization(realPath))
        throw new BuildError(`${escapeControlChars(tree.getDisplayPath(path))} has no kustomization file`);
      return [`./${relative(directory, realPath)}`];
    }
    const scannedFile = tree.scanFile(realPath);
    if (this.#options.includesAllObjects || isRelevant(scannedFile) || scannedFile.file)
      return [this.#copyFile(directory, entry)];
    this.skippedCount++;
    return [];
  }

  /** Keeps only built-in plugins, which matches kustomize's default. Returns the entries for their configurations. */
  #copyPluginConfigs(
    { directory, getLocation }: Kustomization,
    entryPath: [string, number],
    configText: string,
  ): string[] {
    return [...readDocuments(new SourceFile('plugin', Buffer.from(configText)))].flatMap((document) => {
      if (document instanceof Error) throw new BuildError(`${entryPath[0]}: ${document.reason}`);
      const config = document.value;
      if (!isRecord(config)) return [];
      if (config.apiVersion === 'builtin' && config.kind !== 'HelmChartInflationGenerator') {
        const rewrittenConfig = mapFileReferences(config, (reference) =>
          this.#copyFile(directory, reference),
        );
        return this.#writeGeneratedFile(directory, JSON.stringify(rewrittenConfig));
      }
      this.#recordOmission(getLocation(entryPath), `the plugin ${quote(config.kind)} is not run`, config);
      return [];
    });
  }

  /** Renders `helmCharts` into resource files, and returns their names. */
  async #renderHelmCharts(kustomization: Kustomization): Promise<string[]> {
    const fileNames: string[] = [];
    for (const [index, chartSpec] of getHelmChartSpecs(kustomization).entries()) {
      const inputs = chartSpec && this.#scanner.scanInputs(chartSpec);
      if (chartSpec && (inputs?.hasCaptObjects || inputs?.hasGitOpsResources)) {
        fileNames.push(
          this.#writeGeneratedFile(kustomization.directory, await runHelm(chartSpec, this.#scanner)),
        );
      } else {
        const entry = getNestedArray(kustomization.fields, ['helmCharts'])[index];
        this.#recordOmission(
          kustomization.getLocation(['helmCharts', index]),
          'this chart is not in the repository',
          entry,
        );
      }
    }
    return fileNames;
  }

  /** Marks the build as incomplete. Reports the omitted source only if `config` references CAPT objects. */
  #recordOmission(location: SourceLocation, reason: string, config: unknown): void {
    this.isIncomplete = true;
    const configText = toSearchableText(config);
    if (!containsCaptObjects(configText)) return;
    this.unrenderedSources.push({
      location,
      message: `${reason}, and its configuration references CAPT objects`,
      remediation: 'build the overlay manually, and pipe the output to: capt-webhook check -',
      mayDefineKind: createKindMatcher(configText),
    });
  }

  #writeGeneratedFile(directory: string, content: string | Buffer): string {
    return basename(this.#sandbox.writeFile(join(directory, `.${randomUUID()}.yaml`), content));
  }

  /** Returns the path of the copy, relative to `directory`. */
  #copyFile(directory: string, reference: string): string {
    const path = resolve(directory, reference);
    // A copy must not overwrite a rewritten kustomization file.
    const canKeepPath = isWithin(directory, dirname(path)) && !/^kustomization/i.test(basename(path));
    const targetPath = canKeepPath ? path : join(directory, `.${randomUUID()}`, basename(path));
    this.#sandbox.copyFile(this.#resolveReference(directory, reference), targetPath);
    return `./${relative(directory, targetPath)}`;
  }

  #readText(directory: string, reference: string): string {
    const file = this.#scanner.tree.readFile(this.#resolveReference(directory, reference));
    if (file instanceof Error) throw new BuildError(file.message);
    return file.text;
  }

  /** Returns the real path of `reference`. Throws if it is outside the repository, missing or ignored. */
  #resolveReference(directory: string, reference: string): string {
    const { tree } = this.#scanner;
    const path = resolve(directory, reference);
    const realPath = tryRealPath(path);
    // Checked first, so that the error does not reveal whether a path outside the repository exists.
    this.#sandbox.assertInRepository(realPath ?? path, path);
    const displayPath = escapeControlChars(tree.getDisplayPath(path));
    if (realPath === undefined) throw new BuildError(`${displayPath} does not exist`);
    const checkout = this.#spec.checkout ?? this.#getImplicitCheckout(realPath);
    const ignoreSource = checkout && !isDirectory(realPath) && tree.findIgnoreSource(realPath, checkout);
    if (ignoreSource)
      throw new BuildError(
        `${displayPath} is referenced by the kustomization, but ${ignoreSource} ignores it`,
      );
    return realPath;
  }

  /**
   * Returns the checkout that must contain `path` if no GitOps resource applies the overlay, or undefined if
   * Git may ignore `path`. A manually applied overlay may use Git-ignored files, such as Secret data, but not
   * for CAPT objects.
   */
  #getImplicitCheckout(path: string): Checkout | undefined {
    const { tree } = this.#scanner;
    const checkout = { root: this.#spec.directory };
    const rootFile = this.#scanner.getKustomization(checkout.root)?.file;
    const isOverlayInGit = rootFile !== undefined && !tree.findIgnoreSource(rootFile, checkout);
    return isOverlayInGit && !isDirectory(path) && tree.scanFile(path).hasCaptObjects ? checkout : undefined;
  }
}

/**
 * Removes the data sources of a `secretGenerator` entry. The rules need only a Secret's name, and its data
 * files are often not in the repository.
 */
function withoutSecretData(generator: unknown): JsonRecord {
  const namespace = getNestedString(generator, ['namespace']) || undefined;
  return {
    name: getOwnProperty(generator, 'name'),
    namespace,
    options: getOwnProperty(generator, 'options'),
  };
}
