import { NODE_KINDS } from '../capt/kinds.ts';
import type { Taint } from '../capt/node-group.ts';
import { isLabelKey, isLabelValue, LABEL_KEY_HINT, LABEL_VALUE_HINT } from '../kube/names.ts';
import { collectErrors, field, type FieldError } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { findClosestMatch } from '../util/closest-match.ts';
import { quote } from '../util/text.ts';
import { createNodeFieldExamples } from './examples.ts';

const MAX_TAINTS = 50;
const TAINT_EFFECTS = ['NoSchedule', 'PreferNoSchedule', 'NoExecute'];
const EFFECTS_BY_NORMALIZED_NAME = new Map(TAINT_EFFECTS.map((effect) => [effect.toLowerCase(), effect]));

const GPU_TAINT = { key: 'gpu', effect: 'NoSchedule' };
const createTaintExamples = (...taints: Taint[]) =>
  createNodeFieldExamples({ taints }, { taints: [GPU_TAINT] });

export const taintSyntaxRule = createRule({
  id: 'taint-syntax',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: "A taint's key and value must have valid Kubernetes syntax.",
  examples: createTaintExamples({ ...GPU_TAINT, key: 'gpu=true' }),
  validate: (context) => [
    ...validateTaints(context, validateTaintKey),
    ...validateTaints(context, validateTaintValue),
  ],
});

export const taintEffectRule = createRule({
  id: 'taint-effect',
  mode: 'deny',
  kinds: NODE_KINDS,
  rejectsPlaceholders: true,
  description:
    'CAPT requires the Kubernetes spelling of a taint effect: `NoSchedule`, `PreferNoSchedule` or `NoExecute`.',
  examples: createTaintExamples({ ...GPU_TAINT, effect: 'NO_SCHEDULE' }),
  validate: (context) => validateTaints(context, validateTaintEffect),
});

export const taintCountRule = createRule({
  id: 'taint-count',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: `EKS allows at most ${MAX_TAINTS} taints on a node group.`,
  examples: createTaintExamples(
    ...Array.from({ length: MAX_TAINTS + 1 }, (_, index) => ({ ...GPU_TAINT, key: `team-${index}` })),
  ),
  validate(context) {
    const taintCount = context.nodeGroup.taints?.length ?? 0;
    if (taintCount <= MAX_TAINTS) return [];
    return [
      field.tooMany(context.getNodeGroupPath('taints'), {
        message: `${taintCount} taints`,
        remediation: `EKS allows ${MAX_TAINTS}`,
      }),
    ];
  },
});

export const duplicateTaintRule = createRule({
  id: 'duplicate-taint',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: 'A node cannot have two taints with the same key and effect.',
  examples: createTaintExamples(GPU_TAINT, { ...GPU_TAINT, value: 'a100' }),
  validate(context) {
    if ((context.nodeGroup.taints?.length ?? 0) < 2) return [];
    const seenTaintIds = new Set<string>();
    return validateTaints(context, ({ key, effect }) => {
      const taintId = `${key}:${effect}`;
      if (seenTaintIds.has(taintId)) {
        return field.duplicate([], {
          message: `${quote(taintId)} is a duplicate taint`,
          remediation: 'remove the duplicate',
        });
      }
      seenTaintIds.add(taintId);
      return undefined;
    });
  },
});

/** `validateTaint` returns an error whose path is relative to the taint. */
function validateTaints(
  context: RuleContext,
  validateTaint: (taint: Taint) => FieldError | undefined,
): FieldError[] {
  const { taints } = context.nodeGroup;
  if (!taints) return [];
  return collectErrors(taints, (taint, index) => {
    const error = validateTaint(taint);
    return error && { ...error, path: context.getNodeGroupPath('taints', index, ...error.path) };
  });
}

function validateTaintKey({ key = '' }: Taint): FieldError | undefined {
  if (isLabelKey(key)) return undefined;
  return field.invalid(['key'], { message: `${quote(key)} is not a taint key`, remediation: LABEL_KEY_HINT });
}

function validateTaintValue({ value = '' }: Taint): FieldError | undefined {
  if (isLabelValue(value)) return undefined;
  return field.invalid(['value'], {
    message: `${quote(value)} is not a taint value`,
    remediation: LABEL_VALUE_HINT,
  });
}

function validateTaintEffect({ effect }: Taint): FieldError | undefined {
  if (effect === undefined || TAINT_EFFECTS.includes(effect)) return undefined;
  return field.invalid(['effect'], {
    message: `${quote(effect)} is not a taint effect`,
    remediation: suggestEffect(effect),
  });
}

/** Also recognizes the spellings of the AWS API (`NO_SCHEDULE`) and of Cluster API Provider AWS (`no-schedule`). */
function suggestEffect(effect: string): string {
  const normalizedName = effect.toLowerCase().replace(/[-_ ]/g, '');
  const suggestion =
    EFFECTS_BY_NORMALIZED_NAME.get(normalizedName) ??
    EFFECTS_BY_NORMALIZED_NAME.get(findClosestMatch(normalizedName, EFFECTS_BY_NORMALIZED_NAME.keys()) ?? '');
  return suggestion ? `did you mean "${suggestion}"?` : `use one of ${TAINT_EFFECTS.join(', ')}`;
}
