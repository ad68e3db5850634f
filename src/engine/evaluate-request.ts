import { TEMPLATE_REF_KINDS, MACHINE_TEMPLATE, RELATED_KINDS, VALIDATED_KINDS } from '../capt/kinds.ts';
import { identifyClient, type WithClient, type IdentifiedWriteRequest } from '../clients/request-client.ts';
import { type AdmissionRequest, isRequestFor } from '../kube/admission.ts';
import type { Resource } from '../kube/objects.ts';
import { ALLOWED, type Finding } from '../rule-api/finding.ts';
import type { EvaluationContext } from './context.ts';
import { type AdmissionResult, selectDenialStatus } from './denial-status.ts';
import { runMutatePhase } from './mutate.ts';
import { runSchemaPhase } from './schema-validation.ts';
import { runAuthorizePhase, runValidatePhase } from './validate.ts';

export type WebhookAction = 'mutate' | 'validate' | 'authorize';
export type Phase = WebhookAction | 'schema';

/** The order of admission in the API server. */
const ALL_PHASES: readonly Phase[] = ['mutate', 'schema', 'validate'];
const NO_FINDINGS: readonly Finding[] = [];

/**
 * Runs `phases` on a CREATE, UPDATE or DELETE, and stops at the first phase that denies it. The server
 * passes the one phase that the API server has called it for.
 */
export async function evaluateRequest(
  request: AdmissionRequest & Partial<WithClient>,
  context: EvaluationContext,
  phases = ALL_PHASES,
): Promise<AdmissionResult> {
  const client = request.client ?? identifyClient(request, context.policy.isGitOpsTool);
  let currentRequest = { ...request, client };
  let warnings = NO_FINDINGS;
  for (const phase of phases) {
    const result = await runPhase(phase, currentRequest, context);
    if (result.warnings.length > 0) warnings = [...warnings, ...result.warnings];
    if (result.denials.length > 0) {
      const { status, denials } = await selectDenialStatus(currentRequest, result.denials, (createRequest) =>
        evaluateRecreation(createRequest, currentRequest, result, context),
      );
      return { denials, warnings, object: result.object, status };
    }
    if (result.object) currentRequest = { ...currentRequest, object: result.object };
  }
  return { denials: NO_FINDINGS, warnings, object: currentRequest.object ?? undefined };
}

function runPhase(
  phase: Phase,
  request: AdmissionRequest & WithClient,
  context: EvaluationContext,
): AdmissionResult | Promise<AdmissionResult> {
  const findKind = <Kind extends Resource>(kinds: Kind[]) =>
    kinds.find((kind) => isRequestFor(kind, request));
  switch (phase) {
    case 'mutate': {
      const kind = findKind(TEMPLATE_REF_KINDS);
      return kind && isObjectWrite(request) ? runMutatePhase(kind, request, context) : ALLOWED;
    }
    case 'schema':
      return runSchemaPhase(request, context);
    case 'validate': {
      const kind = findKind(VALIDATED_KINDS);
      return kind ? runValidatePhase(kind, request, context) : ALLOWED;
    }
    case 'authorize': {
      const kind = findKind(RELATED_KINDS);
      return kind && isObjectWrite(request) ? runAuthorizePhase(kind, request, context) : ALLOWED;
    }
  }
}

function isObjectWrite(request: AdmissionRequest & WithClient): request is IdentifiedWriteRequest {
  return !request.subResource && (request.operation === 'CREATE' || request.operation === 'UPDATE');
}

/** Returns the denials of the CREATE that `kubectl apply --force` sends after a denied UPDATE. */
async function evaluateRecreation(
  createRequest: IdentifiedWriteRequest,
  updateRequest: AdmissionRequest & WithClient,
  updateResult: AdmissionResult,
  context: EvaluationContext,
): Promise<readonly Finding[]> {
  // The schema phase must run again, because the API server ratchets schema validation in an UPDATE.
  const { denials, object } = await evaluateRequest(createRequest, context, ['mutate', 'schema']);
  // Only a CaptMachineTemplate is immutable, and its UPDATE is validated without ratcheting. That result
  // therefore holds for a CREATE of the same object, unless an exemption applied or a policy validation can
  // distinguish the operations.
  const mayHaveExemption =
    updateResult.warnings.length > 0 || updateRequest.client.role !== 'interactive-user';
  const isAlreadyValidated =
    object === updateRequest.object && !mayHaveExemption && !context.policy.hasValidations(MACHINE_TEMPLATE);
  if (denials.length > 0 || isAlreadyValidated) return denials;
  return (await evaluateRequest({ ...createRequest, object }, context, ['validate'])).denials;
}
