import { relative } from 'node:path';
import { containsCaptObjects, toSearchableText } from '../../manifests/content-detection.ts';
import { createKindMatcher, type UnrenderedSource } from '../../manifests/manifests.ts';
import type { Checkout } from '../../manifests/source-tree.ts';
import type { BuildSpec } from '../../render/build-spec.ts';
import { findKustomizationFile } from '../../render/kustomization-file.ts';
import {
  getNestedArray,
  getNestedField,
  getNestedString,
  getOwnProperty,
  isRecord,
  type JsonRecord,
  mapValues,
  withNestedField,
} from '../../util/json.ts';
import {
  type ApplicationSource,
  type GitOpsResource,
  isUnrenderedSource,
  PIPE_REMEDIATION,
  type PostBuildSpec,
  type RenderContext,
  type ResolvedSource,
} from '../application-source.ts';
import { scanDirectory } from '../directory-scan.ts';
import { getComponents, omitEmptyFields, toLabelsField } from '../kustomize-overrides.ts';
import { isRootPath, mayContainCaptObjects, resolveSourcePath } from '../source-path.ts';
import { EXTERNAL_ARTIFACT_KIND, getCopiedPaths, getMirroredDirectory } from './artifact-generator.ts';
import { getFluxDestination } from './destination.ts';
import { SUBSTITUTE_ANNOTATION } from './post-build.ts';

/** The name of the GitRepository that `flux bootstrap` creates for the bootstrapped repository. */
const BOOTSTRAP_SOURCE_NAME = 'flux-system';

/** Resolves a Flux Kustomization to the builds that kustomize-controller would run for it. */
export async function resolveKustomization(
  kustomization: GitOpsResource,
  context: RenderContext,
): Promise<ResolvedSource[]> {
  const { spec, getLocation } = kustomization;
  const fluxSource = await findFluxSource(kustomization, context);
  const isArtifact =
    getNestedString(spec, ['sourceRef', 'kind']) === EXTERNAL_ARTIFACT_KIND && fluxSource !== undefined;
  const pathPrefix = isArtifact ? getMirroredDirectory(fluxSource) : '';
  if (pathPrefix === undefined) return diagnoseUnsupportedArtifact(fluxSource, kustomization, context);

  const sourcePath = `${pathPrefix}/${getNestedString(spec, ['path'])}`;
  const sourceDirectory = resolveSourcePath(sourcePath, getLocation(['spec', 'path']), context);
  if (sourceDirectory && isUnrenderedSource(sourceDirectory)) return [sourceDirectory];
  if (!sourceDirectory || (isRootPath(sourcePath) && !mayBeLocalRepository(spec, fluxSource, context)))
    return diagnoseExternalPatches(kustomization);

  const checkout: Checkout = {
    root: sourceDirectory.root,
    fluxIgnorePatterns: getNestedString(fluxSource, ['spec', 'ignore']),
  };
  return createSources(kustomization, sourceDirectory.realPath, checkout, context);
}

function createSources(
  kustomization: GitOpsResource,
  directory: string,
  checkout: Checkout,
  { scanner: { tree } }: RenderContext,
): ResolvedSource[] {
  const { spec } = kustomization;
  const targetNamespace = getNestedString(spec, ['targetNamespace']) || undefined;
  const transformers = getTransformerFields(spec, directory);
  const overrides = targetNamespace ? { ...transformers, namespace: targetNamespace } : transformers;
  const toSource = (buildSpec: BuildSpec): ApplicationSource => ({
    buildSpec,
    directory,
    targetNamespace,
    destination: getFluxDestination(kustomization),
    postBuild: decodePostBuild(getOwnProperty(spec, 'postBuild')),
  });
  const kustomizationFile = findKustomizationFile(directory);
  if (kustomizationFile && !tree.findIgnoreSource(kustomizationFile, checkout))
    return [toSource({ tool: 'kustomize', directory, overrides, checkout })];

  // Flux generates a kustomization file that lists the YAML files and overlays under the directory.
  const { files, overlays, unrenderedSources } = scanDirectory(directory, tree, {
    checkout,
    shouldIncludeFile: (path) => /\.ya?ml$/.test(path),
    recursion: 'stop-at-overlays',
  });
  if (Object.keys(transformers).length > 0) {
    const resources = [...files, ...overlays].map((path) => `./${relative(directory, path)}`);
    return [toSource({ tool: 'kustomize', directory, resources, overrides, checkout }), ...unrenderedSources];
  }
  // Without transformers, plain files are read directly, which preserves their exact source locations.
  return [
    toSource({ tool: 'none', files }),
    ...overlays.map((overlay) => toSource({ tool: 'kustomize', directory: overlay, checkout })),
    ...unrenderedSources,
  ];
}

/** Finds the object that `spec.sourceRef` references, such as a GitRepository. */
function findFluxSource({ spec, namespace }: GitOpsResource, context: RenderContext): Promise<unknown> {
  const getRefField = (field: string) => getNestedString(spec, ['sourceRef', field]);
  return context.findObject(getRefField('kind'), getRefField('namespace') || namespace, getRefField('name'));
}

function mayBeLocalRepository(spec: unknown, fluxSource: unknown, { scanner }: RenderContext): boolean {
  if (getNestedString(spec, ['sourceRef', 'kind']) !== 'GitRepository') return false;
  if (fluxSource === undefined || getNestedString(spec, ['sourceRef', 'name']) === BOOTSTRAP_SOURCE_NAME)
    return true;
  return scanner.tree.mayMatchRemoteUrl(getNestedString(fluxSource, ['spec', 'url']));
}

/** Returns the fields that Flux adds to the kustomization file in `directory`, except `namespace`. */
function getTransformerFields(spec: unknown, directory: string): JsonRecord {
  // Flux applies `commonMetadata` after `postBuild`, so `SUBSTITUTE_ANNOTATION` has no effect there.
  const getCommonMetadata = (field: string) => {
    const pairs = getNestedField(spec, ['commonMetadata', field]);
    return isRecord(pairs) ? withNestedField(pairs, [SUBSTITUTE_ANNOTATION], undefined) : undefined;
  };
  return omitEmptyFields({
    patches: getNestedArray(spec, ['patches']).map(toInlinePatch),
    components: getComponents(spec, directory),
    namePrefix: getNestedString(spec, ['namePrefix']),
    nameSuffix: getNestedString(spec, ['nameSuffix']),
    labels: toLabelsField(getCommonMetadata('labels')),
    commonAnnotations: getCommonMetadata('annotations'),
  });
}

function toInlinePatch(entry: unknown): JsonRecord {
  return { patch: getOwnProperty(entry, 'patch'), target: getOwnProperty(entry, 'target') };
}

function decodePostBuild(postBuild: unknown): PostBuildSpec | undefined {
  if (!isRecord(postBuild)) return undefined;
  return {
    substitute: isRecord(postBuild.substitute) ? mapValues(postBuild.substitute, String) : {},
    substituteFrom: getNestedArray(postBuild, ['substituteFrom']).map((reference) => ({
      kind: getNestedString(reference, ['kind']),
      name: getNestedString(reference, ['name']),
    })),
    shouldAlwaysSubstitute: postBuild.substituteStrategy === 'Always',
  };
}

/**
 * Reports a Kustomization whose source is in a different repository, if `spec.patches` targets a CAPT kind.
 * Such a patch implies that the source contains CAPT objects.
 */
function diagnoseExternalPatches({ spec, getLocation }: GitOpsResource): UnrenderedSource[] {
  const patchText = toSearchableText(getNestedArray(spec, ['patches']));
  if (!containsCaptObjects(patchText)) return [];
  return [
    {
      location: getLocation(['spec', 'patches']),
      message: 'spec.patches targets CAPT objects, but spec.path is not in this repository',
      remediation: PIPE_REMEDIATION,
      mayDefineKind: createKindMatcher(patchText),
    },
  ];
}

function diagnoseUnsupportedArtifact(
  artifact: unknown,
  { getLocation }: GitOpsResource,
  context: RenderContext,
): UnrenderedSource[] {
  const pathPrefixes = getCopiedPaths(artifact).map((path) => path.replace(/[*?[{].*|[^/]*\.ya?ml$/, ''));
  if (!pathPrefixes.some((prefix) => mayContainCaptObjects(prefix, context))) return [];
  const message =
    'the referenced ExternalArtifact moves or filters directories that contain CAPT objects, which is not supported';
  return [{ location: getLocation(['spec', 'sourceRef']), message, remediation: PIPE_REMEDIATION }];
}
