import type { FieldError } from './field-error.ts';
import type { RuleMeta } from './rule.ts';

/** A field error and the rule that reported it. */
export interface Finding extends FieldError {
  rule: RuleMeta;
  /**
   * Set if the finding applies to an operation that the input only implies: the CREATE that
   * `kubectl apply --force` would send, or the DELETE of a removed manifest.
   */
  impliedOperation?: 'recreate' | 'remove';
}

export interface ValidationResult {
  denials: readonly Finding[];
  warnings: readonly Finding[];
}

/** The result of an evaluation without findings. */
export const ALLOWED: ValidationResult = { denials: [], warnings: [] };

export function createFinding(rule: RuleMeta, error: FieldError): Finding {
  return { rule, ...error };
}

const MESSAGE_PREFIXES = {
  recreate: 'if recreated without the previously defaulted fields: ',
  remove: 'the manifest is removed, but ',
};

export function formatMessage({ message, impliedOperation }: Finding): string {
  return impliedOperation ? MESSAGE_PREFIXES[impliedOperation] + message : message;
}

export function formatRemediation({ remediation, overrideHint = '' }: Finding): string {
  return remediation + overrideHint;
}

export function formatFindingText(finding: Finding): string {
  return joinMessageParts(formatMessage(finding), formatRemediation(finding), finding.downgradeReason);
}

export function joinMessageParts(message: string, remediation: string, downgradeReason?: string): string {
  const downgradeText = downgradeReason ? ` (not denied, because ${downgradeReason})` : '';
  return message + (remediation && `; ${remediation}`) + downgradeText;
}
