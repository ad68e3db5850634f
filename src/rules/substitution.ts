import { getVariableValue } from '../capt/desired-applies.ts';
import { APPLY, type CaptKind, PROVISIONING_KINDS } from '../capt/kinds.ts';
import { WORKSPACE_NAME_VARIABLE } from '../capt/template-variables.ts';
import { renderWorkspace } from '../capt/workspace.ts';
import { getObjectKey } from '../kube/objects.ts';
import { hasWorkspace } from '../rule-api/apply-lookup.ts';
import { collectErrors, field } from '../rule-api/field-error.ts';
import { unwrapLookup } from '../rule-api/lookup-error.ts';
import {
  describeModule,
  DUMMY_IDENTIFIER,
  findUnsafeVariables,
  getReadableTemplate,
  getRenderedModule,
  resolveApply,
  type ResolvedApply,
} from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { findClosestMatch } from '../util/closest-match.ts';
import { type Path, tryParseJson } from '../util/json.ts';
import { quote, quoteName, truncate } from '../util/text.ts';
import { createExampleApply, createExamples, createExampleWorkspaceTemplate, createRef } from './examples.ts';
import { describeParseError } from './modules.ts';

// Rules about template variable substitution. Messages never contain a variable's value or the template's text.

const MAX_UNDEFINED_VARIABLES = 10;
const MAX_LISTED_VARIABLES = 3;
const VARIABLES_PATH = ['spec', 'variables'];

const BUCKET_TEMPLATE = createExampleWorkspaceTemplate('bucket', {
  module: 'variable "name" {}',
  vars: [{ key: 'name', value: '${bucket}' }],
});
const UNQUOTED_VARIABLE_TEMPLATE = createExampleWorkspaceTemplate('switch', {
  module: 'resource "aws_s3_bucket" "main" {\n  force_destroy = ${force}\n}\n',
});

const createApplyWithVariables = (templateName: string, variables: object) =>
  createExampleApply('logs', { templateRef: createRef(templateName), variables });
const createBucketExamples = (invalidVariables: object) =>
  createExamples(
    createApplyWithVariables('bucket', invalidVariables),
    createApplyWithVariables('bucket', { bucket: 'logs' }),
    {
      objects: [BUCKET_TEMPLATE],
    },
  );

export const brokenSubstitutionRule = createRule({
  id: 'broken-substitution',
  mode: 'deny',
  kinds: PROVISIONING_KINDS,
  description:
    "CAPT substitutes each value into the WorkspaceTemplate's JSON without escaping it. An unescaped quote, backslash or line break makes the JSON invalid, and CAPT creates no Workspace.",
  examples: createBucketExamples({ bucket: 'the "logs"' }),
  async validate(context) {
    const resolvedApply = await resolveApply(context);
    if (!resolvedApply) return [];

    const { desiredApply, templateSummary } = resolvedApply;
    const usedNames = new Set([...templateSummary.moduleVariables, ...templateSummary.nonModuleVariables]);
    const unescapedVariables = [...usedNames].flatMap((name) => {
      const { path = [], value = '' } = desiredApply.variables.get(name) ?? {};
      return tryParseJson(`"${value}"`) === undefined ? [{ name, path, value }] : [];
    });
    if (unescapedVariables.length === 0) return [];

    // A value with unescaped quotes can still produce valid JSON, so the full rendering must confirm the
    // error.
    const template = await getReadableTemplate(desiredApply, context);
    if (!template || renderWorkspace(desiredApply, template)) return [];

    const { templateRef } = desiredApply;
    const downgradeReason = await getDowngradeReason(context);
    return collectErrors(unescapedVariables, ({ name, path, value }) =>
      field.invalid(path, {
        message: `CAPT will fail to create the Workspace, because it substitutes this value into the JSON of WorkspaceTemplate ${quoteName(templateRef.name)} as \${${truncate(name)}}, and the value has ${describeInvalidCharacter(value)}`,
        remediation: String.raw`remove the character, or escape it as in JSON: \" or \n or \\`,
        downgradeReason,
        fingerprint: `${getObjectKey(templateRef)} ${name} ${value}`,
      }),
    );
  },
});

function describeInvalidCharacter(value: string): string {
  if (/[\n\r]/.test(value)) return 'a line break';
  if (value.replace(/\\./g, '').includes('"')) return 'an unescaped quote';
  return /\p{Cc}/u.test(value) ? 'a control character' : 'an unescaped backslash';
}

/** CAPT does not render an existing Workspace again, so a substitution error has no effect on it. */
async function getDowngradeReason(context: RuleContext<CaptKind>): Promise<string | undefined> {
  return (await hasWorkspace(context)) ? 'the Workspace already exists' : undefined;
}

export const brokenModuleRule = createRule({
  id: 'broken-module',
  mode: 'deny',
  kinds: PROVISIONING_KINDS,
  description:
    'Terraform cannot parse the module after CAPT substitutes the variables. Either a value terminates a string, or an unquoted `${name}` has no value or a value that is not valid Terraform.',
  examples: createExamples(
    createApplyWithVariables('switch', { force: 'yes please' }),
    createApplyWithVariables('switch', { force: 'true' }),
    {
      objects: [UNQUOTED_VARIABLE_TEMPLATE],
    },
  ),
  async validate(context) {
    const resolvedApply = await resolveApply(context);
    if (!resolvedApply) return [];

    const renderedModule = await getRenderedModule(resolvedApply, context);
    if (renderedModule?.state !== 'invalid') return [];

    const { desiredApply, templateSummary } = resolvedApply;
    const moduleDescription = describeModule(desiredApply.templateRef);
    const templateKey = getObjectKey(desiredApply.templateRef);
    if (unwrapLookup(templateSummary.module, moduleDescription)?.state === 'invalid') {
      // `check` and `audit` report `terraform-syntax` on the WorkspaceTemplate instead.
      if (context.enforcementPoint !== 'server') return [];
      return [
        field.invalid(context.referencePath, {
          message: `${moduleDescription} has ${describeParseError(renderedModule)}`,
          remediation: 'correct the template',
          downgradeReason: 'the error is in the WorkspaceTemplate',
          fingerprint: templateKey,
        }),
      ];
    }

    const { variableNames, areUnset } = findSyntaxErrorCause(resolvedApply);
    const variableList = variableNames.map((name) => `\${${truncate(name)}}`).join(', ');
    const fallbackPath = context.kind === APPLY ? VARIABLES_PATH : context.referencePath;
    return [
      field.invalid(desiredApply.variables.get(variableNames[0] ?? '')?.path ?? fallbackPath, {
        message: `${moduleDescription} will have ${describeParseError(renderedModule)} ${areUnset ? 'with no value' : 'with this value'} for ${variableList}`,
        remediation: areUnset
          ? 'set a value'
          : 'use a value that is valid Terraform at that position, or pass it through vars',
        downgradeReason: await getDowngradeReason(context),
        fingerprint: `${templateKey} ${variableList}`,
      }),
    ];
  },
});

/** Returns the template variables that most likely cause a syntax error, preferring variables without a value. */
function findSyntaxErrorCause(resolvedApply: ResolvedApply): { variableNames: string[]; areUnset: boolean } {
  const { desiredApply, templateSummary } = resolvedApply;
  const unsafeNames = findUnsafeVariables(resolvedApply);
  const candidateNames =
    unsafeNames.length > 0
      ? unsafeNames
      : templateSummary.moduleVariables.filter((name) => !name.includes('.'));
  const unsetNames = candidateNames.filter(
    (name) => getVariableValue(desiredApply, name, DUMMY_IDENTIFIER) === undefined,
  );
  const areUnset = unsetNames.length > 0;
  return { variableNames: (areUnset ? unsetNames : candidateNames).slice(0, MAX_LISTED_VARIABLES), areUnset };
}

export const undefinedVariableRule = createRule({
  id: 'undefined-variable',
  mode: 'warn',
  kinds: PROVISIONING_KINDS,
  dependsOnCaptVersion: true,
  description:
    'The WorkspaceTemplate uses a `${name}` variable that is not defined, so the Workspace receives the literal text. Inside the module, such text may be Terraform interpolation, and is reported only if an unused variable has a similar name.',
  examples: createBucketExamples({ bukcet: 'logs' }),
  async validate(context) {
    const resolvedApply = await resolveApply(context);
    if (!resolvedApply) return [];

    const { variables, templateRef } = resolvedApply.desiredApply;
    const referencedNames = await findReferencedVariables(resolvedApply, context);
    const undefinedNames = [...referencedNames].filter(
      (name) => name !== WORKSPACE_NAME_VARIABLE && !variables.has(name),
    );
    if (undefinedNames.length === 0) return [];

    const unreferencedNames = [...variables.keys()].filter((name) => !referencedNames.has(name));
    return undefinedNames.slice(0, MAX_UNDEFINED_VARIABLES).map((name) => {
      const similarName =
        unreferencedNames.find((candidate) => candidate.toLowerCase() === name.toLowerCase()) ??
        findClosestMatch(name, unreferencedNames);
      const createError = (path: Path, remediation: string) =>
        field.invalid(path, {
          message: `WorkspaceTemplate ${quoteName(templateRef.name)} uses \${${name}}, which is not defined for this object, so the Workspace will contain that literal text`,
          remediation,
          fingerprint: `${getObjectKey(templateRef)} ${name}`,
        });
      if (context.kind !== APPLY) {
        const remediation = similarName
          ? `did you mean ${quote(similarName)} in the template?`
          : 'set the field that defines the variable, or change the template';
        return createError(context.referencePath, remediation);
      }
      if (similarName === undefined) return createError(VARIABLES_PATH, 'add the variable');
      return createError(
        [...VARIABLES_PATH, similarName],
        `did you mean "${name}" for ${quote(similarName)}?`,
      );
    });
  },
});

/**
 * Returns the names that the template evidently uses as CAPT variables. Inside the module, `${name}`
 * may be Terraform interpolation, so it is included only if it looks like a typo of an unused variable.
 */
async function findReferencedVariables(
  resolvedApply: ResolvedApply,
  context: RuleContext,
): Promise<Set<string>> {
  const { variables } = resolvedApply.desiredApply;
  const { plainVariables, moduleVariables } = resolvedApply.templateSummary;
  const module = await getRenderedModule(resolvedApply, context).catch(() => undefined);
  if (module?.state !== 'valid' || module.unboundVariables.length === 0) return new Set(plainVariables);

  const unusedNames = [...variables.keys()].filter(
    (name) => !plainVariables.includes(name) && !moduleVariables.includes(name),
  );
  const misspelledNames = module.unboundVariables
    .slice(0, MAX_UNDEFINED_VARIABLES)
    .filter((name) => !variables.has(name) && findClosestMatch(name, unusedNames));
  return new Set([...plainVariables, ...misspelledNames]);
}
