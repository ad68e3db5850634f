import { NODE_KINDS } from '../capt/kinds.ts';
import { isLabelKey, isLabelValue, LABEL_KEY_HINT, LABEL_VALUE_HINT } from '../kube/names.ts';
import { collectErrors, field } from '../rule-api/field-error.ts';
import { createLabelValidator } from '../rule-api/node-group-entries.ts';
import { createRule } from '../rule-api/rule.ts';
import { quote } from '../util/text.ts';
import { createNodeFieldExamples } from './examples.ts';

const MAX_EKS_KEY_LENGTH = 63;
const KUBERNETES_PREFIX_PATTERN = /^(?:[^/]*\.)?(?:kubernetes|k8s)\.io\//;
const EKS_PREFIX_PATTERN = /^(?:[^/]*\.)?eks\.amazonaws\.com\//;
const KUBELET_PREFIX_PATTERN = /^(?:[^/]*\.)?(?:node|kubelet)\.kubernetes\.io\//;
const KUBELET_LABELS = new Set([
  'kubernetes.io/hostname',
  'kubernetes.io/os',
  'kubernetes.io/arch',
  'beta.kubernetes.io/os',
  'beta.kubernetes.io/arch',
  'beta.kubernetes.io/instance-type',
  'topology.kubernetes.io/zone',
  'topology.kubernetes.io/region',
  'failure-domain.beta.kubernetes.io/zone',
  'failure-domain.beta.kubernetes.io/region',
]);

const createLabelExamples = (key: string, value = 'web') =>
  createNodeFieldExamples({ labels: { [key]: value } }, { labels: { 'example.com/role': 'web' } });

const validateLabelKeys = createLabelValidator(({ key }) => {
  if (isLabelKey(key)) return undefined;
  return field.invalid([], { message: `${quote(key)} is not a label key`, remediation: LABEL_KEY_HINT });
});

const validateLabelValues = createLabelValidator(({ value }) => {
  if (isLabelValue(value)) return undefined;
  return field.invalid([], {
    message: `${quote(value)} is not a label value`,
    remediation: LABEL_VALUE_HINT,
  });
});

export const labelSyntaxRule = createRule({
  id: 'label-syntax',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: "A node label's key and value must have valid Kubernetes syntax.",
  examples: createLabelExamples('example.com/role', 'web server'),
  validate: (context) => [...validateLabelKeys(context), ...validateLabelValues(context)],
});

export const emptyLabelValueRule = createRule({
  id: 'empty-label-value',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: 'EKS rejects a label with an empty value, although Kubernetes allows it.',
  examples: createLabelExamples('example.com/role', ''),
  validate: createLabelValidator(({ value }) => {
    if (value !== '') return undefined;
    return field.invalid([], {
      message: 'EKS rejects an empty label value',
      remediation: 'set a value, such as "true"',
    });
  }),
});

export const reservedLabelRule = createRule({
  id: 'reserved-label',
  mode: 'deny',
  kinds: NODE_KINDS,
  description:
    'The kubelet does not start with a label under `kubernetes.io` or `k8s.io`, so no node would join the cluster.',
  examples: createLabelExamples('node-role.kubernetes.io/web'),
  validate: createForbiddenKeyValidator(
    (key) => KUBERNETES_PREFIX_PATTERN.test(key) && !isKubeletLabel(key),
    'the kubelet will not start with a label under kubernetes.io or k8s.io',
  ),
});

export const kubeletLabelRule = createRule({
  id: 'kubelet-label',
  mode: 'warn',
  kinds: NODE_KINDS,
  description: 'The kubelet accepts some labels under `kubernetes.io`, but EKS may reject them.',
  examples: createLabelExamples('node.kubernetes.io/role'),
  validate: createForbiddenKeyValidator(
    isKubeletLabel,
    'the kubelet accepts this label, but EKS may reject it',
  ),
});

export const eksLabelRule = createRule({
  id: 'eks-label',
  mode: 'warn',
  kinds: NODE_KINDS,
  description: 'EKS may reject a label with the prefix `eks.amazonaws.com`.',
  examples: createLabelExamples('eks.amazonaws.com/role'),
  validate: createForbiddenKeyValidator(
    (key) => EKS_PREFIX_PATTERN.test(key),
    'EKS may reject a label under eks.amazonaws.com',
  ),
});

const LONG_KEY_DETAILS = {
  message: `EKS may reject a key over ${MAX_EKS_KEY_LENGTH} characters, prefix included`,
  remediation: 'shorten the key',
};

const validateLabelKeyLengths = createLabelValidator(({ key }) =>
  isLongKey(key) ? field.invalid([], LONG_KEY_DETAILS) : undefined,
);

export const longKeyRule = createRule({
  id: 'long-key',
  mode: 'warn',
  kinds: NODE_KINDS,
  description: `EKS may reject a label key or taint key longer than ${MAX_EKS_KEY_LENGTH} characters, including the prefix.`,
  examples: createLabelExamples('platform-engineering.eu-west-1.production.internal.example.com/role'),
  validate: (context) => [
    ...validateLabelKeyLengths(context),
    ...collectErrors(context.nodeGroup.taints ?? [], ({ key = '' }, index) =>
      isLongKey(key)
        ? field.invalid(context.getNodeGroupPath('taints', index, 'key'), LONG_KEY_DETAILS)
        : undefined,
    ),
  ],
});

/** Skips malformed keys, which `label-syntax` reports. */
function createForbiddenKeyValidator(isForbiddenKey: (key: string) => boolean, message: string) {
  return createLabelValidator(({ key }) => {
    if (!isForbiddenKey(key) || !isLabelKey(key)) return undefined;
    return field.forbidden([], { message, remediation: 'use a prefix of your own' });
  });
}

function isKubeletLabel(key: string): boolean {
  return KUBELET_PREFIX_PATTERN.test(key) || KUBELET_LABELS.has(key);
}

function isLongKey(key: string): boolean {
  return key.length > MAX_EKS_KEY_LENGTH && isLabelKey(key);
}
