import { basename, join } from 'node:path';
import picomatch from 'picomatch';
import type { SourceTree } from '../../manifests/source-tree.ts';
import {
  getNestedArray,
  getNestedField,
  getNestedString,
  getOwnProperty,
  isRecord,
  mapValues,
} from '../../util/json.ts';
import { quote, truncate } from '../../util/text.ts';
import type { RenderContext } from '../application-source.ts';

/** The template parameters of one generated Application, keyed by dotted name. */
export type TemplateParameters = Map<string, string>;

/** An ApplicationSet uses a feature that only its controller can evaluate. `message` names the feature. */
export class UnsupportedFeatureError extends Error {}

/** Evaluates a list, Git directory or matrix `generator`. Throws `UnsupportedFeatureError` for any other type. */
export function generateParameters(generator: unknown, context: RenderContext): TemplateParameters[] {
  const [type = '', ...extraFields] = Object.keys(isRecord(generator) ? generator : {}).toSorted();
  const config = getOwnProperty(generator, type);
  if (extraFields.length > 0) throw new UnsupportedFeatureError("the generator's selector");
  if (getNestedField(config, ['template', 'spec']))
    throw new UnsupportedFeatureError("the generator's template");
  if (type === 'list' && !getOwnProperty(config, 'elementsYaml'))
    return getNestedArray(config, ['elements']).map((element) => flattenParameters(element));
  if (type === 'git' && getOwnProperty(config, 'directories'))
    return generateFromDirectories(config, context);
  if (type === 'matrix') return generateFromMatrix(config, context);
  throw new UnsupportedFeatureError(
    type === 'git' ? 'the Git file generator' : `the generator ${quote(type)}`,
  );
}

/**
 * Substitutes `{{name}}`, `{{.name}}` and `{{index .name 0}}` in every string of `value`. Any other expression
 * throws `UnsupportedFeatureError`, unless `allowUnresolved` is set.
 */
export function renderTemplate(
  value: unknown,
  parameters: TemplateParameters,
  { allowUnresolved = false } = {},
): unknown {
  const renderChild = (child: unknown) => renderTemplate(child, parameters, { allowUnresolved });
  if (Array.isArray(value)) return value.map(renderChild);
  if (isRecord(value)) return mapValues(value, renderChild);
  if (typeof value !== 'string') return value;
  return value.replace(/\{\{\s*(.*?)\s*\}\}/gs, (match, expression: string) => {
    const name = expression.replace(/^index\s+(\S+)\s+"?([^\s"]+)"?$/, '$1.$2').replace(/^\./, '');
    const parameterValue = parameters.get(name);
    if (parameterValue === undefined && !allowUnresolved)
      throw new UnsupportedFeatureError(`the expression ${truncate(match)}`);
    return parameterValue ?? match;
  });
}

/** The inner generator may reference the parameters of the outer generator, which take precedence in the result. */
function generateFromMatrix(config: unknown, context: RenderContext): TemplateParameters[] {
  const [outerGenerator, innerTemplate] = getNestedArray(config, ['generators']);
  return generateParameters(outerGenerator, context).flatMap((outerParameters) => {
    const innerGenerator = renderTemplate(innerTemplate, outerParameters, { allowUnresolved: true });
    return generateParameters(innerGenerator, context).map(
      (innerParameters) => new Map([...innerParameters, ...outerParameters]),
    );
  });
}

function generateFromDirectories(
  config: unknown,
  { rootDirectories, scanner: { tree } }: RenderContext,
): TemplateParameters[] {
  const includeGlobs: string[] = [];
  const excludeMatchers: ((path: string) => boolean)[] = [];
  for (const entry of getNestedArray(config, ['directories'])) {
    const glob = getNestedString(entry, ['path']);
    if (glob === '') continue;
    // A wildcard in the first segment matches in any repository, so `repoURL` must identify the local repository.
    if (/^[^/]*[*?[]/.test(glob) && !tree.mayMatchRemoteUrl(getNestedString(config, ['repoURL']))) continue;
    if (getOwnProperty(entry, 'exclude') === true) excludeMatchers.push(compilePathGlob(glob));
    else includeGlobs.push(glob);
  }
  const matchingPaths = rootDirectories
    .map((root) => includeGlobs.flatMap((glob) => findDirectories(tree, root, glob.split('/'))))
    .find((paths) => paths.length > 0);
  const prefix = getNestedString(config, ['pathParamPrefix']);
  return [...new Set(matchingPaths)]
    .filter((path) => !excludeMatchers.some((isMatch) => isMatch(path)))
    .map((path) => {
      const pathParameters = createPathParameters(path, prefix ? `${prefix}.path` : 'path');
      const values = renderTemplate(getOwnProperty(config, 'values') ?? {}, pathParameters);
      return new Map([...pathParameters, ...flattenParameters(values, 'values')]);
    });
}

/** Argo CD matches with Go's `path.Match`, which supports neither `**` nor braces. */
function compilePathGlob(glob: string): (path: string) => boolean {
  return picomatch(glob, { noglobstar: true, nobrace: true, noext: true, nonegate: true });
}

/** Returns the relative paths of the directories that match `globSegments`. Symbolic links are not followed. */
function findDirectories(
  tree: SourceTree,
  directory: string,
  globSegments: string[],
  parentSegments: string[] = [],
): string[] {
  const [globSegment, ...remainingSegments] = globSegments;
  if (globSegment === undefined) return [parentSegments.join('/')];
  const isMatch = compilePathGlob(globSegment || '.');
  return tree
    .listDirectory(directory)
    .filter(
      ({ name, realPath, isDirectory }) => isDirectory && realPath === join(directory, name) && isMatch(name),
    )
    .flatMap(({ name, realPath }) =>
      findDirectories(tree, realPath, remainingSegments, [...parentSegments, name]),
    );
}

/** Defines the parameter names of both of Argo CD's template engines: fasttemplate and Go templates. */
function createPathParameters(path: string, prefix: string): TemplateParameters {
  const segments = path.split('/');
  const basenameNormalized = basename(path)
    .toLowerCase()
    .replace(/[^-a-z0-9.]/g, '-')
    .replace(/^[-.]+|[-.]+$/g, '');
  const parameters = flattenParameters(
    { path, basename: basename(path), basenameNormalized, segments },
    prefix,
  );
  for (const [index, segment] of segments.entries()) parameters.set(`${prefix}[${index}]`, segment);
  return parameters.set(prefix, path);
}

function flattenParameters(value: unknown, prefix = ''): TemplateParameters {
  if (typeof value !== 'object' || value === null)
    return new Map([[prefix, typeof value === 'string' ? value : JSON.stringify(value)]]);
  return new Map(
    Object.entries(value).flatMap(([key, child]) => [
      ...flattenParameters(child, prefix ? `${prefix}.${key}` : key),
    ]),
  );
}
