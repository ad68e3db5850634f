import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { containsCaptObjects, toSearchableText } from '../../manifests/content-detection.ts';
import type { HelmBuildSpec } from '../../render/build-spec.ts';
import { isChart } from '../../render/charts.ts';
import { getNestedArray, getNestedField, getNestedString, getOwnProperty } from '../../util/json.ts';
import { quoteName } from '../../util/text.ts';
import {
  type GitOpsResource,
  isUnrenderedSource,
  type RenderContext,
  type ResolvedSource,
} from '../application-source.ts';
import { resolveSourcePath } from '../source-path.ts';
import { getFluxDestination } from './destination.ts';

const MAX_RELEASE_NAME_LENGTH = 53;

/** Resolves a HelmRelease whose chart is in the local repository. */
export async function resolveHelmRelease(
  release: GitOpsResource,
  context: RenderContext,
): Promise<ResolvedSource[]> {
  const { spec, getLocation } = release;
  const chartSpec = getNestedField(spec, ['chart', 'spec']);
  if (!['GitRepository', 'Bucket'].includes(getNestedString(chartSpec, ['sourceRef', 'kind']))) return [];
  const chartPath = getNestedString(chartSpec, ['chart']);
  const chartDirectory = resolveSourcePath(chartPath, getLocation(['spec', 'chart']), context);
  if (chartDirectory && isUnrenderedSource(chartDirectory)) return [chartDirectory];
  if (!chartDirectory || !isChart(chartDirectory.realPath)) return [];

  const shouldIgnoreMissing = getOwnProperty(chartSpec, 'ignoreMissingValuesFiles') === true;
  const valuesFiles = getNestedArray(chartSpec, ['valuesFiles'])
    .map((path) => ({ file: join(chartDirectory.root, String(path)) }))
    .filter(({ file }) => !shouldIgnoreMissing || existsSync(file));
  const { values, parameters, partialRenderReason } = await resolveValuesFrom(release, context);
  const namespace = getNestedString(spec, ['targetNamespace']) || release.namespace;
  const buildSpec: HelmBuildSpec = {
    tool: 'helm',
    chart: chartDirectory.realPath,
    releaseName: getReleaseName(release),
    namespace,
    values: [...valuesFiles, ...values, { text: JSON.stringify(getOwnProperty(spec, 'values') ?? {}) }],
    checkout: { root: chartDirectory.root, fluxIgnorePatterns: '' },
    ignoresDefaultValues: valuesFiles.length > 0,
    parameters,
  };
  const hasCaptPostRenderers = containsCaptObjects(toSearchableText(getNestedArray(spec, ['postRenderers'])));
  return [
    {
      buildSpec,
      defaultNamespace: namespace,
      destination: getFluxDestination(release),
      partialRenderReason: hasCaptPostRenderers
        ? "the HelmRelease's spec.postRenderers are not applied"
        : partialRenderReason,
    },
  ];
}

function getReleaseName({ spec, name }: GitOpsResource): string {
  const targetNamespace = getNestedString(spec, ['targetNamespace']);
  const defaultName = targetNamespace ? `${targetNamespace}-${name}` : name;
  // Helm rejects a longer name. Flux shortens it with a hash suffix, which truncation approximates.
  return (
    getNestedString(spec, ['releaseName']) || defaultName.slice(0, MAX_RELEASE_NAME_LENGTH).replace(/-+$/, '')
  );
}

/** Resolves `spec.valuesFrom`. Secrets are never read, because a finding could print their values. */
async function resolveValuesFrom({ spec, namespace }: GitOpsResource, context: RenderContext) {
  const values: HelmBuildSpec['values'] = [];
  const parameters: HelmBuildSpec['parameters'] = [];
  let partialRenderReason: string | undefined;
  for (const reference of getNestedArray(spec, ['valuesFrom'])) {
    const kind = getNestedString(reference, ['kind']) === 'Secret' ? 'Secret' : 'ConfigMap';
    const name = getNestedString(reference, ['name']);
    const configMap = kind === 'ConfigMap' ? await context.findObject(kind, namespace, name) : undefined;
    if (!configMap) {
      partialRenderReason = `the HelmRelease's values from ${kind} ${quoteName(name)} are not read`;
      continue;
    }
    const text = getNestedString(configMap, [
      'data',
      getNestedString(reference, ['valuesKey']) || 'values.yaml',
    ]);
    const targetPath = getNestedString(reference, ['targetPath']);
    if (targetPath) parameters.push({ flag: '--set', name: targetPath, value: text });
    else values.push({ text });
  }
  return { values, parameters, partialRenderReason };
}
