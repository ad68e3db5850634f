import { CLUSTER_NAME_LABEL } from '../capt/clusters.ts';
import { CLUSTER, MACHINE_DEPLOYMENT, REPLICATED_KINDS } from '../capt/kinds.ts';
import { getNestedSchema, type Schema } from '../kube/crd.ts';
import { isObjectName } from '../kube/names.ts';
import { getLabel, isTerminating, type KubeObject } from '../kube/objects.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import { getInstalledFeatures } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedField, getNestedKeys, getOwnProperty, type Path } from '../util/json.ts';
import { quote } from '../util/text.ts';
import {
  createExampleMachineDeployment,
  createExampleMachineSet,
  createExamples,
  createSelectorFields,
} from './examples.ts';

// A CaptMachineSet creates CaptMachines with its template's labels and lists them by `matchLabels`.
// A CaptMachineDeployment does the same with CaptMachineSets.

const MATCH_LABELS_PATH = ['spec', 'selector', 'matchLabels'];
const TEMPLATE_LABELS_PATH = ['spec', 'template', 'metadata', 'labels'];
export const STRATEGY_TYPE_PATH = ['spec', 'strategy', 'type'];

/** Whether the controller currently creates replicas and, if not, the reason. */
type ReconcileState = 'active' | 'paused' | 'zero-replicas' | 'no-selector';

const DOWNGRADE_REASONS_BY_STATE: Partial<Record<ReconcileState, string>> = {
  paused: 'spec.paused is true',
  'zero-replicas': 'spec.replicas is 0',
};

export const selectorMismatchRule = createRule({
  id: 'selector-mismatch',
  mode: 'deny',
  kinds: REPLICATED_KINDS,
  description:
    "The template's labels do not include `matchLabels`, so CAPT never finds the replicas that it creates and creates more indefinitely. The CRDs in CAPT's Helm chart prune the template's labels, so only `selector: {}` is safe with them. Only a warning for a paused CaptMachineDeployment and for a CaptMachineSet with zero replicas.",
  examples: createExamples(
    createExampleMachineSet(createSelectorFields('workers', 'worker')),
    createExampleMachineSet(),
  ),
  validate(context) {
    const { object } = context;
    const labelKey = findUnmatchedSelectorKey(object, object);
    if (labelKey === undefined || isTerminating(object)) return [];
    return reportSelectorMismatch(labelKey, context);
  },
});

async function reportSelectorMismatch(labelKey: string, context: RuleContext): Promise<FieldError[]> {
  const schema = await context.reader.getSchema(context.request.kind).catch(() => undefined);
  const isLabelPruned = schema !== undefined && isTemplateLabelPruned(labelKey, schema);
  const cause = isLabelPruned
    ? 'the installed CRD prunes spec.template.metadata.labels'
    : `the template lacks the label ${quote(labelKey)} with this value`;
  const error = field.invalid([...MATCH_LABELS_PATH, labelKey], {
    message: `${cause}, so CAPT will never find the ${getReplicaKindName(context)} that it creates, and will create more indefinitely`,
    remediation: isLabelPruned
      ? `set "selector: {}", which is safe, or install the CRDs of CAPT's clusterctl bundle`
      : 'add every matchLabels entry to spec.template.metadata.labels',
    failureMode: 'runaway',
  });
  return reportWithReconcileState(error, context);
}

function isTemplateLabelPruned(labelKey: string, schema: Schema): boolean {
  if (getNestedSchema(schema, [...TEMPLATE_LABELS_PATH, labelKey])) return false;
  return !TEMPLATE_LABELS_PATH.some(
    (_, index) =>
      getNestedSchema(schema, TEMPLATE_LABELS_PATH.slice(0, index + 1))?.[
        'x-kubernetes-preserve-unknown-fields'
      ],
  );
}

export const missingSelectorRule = createRule({
  id: 'missing-selector',
  mode: 'deny',
  kinds: REPLICATED_KINDS,
  description:
    "CAPT's controller panics on a CaptMachineSet or CaptMachineDeployment without a selector. No machines are created, and deletion blocks on the finalizer.",
  examples: createExamples(createExampleMachineSet({ selector: undefined }), createExampleMachineSet()),
  async validate(context) {
    if (hasSelector(context.object) || (await isSkippedForTopology(context))) return [];
    return [
      field.required(['spec', 'selector'], {
        message:
          "selector is not set, so CAPT's controller will panic, and deletion will block on the finalizer",
        remediation: 'add "selector: {}"',
        failureMode: 'panic',
      }),
    ];
  },
});

export const deploymentStrategyRule = createRule({
  id: 'deployment-strategy',
  mode: 'deny',
  kinds: [MACHINE_DEPLOYMENT],
  description:
    'Unless the strategy is exactly `RollingUpdate`, CAPT deletes and recreates the CaptMachineSets on every reconcile. This includes an omitted strategy. Only a warning while the CaptMachineDeployment is paused.',
  examples: createExamples(
    createExampleMachineDeployment({ strategy: { type: 'Recreate' } }),
    createExampleMachineDeployment(),
  ),
  validate(context) {
    const strategyType = getNestedField(context.object, STRATEGY_TYPE_PATH);
    if (strategyType === 'RollingUpdate' || isTerminating(context.object)) return [];
    const cause =
      strategyType === undefined ? 'the strategy is not set' : `the strategy is ${quote(strategyType)}`;
    const error = field.invalid(STRATEGY_TYPE_PATH, {
      message: `${cause}, so CAPT will delete and recreate every machine on each reconcile`,
      remediation: 'use "RollingUpdate"',
      failureMode: 'churn',
    });
    return reportWithReconcileState(error, context);
  },
});

export const selectorChangeRule = createRule({
  id: 'selector-change',
  mode: 'warn',
  kinds: REPLICATED_KINDS,
  isTransitionRule: true,
  description:
    'The new selector does not match the replicas that were created with the old selector. CAPT leaves those replicas running, stops counting them, and creates a full set of replacements.',
  examples: createExamples(
    createExampleMachineSet(createSelectorFields('green')),
    createExampleMachineSet({ replicas: 3 }),
    {
      objects: [createExampleMachineSet()],
    },
  ),
  validate(context) {
    const { object, oldObject } = context;
    // If the old selector was missing or did not match the old template labels, it selected no replicas, so
    // a change orphans none.
    if (!oldObject || !hasSelector(oldObject) || findUnmatchedSelectorKey(oldObject, oldObject) !== undefined)
      return [];

    const unmatchedKey = findUnmatchedSelectorKey(object, oldObject);
    const labelKey = unmatchedKey ?? findUnmatchedLabelKey(object, oldObject, MATCH_LABELS_PATH);
    if (labelKey === undefined) return [];

    // If `unmatchedKey` is undefined, the old template labels satisfy the new selector. Replicas that were
    // created before `labelKey` was added to those labels still do not match.
    const mismatchText = unmatchedKey === undefined ? 'may not match' : 'do not match';
    return [
      field.invalid([...MATCH_LABELS_PATH, labelKey], {
        message: `the existing ${getReplicaKindName(context)} ${mismatchText} the new selector, and CAPT then leaves them running and creates replacements`,
        remediation:
          'keep the selector, unless you intend to replace them and will delete the old replicas yourself',
      }),
    ];
  },
});

/** Returns the first key of `selectorObject`'s `matchLabels` that the template labels of `templateObject` do not satisfy. */
export function findUnmatchedSelectorKey(
  selectorObject: KubeObject,
  templateObject: KubeObject,
): string | undefined {
  return findUnmatchedLabelKey(selectorObject, templateObject, TEMPLATE_LABELS_PATH);
}

function findUnmatchedLabelKey(
  selectorObject: KubeObject,
  labeledObject: KubeObject,
  labelsPath: Path,
): string | undefined {
  return getNestedKeys(selectorObject, MATCH_LABELS_PATH).find(
    (key) =>
      getNestedField(selectorObject, [...MATCH_LABELS_PATH, key]) !==
      getNestedField(labeledObject, [...labelsPath, key]),
  );
}

function hasSelector({ spec }: KubeObject): boolean {
  return Boolean(getOwnProperty(spec, 'selector'));
}

function getReplicaKindName({ kind }: RuleContext): string {
  return kind === MACHINE_DEPLOYMENT ? 'CaptMachineSets' : 'CaptMachines';
}

function getReconcileState({ kind, object }: RuleContext): ReconcileState {
  if (getOwnProperty(object.spec, 'paused') === true) return 'paused';
  if (kind !== MACHINE_DEPLOYMENT && getOwnProperty(object.spec, 'replicas') === 0) return 'zero-replicas';
  return hasSelector(object) ? 'active' : 'no-selector';
}

/**
 * Returns `error`, downgraded if `context.object` is paused or has zero replicas. The `ReconcileState` is
 * the fingerprint, so that ratcheting does not allow an UPDATE that unpauses or scales up an invalid
 * object.
 */
async function reportWithReconcileState(error: FieldError, context: RuleContext): Promise<FieldError[]> {
  if (await isSkippedForTopology(context)) return [];
  const state = getReconcileState(context);
  return [{ ...error, downgradeReason: DOWNGRADE_REASONS_BY_STATE[state], fingerprint: state }];
}

/** Whether CAPT skips this CaptMachineDeployment because its Cluster has `spec.topology`. */
async function isSkippedForTopology({ kind, object, namespace, reader }: RuleContext): Promise<boolean> {
  if (kind !== MACHINE_DEPLOYMENT) return false;
  const clusterName = getLabel(object, CLUSTER_NAME_LABEL);
  if (!clusterName || !isObjectName(clusterName)) return false;
  if (!(await getInstalledFeatures(reader)).skipsTopologyClusters) return false;
  const cluster = await reader.getObject(CLUSTER, { namespace, name: clusterName });
  return Boolean(getOwnProperty(cluster?.spec, 'topology'));
}
