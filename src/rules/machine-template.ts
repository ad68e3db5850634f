import { EXTENDS_ANNOTATION } from '../capt/annotations.ts';
import { isEmptyValue } from '../capt/changes.ts';
import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { isPlaceholderField } from '../capt/placeholders.ts';
import type { KubeObject } from '../kube/objects.ts';
import { collectErrors, field } from '../rule-api/field-error.ts';
import { createFinding, type Finding } from '../rule-api/finding.ts';
import { createRule } from '../rule-api/rule.ts';
import { getNestedField } from '../util/json.ts';
import { quote } from '../util/text.ts';
import {
  createExampleMachineTemplate,
  createExamples,
  createManifest,
  createNodeFieldExamples,
} from './examples.ts';

const MEDIUM_TEMPLATE = createExampleMachineTemplate({ instanceType: 't3.medium' });
const LARGE_INSTANCE_FIELDS = { instanceType: 'm5.large' };
const TAG_DEFAULTS = { additionalTags: { Team: 'web' } };

const createDefaultsExample = (defaultsEntry: object) => ({
  objects: [createExampleMachineTemplate()],
  policy: { defaults: [defaultsEntry] },
});

export const immutableSpecRule = createRule({
  id: 'immutable-spec',
  mode: 'deny',
  kinds: [MACHINE_TEMPLATE],
  category: 'immutability',
  isTransitionRule: true,
  description:
    'Cluster API rolls out machines only when their template reference changes, so an in-place update would leave old and new machines with different specs.',
  examples: createExamples(
    createExampleMachineTemplate(LARGE_INSTANCE_FIELDS),
    createExampleMachineTemplate(LARGE_INSTANCE_FIELDS, { name: 'workers-v2' }),
    { objects: [MEDIUM_TEMPLATE] },
  ),
  validate: ({ specChanges }) =>
    collectErrors(specChanges, ({ path, oldValue, newValue }) => {
      const changeText = `(${quote(oldValue)} -> ${quote(newValue)})`;
      return field.forbidden(path, {
        // Flux matches this exact phrase to decide whether to recreate an object.
        message: `field is immutable ${changeText}`,
        fluxSafeMessage: `field cannot be changed ${changeText}`,
        remediation:
          'create a template with a new name and update the references ("capt-webhook next" prints the new template)',
      });
    }),
});

export const missingSpecRule = createRule({
  id: 'missing-spec',
  mode: 'deny',
  kinds: [MACHINE_TEMPLATE],
  description:
    "CAPT's CRD accepts a CaptMachineTemplate without a spec, but no machine can be created from it.",
  examples: createExamples(
    createManifest(MACHINE_TEMPLATE, 'workers', undefined),
    createExampleMachineTemplate(),
  ),
  validate({ object }) {
    if (!isEmptyValue(object.spec)) return [];
    return [
      field.required(['spec'], { message: 'the template is empty', remediation: 'add spec.template.spec' }),
    ];
  },
});

export const placeholderRule = createRule({
  id: 'placeholder',
  mode: 'warn',
  kinds: [MACHINE_TEMPLATE],
  description:
    'The instance type, a taint effect or the WorkspaceTemplate reference is a placeholder such as `REPLACEME`, `CHANGEME` or `TBD`. A ClusterClass patch must replace it, because clones are validated without this exemption.',
  examples: createNodeFieldExamples({ instanceType: 'REPLACEME' }, LARGE_INSTANCE_FIELDS),
});

/** Converts `finding` to a `placeholder` finding if it rejects a placeholder in `template`. Otherwise returns `finding`. */
export function downgradePlaceholderFinding(finding: Finding, template: KubeObject): Finding {
  const { rule, path, downgradeReason } = finding;
  if (!rule.rejectsPlaceholders || !isPlaceholderField(template, path)) return finding;
  const error = field.invalid(path, {
    message: `${quote(getNestedField(template, path))} looks like a placeholder`,
    remediation: 'a ClusterClass patch must replace it, or each clone will be denied',
    downgradeReason,
  });
  return createFinding(placeholderRule, error);
}

export const missingBaseRule = createRule({
  id: 'missing-base',
  mode: 'deny',
  kinds: [MACHINE_TEMPLATE],
  category: 'defaulting',
  enforcementPoints: ['server', 'check'],
  description:
    'The parent template is missing, cannot be read, or is part of an inheritance cycle, so no fields can be inherited.',
  examples: createExamples(
    createExampleMachineTemplate({}, { name: 'gpu', annotations: { [EXTENDS_ANNOTATION]: 'wrokers' } }),
    createExampleMachineTemplate({}, { name: 'gpu', annotations: { [EXTENDS_ANNOTATION]: 'workers' } }),
    { objects: [MEDIUM_TEMPLATE] },
  ),
});

export const prunedDefaultRule = createRule({
  id: 'pruned-default',
  mode: 'warn',
  kinds: [MACHINE_TEMPLATE],
  category: 'defaulting',
  enforcementPoints: ['server', 'check'],
  isForAdministrator: true,
  description:
    'A policy default sets a field that the installed CRD does not define, so the API server would silently prune the field.',
  examples: {
    invalid: createDefaultsExample({ spec: { tags: { Team: 'web' } } }),
    valid: createDefaultsExample({ spec: TAG_DEFAULTS }),
  },
});

export const skippedDefaultRule = createRule({
  id: 'skipped-default',
  mode: 'warn',
  kinds: [MACHINE_TEMPLATE],
  category: 'defaulting',
  enforcementPoints: ['server', 'check'],
  description:
    'The `when` condition of a policy default could not be evaluated, so the default was not applied.',
  examples: {
    invalid: createDefaultsExample({ when: "object.metadata.labels.team == 'web'", spec: TAG_DEFAULTS }),
    valid: createDefaultsExample({
      when: "object.metadata.?labels.?team.orValue('') == 'web'",
      spec: TAG_DEFAULTS,
    }),
  },
});
