import type { Logger } from 'pino';
import { formatPath } from '../capt/field-path.ts';
import type { AdmissionRequest } from '../kube/admission.ts';
import type { ValidationResult } from '../rule-api/finding.ts';
import { truncate } from '../util/text.ts';
import { getObjectName } from '../webhooks/response.ts';
import { getUniqueRuleIds } from './metrics.ts';

const MAX_LOGGED_NAME_LENGTH = 253;

/**
 * Logs a denied request at level `info` and an allowed request at `debug`, with rule ids but no field
 * values.
 */
export function logDecision(
  log: Logger,
  request: AdmissionRequest,
  { denials, warnings }: ValidationResult,
): void {
  const findings = denials.length > 0 ? denials : warnings;
  // Admission warnings reach only the requesting user, but only the administrator can fix a policy error.
  for (const { rule, path, message } of findings) {
    if (rule.isForAdministrator) log.warn({ rule: rule.id, field: formatPath(path) }, message);
  }
  const level = denials.length > 0 ? 'info' : 'debug';
  if (!log.isLevelEnabled(level)) return;
  const logFields = {
    uid: request.uid,
    user: truncate(request.userInfo?.username ?? '', MAX_LOGGED_NAME_LENGTH),
    operation: request.operation,
    kind: request.kind.kind,
    namespace: request.namespace,
    name: truncate(getObjectName(request), MAX_LOGGED_NAME_LENGTH),
    dryRun: request.dryRun,
    rules: getUniqueRuleIds(findings),
  };
  log[level](logFields, denials.length > 0 ? 'denied' : 'admitted');
}
