import {
  CONNECTION_SECRET_PATH,
  getAwaitedWorkspaceNames,
  getNestedSecretRef,
  getWorkspaceName,
  WAIT_FOR_WORKSPACES_PATH,
} from '../capt/applies.ts';
import type { DesiredApply } from '../capt/desired-applies.ts';
import {
  APPLY,
  type CaptKind,
  PROVIDER_CONFIG,
  PROVISIONING_KINDS,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { TEMPLATE_SPEC_PATH } from '../capt/workspace.ts';
import { getObjectKey, type NamespacedName } from '../kube/objects.ts';
import { hasWorkspace } from '../rule-api/apply-lookup.ts';
import { field, type FieldError, validateConcurrently } from '../rule-api/field-error.ts';
import { RequestReader } from '../rule-api/request-reader.ts';
import {
  getConnectionSecretRef,
  getDesiredApplies,
  renderName,
  renderSecretRef,
  resolveApply,
  resolveProviderConfig,
} from '../rule-api/resolved-apply.ts';
import type { DependencyName } from '../rule-api/resource-reader.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getProviderConfigName, type TemplateSummary } from '../terraform/template-summary.ts';
import { getNestedArray, getNestedField, getOwnProperty, type Path } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExampleProviderConfig,
  createExamples,
  createExampleWorkspaceTemplate,
  createRef,
  withAppliedStatus,
} from './examples.ts';

/** Bounds the lookups for one object. */
const MAX_DEPENDENCIES = 50;
const PROVIDER_CONFIG_NAME_PATH = [...TEMPLATE_SPEC_PATH, 'providerConfigRef', 'name'];
const WAIT_FOR_SECRETS_PATH = ['spec', 'waitForSecrets'];
const LIST_PROVIDER_CONFIGS = {
  verb: 'list',
  group: PROVIDER_CONFIG.group,
  resource: PROVIDER_CONFIG.plural,
};

interface Dependency extends DependencyName {
  path: Path;
}

const createTemplateWithProviderConfig = (name: string) =>
  createExampleWorkspaceTemplate('bucket', {}, {}, { providerConfigRef: { name } });
const createApplyWithSecret = (name: string, secretName: string) =>
  createExampleApply(name, { writeConnectionSecretToRef: createRef(secretName) });
const createWaitingApply = (workspaceName: string) =>
  createExampleApply('eks', { waitForWorkspaces: [{ name: workspaceName }] });

export const missingProviderConfigRule = createRule({
  id: 'missing-provider-config',
  mode: 'warn',
  kinds: [WORKSPACE_TEMPLATE, ...PROVISIONING_KINDS],
  description:
    'The ProviderConfig does not exist, so Terraform never runs for the Workspaces of this WorkspaceTemplate. An omitted `providerConfigRef` means `default`. The `check` command reports this only if its input or its cluster contains ProviderConfigs.',
  examples: createExamples(createTemplateWithProviderConfig('asw'), createTemplateWithProviderConfig('aws'), {
    objects: [createExampleProviderConfig('aws')],
  }),
  async validate(context) {
    // A constant name is validated on the WorkspaceTemplate, and a name with a variable on the referrer.
    const isTemplate = context.kind === WORKSPACE_TEMPLATE;
    const name = isTemplate
      ? getProviderConfigName(getNestedField(context.object, TEMPLATE_SPEC_PATH))
      : await renderProviderConfigName(context as RuleContext<CaptKind>);
    if (!name) return [];

    const providerConfig = await resolveProviderConfig(name, context.reader);
    if (!providerConfig || providerConfig.exists) return [];

    const { suggestedName } = providerConfig;
    return [
      field.notFound(isTemplate ? PROVIDER_CONFIG_NAME_PATH : context.referencePath, {
        message: `ProviderConfig ${quoteName(name)} not found, so Terraform will never run`,
        remediation:
          suggestedName && (await canListProviderConfigs(context))
            ? `did you mean ${quoteName(suggestedName)}?`
            : 'create it, or correct the name',
        fingerprint: name,
        missingObject: { kind: PROVIDER_CONFIG.kind, namespace: '', name },
      }),
    ];
  },
});

/** Returns undefined unless the template's ProviderConfig name contains a variable. */
async function renderProviderConfigName(context: RuleContext<CaptKind>): Promise<string | undefined> {
  const resolvedApply = await resolveApply(context);
  if (!resolvedApply?.templateSummary.providerConfigName.includes('${')) return undefined;
  return renderName(resolvedApply.templateSummary.providerConfigName, resolvedApply.desiredApply);
}

/** A suggestion requires this permission, because it can disclose the name of another tenant's credentials. */
async function canListProviderConfigs({ request: { userInfo }, reader }: RuleContext): Promise<boolean> {
  return !userInfo || reader.checkAccess(userInfo, LIST_PROVIDER_CONFIGS).catch(() => false);
}

export const sharedSecretRule = createRule({
  id: 'shared-secret',
  mode: 'warn',
  kinds: PROVISIONING_KINDS,
  description:
    'Two Workspaces write their outputs to the same Secret. The first Workspace owns the Secret, so the second fails, and consumers read the outputs of the first.',
  examples: createExamples(
    createApplyWithSecret('db', 'outputs'),
    createApplyWithSecret('db', 'db-outputs'),
    {
      objects: [createApplyWithSecret('net', 'outputs')],
    },
  ),
  async validate(context) {
    const [desiredApply] = await getDesiredApplies(context);
    if (!desiredApply) return [];

    const templateSummary = desiredApply.secretRef
      ? undefined
      : (await resolveApply(context))?.templateSummary;
    const secretRef = getConnectionSecretRef(desiredApply, templateSummary);
    if (!secretRef || !(await isSecretShared(secretRef, desiredApply, templateSummary, context))) return [];

    const isSetOnObject = context.kind === APPLY && desiredApply.secretRef !== undefined;
    return [
      field.duplicate(isSetOnObject ? [...CONNECTION_SECRET_PATH, 'name'] : context.referencePath, {
        // The message omits the conflicting Workspace, which may belong to another tenant.
        message: `another Workspace also writes the Secret ${quoteName(secretRef.name)} in namespace ${quoteName(secretRef.namespace)}, so one of them will fail`,
        remediation: 'use a unique Secret name, for example with ${WORKSPACE_NAME} in the template',
        fingerprint: getObjectKey(secretRef),
      }),
    ];
  },
});

async function isSecretShared(
  secretRef: NamespacedName,
  { applyName, templateRef }: DesiredApply,
  templateSummary: TemplateSummary | undefined,
  { object, reader }: RuleContext,
): Promise<boolean> {
  const workspaceName = applyName && getWorkspaceName(applyName);
  // Only a replicated kind has no `workspaceName`. Each replica has its own Workspace, and all write
  // `secretRef`.
  if (!workspaceName) return Number(getOwnProperty(object.spec, 'replicas')) > 1;

  const writerNames = await reader.listSecretWriters(secretRef);
  if (writerNames.some((writerName) => writerName !== workspaceName)) return true;

  // A name without variables is shared by all WorkspaceTemplateApplies of the template that do not override it.
  const templateSecretRef = templateSummary?.connectionSecret;
  const isConstantName =
    templateSecretRef?.name === secretRef.name && templateSecretRef.namespace === secretRef.namespace;
  if (!isConstantName) return false;
  const applies = await reader.listAppliesByTemplate(templateRef);
  return applies.some(
    (apply) => !apply.secretKey && !apply.isTerminating && getWorkspaceName(apply.name) !== workspaceName,
  );
}

export const unmadeDependencyRule = createRule({
  id: 'unmade-dependency',
  mode: 'warn',
  kinds: PROVISIONING_KINDS,
  enforcementPoints: ['check', 'audit'],
  description:
    'An entry of `varFiles`, `waitForSecrets` or `waitForWorkspaces` references a name that no object creates, and a similar name exists. CAPT or Terraform would wait indefinitely. The webhook does not report this, because the dependency may be applied next.',
  examples: createExamples(createWaitingApply('netwrok'), createWaitingApply('network'), {
    objects: [withAppliedStatus(createExampleApply('network'))],
  }),
  async validate(context) {
    const dependencies = [
      ...(await listVarFileDependencies(context)),
      ...(await listWaitDependencies(context)),
    ];
    return validateConcurrently(dependencies.slice(0, MAX_DEPENDENCIES), (dependency) =>
      validateDependency(dependency, context.reader),
    );
  },
});

async function listVarFileDependencies(context: RuleContext<CaptKind>): Promise<Dependency[]> {
  const resolvedApply = await resolveApply(context);
  if (!resolvedApply) return [];
  return resolvedApply.templateSummary.varFileSecrets
    .flatMap((secretRef) => renderSecretRef(secretRef, resolvedApply.desiredApply) ?? [])
    .map((secretRef) => ({ ...secretRef, kind: 'Secret', path: context.referencePath }));
}

async function listWaitDependencies(context: RuleContext<CaptKind>): Promise<Dependency[]> {
  const { kind, object, namespace } = context;
  // CAPT evaluates `waitForSecrets` and `waitForWorkspaces` only until it creates the Workspace.
  if (kind !== APPLY || (await hasWorkspace(context))) return [];
  const secrets = getNestedArray(object, WAIT_FOR_SECRETS_PATH).map((secretRef, index): Dependency => ({
    ...(getNestedSecretRef(secretRef, []) ?? { namespace, name: '' }),
    kind: 'Secret',
    path: [...WAIT_FOR_SECRETS_PATH, index, 'name'],
  }));
  const workspaces = getAwaitedWorkspaceNames(object).map((name, index): Dependency => ({
    namespace,
    name,
    kind: 'Workspace',
    path: [...WAIT_FOR_WORKSPACES_PATH, index, 'name'],
  }));
  return [...secrets, ...workspaces];
}

async function validateDependency(
  { kind, namespace, name, path }: Dependency,
  reader: RequestReader,
): Promise<FieldError | undefined> {
  // `wait-for-apply` reports a Workspace name that ends in `-apply`.
  if (kind === 'Workspace' && getWorkspaceName(name) !== name) return undefined;

  const suggestion = await reader.findSimilarDependency({ kind, namespace, name });
  if (!suggestion) return undefined;

  const objectName = { namespace, name };
  if (await (kind === 'Secret' ? reader.hasSecret(objectName) : reader.getWorkspaceSummary(objectName)))
    return undefined;

  return field.notFound(path, {
    message: `no object creates the ${kind} ${quoteName(name)}, so provisioning will wait indefinitely`,
    remediation: `did you mean ${quoteName(suggestion)}?`,
    fingerprint: `${kind} ${getObjectKey(objectName)}`,
  });
}
