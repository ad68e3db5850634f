import { Ajv } from 'ajv';
import type { AdmissionRequest } from '../kube/admission.ts';
import { admissionReviewSchema } from '../kube/object-schemas.ts';

// The build replaces this module with the code that Ajv generates from it.
export const ajv = new Ajv({ code: { source: true, esm: true }, unicodeRegExp: false });

export const isReview = ajv.compile<{ request: AdmissionRequest }>(admissionReviewSchema);
