import {
  ALLOW_MISSING_REFERENCE_ANNOTATION,
  DELETE_FOR_MOVE_ANNOTATION,
  hasAllowDeleteAnnotation,
} from '../capt/annotations.ts';
import type { CaptFeatures } from '../capt/features.ts';
import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import type { RequestClient } from '../clients/request-client.ts';
import { EXTENDS_PATH, getParentTemplateName } from '../defaulting/inheritance.ts';
import type { Operation } from '../kube/admission.ts';
import { getAnnotation, isTerminating, type KubeObject, type Resource } from '../kube/objects.ts';
import { getRuleMode } from '../policy/policy.ts';
import type { FieldErrorType } from '../rule-api/field-error.ts';
import type { Finding } from '../rule-api/finding.ts';
import type { RuleCategory, RuleMeta } from '../rule-api/rule.ts';
import {
  downgradePlaceholderFinding,
  missingBaseRule,
  prunedDefaultRule,
} from '../rules/machine-template.ts';
import { applyInUseRule } from '../rules/owned-applies.ts';
import {
  deferredReferenceRule,
  invalidReferenceRule,
  missingReferenceRule,
  relatedMissingReferenceRule,
  unverifiedReferenceRule,
} from '../rules/references.ts';
import type { EvaluationContext } from './context.ts';
import { GARBAGE_COLLECTOR_USERNAMES, NAMESPACE_CONTROLLER_USERNAME, type Requester } from './requester.ts';

export interface ExemptionContext extends Requester, Pick<EvaluationContext, 'policy' | 'isUnrendered'> {
  /** Undefined for a finding that concerns no object. */
  kind?: Resource;
  operation: Operation;
  object: KubeObject;
  client: RequestClient;
  username?: string;
  /** Read only if a finding has a `failureMode`. Undefined if that read fails. */
  features?: CaptFeatures;
  /** The policy validations that `oldObject` also fails. */
  preexistingFailures?: RuleMeta[];
}

interface Exemption {
  appliesTo: (RuleCategory | RuleMeta)[];
  /** If set, restricts the exemption to findings of these types. */
  errorTypes?: FieldErrorType[];
  /** `finding` is undefined when `filterExemptRules` calls this before the rules run. */
  match(context: ExemptionContext, finding?: Finding): boolean | undefined;
  /** `skip` drops the finding, `warn` downgrades it, and a function replaces it. */
  action: 'skip' | 'warn' | ((finding: Finding, context: ExemptionContext) => Finding);
  /** The `downgradeReason` for the action `warn`. */
  reason: string;
}

const WRITE_CATEGORIES: RuleCategory[] = ['content', 'reference', 'access', 'validation'];
const DELETION_CATEGORIES: RuleCategory[] = ['deletionProtection', 'strictDeletionProtection'];

const isMachineTemplate = ({ kind }: ExemptionContext) => kind === MACHINE_TEMPLATE;
const isDenyMode = (rule: RuleMeta, { policy }: ExemptionContext) => getRuleMode(rule, policy) === 'deny';
const hasUnorderedRequests = ({ client }: ExemptionContext) =>
  client.tool !== undefined || client.isToolDryRun === true;

/**
 * Whether a new CaptMachineTemplate may lack inherited fields that the real request will have: in a tool's
 * dry run, or if an unrendered variable affects the name of the parent template.
 */
export function isInheritancePending(context: ExemptionContext): boolean {
  const { operation, object, client, isUnrendered } = context;
  const isProvisional = client.isToolDryRun === true || isUnrendered?.(EXTENDS_PATH) === true;
  return (
    isProvisional &&
    operation !== 'UPDATE' &&
    isMachineTemplate(context) &&
    getParentTemplateName(object, client) !== undefined
  );
}

/** All cases in which a finding is less severe than its rule's mode. They apply in order. */
const EXEMPTIONS: Exemption[] = [
  {
    appliesTo: ['immutability'],
    match: ({ client }) => client.role === 'topology-dry-run',
    action: 'skip',
    reason: "Cluster API's dry run only determines whether to rotate the template",
  },
  {
    appliesTo: WRITE_CATEGORIES,
    match: isInheritancePending,
    action: 'skip',
    reason: 'the real CREATE is validated after inheritance',
  },
  {
    appliesTo: DELETION_CATEGORIES,
    match: ({ isNamespaceTerminating, username }) =>
      isNamespaceTerminating || username === NAMESPACE_CONTROLLER_USERNAME,
    action: 'skip',
    reason: 'the namespace is terminating',
  },
  {
    appliesTo: ['deletionProtection'],
    match: ({ isGarbageCollector, username = '' }) =>
      isGarbageCollector || GARBAGE_COLLECTOR_USERNAMES.includes(username),
    action: 'skip',
    reason: "no user sees a denial of the garbage collector's request",
  },
  {
    appliesTo: DELETION_CATEGORIES,
    match: ({ object }) => isTerminating(object),
    action: 'skip',
    reason: 'the object is already terminating',
  },
  {
    appliesTo: DELETION_CATEGORIES,
    match: ({ object }) => getAnnotation(object, DELETE_FOR_MOVE_ANNOTATION) !== undefined,
    action: 'skip',
    reason: 'clusterctl has moved the object to another management cluster',
  },
  {
    appliesTo: DELETION_CATEGORIES,
    match: ({ object }) => hasAllowDeleteAnnotation(object),
    action: 'skip',
    reason: 'the object has the allow-delete annotation',
  },
  {
    appliesTo: [applyInUseRule],
    match: ({ isCaptController, features }) =>
      isCaptController && features?.vpcApplyDeletionTrigger === 'without-cluster',
    action: 'warn',
    reason: "this CAPT version deletes a CAPTCluster's WorkspaceTemplateApply when its Cluster is missing",
  },
  {
    appliesTo: ['content', ...DELETION_CATEGORIES],
    match: ({ features }, finding) => finding?.failureMode && !features,
    action: 'warn',
    reason: 'the installed CAPT version could not be read',
  },
  {
    appliesTo: ['content', ...DELETION_CATEGORIES],
    match: ({ features }, finding) =>
      finding?.failureMode && features?.inferredFailureModes.includes(finding.failureMode),
    action: 'warn',
    reason: 'this behaviour is only inferred for the installed CAPT version',
  },
  {
    appliesTo: ['content', 'reference'],
    match: isMachineTemplate,
    action: (finding, { object }) => downgradePlaceholderFinding(finding, object),
    reason: "a ClusterClass's patches replace a placeholder",
  },
  {
    appliesTo: [missingReferenceRule, relatedMissingReferenceRule],
    match: (context, finding) =>
      finding && hasUnorderedRequests(context) && isDenyMode(finding.rule, context),
    action: (finding, context) => ({
      ...finding,
      rule: deferredReferenceRule,
      remediation: isDenyMode(deferredReferenceRule, context)
        ? finding.remediation
        : 'no action is needed if the same release or sync creates it',
    }),
    reason: 'the client cannot order its requests',
  },
  {
    appliesTo: ['reference'],
    errorTypes: ['NotFound', 'Unverified'],
    match: ({ object }) => getAnnotation(object, ALLOW_MISSING_REFERENCE_ANNOTATION) === 'true',
    action: 'warn',
    reason: `the object has the annotation ${ALLOW_MISSING_REFERENCE_ANNOTATION}`,
  },
  {
    appliesTo: [missingBaseRule],
    errorTypes: ['NotFound'],
    match: isInheritancePending,
    action: 'warn',
    reason: 'the request is a dry run',
  },
  {
    appliesTo: [unverifiedReferenceRule],
    match: (context) =>
      !isDenyMode(missingReferenceRule, context) ||
      (hasUnorderedRequests(context) && !isDenyMode(deferredReferenceRule, context)),
    action: 'warn',
    reason: 'a missing WorkspaceTemplate would also be allowed',
  },
  {
    appliesTo: [invalidReferenceRule],
    match: (context) => !isMachineTemplate(context) && !isDenyMode(relatedMissingReferenceRule, context),
    action: 'warn',
    reason: 'a missing WorkspaceTemplate would also be allowed',
  },
  {
    // Safe for the category `access`, because the `authorize` webhook still enforces it for these kinds.
    appliesTo: WRITE_CATEGORIES,
    errorTypes: ['Unverified'],
    match: (context) => !isMachineTemplate(context),
    action: 'warn',
    reason: "CAPT's controllers write this kind, and must not depend on the webhook",
  },
  {
    appliesTo: [...DELETION_CATEGORIES, prunedDefaultRule],
    errorTypes: ['Unverified'],
    match: () => true,
    action: 'warn',
    reason: 'this check fails open',
  },
  {
    appliesTo: ['validation'],
    match: ({ preexistingFailures }, finding) => finding && preexistingFailures?.includes(finding.rule),
    action: 'warn',
    reason: 'the stored object also fails this validation',
  },
  {
    appliesTo: ['content', 'reference'],
    match: ({ client }) => client.role === 'restore-tool',
    action: 'warn',
    reason: 'a restore cannot modify the objects that it creates',
  },
  {
    appliesTo: ['content', 'reference'],
    match: ({ client }) => client.role === 'controller',
    action: 'warn',
    reason: 'a CAPT controller created this object',
  },
  {
    // CAPT omits empty fields in its updates, so they can fail a rule that the user's manifest passed.
    appliesTo: ['content', 'reference', 'validation'],
    match: (context) => context.isCaptController && !isMachineTemplate(context),
    action: 'warn',
    reason: "a denial would block CAPT's reconciliation",
  },
];

const { delete: DELETE_SKIP_EXEMPTIONS = [], write: WRITE_SKIP_EXEMPTIONS = [] } = Object.groupBy(
  EXEMPTIONS.filter(({ action, errorTypes }) => action === 'skip' && !errorTypes),
  ({ appliesTo }) => (appliesTo.includes('deletionProtection') ? 'delete' : 'write'),
);

/** Removes the rules whose findings would all be skipped, which avoids their lookups. */
export function filterExemptRules<T extends RuleMeta>(
  rules: readonly T[],
  context: ExemptionContext,
): readonly T[] {
  const candidates = context.operation === 'DELETE' ? DELETE_SKIP_EXEMPTIONS : WRITE_SKIP_EXEMPTIONS;
  const exemptions = candidates.filter((exemption) => exemption.match(context));
  if (exemptions.length === 0) return rules;
  return rules.filter((rule) => !exemptions.some((exemption) => isApplicable(exemption, rule)));
}

export function applyExemptions(findings: Finding[], context: ExemptionContext): Finding[] {
  return findings.flatMap((originalFinding) => {
    let finding = originalFinding;
    for (const exemption of EXEMPTIONS) {
      const { errorTypes, action, reason } = exemption;
      if (!isApplicable(exemption, finding.rule) || errorTypes?.includes(finding.type) === false) continue;
      if (!exemption.match(context, finding)) continue;
      if (action === 'skip') return [];
      if (action === 'warn') finding = { ...finding, downgradeReason: finding.downgradeReason ?? reason };
      else finding = action(finding, context);
    }
    return finding;
  });
}

function isApplicable({ appliesTo }: Exemption, rule: RuleMeta): boolean {
  return appliesTo.includes(rule.category) || appliesTo.includes(rule);
}
