import { ACKNOWLEDGE_ANNOTATION } from '../capt/annotations.ts';
import { CAPT_KIND_PATTERN, CLUSTER_REF_FIELDS } from '../capt/clusters.ts';
import {
  APPLY_KINDS,
  type CaptKind,
  CLUSTER,
  CLUSTER_API_KINDS,
  MACHINE_TEMPLATE,
  RELATED_KINDS,
  REPLICATED_KINDS,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import type { WebhookAction } from '../engine/index.ts';
import type { Operation } from '../kube/admission.ts';
import type { Resource } from '../kube/objects.ts';
import {
  allOf,
  anyOf,
  hasReferenceKind,
  isAccessDenied,
  isAnnotationChanged,
  isNewOrChanged,
  matchesReferenceKind,
  not,
} from './match-conditions.ts';

export interface WebhookDefinition {
  action: WebhookAction;
  /** Makes the webhook's name unique among those with the same `resource` and `action`. */
  namePrefix?: string;
  resource: Resource;
  subresource?: string;
  operations: Operation[];
  failurePolicy: 'Fail' | 'Ignore';
  /** Requests that do not match never reach the webhook, so they succeed during an outage. */
  matchCondition?: { name: string; expression: string };
}

const WRITE_OPERATIONS: Operation[] = ['CREATE', 'UPDATE'];
const SPEC_CHANGED = isNewOrChanged(['spec']);
const ACKNOWLEDGEMENT_CHANGED = isAnnotationChanged(ACKNOWLEDGE_ANNOTATION);
const NEEDS_VALIDATION = anyOf(SPEC_CHANGED, ACKNOWLEDGEMENT_CHANGED);

/** CAPT's controllers write all kinds except CaptMachineTemplate, and must not depend on the webhook. */
function getFailurePolicy(resource: Resource): WebhookDefinition['failurePolicy'] {
  return resource === MACHINE_TEMPLATE ? 'Fail' : 'Ignore';
}

function createMutatingWebhook(resource: CaptKind, expression: string): WebhookDefinition {
  return {
    action: 'mutate',
    resource,
    operations: WRITE_OPERATIONS,
    failurePolicy: getFailurePolicy(resource),
    matchCondition: { name: 'new-or-changed', expression },
  };
}

function createValidatingWebhook(
  resource: Resource,
  expression = NEEDS_VALIDATION,
  conditionName = 'new-or-changed',
): WebhookDefinition {
  return {
    action: 'validate',
    resource,
    operations: WRITE_OPERATIONS,
    failurePolicy: getFailurePolicy(resource),
    matchCondition: { name: conditionName, expression },
  };
}

/**
 * Creates a fail-closed webhook for a kind whose validating webhook fails open. The API server evaluates
 * the access check in the match condition, so only unauthorized requests are denied during an outage.
 */
function createAuthorizingWebhook(resource: CaptKind): WebhookDefinition {
  return {
    action: 'authorize',
    resource,
    operations: WRITE_OPERATIONS,
    failurePolicy: 'Fail',
    matchCondition: { name: 'lacks-access', expression: isAccessDenied(resource.templateRefPath) },
  };
}

function createDeleteWebhook(
  resource: Resource,
  matchCondition?: WebhookDefinition['matchCondition'],
): WebhookDefinition {
  return {
    action: 'validate',
    namePrefix: 'delete',
    resource,
    operations: ['DELETE'],
    failurePolicy: 'Ignore',
    matchCondition,
  };
}

function createScaleWebhook(resource: CaptKind): WebhookDefinition {
  return {
    action: 'validate',
    namePrefix: 'scale',
    resource,
    subresource: 'scale',
    operations: ['UPDATE'],
    failurePolicy: 'Ignore',
  };
}

function isCaptCluster(variable: 'object' | 'oldObject'): string {
  return matchesReferenceKind(
    variable,
    CLUSTER_REF_FIELDS.map(({ path }) => path),
    CAPT_KIND_PATTERN,
  );
}

/** The server's routes, the `registration` command and the Helm chart all derive from this table. */
export const WEBHOOKS: WebhookDefinition[] = [
  createMutatingWebhook(MACHINE_TEMPLATE, SPEC_CHANGED),
  createValidatingWebhook(MACHINE_TEMPLATE, SPEC_CHANGED),
  // A metadata-only UPDATE must succeed during an outage.
  {
    ...createValidatingWebhook(MACHINE_TEMPLATE, allOf(not(SPEC_CHANGED), ACKNOWLEDGEMENT_CHANGED)),
    namePrefix: 'acknowledge',
    failurePolicy: 'Ignore',
  },
  createDeleteWebhook(MACHINE_TEMPLATE),
  createDeleteWebhook(WORKSPACE_TEMPLATE),
  createValidatingWebhook(WORKSPACE_TEMPLATE),
  ...RELATED_KINDS.flatMap((kind) => [
    createMutatingWebhook(kind, isNewOrChanged(kind.templateRefPath)),
    createValidatingWebhook(kind),
    createAuthorizingWebhook(kind),
  ]),
  ...APPLY_KINDS.map((kind) => createDeleteWebhook(kind)),
  ...REPLICATED_KINDS.map(createScaleWebhook),
  // The match conditions on Cluster API's kinds exclude other providers' objects.
  createValidatingWebhook(CLUSTER, allOf(NEEDS_VALIDATION, isCaptCluster('object')), 'names-capt'),
  createDeleteWebhook(CLUSTER, { name: 'names-capt', expression: isCaptCluster('oldObject') }),
  ...CLUSTER_API_KINDS.map((kind) =>
    createValidatingWebhook(
      kind,
      allOf(NEEDS_VALIDATION, hasReferenceKind(kind.typedRefPaths, MACHINE_TEMPLATE.kind)),
      'names-capt',
    ),
  ),
];

/** `clusterName` is empty for the cluster that the webhook runs in, whose paths have no prefix. */
export function getClusterPathPrefix(clusterName: string): string {
  return clusterName === '' ? '' : `/clusters/${clusterName}`;
}

/**
 * Webhooks with the same `action` and `resource` share a path, which serves every API version. The
 * segment `v1beta1` follows Kubebuilder's naming, and stored configurations depend on it.
 */
export function getWebhookPath({ action, resource: { group, kind } }: WebhookDefinition): string {
  return `/${action}-${group.replaceAll('.', '-')}-v1beta1-${kind.toLowerCase()}`;
}
