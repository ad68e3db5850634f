import { dirname, join } from 'node:path';
import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import { readDocuments, type YamlDocument } from '../kube/yaml/documents.ts';
import { SourceFile } from '../kube/yaml/source-file.ts';
import { tryRealPath } from '../manifests/paths.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { escapeControlChars } from '../util/text.ts';
import type { BuildInputScanner } from './build-inputs.ts';
import { BuildSandbox } from './build-sandbox.ts';
import { BuildError, type HelmBuildSpec } from './build-spec.ts';
import { type Chart, CHART_FILE } from './charts.ts';
import { summarizeStderr } from './stderr.ts';

/** A chart may render CAPT objects only if `.Capabilities.APIVersions` contains their kinds. */
const CAPT_API_VERSIONS = new Set(
  ALL_CAPT_KINDS.flatMap(({ group, kind }) => [`${group}/v1beta1`, `${group}/v1beta1/${kind}`]),
);

/** Returns the output of `helm template`. Throws a `BuildError` on failure. */
export async function runHelm(spec: HelmBuildSpec, scanner: BuildInputScanner): Promise<Buffer> {
  const { tree } = scanner;
  const chart = scanner.getChart(spec.chart);
  using sandbox = new BuildSandbox(tree);
  copyChart(sandbox, spec, chart, tree);
  const result = await sandbox.runTool('helm', [
    'template',
    `--namespace=${spec.namespace}`,
    '--skip-tests',
    ...CAPT_API_VERSIONS.values().map((apiVersion) => `--api-versions=${apiVersion}`),
    ...createValuesFlags(sandbox, spec, tree),
    '--',
    spec.releaseName,
    sandbox.toSandboxPath(spec.chart),
  ]);
  if (!result)
    throw new BuildError(
      'this chart contains CAPT objects, and rendering it requires helm on PATH',
      'toolNotFound',
    );
  if ('stdout' in result) return result.stdout;

  const cause = summarizeStderr(result.stderr.replace(/\s*Use --debug flag[^]*/, ''));
  if (chart.rewrittenChartFiles.size === 0) throw new BuildError(`helm cannot render this chart: ${cause}`);
  throw new BuildError(
    `helm cannot render this chart before "helm dependency build": ${cause}`,
    'incomplete',
  );
}

function copyChart(sandbox: BuildSandbox, spec: HelmBuildSpec, chart: Chart, tree: SourceTree): void {
  const { chart: chartDirectory, checkout, ignoresDefaultValues } = spec;
  sandbox.assertInRepository(chartDirectory);
  for (const [chartPath, realPath] of chart.realPathsByChartPath) {
    // Flux and Argo CD fetch a chart's dependencies, so `charts/` is copied even if it is ignored.
    if (checkout && !chartPath.startsWith('charts') && tree.findIgnoreSource(realPath, checkout)) continue;
    if (ignoresDefaultValues && chartPath === 'values.yaml') continue;
    const rewrittenContent = chart.rewrittenChartFiles.get(chartPath);
    if (rewrittenContent === undefined) sandbox.copyFile(realPath, join(chartDirectory, chartPath));
    else sandbox.writeFile(join(chartDirectory, chartPath), rewrittenContent);
  }
}

/** Adds the values files of `spec` to `sandbox`, and returns the `--values` and `--set` flags. */
function createValuesFlags(sandbox: BuildSandbox, spec: HelmBuildSpec, tree: SourceTree): string[] {
  // Helm splits a flag's value at commas, so the files get generated names.
  let fileCount = 0;
  const generatePath = () => join(dirname(spec.chart), `.values-${fileCount++}`);
  const copyValuesFile = (path: string) => {
    const realPath = tryRealPath(path);
    if (realPath === undefined)
      throw new BuildError(`${escapeControlChars(tree.getDisplayPath(path))} does not exist`);
    sandbox.assertInRepository(realPath, path);
    return sandbox.copyFile(realPath, generatePath());
  };

  const valuesPaths = spec.values.map((source) =>
    'file' in source ? copyValuesFile(source.file) : sandbox.writeFile(generatePath(), source.text),
  );
  const parameterFlags = (spec.parameters ?? []).map(({ flag, name, value }) => {
    if (flag !== '--set-file') return `${flag}=${name}=${value}`;
    // `=` or `,` in `name` would inject a second assignment, which could read any file.
    return `${flag}=${name.replace(/[=,]/g, '')}=${copyValuesFile(value)}`;
  });
  return [...valuesPaths.map((path) => `--values=${path}`), ...parameterFlags];
}

/** Locates each document at line 1 of its template, because Helm's `# Source:` comment has no line number. */
export function parseHelmOutput(
  output: Buffer,
  spec: HelmBuildSpec,
  scanner: BuildInputScanner,
): (YamlDocument | Error)[] {
  const { realPathsByChartPath } = scanner.getChart(spec.chart);
  const sections = output.toString().split(/^(?=---\n# Source: )/m);
  return sections.flatMap((section) => {
    const chartPath = /^# Source: [^/]*\/(.*)/m.exec(section)?.[1] ?? CHART_FILE;
    const file = scanner.tree.getDisplayPath(
      realPathsByChartPath.get(chartPath) ?? join(spec.chart, CHART_FILE),
    );
    const getLocation = () => ({ file, line: 1, column: 1 });
    return Array.from(readDocuments(new SourceFile(file, Buffer.from(section))), (document) =>
      document instanceof Error ? document : { ...document, getLocation },
    );
  });
}
