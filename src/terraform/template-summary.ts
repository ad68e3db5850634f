import { CONNECTION_SECRET_PATH, getNestedSecretRef } from '../capt/applies.ts';
import { findTemplateVariables, PLAIN_VARIABLE_PATTERN } from '../capt/template-variables.ts';
import { retainsInfrastructure } from '../capt/workspace.ts';
import type { LookupResult, NamespacedName } from '../kube/objects.ts';
import {
  getNestedArray,
  getNestedKeys,
  getNestedString,
  getOwnProperty,
  withNestedField,
} from '../util/json.ts';
import type { ModuleSummary } from './module-summary.ts';
import type { ModuleSource } from './parse.ts';

// In this file, `spec` is a Workspace's `spec` or a WorkspaceTemplate's `spec.template.spec`.

/** The cacheable summary of a WorkspaceTemplate. Contains names, but neither Terraform source nor variable values. */
export interface TemplateSummary {
  /** `absent` for a remote module. */
  module: LookupResult<ModuleSummary>;
  /** The template variables (`${name}`) in `forProvider.module`. */
  moduleVariables: string[];
  /** The template variables in all other fields. */
  nonModuleVariables: string[];
  /** The template variables outside `forProvider.module` whose names cannot be Terraform expressions. */
  plainVariables: string[];
  /** For each entry of `forProvider.vars`, its `key` and the template variables in its `value`. */
  vars: { key: string; templateVariables: string[] }[];
  /** The template variables outside `forProvider.module` and `forProvider.vars[].value`. */
  settingsVariables: string[];
  retainsInfrastructure: boolean;
  /** May contain template variables, as may `connectionSecret` and `varFileSecrets`. */
  providerConfigName: string;
  connectionSecret: NamespacedName | undefined;
  varFileSecrets: NamespacedName[];
}

const MODULE_PATH = ['forProvider', 'module'];
const VARS_PATH = ['forProvider', 'vars'];

/** Returns undefined unless `forProvider.source` is `Inline`. */
export function getModuleSource(spec: unknown, hasTemplateVariables: boolean): ModuleSource | undefined {
  if (getNestedString(spec, ['forProvider', 'source']) !== 'Inline') return undefined;
  const format = getNestedString(spec, ['forProvider', 'inlineFormat']) === 'JSON' ? 'JSON' : 'HCL';
  return { text: getNestedString(spec, MODULE_PATH), format, hasTemplateVariables };
}

export function getProviderConfigName(spec: unknown): string {
  return getNestedString(spec, ['providerConfigRef', 'name']) || 'default';
}

export function summarizeTemplate(spec: unknown, module: LookupResult<ModuleSummary>): TemplateSummary {
  const specWithoutModule = withNestedField(spec, MODULE_PATH, undefined);
  const nonModuleText = JSON.stringify(specWithoutModule);
  const vars = getNestedArray(spec, VARS_PATH).map((entry) => ({
    key: getNestedString(entry, ['key']),
    templateVariables: findVariableNames(getNestedString(entry, ['value'])),
  }));
  const varKeys = vars.map(({ key }) => key);
  const summary: TemplateSummary = {
    module,
    moduleVariables: findVariableNames(getNestedString(spec, MODULE_PATH)),
    nonModuleVariables: findVariableNames(nonModuleText),
    plainVariables: findTemplateVariables(nonModuleText, PLAIN_VARIABLE_PATTERN),
    vars,
    settingsVariables: findVariableNames(
      JSON.stringify(withNestedField(specWithoutModule, VARS_PATH, varKeys)),
    ),
    retainsInfrastructure: retainsInfrastructure(spec),
    providerConfigName: getProviderConfigName(spec),
    connectionSecret: getNestedSecretRef(spec, CONNECTION_SECRET_PATH.slice(1)),
    varFileSecrets: getNestedArray(spec, ['forProvider', 'varFiles'])
      .filter((varFile) => getOwnProperty(varFile, 'source') === 'SecretKey')
      .flatMap((varFile) => getNestedSecretRef(varFile, ['secretKeyRef']) ?? []),
  };
  // A V8 sliced string retains its parent string. Cloning lets the module text be garbage-collected.
  return structuredClone(summary);
}

/**
 * Returns the input variables that `vars`, `varmap` and `env` set. Returns undefined if any variable may be set
 * by `varFiles`, a command-line argument, or a name that contains a template variable.
 */
export function getSuppliedVariables(spec: unknown): string[] | undefined {
  const getEntries = (field: string) => getNestedArray(spec, ['forProvider', field]);
  const maySetVariable = (argument: unknown) => typeof argument === 'string' && /^--?var|\$\{/.test(argument);
  if (getEntries('varFiles').length > 0) return undefined;
  if ([...getEntries('planArgs'), ...getEntries('applyArgs')].some(maySetVariable)) return undefined;
  const names = [
    ...getEntries('vars').map((entry) => getNestedString(entry, ['key'])),
    ...getNestedKeys(spec, ['forProvider', 'varmap']),
    // Strips `TF_VAR_`, and maps unrelated environment variables to the empty string.
    ...getEntries('env').map((entry) =>
      getNestedString(entry, ['name']).replace(/^TF_VAR_|^(?!TF_CLI_ARGS)[^$]*$/, ''),
    ),
  ];
  return names.some((name) => /\$\{|^TF_CLI_ARGS/.test(name)) ? undefined : names;
}

/** `${…}` also matches Terraform expressions, whose text must not be cached, so only valid names are returned. */
function findVariableNames(text: string): string[] {
  return findTemplateVariables(text).filter((name) => /^[\p{L}\p{N}_ ./:@+=-]{1,140}$/u.test(name));
}
