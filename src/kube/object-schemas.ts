import {
  createStrictObjectSchema,
  createObjectSchema,
  STRING_SCHEMA,
  STRING_MAP_SCHEMA,
  STRING_ARRAY_SCHEMA,
} from '../util/json-schema.ts';

const metadataProperties = {
  name: STRING_SCHEMA,
  generateName: STRING_SCHEMA,
  namespace: STRING_SCHEMA,
  labels: STRING_MAP_SCHEMA,
  annotations: STRING_MAP_SCHEMA,
  ownerReferences: {
    type: 'array',
    items: createObjectSchema({ apiVersion: STRING_SCHEMA, kind: STRING_SCHEMA, name: STRING_SCHEMA }),
  },
  managedFields: { type: 'array', items: createObjectSchema({ manager: STRING_SCHEMA }) },
};

/** Validates the `metadata` of a manifest that the API server has not decoded. */
export const manifestSchema = createObjectSchema(
  {
    metadata: createStrictObjectSchema(
      {
        ...metadataProperties,
        uid: STRING_SCHEMA,
        resourceVersion: STRING_SCHEMA,
        selfLink: STRING_SCHEMA,
        generation: { type: 'integer' },
        creationTimestamp: STRING_SCHEMA,
        deletionTimestamp: STRING_SCHEMA,
        deletionGracePeriodSeconds: { type: 'integer' },
        finalizers: STRING_ARRAY_SCHEMA,
      },
      ['name'],
    ),
  },
  ['metadata'],
);

const crdVersionSchema = createObjectSchema(
  {
    name: STRING_SCHEMA,
    served: { type: 'boolean' },
    schema: createObjectSchema({ openAPIV3Schema: { type: 'object' } }, ['openAPIV3Schema']),
  },
  ['name', 'served', 'schema'],
);

/** Validates only the CustomResourceDefinition fields that `summarizeCrd` and its callers use. */
export const crdSchema = createObjectSchema(
  {
    spec: createObjectSchema(
      {
        group: STRING_SCHEMA,
        names: createObjectSchema({ kind: STRING_SCHEMA, plural: STRING_SCHEMA }, ['kind', 'plural']),
        versions: { type: 'array', items: crdVersionSchema },
      },
      ['group', 'names', 'versions'],
    ),
  },
  ['spec'],
);

const requestObjectSchema = {
  ...createObjectSchema({ kind: STRING_SCHEMA, metadata: createObjectSchema(metadataProperties) }, [
    'metadata',
  ]),
  nullable: true,
};

export const admissionReviewSchema = createObjectSchema(
  {
    apiVersion: { const: 'admission.k8s.io/v1' },
    kind: { const: 'AdmissionReview' },
    request: createObjectSchema(
      {
        uid: { ...STRING_SCHEMA, minLength: 1, maxLength: 128 },
        kind: createObjectSchema({ group: STRING_SCHEMA, version: STRING_SCHEMA, kind: STRING_SCHEMA }, [
          'group',
          'version',
          'kind',
        ]),
        resource: createObjectSchema({ group: STRING_SCHEMA, resource: STRING_SCHEMA }, [
          'group',
          'resource',
        ]),
        operation: { enum: ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] },
        name: STRING_SCHEMA,
        namespace: { ...STRING_SCHEMA, pattern: '^[a-z0-9][-a-z0-9]{0,62}$' },
        userInfo: createObjectSchema({ username: STRING_SCHEMA, groups: STRING_ARRAY_SCHEMA }),
        object: requestObjectSchema,
        oldObject: requestObjectSchema,
        dryRun: { type: 'boolean' },
      },
      ['uid', 'kind', 'operation', 'namespace', 'userInfo'],
    ),
  },
  ['apiVersion', 'kind', 'request'],
);
