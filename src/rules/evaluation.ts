import { ACKNOWLEDGE_ANNOTATION, getAcknowledgedRuleIds } from '../capt/annotations.ts';
import { APPLY, ALL_CAPT_KINDS, VALIDATED_KINDS } from '../capt/kinds.ts';
import { getAnnotation, NAMESPACE } from '../kube/objects.ts';
import { collectErrors, field } from '../rule-api/field-error.ts';
import { createFinding, type Finding } from '../rule-api/finding.ts';
import { createRule, type Rule } from '../rule-api/rule.ts';
import { formatSuggestion } from '../util/closest-match.ts';
import type { SchemaError } from '../util/schema-errors.ts';
import { quote } from '../util/text.ts';
import {
  createExampleApply,
  createExampleMachineTemplate,
  createExamples,
  createNodeFieldExamples,
} from './examples.ts';

// Rules that report on the evaluation itself: schema errors, failed lookups and acknowledgements.

export const invalidObjectRule = createRule({
  id: 'invalid-object',
  mode: 'deny',
  kinds: ALL_CAPT_KINDS,
  category: 'schema',
  enforcementPoints: ['check'],
  description:
    "The API server would reject the manifest, because it violates the CRD's schema or has invalid metadata. A policy cannot change the mode of this rule.",
  examples: createNodeFieldExamples({ instancetype: 't3.medium' }, { instanceType: 't3.medium' }),
});

export function createInvalidObjectFinding({ path, message, remediation }: SchemaError): Finding {
  return createFinding(invalidObjectRule, field.invalid(path, { message, remediation }));
}

export const uncheckedRule = createRule({
  id: 'unchecked',
  mode: 'warn',
  kinds: VALIDATED_KINDS,
  enforcementPoints: ['server'],
  description:
    'A lookup failed, so the rules that depend on it were not evaluated for this object. The warning names the lookup and the rules.',
  examples: {
    invalid: { objects: [createExampleApply('net')], unreadableResource: APPLY },
    valid: { objects: [createExampleApply('net')] },
  },
});

const NAMESPACE_OBJECT_POLICY = {
  validations: [{ name: 'named', expression: "namespaceObject.metadata.name != ''" }],
};

export const unverifiedNamespaceRule = createRule({
  id: 'unverified-namespace',
  mode: 'deny',
  kinds: ALL_CAPT_KINDS,
  category: 'validation',
  enforcementPoints: ['server'],
  description:
    'The policy uses `namespaceObject`, and the Namespace could not be read. Only a warning for kinds other than CaptMachineTemplate.',
  examples: {
    invalid: {
      objects: [createExampleMachineTemplate()],
      policy: NAMESPACE_OBJECT_POLICY,
      unreadableResource: NAMESPACE,
    },
    valid: { objects: [createExampleMachineTemplate()], policy: NAMESPACE_OBJECT_POLICY },
  },
});

export function suggestRuleId(unknownId: string, ruleIds: string[]): string {
  return formatSuggestion(unknownId, ruleIds) ?? '"capt-webhook explain" lists the rules';
}

const createAcknowledgingTemplate = (ruleId: string) =>
  createExampleMachineTemplate({}, { annotations: { [ACKNOWLEDGE_ANNOTATION]: ruleId } });

/** `getRuleIds` is called lazily, because its result includes the id of this rule. */
export function createUnknownAcknowledgementRule(getRuleIds: () => string[]): Rule {
  return createRule({
    id: 'unknown-acknowledgement',
    mode: 'warn',
    kinds: VALIDATED_KINDS,
    description: `The annotation \`${ACKNOWLEDGE_ANNOTATION}\` contains an id that is not a built-in rule, so it suppresses no warning.`,
    examples: createExamples(
      createAcknowledgingTemplate('unknown-instance'),
      createAcknowledgingTemplate('unknown-instance-type'),
    ),
    getTriggerValue: ({ object }) => getAnnotation(object, ACKNOWLEDGE_ANNOTATION),
    validate: ({ object }) =>
      collectErrors(getAcknowledgedRuleIds(object), (ruleId) => {
        if (getRuleIds().includes(ruleId)) return undefined;
        return field.invalid(['metadata', 'annotations', ACKNOWLEDGE_ANNOTATION], {
          message: `${quote(ruleId)} is not a built-in rule`,
          remediation: suggestRuleId(ruleId, getRuleIds()),
        });
      }),
  });
}
