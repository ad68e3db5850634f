import type { CaptKind } from '../capt/kinds.ts';
import { field } from '../rule-api/field-error.ts';
import { createFinding, type Finding } from '../rule-api/finding.ts';
import type { LookupCategory, LookupError } from '../rule-api/lookup-error.ts';
import type { RuleMeta } from '../rule-api/rule.ts';
import type { EnforcementPoint, RuleContext } from '../rule-api/rule-context.ts';
import { uncheckedRule, unverifiedNamespaceRule } from '../rules/evaluation.ts';
import { crossNamespaceReferenceRule, unverifiedReferenceRule } from '../rules/references.ts';
import type { Path } from '../util/json.ts';

const MAX_LISTED_LOOKUPS = 3;

/**
 * Converts the failed lookups to findings. A lookup with a `LookupCategory` gets its own finding, from the
 * rule for that category. All other lookups share one finding from the rule `unchecked`. Whichever rule
 * reports it, every finding has the `FieldErrorType` `Unverified`.
 */
export function createLookupFindings({ kind, reader, enforcementPoint }: RuleContext): Finding[] {
  const { errors } = reader;
  if (errors.length === 0) return [];
  const { templateRefPath = ['spec'] } = kind as Partial<CaptKind>;
  const targetsByCategory: Record<LookupCategory, { rule: RuleMeta; path: Path }> = {
    templateRef: { rule: unverifiedReferenceRule, path: [...templateRefPath, 'name'] },
    access: { rule: crossNamespaceReferenceRule, path: [...templateRefPath, 'namespace'] },
    namespace: { rule: unverifiedNamespaceRule, path: ['metadata', 'namespace'] },
  };
  const findings = errors.flatMap(({ category, message }) => {
    if (!category) return [];
    const { rule, path } = targetsByCategory[category];
    return createFinding(
      rule,
      field.unverified(path, { message: `could not check ${message}`, remediation: 'retry the request' }),
    );
  });
  const uncategorizedErrors = errors.filter(({ category }) => !category);
  if (uncategorizedErrors.length > 0)
    findings.push(createUncheckedFinding(uncategorizedErrors, enforcementPoint));
  return findings;
}

function createUncheckedFinding(errors: LookupError[], enforcementPoint: EnforcementPoint): Finding {
  const ruleIds = [...new Set(errors.flatMap((error) => [...error.ruleIds]))];
  const lookups = errors.slice(0, MAX_LISTED_LOOKUPS).map(({ message }) => message);
  const skippedRules = ruleIds.length > 0 ? `, so these rules did not run: ${ruleIds.join(', ')}` : '';
  const permissionHint =
    enforcementPoint === 'server'
      ? "the webhook lacks an RBAC permission, so ask the administrator to apply this release's ClusterRole"
      : 'request RBAC permission to read that resource';
  return createFinding(
    uncheckedRule,
    field.unverified(['spec'], {
      message: `could not check ${lookups.join(', or ')}${skippedRules}`,
      remediation: errors.some(({ isForbidden }) => isForbidden)
        ? permissionHint
        : 'run "capt-webhook audit" later',
    }),
  );
}
