import { type CaptKind, REPLICATED_KINDS, VALIDATED_KINDS } from '../capt/kinds.ts';
import type { WithClient, IdentifiedWriteRequest } from '../clients/request-client.ts';
import { type AdmissionRequest, simulateCreateOrUpdate } from '../kube/admission.ts';
import { getNamespacedName, type Resource } from '../kube/objects.ts';
import { ALLOWED, type ValidationResult } from '../rule-api/finding.ts';
import { isDeletionRule, type Rule } from '../rule-api/rule.ts';
import { RULES } from '../rules/index.ts';
import { crossNamespaceReferenceRule } from '../rules/references.ts';
import { getOwnProperty, withNestedField } from '../util/json.ts';
import type { EvaluationContext } from './context.ts';
import { RuleEvaluator } from './rule-evaluator.ts';

const WRITE_RULES_BY_KIND = groupRulesByKind(RULES.filter((rule) => !isDeletionRule(rule)));
const DELETION_RULES_BY_KIND = groupRulesByKind(RULES.filter(isDeletionRule));

/** Returns the rules that validate a CREATE or UPDATE of `kind`. */
export function getWriteRules(kind: Resource): Rule[] {
  return WRITE_RULES_BY_KIND.get(kind) ?? [];
}

/**
 * The `validate` phase. Runs the deletion rules on a DELETE, and the other rules and the policy's
 * validations on a CREATE or UPDATE.
 */
export function runValidatePhase(
  kind: Resource,
  request: AdmissionRequest & WithClient,
  context: EvaluationContext,
): ValidationResult | Promise<ValidationResult> {
  const { operation, subResource } = request;
  if (subResource) {
    const isScale =
      subResource === 'scale' && operation === 'UPDATE' && REPLICATED_KINDS.includes(kind as CaptKind);
    return isScale ? validateScale(kind, request as IdentifiedWriteRequest, context) : ALLOWED;
  }
  if (operation === 'CONNECT') return ALLOWED;
  const evaluator = new RuleEvaluator(kind, request, context);
  return operation === 'DELETE'
    ? evaluator.evaluate(DELETION_RULES_BY_KIND.get(kind) ?? [])
    : evaluator.evaluate(getWriteRules(kind), { includePolicyValidations: true });
}

/**
 * The `authorize` phase. The API server calls it only if the match condition `lacks-access` has found that
 * the requester may not get the referenced WorkspaceTemplate.
 */
export function runAuthorizePhase(
  kind: CaptKind,
  request: IdentifiedWriteRequest,
  context: EvaluationContext,
): Promise<ValidationResult> {
  return new RuleEvaluator(kind, request, context, { isAccessDenied: true }).evaluate([
    crossNamespaceReferenceRule,
  ]);
}

/** A Scale contains only `replicas`, so it is validated as the equivalent UPDATE of the stored object. */
async function validateScale(
  kind: Resource,
  request: IdentifiedWriteRequest,
  context: EvaluationContext,
): Promise<ValidationResult> {
  const evaluator = new RuleEvaluator(kind, request, context);
  const { reader } = evaluator.ruleContext;
  const oldObject = await reader
    .getObject(kind, getNamespacedName(request.object))
    .catch((error: unknown) => reader.recordError(error));
  if (!oldObject) return evaluator.buildResult([]);
  const replicas = getOwnProperty(request.object.spec, 'replicas') ?? 0;
  const object = withNestedField(oldObject, ['spec', 'replicas'], replicas);
  const updateRequest = { ...request, kind: simulateCreateOrUpdate(kind, oldObject).kind, object, oldObject };
  return new RuleEvaluator(kind, updateRequest, context).evaluate(getWriteRules(kind), {
    includePolicyValidations: true,
  });
}

function groupRulesByKind(rules: Rule[]): Map<Resource, Rule[]> {
  return new Map(
    VALIDATED_KINDS.map((kind) => [kind, rules.filter((rule) => rule.validate && rule.kinds.includes(kind))]),
  );
}
