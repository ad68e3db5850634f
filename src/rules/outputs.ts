import type { DesiredApply } from '../capt/desired-applies.ts';
import type { CaptFeatures } from '../capt/features.ts';
import { CAPT_CLUSTER, type CaptKind, CONTROL_PLANE } from '../capt/kinds.ts';
import { getObjectKey } from '../kube/objects.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import {
  getInstalledFeatures,
  getRenderedModule,
  resolveApply,
  type ResolvedApply,
  resolveImplicitApplies,
  resolveProviderConfig,
} from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { ModuleDeclarations } from '../terraform/module-summary.ts';
import { findClosestMatch } from '../util/closest-match.ts';
import { quote, quoteName } from '../util/text.ts';
import {
  createExampleCaptCluster,
  createExamples,
  createExampleWorkspaceTemplate,
  createRef,
} from './examples.ts';

interface RequiredOutput {
  name: string;
  /** If false, CAPT reads the output from the Workspace's status, which omits sensitive outputs. */
  mayBeSensitive?: boolean;
  consequence: string;
}

export const missingOutputRule = createRule({
  id: 'missing-output',
  mode: 'warn',
  kinds: [CAPT_CLUSTER, CONTROL_PLANE],
  description:
    'An output that CAPT reads is missing from the module or marked as sensitive, so reconciliation blocks after provisioning. A VPC requires `vpc_id`. On CAPT 0.3, a control plane requires `cluster_endpoint` and `cluster_certificate_authority_data`. Its implicit templates require `kubeconfig`, `role_exists` and `role_arn`. Only the CA data and the kubeconfig may be sensitive.',
  examples: createExamples(
    createExampleCaptCluster({ vpcTemplateRef: createRef('net') }),
    createExampleCaptCluster(),
    {
      objects: [
        createExampleWorkspaceTemplate('net', { module: 'output "id" { value = aws_vpc.main.id }\n' }),
      ],
    },
  ),
  async validate(context) {
    const features = await getInstalledFeatures(context.reader);
    const mainApply = await resolveApply(context);
    if (!mainApply) return [];

    const errors: FieldError[] = [];
    for (const resolvedApply of [mainApply, ...(await resolveImplicitApplies(context))]) {
      const module = await getRenderedModule(resolvedApply, context);
      if (module?.state !== 'valid') continue;
      for (const requiredOutput of getRequiredOutputs(
        context.kind,
        resolvedApply.desiredApply,
        module,
        features,
      )) {
        const error = await validateOutput(requiredOutput, module, resolvedApply, context);
        if (error) errors.push(error);
      }
    }
    return errors;
  },
});

function getRequiredOutputs(
  kind: CaptKind,
  { role }: DesiredApply,
  module: ModuleDeclarations,
  features: CaptFeatures,
): RequiredOutput[] {
  if (kind === CAPT_CLUSTER) return [{ name: 'vpc_id', consequence: 'the cluster will never be ready' }];
  switch (role) {
    case 'kubeconfig':
      return [{ name: 'kubeconfig', mayBeSensitive: true, consequence: 'the kubeconfig will be empty' }];
    case 'spot-check':
      return [{ name: 'role_exists', consequence: 'CAPT will always try to create the Spot role' }];
    case 'spot-create':
      // CAPT reads `role_arn` only if the Workspace's status has at least one output.
      if (module.outputs.every(({ isSensitive }) => isSensitive)) return [];
      return [{ name: 'role_arn', consequence: 'the control plane will fail once it creates the Spot role' }];
    case 'main':
      if (!features.requiresEndpointOutputs) return [];
      return [
        { name: 'cluster_endpoint', consequence: 'the control plane will have no endpoint' },
        {
          name: 'cluster_certificate_authority_data',
          mayBeSensitive: true,
          consequence: 'CAPT will not create a kubeconfig',
        },
      ];
  }
}

async function validateOutput(
  { name, mayBeSensitive, consequence }: RequiredOutput,
  module: ModuleDeclarations,
  { desiredApply: { templateRef }, templateSummary }: ResolvedApply,
  context: RuleContext,
): Promise<FieldError | undefined> {
  const declaredOutput = module.outputs.find((output) => output.name === name);
  if (declaredOutput && (mayBeSensitive || !declaredOutput.isSensitive)) return undefined;
  if (!(await context.canReadTemplate(templateRef))) return undefined;

  const createError = (violation: string, remediation: string) =>
    field.invalid(context.referencePath, {
      message: `WorkspaceTemplate ${quoteName(templateRef.name)} ${violation}, so ${consequence}`,
      remediation,
      fingerprint: `${getObjectKey(templateRef)} ${name}`,
    });
  if (declaredOutput) {
    return createError(
      `marks the output "${name}" as sensitive`,
      'remove "sensitive", because CAPT cannot read this output otherwise',
    );
  }

  const providerConfig = await resolveProviderConfig(templateSummary.providerConfigName, context.reader);
  if (providerConfig?.declaredNames.includes(name)) return undefined;

  const outputNames = module.outputs.map((output) => output.name);
  const similarName = findClosestMatch(name, outputNames);
  return createError(
    `has no output "${name}"`,
    similarName ? `rename ${quote(similarName)}` : 'add the output',
  );
}
