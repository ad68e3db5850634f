import { CLUSTER } from '../capt/kinds.ts';
import type { AdmissionRequest } from '../kube/admission.ts';
import { field } from '../rule-api/field-error.ts';
import { ALLOWED, createFinding, type ValidationResult } from '../rule-api/finding.ts';
import { createInvalidObjectFinding, invalidObjectRule } from '../rules/evaluation.ts';
import { once } from '../util/once.ts';
import type { EvaluationContext } from './context.ts';

/** Loaded on demand, because it includes Ajv's compiler and the server needs it only for a denied UPDATE. */
const loadCrdValidation = once(() => import('../kube/crd-validation.ts'));

/** The `schema` phase, which emulates the API server's CRD validation. No policy mode applies to it. */
export async function runSchemaPhase(
  { kind, object, oldObject }: AdmissionRequest,
  { reader, deadline = Infinity, isUnrendered }: EvaluationContext,
): Promise<ValidationResult> {
  if (!object || kind.group === CLUSTER.group) return ALLOWED;
  const schema = await reader.getSchema(kind, deadline);
  if (schema.state !== 'found') {
    const reason = schema.state === 'unknown' ? schema.reason : 'the API server publishes no schema for it';
    const error = field.unverified(['spec'], {
      message: `could not read the schema of ${kind.kind} (${reason})`,
      remediation: 'retry the request',
    });
    return { denials: [createFinding(invalidObjectRule, error)], warnings: [] };
  }
  const { validateAgainstCrdSchema } = await loadCrdValidation();
  const errors = validateAgainstCrdSchema(schema.value, object, oldObject).filter(
    ({ path }) => !isUnrendered?.(path),
  );
  return { denials: errors.map(createInvalidObjectFinding), warnings: [] };
}
