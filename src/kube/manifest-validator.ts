import { Ajv } from 'ajv';
import type { Crd } from './crd.ts';
import { crdSchema, manifestSchema } from './object-schemas.ts';
import type { KubeObject } from './objects.ts';

// Unlike Fastify's Ajv instance, this instance does not coerce types, apply defaults or remove fields.
// The build replaces this module with the standalone code that Ajv generates.
export const ajv = new Ajv({ code: { source: true, esm: true }, allErrors: true, unicodeRegExp: false });

export const isManifest = ajv.compile<KubeObject>(manifestSchema);
export const isCrd = ajv.compile<Crd>(crdSchema);
