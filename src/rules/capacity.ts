import { isEmptyValue } from '../capt/changes.ts';
import { MACHINE_TEMPLATE, NODE_KINDS } from '../capt/kinds.ts';
import { FARGATE_FORBIDDEN_FIELDS, type NodeGroup, type Scaling } from '../capt/node-group.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { findClosestMatch } from '../util/closest-match.ts';
import { quote } from '../util/text.ts';
import { createNodeFieldExamples } from './examples.ts';
import sizesByFamily from './instance-types.json' with { type: 'json' };

const DEFAULT_NODE_QUOTA = 450;
const INSTANCE_TYPE_PATTERN = /^[a-z][a-z0-9-]*\.[a-z0-9-]+$/;
const KNOWN_INSTANCE_TYPES = new Set(
  Object.entries(sizesByFamily).flatMap(([family, sizes]) =>
    sizes.split(' ').map((size) => `${family}.${size}`),
  ),
);
const FARGATE_IGNORED_FIELDS = ['labels', 'taints'] as const;

const createScalingFields = (minSize: number, desiredSize: number, maxSize: number) => ({
  scaling: { minSize, desiredSize, maxSize },
});

export const malformedInstanceTypeRule = createRule({
  id: 'malformed-instance-type',
  mode: 'deny',
  kinds: NODE_KINDS,
  rejectsPlaceholders: true,
  description: 'An EC2 instance type must have the form `family.size`, in lower case.',
  examples: createNodeFieldExamples({ instanceType: 'T3 Medium' }, { instanceType: 't3.medium' }),
  validate(context) {
    const instanceType = getUnknownInstanceType(context);
    if (instanceType === undefined || INSTANCE_TYPE_PATTERN.test(instanceType)) return [];
    return [
      field.invalid(context.getNodeGroupPath('instanceType'), {
        message: `${quote(instanceType)} is not an EC2 instance type`,
        remediation: suggestInstanceType(instanceType) ?? 'use the form family.size, such as "m5.large"',
      }),
    ];
  },
});

export const unknownInstanceTypeRule = createRule({
  id: 'unknown-instance-type',
  mode: 'warn',
  kinds: NODE_KINDS,
  description:
    'The instance type is not in the list that this release bundles from the AWS SDK. It is either misspelled or newer than the list.',
  examples: createNodeFieldExamples({ instanceType: 't3.meduim' }, { instanceType: 't3.medium' }),
  validate(context) {
    const instanceType = getUnknownInstanceType(context);
    if (instanceType === undefined || !INSTANCE_TYPE_PATTERN.test(instanceType)) return [];
    return [
      field.invalid(context.getNodeGroupPath('instanceType'), {
        message: `${quote(instanceType)} is not a known EC2 instance type`,
        remediation: suggestInstanceType(instanceType) ?? 'check that AWS offers it',
      }),
    ];
  },
});

export const scalingOrderRule = createRule({
  id: 'scaling-order',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: 'EKS rejects a node group unless `minSize <= desiredSize <= maxSize`.',
  examples: createNodeFieldExamples(createScalingFields(3, 2, 5), createScalingFields(2, 3, 5)),
  validate(context) {
    const scaling = getEffectiveScaling(context);
    if (!scaling) return [];
    // An absent size defaults to NaN, which makes every comparison with it false.
    const { minSize = NaN, desiredSize = NaN, maxSize = NaN } = scaling;
    if (minSize > maxSize)
      return [createScalingError(context, 'minSize', `${minSize} is above maxSize ${maxSize}`)];
    if (desiredSize < minSize) {
      return [createScalingError(context, 'desiredSize', `${desiredSize} is below minSize ${minSize}`)];
    }
    if (desiredSize > maxSize) {
      return [createScalingError(context, 'desiredSize', `${desiredSize} is above maxSize ${maxSize}`)];
    }
    return [];
  },
});

export const scalingQuotaRule = createRule({
  id: 'scaling-quota',
  mode: 'warn',
  kinds: NODE_KINDS,
  description: `By default, EKS allows ${DEFAULT_NODE_QUOTA} nodes in a node group.`,
  examples: createNodeFieldExamples(createScalingFields(1, 2, 1000), createScalingFields(1, 2, 100)),
  validate(context) {
    const maxSize = getEffectiveScaling(context)?.maxSize ?? 0;
    if (maxSize <= DEFAULT_NODE_QUOTA) return [];
    return [
      field.invalid(context.getNodeGroupPath('scaling', 'maxSize'), {
        message: `${maxSize} is above EKS's default quota of ${DEFAULT_NODE_QUOTA} nodes`,
        remediation: 'request a quota increase first',
      }),
    ];
  },
});

export const fargateFieldRule = createRule({
  id: 'fargate-field',
  mode: 'deny',
  kinds: [MACHINE_TEMPLATE],
  description: 'A Fargate profile does not support `instanceType` or `scaling`, so AWS ignores those fields.',
  examples: createNodeFieldExamples(
    { nodeType: 'Fargate', instanceType: 't3.medium' },
    { nodeType: 'Fargate' },
  ),
  validate: (context) => validateFargateFields(context, FARGATE_FORBIDDEN_FIELDS),
});

export const fargateIgnoredRule = createRule({
  id: 'fargate-ignored',
  mode: 'warn',
  kinds: [MACHINE_TEMPLATE],
  description: 'A Fargate profile does not apply labels or taints to its nodes.',
  examples: createNodeFieldExamples(
    { nodeType: 'Fargate', labels: { role: 'web' } },
    { nodeType: 'Fargate' },
  ),
  validate: (context) => validateFargateFields(context, FARGATE_IGNORED_FIELDS),
});

/** Returns undefined for Fargate, where `fargate-field` reports `instanceType`. */
function getUnknownInstanceType({ nodeGroup: { nodeType, instanceType } }: RuleContext): string | undefined {
  if (nodeType === 'Fargate' || !instanceType) return undefined;
  return KNOWN_INSTANCE_TYPES.has(instanceType) ? undefined : instanceType;
}

function suggestInstanceType(instanceType: string): string | undefined {
  const normalizedType = instanceType.trim().toLowerCase();
  const suggestion = KNOWN_INSTANCE_TYPES.has(normalizedType)
    ? normalizedType
    : findClosestMatch(normalizedType, KNOWN_INSTANCE_TYPES);
  return suggestion && `did you mean "${suggestion}"?`;
}

function getEffectiveScaling({ nodeGroup }: RuleContext): Scaling | undefined {
  return nodeGroup.nodeType === 'Fargate' ? undefined : nodeGroup.scaling;
}

function createScalingError(context: RuleContext, fieldName: keyof Scaling, message: string): FieldError {
  return field.invalid(context.getNodeGroupPath('scaling', fieldName), {
    message,
    remediation: 'keep minSize <= desiredSize <= maxSize',
  });
}

function validateFargateFields(
  context: RuleContext,
  unsupportedFields: readonly (keyof NodeGroup)[],
): FieldError[] {
  if (context.nodeGroup.nodeType !== 'Fargate') return [];
  return unsupportedFields
    .filter((fieldName) => !isEmptyValue(context.nodeGroup[fieldName]))
    .map((fieldName) =>
      field.forbidden(context.getNodeGroupPath(fieldName), {
        message: `Fargate ignores ${fieldName}`,
        remediation: 'remove the field, or set nodeType to ManagedNodeGroup',
      }),
    );
}
