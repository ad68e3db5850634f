import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { readDocuments } from '../kube/yaml/documents.ts';
import { MAX_FILE_BYTES } from '../kube/yaml/size-limits.ts';
import { toYaml } from '../kube/yaml/write.ts';
import { containsCaptObjects } from '../manifests/content-detection.ts';
import { tryRealPath } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { getNestedArray, getNestedString, getOwnProperty, isRecord, type JsonRecord } from '../util/json.ts';
import type { HelmBuildSpec } from './build-spec.ts';
import type { Kustomization } from './kustomization-file.ts';

export const CHART_FILE = 'Chart.yaml';
/** The default release name of `helm template`. */
export const DEFAULT_RELEASE_NAME = 'release-name';

export function isChart(directory: string): boolean {
  return existsSync(join(directory, CHART_FILE));
}

/** A chart as it would be after `helm dependency build`, limited to the dependencies in the repository. */
export interface Chart {
  realPathsByChartPath: Map<string, string>;
  /** The content of each `Chart.yaml` that lists remote dependencies, with those removed, by chart path. */
  rewrittenChartFiles: Map<string, string>;
}

export function readChart(chartDirectory: string, tree: SourceTree): Chart {
  const chart: Chart = { realPathsByChartPath: new Map(), rewrittenChartFiles: new Map() };

  const addDirectory = (directory: string, chartPath: string, ancestorDirectories: string[]) => {
    // Symbolic links and `file://` dependencies can form a cycle.
    if (ancestorDirectories.includes(directory)) return;
    const visitedDirectories = [...ancestorDirectories, directory];
    for (const entry of tree.listDirectory(directory)) {
      const entryPath = join(chartPath, entry.name);
      if (entry.isDirectory && tree.contains(entry.realPath))
        addDirectory(entry.realPath, entryPath, visitedDirectories);
      else chart.realPathsByChartPath.set(entryPath, entry.realPath);
    }

    const chartFile = chart.realPathsByChartPath.get(join(chartPath, CHART_FILE));
    if (chartFile === undefined || !tree.contains(chartFile)) return;
    const metadata = readChartMetadata(chartFile, tree);
    const declaredDependencies = getNestedArray(metadata, ['dependencies']);
    const localDependencies: unknown[] = [];
    for (const dependency of declaredDependencies) {
      const name = getNestedString(dependency, ['name']).replace(/[^\w.-]|^\./g, '_');
      if (!isVendored(name, directory, tree)) {
        const dependencyDirectory = findFileDependency(dependency, directory, tree);
        if (dependencyDirectory === undefined) continue;
        addDirectory(dependencyDirectory, join(chartPath, 'charts', name), visitedDirectories);
      }
      localDependencies.push(dependency);
    }
    if (localDependencies.length < declaredDependencies.length) {
      const content = toYaml([{ ...metadata, dependencies: localDependencies }]);
      chart.rewrittenChartFiles.set(join(chartPath, CHART_FILE), content);
    }
  };

  if (tree.contains(chartDirectory)) addDirectory(chartDirectory, '', []);
  return chart;
}

function isVendored(dependencyName: string, chartDirectory: string, tree: SourceTree): boolean {
  const vendorDirectory = tryRealPath(join(chartDirectory, 'charts'));
  if (vendorDirectory === undefined || !statSync(vendorDirectory).isDirectory()) return false;
  return tree
    .listDirectory(vendorDirectory)
    .some((entry) => entry.name.replace(/-v?\d+\.\d.*\.tgz$/, '') === dependencyName);
}

/** Returns the directory of a `file://` dependency, if it is a chart in the repository. */
function findFileDependency(
  dependency: unknown,
  chartDirectory: string,
  tree: SourceTree,
): string | undefined {
  const [, path] = /^file:\/\/(.*)/.exec(getNestedString(dependency, ['repository'])) ?? [];
  const directory = path === undefined ? undefined : tryRealPath(resolve(chartDirectory, path));
  return directory !== undefined && tree.contains(directory) && isChart(directory) ? directory : undefined;
}

function readChartMetadata(path: string, tree: SourceTree): JsonRecord {
  const file = tree.readFile(path);
  const value = file instanceof Error ? undefined : getOwnProperty([...readDocuments(file)].at(-1), 'value');
  return isRecord(value) ? value : {};
}

/** Whether the file can affect `helm template`. A chart's examples and CRDs are checked as plain files. */
export function isRenderInput(chartPath: string): boolean {
  return !/^(?:crds|examples?|samples?|docs?)[\\/]|\.md$/.test(chartPath);
}

export function archiveHasCaptObjects(path: string): boolean {
  try {
    const archive = gunzipSync(readFileSync(path), { maxOutputLength: MAX_FILE_BYTES }).toString('latin1');
    // NUL bytes separate the files of a tar archive.
    return archive.split(/\0+/).some(containsCaptObjects);
  } catch {
    return false;
  }
}

/** Returns one element per `helmCharts` entry, which is undefined if the chart is not in the repository. */
export function getHelmChartSpecs({ directory, fields }: Kustomization): (HelmBuildSpec | undefined)[] {
  const chartHome = resolve(directory, getNestedString(fields, ['helmGlobals', 'chartHome']) || 'charts');
  return getNestedArray(fields, ['helmCharts']).map((entry) => {
    const getField = (field: string) => getNestedString(entry, [field]);
    const name = getField('name');
    const candidateDirectories = [
      join(chartHome, `${name}-${getField('version')}`, name),
      join(chartHome, name),
    ];
    const chartDirectory = tryRealPath(candidateDirectories.find(isChart) ?? '');
    if (chartDirectory === undefined || !isChart(chartDirectory)) return undefined;
    return {
      tool: 'helm',
      chart: chartDirectory,
      releaseName: getField('releaseName') || DEFAULT_RELEASE_NAME,
      namespace: getField('namespace') || getNestedString(fields, ['namespace']) || 'default',
      values: getHelmChartValues(entry, directory, chartDirectory),
    };
  });
}

/** Returns the values of a `helmCharts` entry in ascending precedence, as its `valuesMerge` defines. */
function getHelmChartValues(
  entry: unknown,
  directory: string,
  chartDirectory: string,
): HelmBuildSpec['values'] {
  const inlineValues = { text: JSON.stringify(getOwnProperty(entry, 'valuesInline') ?? {}) };
  const explicitFile = getNestedString(entry, ['valuesFile']);
  const valuesFile = explicitFile ? resolve(directory, explicitFile) : join(chartDirectory, 'values.yaml');
  const fileValues = explicitFile || existsSync(valuesFile) ? [{ file: valuesFile }] : [];
  const additionalValues = getNestedArray(entry, ['additionalValuesFiles']).flatMap((path) =>
    typeof path === 'string' && path ? [{ file: resolve(directory, path) }] : [],
  );
  switch (getNestedString(entry, ['valuesMerge'])) {
    case 'merge':
      return [inlineValues, ...fileValues, ...additionalValues];
    case 'replace':
      return [inlineValues, ...additionalValues];
    default:
      return [...fileValues, inlineValues, ...additionalValues];
  }
}
