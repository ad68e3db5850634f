import { readDocuments } from '../kube/yaml/documents.ts';
import { SourceFile } from '../kube/yaml/source-file.ts';
import type { UnrenderedSource } from '../manifests/manifests.ts';
import { getNestedArray, getOwnProperty } from '../util/json.ts';
import { truncate } from '../util/text.ts';
import type { BuildInputScanner, RemoteBase } from './build-inputs.ts';
import { BuildSandbox, type ToolResult } from './build-sandbox.ts';
import { BuildError, type BuildResult, type KustomizeBuildSpec } from './build-spec.ts';
import { hasParentSegment } from './kustomization-file.ts';
import { type CopyOptions, KustomizeInputCopier } from './kustomize-input-copier.ts';
import { attachSourceLocations } from './source-locations.ts';
import { summarizeStderr } from './stderr.ts';

/** The commands that can build an overlay. The first program that is installed is used. */
const BUILD_COMMANDS = [
  ['kustomize', 'build'],
  ['kubectl', 'kustomize'],
] as const;

const FETCH_ERROR =
  /failed to run '[^']*git|git (?:fetch|cmd)|no 'git' program|hit \S+ timeout|Get "http|status code \d/;
const MISSING_OBJECT_ERROR =
  /no matches for|no resource matches|nothing selected|does not exist; cannot merge/;

export interface KustomizeOptions {
  includesAllObjects: boolean;
  /** The remote bases that could not be fetched. All builds share this set, and `runKustomize` adds to it. */
  unreachableUrls: Set<string>;
}

/** Builds `spec`, and retries without each remote base that cannot be fetched. Throws a `BuildError` on failure. */
export async function runKustomize(
  spec: KustomizeBuildSpec,
  scanner: BuildInputScanner,
  options: KustomizeOptions,
): Promise<BuildResult> {
  const inputs = scanner.scanInputs(spec);
  const includesAllObjects =
    options.includesAllObjects ||
    inputs.kustomizations.some(({ fields }) => hasCrossObjectReferences(fields));
  const omittedBases = inputs.remoteBases.filter(
    ({ url }) => options.unreachableUrls.has(url) || isFileUrl(url),
  );
  const omittedUrls = new Set(omittedBases.map(({ url }) => url));
  const { program, result, copier } = await buildInSandbox(spec, scanner, {
    includesAllObjects,
    omittedUrls,
  });

  if ('stdout' in result) {
    const outputFile = new SourceFile(scanner.tree.getDisplayPath(spec.directory), result.stdout);
    const documents = attachSourceLocations([...readDocuments(outputFile)], inputs, scanner.tree);
    const unrenderedBases = omittedBases.map((base) => ({
      ...toUnrenderedRemoteBase(base),
      mayDefineKind: () => true,
    }));
    return {
      documentGroups: [{ documents }],
      skippedCount: copier.skippedCount,
      unrenderedSources: [...copier.unrenderedSources, ...unrenderedBases],
    };
  }

  const failedBases = inputs.remoteBases.filter(
    ({ url }) => !omittedUrls.has(url) && result.stderr.includes(url),
  );
  if (failedBases.length > 0 && FETCH_ERROR.test(result.stderr)) {
    for (const { url } of failedBases) options.unreachableUrls.add(url);
    return runKustomize(spec, scanner, options);
  }
  const cause = redactCredentials(summarizeStderr(result.stderr));
  const reason = copier.isIncomplete && MISSING_OBJECT_ERROR.test(cause) ? 'incomplete' : 'invalid';
  throw new BuildError(`${program} cannot build this overlay: ${cause}`, reason);
}

async function buildInSandbox(
  spec: KustomizeBuildSpec,
  scanner: BuildInputScanner,
  options: CopyOptions,
): Promise<{ program: string; result: ToolResult; copier: KustomizeInputCopier }> {
  using sandbox = new BuildSandbox(scanner.tree);
  const copier = new KustomizeInputCopier(sandbox, scanner, spec, options);
  try {
    for (const kustomization of scanner.scanInputs(spec).kustomizations)
      await copier.copyKustomization(kustomization);
  } catch (error) {
    if (!(error instanceof BuildError) || error.reason === 'toolNotFound') throw error;
    throw new BuildError(`kustomize cannot build this overlay: ${error.message}`, error.reason);
  }
  for (const [program, subcommand] of BUILD_COMMANDS) {
    const result = await sandbox.runTool(program, [subcommand, sandbox.toSandboxPath(spec.directory)]);
    if (result) return { program, result, copier };
  }
  throw new BuildError(
    'this overlay contains CAPT objects, and building it requires kustomize or kubectl on PATH',
    'toolNotFound',
  );
}

export function toUnrenderedRemoteBase({ url, location }: RemoteBase): UnrenderedSource {
  const message = `the remote base ${truncate(redactCredentials(url), 200)} was not read`;
  return { location, message, remediation: '', isInformational: true, isRemoteBase: true };
}

function redactCredentials(text: string): string {
  return text
    .replace(/(?<=:\/\/)[^/@\s]+@/g, '')
    .replace(/(?<=[?&]\w*(?:token|key|secret|sig\w*)=)[^&\s'"]+/gi, '...');
}

/** Whether `fields` lets a CAPT object take a value from an object of any other kind. */
function hasCrossObjectReferences(fields: unknown): boolean {
  const generators = ['configMapGenerator', 'secretGenerator'].flatMap((field) =>
    getNestedArray(fields, [field]),
  );
  return (
    ['replacements', 'vars', 'transformers'].some((field) => getNestedArray(fields, [field]).length > 0) ||
    generators.some((generator) => getOwnProperty(generator, 'behavior') !== undefined)
  );
}

/** kustomize would clone a `file:` URL from outside the repository. A URL with `..` is handled as a path. */
function isFileUrl(url: string): boolean {
  return /^(?:git::)?file:/i.test(url) && !hasParentSegment(url);
}
