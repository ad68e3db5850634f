import { setTimeout as sleep } from 'node:timers/promises';
import { formatPath } from '../capt/field-path.ts';
import { PROVISIONING_KINDS } from '../capt/kinds.ts';
import { getTemplateRef } from '../capt/references.ts';
import { evaluateStoredObject, type EvaluationContext } from '../engine/index.ts';
import type { KubeObject, Resource } from '../kube/objects.ts';
import { getRuleMode } from '../policy/policy.ts';
import { type Finding, formatFindingText } from '../rule-api/finding.ts';
import type { RuleMeta } from '../rule-api/rule.ts';
import { missingImpliedTemplateRule } from '../rules/missing-templates.ts';
import {
  missingReferenceRule,
  relatedMissingReferenceRule,
  terminatingReferenceRule,
} from '../rules/references.ts';
import { workspaceDriftRule } from '../rules/workspace-drift.ts';
import { pluralize } from '../util/text.ts';

/** Covers the interval between CAPT's CREATE of a Workspace and its update of `status.applied`. */
const STATUS_UPDATE_DELAY_MS = 1000;

/**
 * The rules that a scan omits, because they concern the existence of a WorkspaceTemplate. The reconciler
 * reports a dangling reference separately, after a grace period.
 */
const TEMPLATE_EXISTENCE_RULES: RuleMeta[] = [
  missingReferenceRule,
  relatedMissingReferenceRule,
  terminatingReferenceRule,
  missingImpliedTemplateRule,
];

export interface ScanResult {
  /** Why a CREATE of the object would be denied. */
  denialMessage: string | undefined;
  driftMessage: string | undefined;
  /** False if a lookup failed. */
  isComplete: boolean;
}

/**
 * Evaluates the stored `object` against the rules in `deny` mode and `workspace-drift`. If a lookup fails,
 * keeps the messages of `previousResult`, because an incomplete scan cannot show that they are resolved.
 */
export async function scanObject(
  resource: Resource,
  object: KubeObject,
  context: Pick<EvaluationContext, 'reader' | 'policy'>,
  previousResult?: ScanResult,
): Promise<ScanResult> {
  const includeRule = (rule: RuleMeta) =>
    rule === workspaceDriftRule ||
    (getRuleMode(rule, context.policy) === 'deny' && !TEMPLATE_EXISTENCE_RULES.includes(rule));
  let result = await evaluateStoredObject(resource, object, context, includeRule);
  const hasOrphanedWorkspace = result.denials.some(({ failureMode }) => failureMode === 'leftover-workspace');
  if (hasOrphanedWorkspace && !previousResult?.denialMessage) {
    await sleep(STATUS_UPDATE_DELAY_MS);
    result = await evaluateStoredObject(resource, object, context, includeRule);
  }
  const { denials, warnings, isComplete } = result;
  const unverifiedFinding = denials.find(({ type }) => type === 'Unverified');
  if (unverifiedFinding) throw new Error(unverifiedFinding.message);

  const shouldRedact = usesOtherNamespaceTemplate(resource, object);
  const redactText = (finding: Finding, text: string) =>
    shouldRedact ? `${finding.rule.id}; run "capt-webhook audit" for details` : text;
  const [firstDenial, ...otherDenials] = denials.filter(({ rule }) => rule !== workspaceDriftRule);
  const suffix = otherDenials.length > 0 ? ` (and ${pluralize(otherDenials.length, 'other error')})` : '';
  const driftMessages = [...denials, ...warnings]
    .filter(({ rule }) => rule === workspaceDriftRule)
    .map((finding) => redactText(finding, formatFindingText(finding)));
  const fallbackResult = isComplete ? undefined : previousResult;
  return {
    denialMessage: firstDenial
      ? redactText(firstDenial, `${formatPath(firstDenial.path)}: ${firstDenial.message}`) + suffix
      : fallbackResult?.denialMessage,
    driftMessage: driftMessages.length > 0 ? driftMessages.join('. ') : fallbackResult?.driftMessage,
    isComplete,
  };
}

/** A user who can read the object's Events may have no access to a WorkspaceTemplate in another namespace. */
function usesOtherNamespaceTemplate(resource: Resource, object: KubeObject): boolean {
  const kind = PROVISIONING_KINDS.find((provisioningKind) => provisioningKind === resource);
  const { namespace = '' } = object.metadata;
  const templateRef = kind && getTemplateRef(kind, object, namespace);
  return templateRef !== undefined && templateRef.namespace !== namespace;
}
