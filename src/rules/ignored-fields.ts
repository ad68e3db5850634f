import { EXISTING_VPC_ID_PATH } from '../capt/applies.ts';
import { isEmptyValue } from '../capt/changes.ts';
import { getClusterName } from '../capt/clusters.ts';
import { buildDesiredApplies, ENDPOINT_ACCESS_PATH, getVariableValue } from '../capt/desired-applies.ts';
import { formatPath } from '../capt/field-path.ts';
import { CAPT_CLUSTER, type CaptKind, CONTROL_PLANE } from '../capt/kinds.ts';
import { substituteVariables } from '../capt/template-variables.ts';
import type { KubeObject } from '../kube/objects.ts';
import { field } from '../rule-api/field-error.ts';
import {
  DUMMY_IDENTIFIER,
  getInstalledFeatures,
  isVariableUsed,
  resolveApply,
  type ResolvedApply,
  resolveDesiredApply,
} from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedField, getNestedString, type Path } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import { createExampleControlPlane, createExamples, SPOT_TEMPLATES } from './examples.ts';

interface IgnoredField {
  path: Path;
  /** Printed after "because". */
  reason: string;
}

const UNIMPLEMENTED_FIELD_PATHS = [
  [...ENDPOINT_ACCESS_PATH, 'publicCIDRs'],
  ['spec', 'controlPlaneConfig', 'addons'],
];

export const ignoredFieldRule = createRule({
  id: 'ignored-field',
  mode: 'warn',
  kinds: [CONTROL_PLANE, CAPT_CLUSTER],
  description:
    'A field is set but has no effect. CAPT never reads `publicCIDRs` or `addons`. The field `endpointAccess` applies only if the WorkspaceTemplate uses `${endpoint_public_access}` and `${endpoint_private_access}`. CAPT never passes `existingVpcId` to Terraform, so a control plane whose template reads the outputs of a CAPT-managed VPC waits indefinitely.',
  examples: createExamples(
    createExampleControlPlane({
      controlPlaneConfig: { region: 'eu-west-1', endpointAccess: { public: false } },
    }),
    createExampleControlPlane(),
    { objects: SPOT_TEMPLATES },
  ),
  async validate(context) {
    const { kind, object } = context;
    const ignoredFields = await (kind === CONTROL_PLANE
      ? findIgnoredControlPlaneFields(context)
      : findIgnoredClusterFields(context));
    const firstPath = ignoredFields[0]?.path;
    if (!firstPath) return [];

    const fieldsByReason = Map.groupBy(ignoredFields, ({ reason }) => reason);
    const clauses = Array.from(
      fieldsByReason,
      ([reason, fields]) =>
        `${fields.map(formatFieldName).join(' and ')} will have no effect, because ${reason}`,
    );
    // For a CAPTControlPlane, `existingVpcId` is a field of the CAPTCluster.
    const isFieldOfObject = getNestedField(object, firstPath) !== undefined;
    return [
      field.invalid(isFieldOfObject ? firstPath : context.referencePath, {
        message: clauses.join('; '),
        remediation: 'configure the setting in the WorkspaceTemplate',
        fingerprint: JSON.stringify(ignoredFields.map(({ path }) => [path, getNestedField(object, path)])),
      }),
    ];
  },
});

/** Omits the prefix `spec` or `spec.controlPlaneConfig`. */
function formatFieldName({ path }: IgnoredField): string {
  return formatPath(path.slice(Math.min(2, path.length - 1)));
}

async function findIgnoredControlPlaneFields(context: RuleContext<CaptKind>): Promise<IgnoredField[]> {
  const { object, namespace, name, reader } = context;
  const ignoredFields = UNIMPLEMENTED_FIELD_PATHS.filter(
    (path) => !isEmptyValue(getNestedField(object, path)),
  ).map((path): IgnoredField => ({ path, reason: 'CAPT does not implement it' }));
  const resolvedApply = await resolveApply(context);
  if (!resolvedApply) return ignoredFields;
  ignoredFields.push(...findIgnoredEndpointFields(object, resolvedApply));

  const reason = await describeManagedVpcDependency(object, resolvedApply, context);
  if (!reason) return ignoredFields;
  // If a CAPTCluster owns the VPC's WorkspaceTemplateApply, CAPT manages the VPC. The cache can serve this lookup.
  const vpcOwners = await reader.listApplyOwners({ namespace, name: `${name}-vpc` });
  if (vpcOwners.length > 0) return ignoredFields;

  const captCluster = await reader.getObject(CAPT_CLUSTER, { namespace, name });
  if (getNestedString(captCluster, EXISTING_VPC_ID_PATH))
    ignoredFields.push({ path: EXISTING_VPC_ID_PATH, reason });
  return ignoredFields;
}

function findIgnoredEndpointFields(
  controlPlane: KubeObject,
  { desiredApply, templateSummary }: ResolvedApply,
): IgnoredField[] {
  const unusedFields = ['public', 'private']
    .map((accessType) => ({
      path: [...ENDPOINT_ACCESS_PATH, accessType],
      variableName: `endpoint_${accessType}_access`,
    }))
    .filter(
      ({ path, variableName }) =>
        getNestedField(controlPlane, path) !== undefined && !isVariableUsed(variableName, templateSummary),
    );
  if (unusedFields.length === 0) return [];
  const variableList = unusedFields.map(({ variableName }) => `\${${variableName}}`).join(' or ');
  const reason = `WorkspaceTemplate ${quoteName(desiredApply.templateRef.name)} does not use ${variableList}`;
  return unusedFields.map(({ path }) => ({ path, reason }));
}

/**
 * `check` and `audit` report an ignored `existingVpcId` on the CAPTControlPlane. The webhook reports it
 * on whichever of the two objects is admitted second.
 */
async function findIgnoredClusterFields(context: RuleContext<CaptKind>): Promise<IgnoredField[]> {
  const { object, namespace, name, reader, enforcementPoint } = context;
  if (!getNestedString(object, EXISTING_VPC_ID_PATH)) return [];

  const features = await getInstalledFeatures(reader);
  if (features.requiresManagedVpc) {
    const reason = `a control plane of CAPT ${features.captVersion} appears to always wait for a VPC that CAPT creates`;
    return [{ path: EXISTING_VPC_ID_PATH, reason }];
  }
  if (enforcementPoint !== 'server') return [];

  const controlPlane = await reader.getObject(CONTROL_PLANE, { namespace, name });
  if (!controlPlane) return [];
  const [desiredApply] = buildDesiredApplies(CONTROL_PLANE, controlPlane, namespace, features);
  const resolvedApply = desiredApply && (await resolveDesiredApply(desiredApply, context));
  if (!resolvedApply) return [];

  const reason = await describeManagedVpcDependency(controlPlane, resolvedApply, context);
  return reason ? [{ path: EXISTING_VPC_ID_PATH, reason }] : [];
}

/** Returns undefined unless the control plane's template reads the VPC's output Secret, which is named after the VPC's Workspace. */
async function describeManagedVpcDependency(
  controlPlane: KubeObject,
  { desiredApply, templateSummary }: ResolvedApply,
  { reader, enforcementPoint }: RuleContext,
): Promise<string | undefined> {
  if (templateSummary.varFileSecrets.length === 0) return undefined;

  const vpcWorkspaceName = `${getClusterName(controlPlane, await getInstalledFeatures(reader))}-vpc`;
  for (const { namespace, name: nameTemplate } of templateSummary.varFileSecrets) {
    const name = substituteVariables(nameTemplate, (variableName) =>
      getVariableValue(desiredApply, variableName, DUMMY_IDENTIFIER),
    );
    if (!name.startsWith(vpcWorkspaceName)) continue;
    // A user may have created the Secret manually. The webhook has no permission to read Secrets.
    if (enforcementPoint !== 'server' && (await reader.hasSecret({ namespace, name }).catch(() => false)))
      continue;
    return `WorkspaceTemplate ${quoteName(desiredApply.templateRef.name)} waits for the Secret ${quoteName(name)}, which only a VPC created by CAPT writes`;
  }
  return undefined;
}
