import jsonPatch from 'fast-json-patch';
import { formatPath } from '../capt/field-path.ts';
import { type AdmissionResult, type DenialStatus, INVALID, toFluxSafeText } from '../engine/index.ts';
import type { AdmissionRequest, AdmissionResponse, Status } from '../kube/admission.ts';
import type { FieldErrorType } from '../rule-api/field-error.ts';
import { type Finding, formatFindingText, formatMessage } from '../rule-api/finding.ts';
import { quoteName } from '../util/text.ts';

const MAX_CAUSES = 20;
const MAX_WARNINGS = 10;
/** If all warnings together exceed 4,096 characters, the API server truncates each to 256. */
const MAX_TOTAL_WARNING_LENGTH = 3500;

const CAUSES_BY_ERROR_TYPE: Record<FieldErrorType, { reason: string; label: string }> = {
  Required: { reason: 'FieldValueRequired', label: 'Required value' },
  Invalid: { reason: 'FieldValueInvalid', label: 'Invalid value' },
  Forbidden: { reason: 'FieldValueForbidden', label: 'Forbidden' },
  NotFound: { reason: 'FieldValueNotFound', label: 'Invalid value' },
  Duplicate: { reason: 'FieldValueDuplicate', label: 'Duplicate value' },
  TooMany: { reason: 'FieldValueTooMany', label: 'Too many' },
  Unverified: { reason: 'InternalError', label: 'Unverified' },
};

const HEADINGS_BY_CODE = { 422: 'is invalid', 403: 'is forbidden', 503: 'could not be checked' };

export function createResponse(
  request: AdmissionRequest,
  { denials, warnings, object, status }: AdmissionResult,
): AdmissionResponse {
  const response: AdmissionResponse = { uid: request.uid, allowed: denials.length === 0 };
  if (warnings.length > 0) response.warnings = formatWarnings(warnings);
  if (status) response.status = createFailureStatus(request, status, denials);
  else if (object && request.object && object !== request.object) {
    const patch = jsonPatch.compare(request.object, object);
    response.patchType = 'JSONPatch';
    response.patch = Buffer.from(JSON.stringify(patch)).toString('base64');
  }
  return response;
}

export function getObjectName({ object, oldObject }: AdmissionRequest): string {
  const metadata = (object ?? oldObject)?.metadata;
  return metadata?.name ?? metadata?.generateName ?? '';
}

/** kubectl prints either `details.causes` or `message`, so both list every denial. */
function createFailureStatus(
  request: AdmissionRequest,
  status: DenialStatus,
  denials: readonly Finding[],
): Status {
  const { group, kind } = request.kind;
  const name = getObjectName(request);
  const causes = createCauses(denials);
  if (status !== INVALID) {
    for (const cause of causes) {
      cause.field = toFluxSafeText(cause.field);
      cause.message = toFluxSafeText(cause.message);
    }
  }
  let message = `${kind} ${quoteName(name)} ${HEADINGS_BY_CODE[status.code]}:`;
  for (const cause of causes) message += `\n* ${cause.field}: ${cause.message}`;
  return {
    status: 'Failure',
    code: status.code,
    reason: status.reason,
    message,
    details: { group, kind, name, causes },
  };
}

function createCauses(denials: readonly Finding[]) {
  const listedDenials = limitDenials(denials);
  const causes = listedDenials.map((finding, index) => {
    const { reason, label } = CAUSES_BY_ERROR_TYPE[finding.type];
    const repeatsRemediation =
      finding.rule.isTransitionRule && listedDenials[index - 1]?.rule === finding.rule;
    const text = repeatsRemediation ? formatMessage(finding) : formatFindingText(finding);
    return { reason, field: formatPath(finding.path), message: `${label}: ${text}` };
  });
  const omittedCount = denials.length - listedDenials.length;
  if (omittedCount > 0)
    causes.push({
      reason: CAUSES_BY_ERROR_TYPE.TooMany.reason,
      field: 'spec',
      message: `and ${omittedCount} more`,
    });
  return causes;
}

/** Divides `MAX_CAUSES` among the rules, so that one rule with many findings cannot hide the others. */
function limitDenials(denials: readonly Finding[]): readonly Finding[] {
  if (denials.length <= MAX_CAUSES) return denials;
  const ruleGroups = [...Map.groupBy(denials, ({ rule }) => rule).values()];
  const maxPerRule = Math.max(1, Math.floor(MAX_CAUSES / ruleGroups.length));
  return ruleGroups.flatMap((findings) => findings.slice(0, maxPerRule)).slice(0, MAX_CAUSES);
}

function formatWarnings(warnings: readonly Finding[]): string[] {
  const lines: string[] = [];
  let totalLength = 0;
  for (const finding of warnings.slice(0, MAX_WARNINGS)) {
    const line = `${formatPath(finding.path)}: ${formatFindingText(finding)}`;
    totalLength += line.length;
    if (totalLength > MAX_TOTAL_WARNING_LENGTH) break;
    lines.push(line);
  }
  if (lines.length < warnings.length) lines.push(`and ${warnings.length - lines.length} more warnings`);
  return lines;
}
