import { getAcknowledgedRuleIds } from '../capt/annotations.ts';
import type { KubeObject } from '../kube/objects.ts';
import { getRuleMode, type Policy } from '../policy/policy.ts';
import { ALLOWED, type Finding, type ValidationResult } from '../rule-api/finding.ts';

/** Splits `findings` into denials and warnings by rule mode, and drops the acknowledged warnings. */
export function applyModes(
  findings: readonly Finding[],
  object: KubeObject,
  policy: Policy,
): ValidationResult {
  if (findings.length === 0) return ALLOWED;
  const acknowledgedRuleIds = getAcknowledgedRuleIds(object);
  const denials: Finding[] = [];
  const warnings: Finding[] = [];
  for (const finding of findings) {
    const { rule } = finding;
    const mode = getRuleMode(rule, policy);
    const isAcknowledged = rule.category !== 'validation' && acknowledgedRuleIds.includes(rule.id);
    if (mode === 'deny' && !finding.downgradeReason) denials.push(finding);
    else if (mode !== 'off' && !isAcknowledged) {
      const downgradeReason = mode === 'deny' ? finding.downgradeReason : undefined;
      warnings.push({ ...finding, downgradeReason, overrideHint: undefined });
    }
  }
  return { denials, warnings };
}
