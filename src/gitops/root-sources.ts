import { basename, dirname } from 'node:path';
import type { InputFile } from '../manifests/inputs.ts';
import { getAncestorPaths } from '../manifests/paths.ts';
import type { BuildInputScanner } from '../render/build-inputs.ts';
import type { BuildSpec } from '../render/build-spec.ts';
import { CHART_FILE, DEFAULT_RELEASE_NAME, isChart } from '../render/charts.ts';
import { KUSTOMIZATION_FILE_NAMES } from '../render/kustomization-file.ts';

/**
 * A chart, overlay or plain file of the input, with default build settings. `SourceTraversal` starts from it.
 */
export interface RootSource {
  buildSpec: BuildSpec;
  /** The Chart.yaml, the kustomization file or the plain file. */
  file: string;
  directory: string;
  /** Whether `file` was passed as a command-line argument. */
  isExplicit: boolean;
  /** Whether the source is a kustomize Component that no kustomization references. */
  isUnusedComponent?: boolean;
}

/** Partitions `inputFiles` into the outermost charts and overlays, and the files that belong to neither. */
export function findRootSources(
  inputFiles: InputFile[],
  scanner: BuildInputScanner,
  namespace: string,
): RootSource[] {
  const getBuildFiles = ({ buildSpec }: RootSource) => [...scanner.scanInputs(buildSpec).inputFiles];
  const charts = [...new Set(inputFiles.flatMap((file) => findChartDirectory(file) ?? []))].map(
    (directory): RootSource => ({
      buildSpec: { tool: 'helm', chart: directory, releaseName: DEFAULT_RELEASE_NAME, namespace, values: [] },
      file: scanner.getChart(directory).realPathsByChartPath.get(CHART_FILE) ?? directory,
      directory,
      isExplicit: false,
    }),
  );
  const chartFiles = new Set(charts.flatMap(getBuildFiles));
  const overlays = inputFiles
    .filter(
      ({ path, realPath }) => KUSTOMIZATION_FILE_NAMES.includes(basename(path)) && !chartFiles.has(realPath),
    )
    .map(({ realPath: file, realDirectory: directory, isExplicit }): RootSource => ({
      buildSpec: { tool: 'kustomize', directory },
      file,
      directory,
      isExplicit,
    }));

  const candidates = [...overlays, ...charts];
  const referencedFiles = new Set(
    candidates.flatMap((candidate) => getBuildFiles(candidate).filter((file) => file !== candidate.file)),
  );
  const unreferencedCandidates = candidates.filter(({ file }) => !referencedFiles.has(file));
  const assignedFiles = new Set<string>();
  const outermostSources: RootSource[] = [];
  // Every member of a cycle is referenced. The second pass selects one member, so that kustomize reports the cycle.
  for (const candidate of [...unreferencedCandidates, ...candidates]) {
    if (assignedFiles.has(candidate.file)) continue;
    for (const file of [candidate.file, ...getBuildFiles(candidate)]) assignedFiles.add(file);
    outermostSources.push(
      isComponent(candidate, scanner) ? toUnusedComponent(candidate, scanner) : candidate,
    );
  }
  const plainFileSources = inputFiles
    .filter(({ realPath }) => !assignedFiles.has(realPath))
    .map(({ realPath: file, realDirectory: directory, isExplicit }): RootSource => ({
      buildSpec: { tool: 'none', files: [file] },
      file,
      directory,
      isExplicit,
    }));
  return [...plainFileSources, ...outermostSources];
}

/** Returns the chart directory of a Chart.yaml, a chart template, or a values file passed as an argument. */
function findChartDirectory({ path, realDirectory, isExplicit }: InputFile): string | undefined {
  const fileName = basename(path);
  if (fileName === CHART_FILE) return realDirectory;
  if (isExplicit && fileName.startsWith('values') && isChart(realDirectory)) return realDirectory;
  if (!realDirectory.includes('templates')) return undefined;
  const templatesDirectory = getAncestorPaths(realDirectory).find(
    (ancestor) => basename(ancestor) === 'templates' && isChart(dirname(ancestor)),
  );
  return templatesDirectory && dirname(templatesDirectory);
}

function isComponent({ buildSpec, directory }: RootSource, scanner: BuildInputScanner): boolean {
  return buildSpec.tool === 'kustomize' && scanner.getKustomization(directory)?.fields.kind === 'Component';
}

/** A Component patches its parent's objects, so it cannot be built alone. Its `resources` are read as plain files. */
function toUnusedComponent(component: RootSource, scanner: BuildInputScanner): RootSource {
  const files = [...scanner.scanInputs(component.buildSpec).namespacesByResourceFile.keys()];
  return { ...component, buildSpec: { tool: 'none', files }, isUnusedComponent: true };
}
