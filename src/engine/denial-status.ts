import { INTERACTIVE_USER, type WithClient, type IdentifiedWriteRequest } from '../clients/request-client.ts';
import { stripDefaults } from '../defaulting/machine-template.ts';
import type { AdmissionRequest, CreateOrUpdateRequest } from '../kube/admission.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Finding, ValidationResult } from '../rule-api/finding.ts';

// The status code of a denied UPDATE determines whether the stored object survives. After a 422,
// `kubectl apply --force` deletes the object and creates it from the manifest. An UPDATE therefore
// gets 422 only if that CREATE would be allowed, and 403 otherwise.
//
// Example: the CaptMachineTemplate `gpu` inherited `scaling.maxSize: 4` from `standard`. An UPDATE of
// `scaling.desiredSize` from 2 to 3 is denied, because the spec is immutable.
//
// - If `standard` is unchanged, the CREATE would be allowed. The status is 422, and `--force` works.
// - If `standard` now has `maxSize: 2` or is deleted, the CREATE would be denied after the DELETE.
//   The status is 403, and the response includes the errors of the CREATE.
//
// Flux and Argo CD never get 422 for an UPDATE. They recreate many objects at once, possibly including
// the parent template, so the result of a simulated CREATE does not predict the real one.

export const INVALID = { code: 422, reason: 'Invalid' } as const;
const FORBIDDEN = { code: 403, reason: 'Forbidden' } as const;
const UNAVAILABLE = { code: 503, reason: 'ServiceUnavailable' } as const;
export type DenialStatus = typeof INVALID | typeof FORBIDDEN | typeof UNAVAILABLE;

interface Denial {
  status: DenialStatus;
  denials: readonly Finding[];
}

export interface AdmissionResult extends ValidationResult {
  /** The object after defaulting. */
  object?: KubeObject;
  /** Set by `evaluateRequest` if `denials` is not empty. */
  status?: DenialStatus;
}

/**
 * Selects the status code of a denied request. `evaluateCreate` returns the denials of a simulated CREATE.
 */
export async function selectDenialStatus(
  request: AdmissionRequest & WithClient,
  denials: readonly Finding[],
  evaluateCreate: (createRequest: IdentifiedWriteRequest) => Promise<readonly Finding[]>,
): Promise<Denial> {
  if (denials.every(({ type }) => type === 'Unverified')) return { status: UNAVAILABLE, denials };
  if (request.operation === 'CREATE') {
    const isAccessDenied = denials.some(({ rule }) => rule.category === 'access');
    return { status: isAccessDenied ? FORBIDDEN : INVALID, denials };
  }
  // Flux's apply library deletes objects during its dry run, and other clients embed it under their own names.
  const recreatesApplySet = request.client.tool?.recreatesApplySet || request.client.isToolDryRun;
  if (recreatesApplySet || denials.some(({ rule }) => rule.category !== 'immutability'))
    return createForbiddenDenial(denials);

  const createDenials = await evaluateCreate(toCreateRequest(request as CreateOrUpdateRequest));
  if (createDenials.length === 0) return { status: INVALID, denials };
  return createForbiddenDenial([
    ...denials,
    ...createDenials.map((finding): Finding => ({ ...finding, impliedOperation: 'recreate' })),
  ]);
}

/**
 * Hyphenates the phrases "is immutable" and "immutable field", which can also occur in a quoted user value.
 * With `force`, Flux deletes the stored object if a denial contains either phrase.
 */
export function toFluxSafeText(text: string): string {
  return text.replace(/(?<=is)\s(?=immutable)|(?<=immutable)\s(?=field)/g, '-');
}

/** Strips the stored defaults, because a new object gets those of the current parent template and policy. */
function toCreateRequest(updateRequest: CreateOrUpdateRequest): IdentifiedWriteRequest {
  return {
    ...updateRequest,
    operation: 'CREATE',
    oldObject: null,
    object: stripDefaults(updateRequest),
    client: INTERACTIVE_USER,
    dryRun: false,
  };
}

function createForbiddenDenial(denials: readonly Finding[]): Denial {
  return {
    status: FORBIDDEN,
    denials: denials.map((finding) => ({ ...finding, message: finding.fluxSafeMessage ?? finding.message })),
  };
}
