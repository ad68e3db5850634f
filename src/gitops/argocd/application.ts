import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import type { SourceLocation } from '../../kube/yaml/source-file.ts';
import type { UnrenderedSource } from '../../manifests/manifests.ts';
import { isWithin } from '../../manifests/paths.ts';
import type { SourceTree } from '../../manifests/source-tree.ts';
import type { BuildSpec, KustomizeBuildSpec } from '../../render/build-spec.ts';
import { isChart } from '../../render/charts.ts';
import { findKustomizationFile } from '../../render/kustomization-file.ts';
import { getNestedArray, getNestedString, getOwnProperty, isRecord } from '../../util/json.ts';
import { escapeControlChars } from '../../util/text.ts';
import {
  type ApplicationSource,
  type GitOpsResource,
  isUnrenderedSource,
  PIPE_REMEDIATION,
  type RenderContext,
  type ResolvedSource,
} from '../application-source.ts';
import { scanDirectory } from '../directory-scan.ts';
import { compileFlatGlob } from '../flat-glob.ts';
import { getComponents, omitEmptyFields, toLabelsField } from '../kustomize-overrides.ts';
import { isRootPath, resolveSourcePath, type SourceDirectory } from '../source-path.ts';
import { createHelmBuild } from './helm-source.ts';

const IN_CLUSTER_PATTERN =
  /^(?:in-cluster|https:\/\/kubernetes\.default\.svc(?:\.cluster\.local)?(?::443)?)$/;
const SKIP_RENDERING_DIRECTIVE = '+argocd:skip-file-rendering';

interface SourceBuild {
  buildSpec: BuildSpec;
  unrenderedSources?: UnrenderedSource[];
  partialRenderReason?: string;
}

/** Returns an Application's `spec.sources`, or `spec.source` if that list is empty. */
export function getSourceSpecs(spec: unknown): unknown[] {
  const sourceSpecs = getNestedArray(spec, ['sources']);
  return sourceSpecs.length > 0 ? sourceSpecs : [getOwnProperty(spec, 'source')];
}

/** Resolves each source of an Argo CD Application whose `path` is in the local repository. */
export function resolveApplication(application: GitOpsResource, context: RenderContext): ResolvedSource[] {
  const { spec, getLocation } = application;
  const { tree } = context.scanner;
  const location = getLocation(['spec', getOwnProperty(spec, 'sources') ? 'sources' : 'source']);
  const destination = getDestination(spec);
  const defaultNamespace = getNestedString(spec, ['destination', 'namespace']) || undefined;
  return getSourceSpecs(spec).flatMap((sourceSpec, index): ResolvedSource[] => {
    const sourcePath = getNestedString(sourceSpec, ['path']);
    if (sourcePath === '') return [];
    if (isRootPath(sourcePath) && !tree.mayMatchRemoteUrl(getNestedString(sourceSpec, ['repoURL'])))
      return [];
    const sourceDirectory = resolveSourcePath(sourcePath, location, context);
    if (!sourceDirectory) return [];
    if (isUnrenderedSource(sourceDirectory)) return [sourceDirectory];
    const directory = sourceDirectory.realPath;
    if (getOwnProperty(sourceSpec, 'plugin')) return describePluginSource(directory, location, context);

    const {
      buildSpec,
      partialRenderReason,
      unrenderedSources = [],
    } = createBuild(sourceSpec, sourceDirectory, application, tree);
    const source: ApplicationSource = {
      buildSpec,
      directory,
      destination,
      defaultNamespace,
      partialRenderReason:
        partialRenderReason ?? describeOverrideFile(directory, application.name, buildSpec),
      overridesPreviousSources: index > 0,
    };
    return [source, ...unrenderedSources];
  });
}

/** Returns the name or URL in `spec.destination`, or the empty string for the cluster that Argo CD runs in. */
function getDestination(spec: unknown): string {
  const nameOrUrl =
    getNestedString(spec, ['destination', 'name']) || getNestedString(spec, ['destination', 'server']);
  const destination = nameOrUrl.replace(/\/$/, '');
  return IN_CLUSTER_PATTERN.test(destination) ? '' : destination;
}

/** Returns a `partialRenderReason` if `directory` has a parameter override file, which is not supported. */
function describeOverrideFile(
  directory: string,
  applicationName: string,
  { tool }: BuildSpec,
): string | undefined {
  if (tool === 'none') return undefined;
  const overrideFile = ['.argocd-source.yaml', `.argocd-source-${applicationName}.yaml`].find((fileName) =>
    existsSync(join(directory, fileName)),
  );
  return overrideFile && `${escapeControlChars(overrideFile)} is not read`;
}

/** Follows Argo CD's tool detection: options in `sourceSpec` take precedence over the files in the directory. */
function createBuild(
  sourceSpec: unknown,
  sourceDirectory: SourceDirectory,
  application: GitOpsResource,
  tree: SourceTree,
): SourceBuild {
  const explicitTool = ['helm', 'kustomize', 'directory'].find((tool) =>
    isRecord(getOwnProperty(sourceSpec, tool)),
  );
  const options = explicitTool && getOwnProperty(sourceSpec, explicitTool);
  if (isChart(sourceDirectory.realPath) && (explicitTool ?? 'helm') === 'helm')
    return createHelmBuild(options, sourceDirectory, application);
  if (findKustomizationFile(sourceDirectory.realPath) && explicitTool !== 'directory')
    return { buildSpec: createKustomizeSpec(options, sourceDirectory) };
  return createDirectoryBuild(options, sourceDirectory, tree);
}

function createKustomizeSpec(
  options: unknown,
  { root, realPath: directory }: SourceDirectory,
): KustomizeBuildSpec {
  const overrides = omitEmptyFields({
    namePrefix: getNestedString(options, ['namePrefix']),
    nameSuffix: getNestedString(options, ['nameSuffix']),
    namespace: getNestedString(options, ['namespace']),
    patches: getNestedArray(options, ['patches']),
    components: getComponents(options, directory),
    labels: toLabelsField(getOwnProperty(options, 'commonLabels')),
    commonAnnotations: getOwnProperty(options, 'commonAnnotations'),
  });
  return { tool: 'kustomize', directory, overrides, checkout: { root } };
}

function createDirectoryBuild(
  options: unknown,
  { root, realPath }: SourceDirectory,
  tree: SourceTree,
): SourceBuild {
  const isIncluded = compileFileGlob(getNestedString(options, ['include'])) ?? (() => true);
  const isExcluded = compileFileGlob(getNestedString(options, ['exclude'])) ?? (() => false);
  const { files, unrenderedSources } = scanDirectory(realPath, tree, {
    checkout: { root },
    recursion: getOwnProperty(options, 'recurse') === true ? 'all' : 'none',
    shouldIncludeFile: (path) => /\.(?:ya?ml|json)$/.test(path) && isIncluded(path) && !isExcluded(path),
  });
  const isSkipped = (path: string) =>
    getNestedString(tree.scanFile(path).file, ['text']).includes(SKIP_RENDERING_DIRECTIVE);
  return { buildSpec: { tool: 'none', files: files.filter((path) => !isSkipped(path)) }, unrenderedSources };
}

/** Compiles `directory.include` or `directory.exclude`. Returns undefined for an empty `glob`. */
function compileFileGlob(glob: string): ((path: string) => boolean) | undefined {
  // Unlike picomatch, Argo CD expands braces that contain one alternative or none.
  const normalizedGlob = glob.replace(/\{([^{},]*)\}/g, '$1');
  if (normalizedGlob === '') return undefined;
  const isMatch = compileFlatGlob(normalizedGlob);
  return (path) => isMatch(path.replaceAll(sep, '/'));
}

/**
 * Reports a source that a config management plugin renders, if it contains CAPT objects. Plugins are not run,
 * so `directory` is searched as plain files, as an overlay and as a chart.
 */
function describePluginSource(
  directory: string,
  location: SourceLocation,
  { scanner }: RenderContext,
): UnrenderedSource[] {
  const candidateSpecs: BuildSpec[] = [{ tool: 'kustomize', directory }];
  if (isChart(directory))
    candidateSpecs.push({ tool: 'helm', chart: directory, releaseName: '', namespace: '', values: [] });
  const hasCaptObjects =
    candidateSpecs.some((buildSpec) => scanner.scanInputs(buildSpec).hasCaptObjects) ||
    scanner.tree.getCaptDirectories().some((captDirectory) => isWithin(directory, captDirectory));
  if (!hasCaptObjects) return [];
  const displayPath = escapeControlChars(scanner.tree.getDisplayPath(directory));
  const message = `${displayPath} contains CAPT objects, but is rendered by an Argo CD plugin that capt-webhook does not run`;
  return [{ location, message, remediation: PIPE_REMEDIATION }];
}
