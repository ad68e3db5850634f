import { type CaptKind, MACHINE_TEMPLATE } from '../capt/kinds.ts';
import type { IdentifiedWriteRequest } from '../clients/request-client.ts';
import { getParentTemplateName } from '../defaulting/inheritance.ts';
import { defaultNewTemplate, defaultUpdatedTemplate } from '../defaulting/machine-template.ts';
import { withDefaultedReference } from '../defaulting/reference-namespace.ts';
import type { KubeObject } from '../kube/objects.ts';
import { withRequiredFields } from '../kube/required-fields.ts';
import { ALLOWED, createFinding } from '../rule-api/finding.ts';
import { missingBaseRule } from '../rules/machine-template.ts';
import type { EvaluationContext } from './context.ts';
import type { AdmissionResult } from './denial-status.ts';
import { isInheritancePending } from './exemptions.ts';
import { findParentTemplate } from './parent-template.ts';
import { buildPolicyInput } from './policy-validations.ts';
import { RuleEvaluator } from './rule-evaluator.ts';

/**
 * The `mutate` phase. Defaults the reference's namespace and, for a CaptMachineTemplate, applies
 * inheritance and the policy's defaults.
 */
export function runMutatePhase(
  kind: CaptKind,
  request: IdentifiedWriteRequest,
  context: EvaluationContext,
): AdmissionResult | Promise<AdmissionResult> {
  if (kind !== MACHINE_TEMPLATE) return { ...ALLOWED, object: withDefaultedReference(kind, request) };
  if (request.oldObject) return { ...ALLOWED, object: defaultUpdatedTemplate(request, request.oldObject) };
  const parentName = getParentTemplateName(request.object, request.client);
  if (parentName === undefined && context.policy.defaults.length === 0)
    return { ...ALLOWED, object: withDefaultedReference(kind, request) };
  return mutateNewTemplate(request, parentName, context);
}

/**
 * Defaults a new CaptMachineTemplate. A missing parent template is denied in this phase, because the
 * subsequent schema validation would report only the missing fields.
 */
async function mutateNewTemplate(
  request: IdentifiedWriteRequest,
  parentName: string | undefined,
  context: EvaluationContext,
): Promise<AdmissionResult> {
  const { reader, policy, deadline = Infinity } = context;
  const evaluator = new RuleEvaluator(MACHINE_TEMPLATE, request, context);
  const { parentTemplate, error } =
    parentName === undefined ? {} : await findParentTemplate(parentName, evaluator);
  const parentFindings = error ? [createFinding(missingBaseRule, error)] : [];

  if (error?.type === 'NotFound' && isInheritancePending(evaluator.exemptionContext)) {
    // Placeholder values let the dry run pass schema validation.
    const schema = await reader.getSchema(request.kind, deadline);
    const object =
      schema.state === 'found' ? (withRequiredFields(request.object, schema.value) as KubeObject) : undefined;
    return { ...(await evaluator.buildResult(parentFindings)), object };
  }

  const { defaults } = policy;
  const schema = defaults.length > 0 ? await reader.getSchema(request.kind, deadline) : undefined;
  const input = defaults.length > 0 ? await buildPolicyInput(evaluator.ruleContext, policy) : request;
  const { object, findings } = defaultNewTemplate(input, { parentTemplate, schema, defaults });
  return { ...(await evaluator.buildResult([...parentFindings, ...findings])), object };
}
