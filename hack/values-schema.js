import { LOG_LEVELS } from '../src/cli/serve-flags.ts';
import { policySchema } from '../src/policy/schema.ts';

const STRING_SCHEMA = { type: 'string' };
const BOOLEAN_SCHEMA = { type: 'boolean' };
const OBJECT_SCHEMA = { type: 'object' };
const STRING_MAP_SCHEMA = { type: 'object', additionalProperties: STRING_SCHEMA };
const toArraySchema = (items) => ({ type: 'array', items });
const createIntegerSchema = (minimum, maximum) => ({ type: 'integer', minimum, maximum });
const toObjectSchema = (properties, required) => ({
  type: 'object',
  additionalProperties: false,
  properties,
  required,
});
const PORT_SCHEMA = createIntegerSchema(1024, 65_535);
const { $schema, ...policyValueSchema } = policySchema;

export const valuesSchema = {
  $schema,
  ...toObjectSchema({
    global: OBJECT_SCHEMA,
    enabled: {
      ...BOOLEAN_SCHEMA,
      description: 'For the dependency condition of a parent chart. Not used by this chart.',
    },
    image: toObjectSchema({
      repository: {
        ...STRING_SCHEMA,
        pattern: '^(.*/)?[^:@/]+$',
        description: 'The image repository, without a tag or digest.',
      },
      tag: STRING_SCHEMA,
      digest: STRING_SCHEMA,
      pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
    }),
    imagePullSecrets: toArraySchema(toObjectSchema({ name: STRING_SCHEMA }, ['name'])),
    replicas: createIntegerSchema(1),
    resources: OBJECT_SCHEMA,
    heapMiB: createIntegerSchema(64),
    nodeSelector: STRING_MAP_SCHEMA,
    tolerations: toArraySchema(OBJECT_SCHEMA),
    affinity: OBJECT_SCHEMA,
    topologySpreadConstraints: toArraySchema(OBJECT_SCHEMA),
    priorityClassName: STRING_SCHEMA,
    podLabels: STRING_MAP_SCHEMA,
    podAnnotations: STRING_MAP_SCHEMA,
    podSecurityContext: OBJECT_SCHEMA,
    securityContext: OBJECT_SCHEMA,
    podDisruptionBudget: toObjectSchema({ enabled: BOOLEAN_SCHEMA }),
    serviceAccount: toObjectSchema({ annotations: STRING_MAP_SCHEMA }),
    hostNetwork: BOOLEAN_SCHEMA,
    ports: toObjectSchema({ webhook: PORT_SCHEMA, probes: PORT_SCHEMA, metrics: PORT_SCHEMA }),
    logLevel: { enum: LOG_LEVELS },
    shutdownDelaySeconds: createIntegerSchema(0, 3600),
    extraArgs: toArraySchema(STRING_SCHEMA),
    extraEnv: toArraySchema(OBJECT_SCHEMA),
    extraVolumes: toArraySchema(OBJECT_SCHEMA),
    extraVolumeMounts: toArraySchema(OBJECT_SCHEMA),
    webhook: toObjectSchema({
      failurePolicy: { enum: ['Fail', 'Ignore'] },
      timeoutSeconds: createIntegerSchema(1, 30),
      namespaceSelector: OBJECT_SCHEMA,
      annotations: STRING_MAP_SCHEMA,
    }),
    certificates: toObjectSchema({
      extraHosts: toArraySchema(STRING_SCHEMA),
      clientCaConfigMap: STRING_SCHEMA,
      certManager: toObjectSchema({ enabled: BOOLEAN_SCHEMA, issuerRef: OBJECT_SCHEMA }),
    }),
    policy: policyValueSchema,
    clusters: toArraySchema(
      toObjectSchema(
        {
          name: { ...STRING_SCHEMA, pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$' },
          secretName: STRING_SCHEMA,
          key: STRING_SCHEMA,
        },
        ['name', 'secretName'],
      ),
    ),
    networkPolicy: toObjectSchema({
      enabled: BOOLEAN_SCHEMA,
      webhookFrom: toArraySchema(OBJECT_SCHEMA),
      metricsFrom: toArraySchema(OBJECT_SCHEMA),
    }),
    monitoring: toObjectSchema({
      labels: STRING_MAP_SCHEMA,
      serviceMonitor: toObjectSchema({ enabled: BOOLEAN_SCHEMA, interval: STRING_SCHEMA }),
      prometheusRule: toObjectSchema({ enabled: BOOLEAN_SCHEMA }),
    }),
  }),
};
