import type { SourceLocation } from '../../kube/yaml/source-file.ts';
import { getNestedArray, getNestedField, getNestedString, getOwnProperty } from '../../util/json.ts';
import {
  type GitOpsResource,
  isUnrenderedSource,
  PIPE_REMEDIATION,
  type RenderContext,
  type ResolvedSource,
} from '../application-source.ts';
import { hasVariable, mayContainCaptObjects, resolveSourcePath } from '../source-path.ts';
import { getSourceSpecs, resolveApplication } from './application.ts';
import {
  generateParameters,
  renderTemplate,
  type TemplateParameters,
  UnsupportedFeatureError,
} from './generators.ts';

/** The fields of an Application's `spec` that determine which manifests are applied to which cluster. */
const RENDERED_SPEC_FIELDS = ['source', 'sources', 'destination'];

/** Resolves the sources of each Application that an ApplicationSet generates. */
export function resolveApplicationSet(
  applicationSet: GitOpsResource,
  context: RenderContext,
): ResolvedSource[] {
  const { spec, getLocation } = applicationSet;
  return getNestedArray(spec, ['generators']).flatMap((generator, index): ResolvedSource[] => {
    const location = getLocation(['spec', 'generators', index]);
    try {
      if (/\b(?:sources?|destination)\b/.test(getNestedString(spec, ['templatePatch'])))
        throw new UnsupportedFeatureError('spec.templatePatch');
      return generateParameters(generator, context).flatMap((parameters) => {
        const application = renderApplication(applicationSet, parameters, location);
        return resolveApplication(application, context).map((source): ResolvedSource =>
          isUnrenderedSource(source) ? source : { ...source, applicationName: application.name },
        );
      });
    } catch (error) {
      if (!(error instanceof UnsupportedFeatureError)) throw error;
      if (!mayApplyCaptObjects(applicationSet, generator, context)) return [];
      const message = `this ApplicationSet may apply CAPT objects, but ${error.message} is not evaluated`;
      return [{ location, message, remediation: PIPE_REMEDIATION }];
    }
  });
}

/** Renders `spec.template`. Every field of the result is attributed to `generatorLocation`. */
function renderApplication(
  applicationSet: GitOpsResource,
  parameters: TemplateParameters,
  generatorLocation: SourceLocation,
): GitOpsResource {
  const template = getOwnProperty(applicationSet.spec, 'template');
  const specEntries = RENDERED_SPEC_FIELDS.map((field) => [field, getNestedField(template, ['spec', field])]);
  return {
    ...applicationSet,
    name: renderTemplate(getNestedString(template, ['metadata', 'name']), parameters) as string,
    spec: renderTemplate(Object.fromEntries(specEntries), parameters),
    getLocation: () => generatorLocation,
  };
}

/** Returns true if a path in `spec.template` or in an unsupported `generator` may contain CAPT objects. */
function mayApplyCaptObjects(
  applicationSet: GitOpsResource,
  generator: unknown,
  context: RenderContext,
): boolean {
  // The wildcard or file name in each of the generator's paths is replaced with a variable.
  const generatorPaths = Array.from(
    JSON.stringify(generator).matchAll(/"path":"([^"]*)"/g),
    ([, glob = '']) => glob.replace(/[*?[].*|[^/]*\.(?:ya?ml|json)$/, '{{}}'),
  );
  return getSourceSpecs(getNestedField(applicationSet.spec, ['template', 'spec'])).some((sourceSpec) => {
    const path = getNestedString(sourceSpec, ['path']);
    if (path === '') return false;
    const usesGeneratorPath = /^\{\{\s*\.?path\b/.test(path) && generatorPaths.length > 0;
    if (usesGeneratorPath)
      return generatorPaths.some((generatorPath) => mayContainCaptObjects(generatorPath, context));
    if (hasVariable(path)) return mayContainCaptObjects(path, context);
    if (!resolveSourcePath(path, applicationSet.getLocation([]), context)) return false;

    // The other options of the source may contain template expressions, so they are omitted.
    const minimalSourceSpec = {
      path,
      repoURL: getOwnProperty(sourceSpec, 'repoURL'),
      directory: getOwnProperty(sourceSpec, 'directory'),
    };
    return resolveApplication({ ...applicationSet, spec: { source: minimalSourceSpec } }, context).some(
      (source) => isUnrenderedSource(source) || context.scanner.scanInputs(source.buildSpec).hasCaptObjects,
    );
  });
}
