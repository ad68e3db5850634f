import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { getResourceByKind } from '../testenv/crds.js';
import { createAdmissionReview } from '../test/support/requests.js';

const INSTANCE_TYPES = ['t3.medium', 'm6i.2xlarge', 'c7g.large', 'r5.xlarge', 'g5.4xlarge'];
const FIELD_MANAGER = 'kubectl-client-side-apply';
const CREATION_TIMESTAMP = '2027-01-01T00:00:00Z';

/** Maximum number of concurrent requests while a benchmark populates the API server. */
export const SETUP_CONCURRENCY = 16;

export const createArray = (length, createElement) =>
  Array.from({ length }, (_, index) => createElement(index));

export const createRecord = (size, createEntry) => Object.fromEntries(createArray(size, createEntry));

/** Returns about 4 KB of Terraform. Each `seed` produces different resource names. */
export const createTerraformModule = (seed) =>
  createArray(
    30,
    (index) =>
      `resource "aws_iam_role" "role_${seed}_${index}" {\n  name = "\${var.cluster_name}-${index}"\n  tags = merge(var.tags, { Role = "worker" })\n}\n`,
  ).join('\n');

/** Adds the annotation in which `kubectl apply` stores a copy of the manifest. */
export function withLastApplied(object) {
  const annotations = {
    ...object.metadata.annotations,
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object),
  };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Returns CaptMachineTemplate fields whose size, optional fields and map keys vary with `seed`. */
export function createNodeFields(
  seed,
  { labelCount = 1 + (seed % 6), tagCount = 1 + ((seed * 3) % 8), taintCount = seed % 3 } = {},
) {
  return {
    instanceType: INSTANCE_TYPES[seed % INSTANCE_TYPES.length],
    scaling: { desiredSize: 2, maxSize: 3 + (seed % 9), minSize: 1 },
    labels: createRecord(labelCount, (index) => [
      `example.com/pool-${(seed + index) % 97}`,
      `value-${seed}-${index}`,
    ]),
    additionalTags: createRecord(tagCount, (index) => [
      `CostCentre${(seed + index) % 89}`,
      `Team ${seed} ${index}`,
    ]),
    ...(taintCount > 0 && {
      taints: createArray(taintCount, (index) => ({
        effect: 'NoSchedule',
        key: `dedicated-${index}`,
        value: 'yes',
      })),
    }),
  };
}

function toFieldsV1(value) {
  if (typeof value !== 'object' || Array.isArray(value)) return {};
  const fieldEntries = Object.entries(value).map(([key, fieldValue]) => [`f:${key}`, toFieldsV1(fieldValue)]);
  return { '.': {}, ...Object.fromEntries(fieldEntries) };
}

/** Adds the metadata that kubectl and the API server set before a webhook receives the object. */
function withServerMetadata(manifest) {
  const object = withLastApplied(manifest);
  const managedFieldsEntry = {
    apiVersion: object.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: {
      'f:metadata': toFieldsV1({ annotations: object.metadata.annotations }),
      'f:spec': toFieldsV1(object.spec),
    },
    manager: FIELD_MANAGER,
    operation: 'Update',
    time: CREATION_TIMESTAMP,
  };
  return {
    ...object,
    metadata: {
      ...object.metadata,
      creationTimestamp: CREATION_TIMESTAMP,
      generation: 1,
      managedFields: [managedFieldsEntry],
      uid: randomUUID(),
    },
  };
}

/** Returns the AdmissionReview JSON that the API server sends for a `kubectl apply` of `object`. */
export function createRequestBody(object, oldObject) {
  const kind = { group: object.apiVersion.split('/')[0], version: 'v1beta1', kind: object.kind };
  const resource = {
    group: kind.group,
    version: kind.version,
    resource: getResourceByKind(object.kind).plural,
  };
  const options = {
    kind: 'CreateOptions',
    apiVersion: 'meta.k8s.io/v1',
    fieldManager: FIELD_MANAGER,
    fieldValidation: 'Strict',
  };
  const requestFields = { resource, requestKind: kind, requestResource: resource, dryRun: false, options };
  return JSON.stringify(
    createAdmissionReview(
      withServerMetadata(object),
      oldObject && withServerMetadata(oldObject),
      requestFields,
    ),
  );
}

export function storeObjects(controlPlane, objects) {
  return pLimit(SETUP_CONCURRENCY).map(objects, (object) => controlPlane.create(object));
}
