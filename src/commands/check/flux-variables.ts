import { buildDesiredApplies } from '../../capt/desired-applies.ts';
import type { CaptFeatures } from '../../capt/features.ts';
import { TEMPLATE_REF_KINDS, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { getResourceKey } from '../../capt/references.ts';
import { WORKSPACE_NAME_VARIABLE } from '../../capt/template-variables.ts';
import type { EvaluationContext } from '../../engine/index.ts';
import { SUBSTITUTE_ANNOTATION } from '../../gitops/flux/post-build.ts';
import { isManifest } from '../../kube/manifest-validator.ts';
import { getFoundValue, getNamespacedName } from '../../kube/objects.ts';
import { getManifestKey, type Manifest, type VariableReference } from '../../manifests/manifests.ts';
import { collectErrors, field, type FieldError } from '../../rule-api/field-error.ts';
import { brokenFluxSubstitutionRule, emptiedVariableRule } from '../../rules/input-files.ts';
import type { Path } from '../../util/json.ts';
import { once } from '../../util/once.ts';
import { truncate } from '../../util/text.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { ClusterItems } from './cluster-assignment.ts';
import { reportManifestErrors } from './manifest-diagnostics.ts';

const DISABLE_SUBSTITUTION_HINT = `annotate the object with ${SUBSTITUTE_ANNOTATION}: disabled`;

/** Reports each `${…}` that Flux's `postBuild` would substitute unintentionally or fail to parse. */
export async function checkFluxVariables(
  { primary, shared }: ClusterItems<Manifest>,
  { reader, policy }: EvaluationContext,
): Promise<Diagnostic[]> {
  const features = getFoundValue(await reader.getCaptFeatures(Infinity));
  const getVariableNamesByTemplate = once(
    () => features && indexCaptVariables([...primary, ...shared], features),
  );

  return primary.flatMap((manifest) => {
    if (!manifest.substitution) return [];
    const { undefinedVariables, unknownVariables, invalidPaths } = manifest.substitution;
    const isInTemplateSpec = ({ path }: VariableReference) =>
      manifest.resource === WORKSPACE_TEMPLATE && path[0] === 'spec';
    const isSuppliedByCapt = ({ name }: VariableReference) =>
      name === WORKSPACE_NAME_VARIABLE ||
      getVariableNamesByTemplate()?.get(getManifestKey(manifest))?.has(name);
    const substitutedVariables = [
      ...undefinedVariables,
      ...unknownVariables.filter(isInTemplateSpec).filter(isSuppliedByCapt),
    ];
    // Keeps the first reference to each variable, because the last entry with a key overwrites the others.
    const variablesByName = new Map(
      substitutedVariables.toReversed().map((variable) => [variable.name, variable]),
    );
    const variableErrors = collectErrors([...variablesByName.values()].toReversed(), (variable) =>
      createVariableError(variable, {
        isInTemplateSpec: isInTemplateSpec(variable),
        mayBeDefined: unknownVariables.includes(variable),
      }),
    );
    const syntaxErrors = collectErrors(invalidPaths, createSyntaxError);
    return [
      ...reportManifestErrors(brokenFluxSubstitutionRule, syntaxErrors, manifest, policy),
      ...reportManifestErrors(emptiedVariableRule, variableErrors, manifest, policy),
    ];
  });
}

function createVariableError(
  { name, path }: VariableReference,
  { isInTemplateSpec, mayBeDefined }: { isInTemplateSpec: boolean; mayBeDefined: boolean },
): FieldError {
  const expression = `\${${truncate(name)}}`;
  const messagePrefix = `Flux's postBuild will replace ${expression} with ${mayBeDefined ? 'its own value or ' : ''}an empty string`;
  if (isInTemplateSpec) {
    return field.invalid(path, {
      message: `${messagePrefix} before CAPT substitutes the variable`,
      remediation: `escape it as $${expression}, or ${DISABLE_SUBSTITUTION_HINT}`,
    });
  }
  return field.invalid(path, {
    message: `${messagePrefix}, because the variable is not defined`,
    remediation: `define the variable, or escape it as $${expression}`,
  });
}

function createSyntaxError(path: Path): FieldError {
  return field.invalid(path, {
    message:
      "Flux's postBuild substitution fails on this value, so Flux applies no object of this Kustomization",
    remediation: `escape each \${ that is not a Flux variable as $\${, and quote any value that is not a plain YAML scalar, or ${DISABLE_SUBSTITUTION_HINT}`,
  });
}

/** Maps the key of each WorkspaceTemplate to the names of the variables that CAPT supplies to it. */
function indexCaptVariables(manifests: Manifest[], features: CaptFeatures): Map<string, Set<string>> {
  const namesByTemplate = new Map<string, Set<string>>();
  for (const { resource, object } of manifests) {
    const kind = TEMPLATE_REF_KINDS.find((captKind) => captKind === resource);
    if (!kind || !isManifest(object)) continue;
    const { namespace } = getNamespacedName(object);
    for (const { templateRef, variables } of buildDesiredApplies(kind, object, namespace, features)) {
      const names = namesByTemplate.getOrInsertComputed(
        getResourceKey(WORKSPACE_TEMPLATE, templateRef),
        () => new Set(),
      );
      for (const name of variables.keys()) names.add(name);
    }
  }
  return namesByTemplate;
}
