// The engine's public interface. Other directories import only from this module.

export type { EvaluationContext } from './context.ts';
export { type AdmissionResult, type DenialStatus, INVALID, toFluxSafeText } from './denial-status.ts';
export {
  createRuleContext,
  evaluateErrors,
  evaluateManifest,
  evaluatePolicyDefault,
  evaluateRemoval,
  evaluateStoredObject,
} from './evaluate-object.ts';
export { evaluateRequest, type Phase, type WebhookAction } from './evaluate-request.ts';
