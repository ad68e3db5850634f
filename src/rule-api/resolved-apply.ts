import { type DesiredApply, getVariableValue, mergeStoredVariables } from '../capt/desired-applies.ts';
import { type CaptFeatures, DEFAULT_CAPT_FEATURES } from '../capt/features.ts';
import { APPLY, type CaptKind, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import { isValidTemplateRef } from '../capt/references.ts';
import { substituteVariables } from '../capt/template-variables.ts';
import { renderWorkspace, UNKNOWN_VALUE } from '../capt/workspace.ts';
import { getFoundValue, type KubeObject, type NamespacedName } from '../kube/objects.ts';
import type { ModuleSummary } from '../terraform/module-summary.ts';
import { getModuleSource, type TemplateSummary } from '../terraform/template-summary.ts';
import { quoteName } from '../util/text.ts';
import { unwrapLookup } from './lookup-error.ts';
import { RequestReader } from './request-reader.ts';
import type { RuleContext } from './rule-context.ts';
import type { ProviderConfigSummary } from './summaries.ts';

// Resolves what CAPT renders for an object. A `TemplateSummary` is sufficient in most cases, so the
// WorkspaceTemplate itself is read only when needed.

/** A desired WorkspaceTemplateApply and the summary of its WorkspaceTemplate. */
export interface ResolvedApply {
  desiredApply: DesiredApply;
  templateSummary: TemplateSummary;
}

/** Replaces a value that is known only after apply. Valid Terraform both inside and outside quotes. */
export const DUMMY_IDENTIFIER = 'x';
const IDENTIFIER_PATTERN = /^[A-Za-z_][\w-]*$/;
/** Matches text that can terminate a Terraform string or comment, or start an interpolation. */
const SYNTAX_CHARACTER_PATTERN = /["\\\p{Cc}]|[$%](?:\{|$)|\*\//u;

/** Returns the features of the installed CAPT version, or `DEFAULT_CAPT_FEATURES` if no CRD is installed. */
export async function getInstalledFeatures(reader: RequestReader): Promise<CaptFeatures> {
  return (await reader.getCaptFeatures()) ?? DEFAULT_CAPT_FEATURES;
}

export function getDesiredApplies(context: RuleContext<CaptKind>): Promise<DesiredApply[]> {
  return context.reader.memoize(computeDesiredApplies, context);
}

async function computeDesiredApplies(context: RuleContext<CaptKind>): Promise<DesiredApply[]> {
  // A WorkspaceTemplateApply renders identically in all CAPT versions, so it needs no lookup.
  const features =
    context.kind === APPLY ? DEFAULT_CAPT_FEATURES : await getInstalledFeatures(context.reader);
  return context.buildDesiredApplies(features);
}

/** Resolves the `main` WorkspaceTemplateApply. Returns undefined if the template is absent or the requester cannot read it. */
export function resolveApply(context: RuleContext<CaptKind>): Promise<ResolvedApply | undefined> {
  return context.reader.memoize(computeMainApply, context);
}

async function computeMainApply(context: RuleContext<CaptKind>): Promise<ResolvedApply | undefined> {
  const [desiredApply] = await getDesiredApplies(context);
  return desiredApply && resolveDesiredApply(desiredApply, context);
}

/** Like `resolveApply`, but not memoized. `desiredApply` may belong to an object other than `context.object`. */
export async function resolveDesiredApply(
  desiredApply: DesiredApply,
  context: RuleContext,
): Promise<ResolvedApply | undefined> {
  const { templateRef } = desiredApply;
  if (!isValidTemplateRef(templateRef) || !(await context.canReadTemplate(templateRef))) return undefined;
  const templateSummary = await context.reader.getTemplateSummary(templateRef);
  return templateSummary && { desiredApply, templateSummary };
}

/**
 * Resolves the kubeconfig and Spot role WorkspaceTemplateApplies of a control plane.
 * The caller must check `context.canReadTemplate` before reporting an error about a template.
 */
export function resolveImplicitApplies(context: RuleContext<CaptKind>): Promise<ResolvedApply[]> {
  return context.reader.memoize(computeImplicitApplies, context);
}

async function computeImplicitApplies(context: RuleContext<CaptKind>): Promise<ResolvedApply[]> {
  const [, ...implicitApplies] = await getDesiredApplies(context);
  const resolvedApplies: ResolvedApply[] = [];
  for (const desiredApply of implicitApplies) {
    if (!isValidTemplateRef(desiredApply.templateRef)) continue;
    const templateSummary = await context.reader.getTemplateSummary(desiredApply.templateRef);
    if (templateSummary) resolvedApplies.push({ desiredApply, templateSummary });
  }
  return resolvedApplies;
}

/** Returns undefined if the WorkspaceTemplate is absent or the requester cannot read it. */
export async function getReadableTemplate(
  { templateRef }: DesiredApply,
  context: RuleContext,
): Promise<KubeObject | undefined> {
  if (!isValidTemplateRef(templateRef) || !(await context.canReadTemplate(templateRef))) return undefined;
  return context.reader.getObject(WORKSPACE_TEMPLATE, templateRef);
}

/** Replaces predicted variable values with those of the stored WorkspaceTemplateApply, if it exists. */
export async function loadStoredVariables(
  desiredApply: DesiredApply,
  { namespace, reader }: RuleContext,
): Promise<DesiredApply> {
  const { applyName, variables } = desiredApply;
  if (applyName === undefined || !variables.values().some(({ source }) => source)) return desiredApply;
  const storedApply = await reader.getObject(APPLY, { namespace, name: applyName });
  return storedApply ? mergeStoredVariables(desiredApply, storedApply) : desiredApply;
}

/** Renders the Workspace that CAPT would create from the current WorkspaceTemplate. */
export async function renderDesiredWorkspace(
  desiredApply: DesiredApply,
  context: RuleContext,
): Promise<KubeObject | undefined> {
  const template = await getReadableTemplate(desiredApply, context);
  return template && renderWorkspace(await loadStoredVariables(desiredApply, context), template);
}

/** Returns the template variables whose value, or missing value, can change the module's syntax. */
export function findUnsafeVariables({ desiredApply, templateSummary }: ResolvedApply): string[] {
  if (templateSummary.module.state !== 'found') return [];
  const module = templateSummary.module.value;
  return templateSummary.moduleVariables.filter((variableName) => {
    const value = getVariableValue(desiredApply, variableName, DUMMY_IDENTIFIER) ?? '';
    const isUnquoted = module.state === 'valid' && module.unquotedVariables.includes(variableName);
    return isUnquoted ? !IDENTIFIER_PATTERN.test(value) : SYNTAX_CHARACTER_PATTERN.test(value);
  });
}

/** Returns the summary of the module after variable substitution, or undefined for a remote module. */
export async function getRenderedModule(
  resolvedApply: ResolvedApply,
  context: RuleContext,
): Promise<ModuleSummary | undefined> {
  const { desiredApply, templateSummary } = resolvedApply;
  const description = describeModule(desiredApply.templateRef);
  const module = unwrapLookup(templateSummary.module, description);
  const dependsOnValues =
    module?.state === 'depends-on-values' || (module?.state === 'valid' && module.hasDynamicDeclarations);
  if (!dependsOnValues && findUnsafeVariables(resolvedApply).length === 0) return module;

  const template = await getReadableTemplate(desiredApply, context);
  if (!template) return undefined;
  const moduleSource = getModuleSource(
    renderWorkspace(desiredApply, template, DUMMY_IDENTIFIER)?.spec,
    false,
  );
  return moduleSource && context.reader.parseModule(moduleSource, description);
}

export function describeModule(templateRef: NamespacedName): string {
  return `the module of WorkspaceTemplate ${quoteName(templateRef.name)}`;
}

/** Whether a template variable affects the module, a Workspace setting, or a Terraform variable that the module uses. */
export function isVariableUsed(
  variableName: string,
  { module, moduleVariables, settingsVariables, vars }: TemplateSummary,
): boolean {
  if (moduleVariables.includes(variableName) || settingsVariables.includes(variableName)) return true;
  const moduleSummary = getFoundValue(module);
  const unusedKeys =
    moduleSummary?.state === 'valid' && !moduleSummary.hasDynamicDeclarations
      ? moduleSummary.unusedVariables
      : [];
  return vars.some(
    ({ key, templateVariables }) => templateVariables.includes(variableName) && !unusedKeys.includes(key),
  );
}

/** Substitutes the variables in `nameTemplate`. Returns undefined if a value is known only after apply. */
export function renderName(nameTemplate: string, desiredApply: DesiredApply): string | undefined {
  const name = substituteVariables(nameTemplate, (variableName) =>
    getVariableValue(desiredApply, variableName, UNKNOWN_VALUE),
  );
  return name.includes(UNKNOWN_VALUE) ? undefined : name;
}

export function renderSecretRef(
  secretRef: NamespacedName | undefined,
  desiredApply: DesiredApply,
): NamespacedName | undefined {
  if (!secretRef) return undefined;
  const namespace = renderName(secretRef.namespace, desiredApply);
  const name = renderName(secretRef.name, desiredApply);
  return namespace === undefined || name === undefined ? undefined : { namespace, name };
}

/** Returns the Secret to which the Workspace of `desiredApply` writes its outputs. */
export function getConnectionSecretRef(
  desiredApply: DesiredApply,
  templateSummary: TemplateSummary | undefined,
): NamespacedName | undefined {
  return desiredApply.secretRef ?? renderSecretRef(templateSummary?.connectionSecret, desiredApply);
}

/**
 * Returns undefined if `name` contains a template variable. If `reader` has no source of
 * ProviderConfigs, assumes that an empty ProviderConfig exists.
 */
export async function resolveProviderConfig(
  name: string,
  reader: RequestReader,
): Promise<ProviderConfigSummary | undefined> {
  if (name.includes('${')) return undefined;
  return (await reader.getProviderConfig(name)) ?? { exists: true, declaredNames: [], mayHaveVarFile: false };
}
