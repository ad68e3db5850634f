import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { NODE_GROUP_PATH } from '../capt/node-group.ts';
import { INTERACTIVE_USER } from '../clients/request-client.ts';
import { simulateCreateOrUpdate, simulateDelete } from '../kube/admission.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { getRuleMode, type Policy } from '../policy/policy.ts';
import { SnapshotReader } from '../readers/snapshot-reader.ts';
import type { FieldError } from '../rule-api/field-error.ts';
import { createFinding, type Finding, type ValidationResult } from '../rule-api/finding.ts';
import { RequestReader } from '../rule-api/request-reader.ts';
import type { ResourceReader } from '../rule-api/resource-reader.ts';
import type { Rule, RuleMeta } from '../rule-api/rule.ts';
import { RuleContext } from '../rule-api/rule-context.ts';
import { NODE_RULES } from '../rules/index.ts';
import { downgradePlaceholderFinding } from '../rules/machine-template.ts';
import { invalidReferenceRule } from '../rules/references.ts';
import { type JsonRecord, withNestedField } from '../util/json.ts';
import type { EvaluationContext } from './context.ts';
import type { AdmissionResult } from './denial-status.ts';
import { evaluateRequest, type Phase } from './evaluate-request.ts';
import { applyExemptions } from './exemptions.ts';
import { applyModes } from './modes.ts';
import { RuleEvaluator } from './rule-evaluator.ts';
import { getWriteRules } from './validate.ts';

// Entry points for callers that have an object but no admission request. Each evaluates the object as
// if an interactive user had sent it.

/** Evaluates `kubectl apply` of a manifest: an UPDATE if `oldObject` is set, and otherwise a CREATE. */
export function evaluateManifest(
  { resource, object, oldObject }: { resource: Resource; object: KubeObject; oldObject?: KubeObject },
  context: EvaluationContext,
  phases?: readonly Phase[],
): Promise<AdmissionResult> {
  return evaluateRequest(simulateCreateOrUpdate(resource, object, oldObject), context, phases);
}

/** Evaluates the DELETE that follows from the removal of a manifest. */
export async function evaluateRemoval(
  resource: Resource,
  object: KubeObject,
  context: EvaluationContext,
): Promise<ValidationResult> {
  const { denials, warnings } = await evaluateRequest(simulateDelete(resource, object), context);
  const toRemovalFinding = (finding: Finding): Finding => ({ ...finding, impliedOperation: 'remove' });
  return { denials: denials.map(toRemovalFinding), warnings: warnings.map(toRemovalFinding) };
}

/**
 * Validates a stored object as a CREATE. The API server has already defaulted it and validated its
 * schema. `isComplete` is false if any lookup failed.
 */
export async function evaluateStoredObject(
  resource: Resource,
  object: KubeObject,
  { reader, policy }: Pick<EvaluationContext, 'reader' | 'policy'>,
  includeRule: (rule: Rule) => boolean = () => true,
): Promise<ValidationResult & { isComplete: boolean }> {
  const request = { ...simulateCreateOrUpdate(resource, object), client: INTERACTIVE_USER };
  const evaluator = new RuleEvaluator(resource, request, { reader, policy, enforcementPoint: 'audit' });
  const rules = getWriteRules(resource).filter(includeRule);
  const result = await evaluator.evaluate(rules, { includePolicyValidations: true });
  return { ...result, isComplete: evaluator.ruleContext.reader.errors.length === 0 };
}

/** Applies exemptions, modes and acknowledgements to `errors` that a command or controller has detected. */
export function evaluateErrors(
  rule: RuleMeta,
  errors: FieldError[],
  policy: Policy,
  { resource, object = { metadata: {} } }: { resource?: Resource; object?: KubeObject } = {},
): ValidationResult {
  const findings = applyExemptions(
    errors.map((error) => createFinding(rule, error)),
    { kind: resource, operation: 'CREATE', object, client: INTERACTIVE_USER, policy },
  );
  return applyModes(findings, object, policy);
}

/** Returns the denials that every CaptMachineTemplate would get from a policy default with these `fields`. */
export function evaluatePolicyDefault(fields: JsonRecord, modes: Policy['modes']): Finding[] {
  const nodeGroup = {
    ...fields,
    workspaceTemplateRef: { name: 'any', ...(fields.workspaceTemplateRef as object) },
  };
  const template = withNestedField<KubeObject>(
    { metadata: { namespace: 'any' } },
    NODE_GROUP_PATH,
    nodeGroup,
  );
  const context = createRuleContext(MACHINE_TEMPLATE, template, new SnapshotReader());
  // These rules need no lookup, so they are synchronous.
  return [invalidReferenceRule, ...NODE_RULES]
    .flatMap((rule) =>
      ((rule.validate?.(context) ?? []) as FieldError[]).map((error) => createFinding(rule, error)),
    )
    .map((finding) => downgradePlaceholderFinding(finding, template))
    .filter(({ rule }) => getRuleMode(rule, { modes }) === 'deny');
}

/** Creates a context for calling the resolvers of `rule-api` outside a rule, as `plan` does. */
export function createRuleContext<Kind extends Resource>(
  kind: Kind,
  object: KubeObject,
  reader: ResourceReader,
): RuleContext<Kind> {
  const request = { ...simulateCreateOrUpdate(kind, object), client: INTERACTIVE_USER };
  return new RuleContext(kind, request, {
    reader: new RequestReader(reader, Infinity),
    enforcementPoint: 'check',
    accessMode: 'off',
  });
}
