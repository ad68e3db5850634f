import { CONNECTION_SECRET_PATH, getWorkspaceName } from '../capt/applies.ts';
import { diffValues, type FieldChange } from '../capt/changes.ts';
import { buildDesiredApplies, type DesiredApply } from '../capt/desired-applies.ts';
import { computeDrift } from '../capt/drift.ts';
import { DEFAULT_CAPT_FEATURES } from '../capt/features.ts';
import {
  APPLY,
  APPLY_KINDS,
  type CaptKind,
  CONTROL_PLANE,
  MACHINE_DEPLOYMENT,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { withReferenceNamespace } from '../capt/reference-namespace.ts';
import { renderWorkspace, TEMPLATE_SPEC_PATH } from '../capt/workspace.ts';
import { getObjectKey, type KubeObject, type NamespacedName } from '../kube/objects.ts';
import { findOwnApply, hasWorkspace, ownsWorkspace } from '../rule-api/apply-lookup.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import { RequestReader } from '../rule-api/request-reader.ts';
import { getDesiredApplies, renderDesiredWorkspace } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { ApplySummary } from '../rule-api/summaries.ts';
import { getNestedField, getOwnProperty, type Path } from '../util/json.ts';
import { formatShellCommand, pluralize, quoteName } from '../util/text.ts';
import { createExampleApply, createExamples, withAppliedStatus } from './examples.ts';
import { findUnmatchedSelectorKey, STRATEGY_TYPE_PATH } from './replicas.ts';
import { formatRedactedPaths, PLAN_HINT } from './workspace-drift.ts';

/** If a WorkspaceTemplate has more Workspaces than this, none is read, and all count as outdated. */
const MAX_COMPARED_WORKSPACES = 8;
const MAX_LISTED_WORKSPACES = 3;
/** Changes are compared down to one variable, as in `spec.forProvider.vars[name]`. */
const MAX_COMPARED_PATH_DEPTH = 4;

const createApplyWithSize = (size: string) => createExampleApply('net', { variables: { size } });

export const ignoredEditRule = createRule({
  id: 'ignored-edit',
  mode: 'warn',
  kinds: [...APPLY_KINDS, WORKSPACE_TEMPLATE, MACHINE_DEPLOYMENT],
  isTransitionRule: true,
  description:
    "CAPT accepts the update but never propagates it. CAPT renders a Workspace only once, so later changes to a control plane's version, to a WorkspaceTemplateApply's variables or to a WorkspaceTemplate have no effect. The RollingUpdate strategy of a CaptMachineDeployment also does nothing, even for `replicas`. Not reported if the Workspace already has the new value.",
  examples: createExamples(createApplyWithSize('large'), createApplyWithSize('small'), {
    objects: [withAppliedStatus(createApplyWithSize('small'))],
  }),
  validate(context) {
    const { kind, oldObject } = context;
    if (!oldObject) return [];
    if (kind === WORKSPACE_TEMPLATE) return validateTemplateUpdate(context, oldObject);
    if (kind === MACHINE_DEPLOYMENT) return validateDeploymentUpdate(context, oldObject);
    return validateApplyUpdate(context as RuleContext<CaptKind>);
  },
});

async function validateApplyUpdate(context: RuleContext<CaptKind>): Promise<FieldError[]> {
  const { kind, namespace, reader } = context;
  const [oldApply] = await getDesiredApplies(context.oldContext as RuleContext<CaptKind>);
  const [newApply] = await getDesiredApplies(context);
  if (!oldApply || !newApply?.applyName || oldApply.applyName !== newApply.applyName) return [];

  const changedPaths = getChangedInputPaths(kind, oldApply, newApply);
  if (changedPaths.length === 0) return [];

  if (!(await hasWorkspace(context))) {
    // An ignored upgrade is reported even if the WorkspaceTemplateApply is not found, because CAPT creates it within seconds.
    const isUpgrade = kind === CONTROL_PLANE && changedPaths.some((path) => path.at(-1) === 'version');
    if (!isUpgrade || (await findOwnApply(context))) return [];
  }

  const name = getWorkspaceName(newApply.applyName);
  const isWorkspaceUpToDate = async () => {
    if (!(await ownsWorkspace(newApply, context))) return false;
    const oldWorkspace = await renderDesiredWorkspace(oldApply, context);
    const newWorkspace = await renderDesiredWorkspace(newApply, context);
    return (await getUpdateState(oldWorkspace, newWorkspace, { namespace, name }, reader)) === 'up-to-date';
  };
  if (await isWorkspaceUpToDate().catch(() => false)) return [];

  return createIgnoredUpdateErrors(
    changedPaths,
    `CAPT renders a Workspace only once, so ${quoteName(name)}`,
    PLAN_HINT,
  );
}

/** Returns the paths of the changed fields that are inputs to Workspace rendering. */
function getChangedInputPaths(kind: CaptKind, oldApply: DesiredApply, newApply: DesiredApply): Path[] {
  const paths: Path[] = [];
  if (!isSameRef(oldApply.templateRef, newApply.templateRef)) paths.push(kind.templateRefPath);
  for (const variableName of new Set([...oldApply.variables.keys(), ...newApply.variables.keys()])) {
    const oldVariable = oldApply.variables.get(variableName);
    const newVariable = newApply.variables.get(variableName);
    if (oldVariable?.value !== newVariable?.value) paths.push((newVariable ?? oldVariable)?.path ?? []);
  }
  if (!isSameRef(oldApply.secretRef, newApply.secretRef)) paths.push(CONNECTION_SECRET_PATH);
  return paths;
}

function isSameRef(left: NamespacedName | undefined, right: NamespacedName | undefined): boolean {
  return (left && getObjectKey(left)) === (right && getObjectKey(right));
}

/**
 * Checks whether the live Workspace has all changes from `oldWorkspace` to `newWorkspace`. Returns
 * `unaffected` if there are no changes, and `outdated` if a rendered Workspace or the live Workspace is
 * missing.
 */
async function getUpdateState(
  oldWorkspace: KubeObject | undefined,
  newWorkspace: KubeObject | undefined,
  workspaceName: NamespacedName,
  reader: RequestReader,
): Promise<'unaffected' | 'up-to-date' | 'outdated'> {
  if (!oldWorkspace || !newWorkspace) return 'outdated';
  const toPathKey = ({ path }: FieldChange) => `${path.slice(0, MAX_COMPARED_PATH_DEPTH).join()},`;
  const changedKeys = computeDrift(oldWorkspace.spec, newWorkspace.spec).map(toPathKey);
  if (changedKeys.length === 0) return 'unaffected';

  const liveWorkspace = await reader.getWorkspace(workspaceName);
  if (!liveWorkspace) return 'outdated';
  const driftedKeys = computeDrift(liveWorkspace.spec, newWorkspace.spec).map(toPathKey);
  const hasOverlap = driftedKeys.some((driftedKey) =>
    changedKeys.some((changedKey) => changedKey.startsWith(driftedKey) || driftedKey.startsWith(changedKey)),
  );
  return hasOverlap ? 'outdated' : 'up-to-date';
}

async function validateTemplateUpdate(context: RuleContext, oldTemplate: KubeObject): Promise<FieldError[]> {
  const { object, namespace, name, reader } = context;
  const applies = (await reader.listAppliesByTemplate({ namespace, name })).filter(
    (apply) => !apply.isTerminating,
  );
  const completedApplies = applies.filter((apply) => apply.isApplied);
  const pendingCount = applies.length - completedApplies.length;

  let outdatedApplies = completedApplies;
  if (completedApplies.length <= MAX_COMPARED_WORKSPACES) {
    const isOutdatedByIndex = await Promise.all(
      completedApplies.map((apply) => isWorkspaceOutdated(apply, context, oldTemplate).catch(() => true)),
    );
    outdatedApplies = completedApplies.filter((_, index) => isOutdatedByIndex[index]);
  }
  if (outdatedApplies.length === 0) return [];

  const pendingHint =
    pendingCount === 0
      ? ''
      : `; the update does change the ${pluralize(pendingCount, 'Workspace')} whose WorkspaceTemplateApply is still pending`;
  return createIgnoredUpdateErrors(
    getChangedTemplatePaths(oldTemplate, object),
    `CAPT has already created ${pluralize(outdatedApplies.length, 'Workspace')} from this template${formatWorkspaceNames(outdatedApplies, namespace)}, and each`,
    PLAN_HINT + pendingHint,
  );
}

/** Objects in other namespaces are not read, and always count as outdated. */
async function isWorkspaceOutdated(
  apply: ApplySummary,
  { object: newTemplate, namespace, reader }: RuleContext,
  oldTemplate: KubeObject,
): Promise<boolean> {
  if (apply.namespace !== namespace) return true;
  const storedApply = await reader.getObject(APPLY, { namespace, name: apply.name });
  const [desiredApply] = storedApply
    ? buildDesiredApplies(APPLY, storedApply, namespace, DEFAULT_CAPT_FEATURES)
    : [];
  if (!desiredApply) return true;
  const updateState = await getUpdateState(
    renderWorkspace(desiredApply, oldTemplate),
    renderWorkspace(desiredApply, newTemplate),
    { namespace, name: getWorkspaceName(apply.name) },
    reader,
  );
  return updateState === 'outdated';
}

/** Lists only the Workspaces of `namespace`, because the requester may have no access to other namespaces. */
function formatWorkspaceNames(applies: ApplySummary[], namespace: string): string {
  const names = applies
    .filter((apply) => apply.namespace === namespace)
    .slice(0, MAX_LISTED_WORKSPACES)
    .map((apply) => quoteName(getWorkspaceName(apply.name)));
  if (names.length === 0) return '';
  return ` (${names.join(', ')}${applies.length > names.length ? ', and others' : ''})`;
}

function validateDeploymentUpdate(
  { object, namespace, name, reader }: RuleContext,
  oldObject: KubeObject,
): FieldError[] {
  if (getNestedField(object, STRATEGY_TYPE_PATH) !== 'RollingUpdate') return [];
  // If the new selector matches no existing CaptMachineSet, CAPT creates a new set, so the update takes effect.
  if (findUnmatchedSelectorKey(object, oldObject) !== undefined) return [];

  const templateErrors = createIgnoredUpdateErrors(
    getChangedTemplatePaths(
      withReferenceNamespace(MACHINE_DEPLOYMENT, oldObject, namespace),
      withReferenceNamespace(MACHINE_DEPLOYMENT, object, namespace),
    ),
    "CAPT's RollingUpdate does nothing, so every machine",
    'to change machines, create a second CaptMachineDeployment',
  );
  const replicaCount = getReplicaCount(object);
  if (replicaCount === getReplicaCount(oldObject)) return templateErrors;

  const [machineSetName = 'NAME'] = reader.listMachineSetNames({ namespace, name });
  const scaleCommand = formatShellCommand([
    'kubectl',
    'scale',
    'captmachineset',
    machineSetName,
    '-n',
    namespace,
    `--replicas=${replicaCount}`,
  ]);
  const replicaErrors = createIgnoredUpdateErrors(
    [['spec', 'replicas']],
    "CAPT's RollingUpdate does nothing, so the CaptMachineSet",
    `scale the CaptMachineSet as well: ${scaleCommand}`,
  );
  return [...replicaErrors, ...templateErrors];
}

function getReplicaCount({ spec }: KubeObject): number {
  return Number(getOwnProperty(spec, 'replicas') ?? 1);
}

function getChangedTemplatePaths(oldObject: KubeObject, newObject: KubeObject): Path[] {
  const changes = diffValues(
    getNestedField(oldObject, TEMPLATE_SPEC_PATH),
    getNestedField(newObject, TEMPLATE_SPEC_PATH),
    TEMPLATE_SPEC_PATH,
  );
  return changes.map(({ path }) => path);
}

/** Returns one error for all `changedPaths`, or no error if the list is empty. */
function createIgnoredUpdateErrors(
  changedPaths: Path[],
  messagePrefix: string,
  remediation: string,
): FieldError[] {
  const [firstPath] = changedPaths;
  if (!firstPath) return [];
  const message = `${messagePrefix} will ignore this update of ${formatRedactedPaths(changedPaths)}`;
  return [field.invalid(firstPath, { message, remediation })];
}
