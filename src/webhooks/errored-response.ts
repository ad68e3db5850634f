import type { AdmissionResponse } from '../kube/admission.ts';
import { getRuleMode, type Policy } from '../policy/policy.ts';
import { crossNamespaceReferenceRule } from '../rules/references.ts';
import type { WebhookDefinition } from './definitions.ts';

// A request that cannot be evaluated still gets an AdmissionResponse. With an HTTP error, the API server
// would disclose the secret path to the client, or allow the request silently under `failurePolicy: Ignore`.

export interface EvaluationFailure {
  reason: string;
  /** The status code if the request is denied. Clients retry a 429 automatically. */
  code: 413 | 429 | 500;
}

const STATUS_REASONS = { 413: 'RequestEntityTooLarge', 429: 'TooManyRequests', 500: 'InternalError' };
const REMEDIATIONS = {
  413: 'reduce the size of the object',
  429: 'retry the request',
  500: "see the webhook's log",
};

// The API server serializes these fields before the objects, and escapes any quote in a name.
const UID_PATTERN = /"request"\s*:\s*\{\s*"uid"\s*:\s*"([\w-]{1,128})"/;
const OPERATION_PATTERN = /"operation"\s*:\s*"(\w+)"/;

/** Returns undefined if `bodyPrefix` is not the beginning of an AdmissionReview. */
export function createErroredResponse(
  bodyPrefix: string,
  webhook: WebhookDefinition,
  { reason, code }: EvaluationFailure,
  policy: Policy,
): AdmissionResponse | undefined {
  const uid = UID_PATTERN.exec(bodyPrefix)?.[1];
  if (uid === undefined) return undefined;
  const message = `this ${webhook.resource.kind} could not be checked, because ${reason}`;
  const isDelete = OPERATION_PATTERN.exec(bodyPrefix)?.[1] === 'DELETE';
  const isDenied = code === 429 || (!isDelete && requiresEvaluation(webhook, policy));
  if (!isDenied) return { uid, allowed: true, warnings: [message] };
  const status = {
    status: 'Failure',
    code,
    reason: STATUS_REASONS[code],
    message: `${message}; ${REMEDIATIONS[code]}`,
  };
  return {
    uid,
    allowed: false,
    status: code === 429 ? { ...status, details: { retryAfterSeconds: 1 } } : status,
  };
}

/** An oversized object must not bypass the access check or the policy's validations. */
function requiresEvaluation({ action, resource, failurePolicy }: WebhookDefinition, policy: Policy): boolean {
  if (action === 'authorize') return getRuleMode(crossNamespaceReferenceRule, policy) === 'deny';
  return failurePolicy === 'Fail' || (action === 'validate' && policy.hasValidations(resource));
}
