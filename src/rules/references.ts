import { ALLOW_MISSING_REFERENCE_ANNOTATION } from '../capt/annotations.ts';
import {
  TEMPLATE_REF_KINDS,
  type CaptKind,
  MACHINE_TEMPLATE,
  RELATED_KINDS,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { getTemplateRef, isValidTemplateRef } from '../capt/references.ts';
import { getDryRunHint } from '../clients/request-client.ts';
import { getCrdName } from '../kube/crd.ts';
import { formatPatchCommand } from '../kube/kubectl.ts';
import { isObjectName, NAMESPACE_NAME_HINT, OBJECT_NAME_HINT } from '../kube/names.ts';
import type { NamespacedName } from '../kube/objects.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { withNestedField } from '../util/json.ts';
import { quote, quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExampleMachineTemplate,
  createExamples,
  createExampleWorkspaceTemplate,
  createRef,
} from './examples.ts';

const TERMINATING_METADATA = { finalizers: ['example.com/hold'], deletionTimestamp: '2026-01-01T00:00:00Z' };

const createTemplateWithRef = (workspaceTemplateRef: object) =>
  createExampleMachineTemplate({ workspaceTemplateRef });

export const crossNamespaceReferenceRule = createRule({
  id: 'cross-namespace-reference',
  mode: 'deny',
  kinds: TEMPLATE_REF_KINDS,
  category: 'access',
  enforcementPoints: ['server'],
  description:
    'CAPT would run Terraform from another namespace for a requester who has no permission to `get` that WorkspaceTemplate. The denial is identical whether or not the template exists, and no annotation or client is exempt.',
  examples: createExamples(
    createTemplateWithRef(createRef('nodes', 'kube-system')),
    createExampleMachineTemplate(),
    {
      isTenantRequest: true,
    },
  ),
  getTriggerValue: getContextTemplateRef,
  // Synchronous for a reference within the namespace, which is the common case.
  validate(context) {
    const { templateRef, namespace } = context;
    if (!templateRef || templateRef.namespace === namespace) return [];
    return validateTemplateAccess(templateRef, context);
  },
});

export const invalidReferenceRule = createRule({
  id: 'invalid-reference',
  mode: 'deny',
  kinds: TEMPLATE_REF_KINDS,
  category: 'reference',
  rejectsPlaceholders: true,
  description:
    'The name or namespace in the WorkspaceTemplate reference is not a valid Kubernetes name. Only a warning for kinds other than CaptMachineTemplate, unless `related-missing-reference` is `deny`.',
  examples: createExamples(createTemplateWithRef(createRef('EKS_Nodes')), createExampleMachineTemplate()),
  getTriggerValue: getContextTemplateRef,
  validate({ kind, templateRef }) {
    if (!templateRef || isValidTemplateRef(templateRef)) return [];
    const fieldName = isObjectName(templateRef.name) ? 'namespace' : 'name';
    return [
      field.invalid([...kind.templateRefPath, fieldName], {
        message: `${quote(templateRef[fieldName])} is not a valid ${fieldName}`,
        remediation: fieldName === 'name' ? OBJECT_NAME_HINT : NAMESPACE_NAME_HINT,
      }),
    ];
  },
});

export const missingReferenceRule = createRule({
  id: 'missing-reference',
  mode: 'deny',
  kinds: [MACHINE_TEMPLATE],
  category: 'reference',
  rejectsPlaceholders: true,
  description:
    'The referenced WorkspaceTemplate does not exist, which CAPT reports only in a controller log. The webhook confirms the absence with the API server before denying the request.',
  examples: createExamples(createTemplateWithRef(createRef('ndoes')), createExampleMachineTemplate()),
  getTriggerValue: getContextTemplateRef,
  validate: validateTemplateExists,
});

export const relatedMissingReferenceRule = createRule({
  id: 'related-missing-reference',
  mode: 'warn',
  kinds: RELATED_KINDS,
  category: 'reference',
  description:
    'The referenced WorkspaceTemplate does not exist, so CAPT provisions nothing. Only a warning by default, because CAPT resumes reconciliation when the template is created.',
  examples: createExamples(
    createExampleApply('net', { templateRef: createRef('vcp') }),
    createExampleApply('net'),
  ),
  getTriggerValue: getContextTemplateRef,
  validate: validateTemplateExists,
});

export const deferredReferenceRule = createRule({
  id: 'deferred-reference',
  mode: 'warn',
  kinds: TEMPLATE_REF_KINDS,
  category: 'reference',
  enforcementPoints: ['server'],
  rejectsPlaceholders: true,
  description:
    'A client that cannot order its requests references a WorkspaceTemplate that does not exist yet. This warning replaces the denial for a GitOps tool, and for a dry run by any non-interactive client.',
  examples: createExamples(createTemplateWithRef(createRef('ndoes')), createExampleMachineTemplate(), {
    fieldManager: 'helm',
  }),
});

export const unverifiedReferenceRule = createRule({
  id: 'unverified-reference',
  mode: 'deny',
  kinds: TEMPLATE_REF_KINDS,
  category: 'reference',
  enforcementPoints: ['server'],
  description:
    'The lookup of the referenced WorkspaceTemplate in the API server failed. Only a warning for requests that would be allowed with a missing template.',
  examples: {
    invalid: {
      objects: [createTemplateWithRef(createRef('new-nodes'))],
      unreadableResource: WORKSPACE_TEMPLATE,
    },
    valid: {
      objects: [createExampleWorkspaceTemplate('new-nodes'), createTemplateWithRef(createRef('new-nodes'))],
    },
  },
});

export const terminatingReferenceRule = createRule({
  id: 'terminating-reference',
  mode: 'warn',
  kinds: TEMPLATE_REF_KINDS,
  category: 'reference',
  description: 'The referenced WorkspaceTemplate is being deleted, which will leave a dangling reference.',
  examples: createExamples(createTemplateWithRef(createRef('old-nodes')), createExampleMachineTemplate(), {
    objects: [createExampleWorkspaceTemplate('old-nodes', {}, TERMINATING_METADATA)],
  }),
  getTriggerValue: getContextTemplateRef,
  async validate(context) {
    const { templateRef, reader } = context;
    if (!templateRef || !isValidTemplateRef(templateRef)) return [];
    if (!(await context.canLookUpTemplate(templateRef))) return [];
    if (!(await reader.getTemplateMetadata(templateRef))?.isTerminating) return [];
    return [
      field.invalid(context.referencePath, {
        message: `${describeTemplate(templateRef)} is being deleted`,
        remediation: 'reference a different WorkspaceTemplate',
      }),
    ];
  },
});

export const missingReferenceNamespaceRule = createRule({
  id: 'missing-reference-namespace',
  mode: 'warn',
  // No controller resolves the reference of a ClusterClass template directly.
  kinds: TEMPLATE_REF_KINDS.filter(({ isRefNameOptional }) => !isRefNameOptional),
  enforcementPoints: ['audit'],
  description:
    'CAPT cannot resolve a reference that was stored without a namespace, before the webhook could default it. Reapplying the object does not add the namespace.',
  examples: createExamples(createTemplateWithRef({ name: 'nodes' }), createExampleMachineTemplate()),
  validate({ kind, object, namespace, name }) {
    if (getTemplateRef(kind, object, '')?.namespace !== '') return [];
    const path = [...kind.templateRefPath, 'namespace'];
    const patchCommand = formatPatchCommand(
      getCrdName(kind),
      { namespace, name },
      withNestedField({}, path, namespace),
    );
    return [
      field.required(path, {
        message: 'the reference has no namespace, so CAPT will never find the WorkspaceTemplate',
        remediation: `run: ${patchCommand}`,
      }),
    ];
  },
});

/** `stateText`, such as "not found", is inserted before the namespace. */
export function describeTemplate({ namespace, name }: NamespacedName, stateText = ''): string {
  return `WorkspaceTemplate ${quoteName(name)} ${stateText && `${stateText} `}in namespace ${quoteName(namespace)}`;
}

function getContextTemplateRef({ templateRef }: RuleContext<CaptKind>): NamespacedName | undefined {
  return templateRef;
}

async function validateTemplateAccess(
  templateRef: NamespacedName,
  context: RuleContext<CaptKind>,
): Promise<FieldError[]> {
  if (await context.canReadTemplate(templateRef)) return [];
  return [
    field.forbidden([...context.kind.templateRefPath, 'namespace'], {
      message: `you may not get ${describeTemplate(templateRef)}`,
      remediation: 'request that permission, or reference a WorkspaceTemplate in your own namespace',
    }),
  ];
}

async function validateTemplateExists(context: RuleContext<CaptKind>): Promise<FieldError[]> {
  const { templateRef, namespace, request, reader } = context;
  if (!templateRef || !isValidTemplateRef(templateRef)) return [];
  if (!(await context.canLookUpTemplate(templateRef))) return [];
  if (await reader.getTemplateMetadata(templateRef)) return [];

  const suggestion =
    templateRef.namespace === namespace ? reader.findSimilarTemplateName(templateRef) : undefined;
  return [
    field.notFound(context.referencePath, {
      message:
        describeTemplate(templateRef, 'not found') + (suggestion ? ` (did you mean "${suggestion}"?)` : ''),
      remediation: 'create it first',
      overrideHint: `, or set the annotation ${ALLOW_MISSING_REFERENCE_ANNOTATION}: "true"${getDryRunHint(request)}`,
      missingObject: { kind: WORKSPACE_TEMPLATE.kind, ...templateRef },
    }),
  ];
}
