import type { FailureMode } from '../capt/features.ts';
import type { ObjectReference } from '../capt/references.ts';
import type { Path } from '../util/json.ts';

/** Kubernetes' field error types, plus `Unverified` for a lookup that failed. */
export type FieldErrorType =
  'Required' | 'Invalid' | 'Forbidden' | 'NotFound' | 'Duplicate' | 'TooMany' | 'Unverified';

/** A violation in one field. A rule must truncate and escape any user input that it puts in the strings. */
export interface FieldError extends FieldErrorDetails {
  type: FieldErrorType;
  path: Path;
}

export interface FieldErrorDetails {
  message: string;
  remediation: string;
  /** Identifies the error across an update, for ratcheting. Defaults to `path` and its value. */
  fingerprint?: string;
  /** If set, the error is a warning even in `deny` mode. Printed after "because". */
  downgradeReason?: string;
  /** Appended to `remediation` in a denial, and omitted from a warning. */
  overrideHint?: string;
  /** Replaces `message` in a 403 response, if `message` would make Flux delete the stored object. */
  fluxSafeMessage?: string;
  /** The CAPT failure mode that the error predicts. */
  failureMode?: FailureMode;
  /** The referenced object that does not exist. */
  missingObject?: ObjectReference;
}

function createErrorFactory(type: FieldErrorType) {
  return (path: Path, details: FieldErrorDetails): FieldError => ({ type, path, ...details });
}

/** Constructors named after those of `k8s.io/apimachinery/pkg/util/validation/field`. */
export const field = {
  required: createErrorFactory('Required'),
  invalid: createErrorFactory('Invalid'),
  forbidden: createErrorFactory('Forbidden'),
  notFound: createErrorFactory('NotFound'),
  duplicate: createErrorFactory('Duplicate'),
  tooMany: createErrorFactory('TooMany'),
  unverified: createErrorFactory('Unverified'),
};

const MAX_ERRORS_PER_RULE = 200;

/** Validates `items` in order, and stops after `MAX_ERRORS_PER_RULE` errors. */
export function collectErrors<T>(
  items: readonly T[],
  validateItem: (item: T, index: number) => FieldError | undefined,
): FieldError[] {
  const errors: FieldError[] = [];
  for (let index = 0; index < items.length && errors.length < MAX_ERRORS_PER_RULE; index++) {
    const error = validateItem(items[index] as T, index);
    if (error) errors.push(error);
  }
  return errors;
}

/** Validates all `items` concurrently and returns the errors in the order of `items`. */
export async function validateConcurrently<T>(
  items: readonly T[],
  validateItem: (item: T, index: number) => Promise<FieldError | undefined>,
): Promise<FieldError[]> {
  const errors = await Promise.all(items.map(validateItem));
  return errors.filter((error) => error !== undefined);
}
