import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { HelmBuildSpec } from '../../render/build-spec.ts';
import { getNestedArray, getNestedString, getOwnProperty } from '../../util/json.ts';
import type { GitOpsResource } from '../application-source.ts';
import type { SourceDirectory } from '../source-path.ts';

/** Converts `options`, the `helm` field of an Application's source, to a Helm build. */
export function createHelmBuild(
  options: unknown,
  { root, realPath: chart }: SourceDirectory,
  { name, spec }: GitOpsResource,
): { buildSpec: HelmBuildSpec; partialRenderReason?: string } {
  // A path that starts with `$ref/` is relative to the root of another source, and `/` to the root of this source.
  const resolvePath = (path: string) =>
    /^[$/]/.test(path) ? join(root, path.replace(/^\$[^/]*/, '')) : join(chart, path);
  const isMissing = (path: string) => !existsSync(resolvePath(path));
  const isExternal = (path: string) => /^\$|:\/\//.test(path) && isMissing(path);
  const shouldIgnoreMissing = getOwnProperty(options, 'ignoreMissingValueFiles') === true;
  const valueFiles = getNestedArray(options, ['valueFiles']).map(String);
  const localValueFiles = valueFiles.filter(
    (path) => !isExternal(path) && !(shouldIgnoreMissing && isMissing(path)),
  );
  const valuesObject = getOwnProperty(options, 'valuesObject');
  const namespace =
    getNestedString(options, ['namespace']) ||
    getNestedString(spec, ['destination', 'namespace']) ||
    'default';
  const parameters = getNestedArray(options, ['parameters']).map((parameter) => ({
    flag: getOwnProperty(parameter, 'forceString') === true ? ('--set-string' as const) : ('--set' as const),
    name: getNestedString(parameter, ['name']),
    value: formatParameterValue(getOwnProperty(parameter, 'value'), name, namespace),
  }));
  const fileParameters = getNestedArray(options, ['fileParameters']).map((parameter) => ({
    flag: '--set-file' as const,
    name: getNestedString(parameter, ['name']),
    value: resolvePath(getNestedString(parameter, ['path'])),
  }));
  const buildSpec: HelmBuildSpec = {
    tool: 'helm',
    chart,
    releaseName: getNestedString(options, ['releaseName']) || name,
    namespace,
    values: [
      ...localValueFiles.map((path) => ({ file: resolvePath(path) })),
      { text: valuesObject ? JSON.stringify(valuesObject) : getNestedString(options, ['values']) },
    ],
    parameters: [...parameters, ...fileParameters],
    checkout: { root },
  };
  if (!shouldIgnoreMissing && valueFiles.some(isExternal))
    return { buildSpec, partialRenderReason: 'a file in helm.valueFiles is not in this repository' };
  if (parameters.some(({ value }) => /\$\{?ARGOCD_/.test(value)))
    return {
      buildSpec,
      partialRenderReason: 'helm.parameters references an Argo CD build environment variable',
    };
  return { buildSpec };
}

/** Expands the known build environment variables, and escapes commas unless `value` is a list in braces. */
function formatParameterValue(value: unknown, applicationName: string, namespace: string): string {
  const text = (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''))
    .replace(/\$(?:ARGOCD_APP_NAMESPACE\b|\{ARGOCD_APP_NAMESPACE\})/g, () => namespace)
    .replace(/\$(?:ARGOCD_APP_NAME\b|\{ARGOCD_APP_NAME\})/g, () => applicationName);
  return /^\{.*\}$/.test(text) ? text : text.replace(/(?<!\\),/g, '\\,');
}
