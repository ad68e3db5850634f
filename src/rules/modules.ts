import { WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import { TEMPLATE_SPEC_PATH } from '../capt/workspace.ts';
import { collectErrors, field } from '../rule-api/field-error.ts';
import { resolveProviderConfig } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { ProviderConfigSummary } from '../rule-api/summaries.ts';
import type { ModuleDeclarations, ModuleSummary, ParseError } from '../terraform/module-summary.ts';
import {
  getModuleSource,
  getProviderConfigName,
  getSuppliedVariables,
} from '../terraform/template-summary.ts';
import { formatSuggestion } from '../util/closest-match.ts';
import { getNestedArray, getNestedField, getNestedString } from '../util/json.ts';
import { quote } from '../util/text.ts';
import { createExamples, createExampleWorkspaceTemplate } from './examples.ts';

// Messages contain variable names and line numbers, but never Terraform source or variable values.

const FOR_PROVIDER_PATH = [...TEMPLATE_SPEC_PATH, 'forProvider'];
const MODULE_PATH = [...FOR_PROVIDER_PATH, 'module'];
const SOURCE_PATH = [...FOR_PROVIDER_PATH, 'source'];
const VARS_PATH = [...FOR_PROVIDER_PATH, 'vars'];

/** Matches a go-getter address, which contains no whitespace. */
const MODULE_ADDRESS_PATTERN = /^(?:\w+::|\w+:\/\/|git@|\.{0,2}\/[\w.]|[\w.-]+\/)[^\s"]*$/;
const HCL_BLOCK_PATTERN = /^[ \t]*[\w-]+(?:[ \t]+"[^"\n]*")*[ \t]*\{(?!\w+\})/m;
const MAX_ADDRESS_LENGTH = 2000;

const NAME_VARIABLE_MODULE = 'variable "name" {}\n';
const createBucketTemplate = (module: string, forProvider = {}) =>
  createExampleWorkspaceTemplate('bucket', { module, ...forProvider });
const createVarsField = (key: string) => ({ vars: [{ key, value: 'logs' }] });

export const terraformSyntaxRule = createRule({
  id: 'terraform-syntax',
  mode: 'deny',
  kinds: [WORKSPACE_TEMPLATE],
  description:
    "HashiCorp's HCL parser rejects the inline module, so every Workspace created from it fails. CAPT's `${name}` variables are allowed at any position in the module.",
  examples: createExamples(
    createBucketTemplate('resource "aws_s3_bucket" "main" {\n'),
    createBucketTemplate('resource "aws_s3_bucket" "main" {}\n'),
  ),
  async validate(context) {
    const module = await parseInlineModule(context);
    if (module?.state !== 'invalid') return [];
    return [
      field.invalid(MODULE_PATH, {
        message: `the module has ${describeParseError(module)}, so Terraform will fail`,
        remediation: 'correct that line or a preceding line',
        // The fingerprint is constant, so that an UPDATE is allowed if the old module also had a syntax
        // error.
        fingerprint: 'syntax',
      }),
    ];
  },
});

export const moduleSourceRule = createRule({
  id: 'module-source',
  mode: 'deny',
  kinds: [WORKSPACE_TEMPLATE],
  description:
    'With `source: Inline`, `module` must be Terraform source, and with `source: Remote` it must be a module address. A mismatch makes the Workspace fail.',
  examples: createExamples(
    createBucketTemplate('terraform {}\n', { source: 'Remote' }),
    createBucketTemplate('terraform {}\n'),
  ),
  validate({ object }) {
    const isInline = getNestedString(object, SOURCE_PATH) === 'Inline';
    const module = getNestedString(object, MODULE_PATH);
    if (isInline && isModuleAddress(module)) {
      const message = 'the module is an address, which Terraform will try to parse';
      return [field.invalid(SOURCE_PATH, { message, remediation: 'set "source: Remote"' })];
    }
    if (!isInline && isTerraformSource(module)) {
      const message = 'the module is Terraform source, which the provider will try to download';
      return [field.invalid(SOURCE_PATH, { message, remediation: 'set "source: Inline"' })];
    }
    return [];
  },
});

export const undeclaredVariableRule = createRule({
  id: 'undeclared-variable',
  mode: 'warn',
  kinds: [WORKSPACE_TEMPLATE],
  description:
    'Terraform fails if a key of `vars` or a `var.name` expression has no `variable` block. Blocks in the ProviderConfig count as declarations.',
  examples: createExamples(
    createBucketTemplate('variable "name" { default = "" }\n', createVarsField('nmae')),
    createBucketTemplate(NAME_VARIABLE_MODULE, createVarsField('name')),
  ),
  async validate(context) {
    const module = await getModuleDeclarations(context);
    if (!module) return [];

    const varsUsages = getNestedArray(context.object, VARS_PATH).map((entry, index) => ({
      name: getNestedString(entry, ['key']),
      path: [...VARS_PATH, index, 'key'],
      usageText: 'is in vars',
    }));
    const moduleUsages = module.undeclaredVariables.map(({ name, line }) => ({
      name,
      path: MODULE_PATH,
      usageText: `is used on line ${line}`,
    }));
    const declaredNames = new Set(module.variables.map(({ name }) => name));
    const undeclaredUsages = [...varsUsages, ...moduleUsages].filter(
      ({ name }) => !declaredNames.has(name) && !name.includes('${'),
    );
    if (undeclaredUsages.length === 0) return [];

    const providerConfig = await resolveTemplateProviderConfig(context);
    if (!providerConfig) return [];

    return collectErrors(undeclaredUsages, ({ name, path, usageText }) => {
      if (providerConfig.declaredNames.includes(name)) return undefined;
      return field.invalid(path, {
        message: `the variable ${quote(name)} ${usageText} but is not declared, so Terraform will fail`,
        remediation: formatSuggestion(name, declaredNames) ?? 'declare it in the module, or remove it',
        fingerprint: `${path === MODULE_PATH ? 'module' : 'vars'} ${name}`,
      });
    });
  },
});

export const unsetVariableRule = createRule({
  id: 'unset-variable',
  mode: 'warn',
  kinds: [WORKSPACE_TEMPLATE],
  description:
    'A Terraform variable has no default and no value, so `terraform plan` fails. Not reported if a var file, `env`, an argument or the ProviderConfig could supply the value.',
  examples: createExamples(
    createBucketTemplate(NAME_VARIABLE_MODULE),
    createBucketTemplate(NAME_VARIABLE_MODULE, createVarsField('name')),
  ),
  async validate(context) {
    const suppliedVariables = getSuppliedVariables(getNestedField(context.object, TEMPLATE_SPEC_PATH));
    if (!suppliedVariables) return [];

    const module = await getModuleDeclarations(context);
    if (!module) return [];

    const suppliedNames = new Set(suppliedVariables);
    const unsetVariables = module.variables.filter(
      ({ name, isRequired }) => isRequired && !suppliedNames.has(name),
    );
    if (unsetVariables.length === 0) return [];

    const providerConfig = await resolveTemplateProviderConfig(context);
    if (!providerConfig || providerConfig.mayHaveVarFile) return [];

    return collectErrors(unsetVariables, ({ name }) =>
      field.required(VARS_PATH, {
        message: `the variable ${quote(name)} has no default and no value, so terraform plan will fail`,
        remediation: 'add it to vars, or declare a default',
        fingerprint: name,
      }),
    );
  },
});

export function describeParseError({ line, summary }: ParseError): string {
  return `a syntax error${line ? ` on line ${line}` : ''}${summary ? ` (${summary})` : ''}`;
}

function isModuleAddress(module: string): boolean {
  return module.length < MAX_ADDRESS_LENGTH && MODULE_ADDRESS_PATTERN.test(module.trim());
}

function isTerraformSource(module: string): boolean {
  return HCL_BLOCK_PATTERN.test(module) || /^\{\s*"/.test(module.trimStart());
}

/** Returns undefined for a remote module, and for an address, which `module-source` reports. */
async function parseInlineModule({ object, name, reader }: RuleContext): Promise<ModuleSummary | undefined> {
  const moduleSource = getModuleSource(getNestedField(object, TEMPLATE_SPEC_PATH), true);
  if (!moduleSource || isModuleAddress(moduleSource.text)) return undefined;
  return reader.parseModule(moduleSource, `the module of ${quote(name)}`);
}

/** Returns undefined unless all declarations are known before variable substitution. */
async function getModuleDeclarations(context: RuleContext): Promise<ModuleDeclarations | undefined> {
  const module = await parseInlineModule(context);
  return module?.state === 'valid' && !module.hasDynamicDeclarations ? module : undefined;
}

function resolveTemplateProviderConfig({
  object,
  reader,
}: RuleContext): Promise<ProviderConfigSummary | undefined> {
  return resolveProviderConfig(getProviderConfigName(getNestedField(object, TEMPLATE_SPEC_PATH)), reader);
}
