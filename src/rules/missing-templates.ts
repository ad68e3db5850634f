import { CAPT_CLUSTER, CLUSTER_API_KINDS, CONTROL_PLANE, MACHINE_TEMPLATE } from '../capt/kinds.ts';
import {
  isReferenceActive,
  isValidTemplateRef,
  listImplicitReferences,
  listTemplateReferences,
} from '../capt/references.ts';
import { isTerminating } from '../kube/objects.ts';
import { field, validateConcurrently } from '../rule-api/field-error.ts';
import { createRule } from '../rule-api/rule.ts';
import { withNestedField } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleClusterApiDeployment,
  createExampleControlPlane,
  createExampleMachineTemplate,
  createExamples,
  SPOT_TEMPLATES,
} from './examples.ts';
import { describeTemplate } from './references.ts';

/**
 * Validates the implicit references of an object. The rule id, which must stay stable, calls them
 * "implied".
 */
export const missingImpliedTemplateRule = createRule({
  id: 'missing-implied-template',
  mode: 'warn',
  kinds: [CAPT_CLUSTER, CONTROL_PLANE],
  dependsOnCaptVersion: true,
  description:
    "A WorkspaceTemplate that CAPT reads by a fixed name is missing. A control plane requires `spot-role-check` and `spot-role-create` in its own namespace. It requires `eks-kubeconfig-template` in `default` on CAPT 0.3, and in the namespace of its template reference on CAPT 0.4 and later. A cross-namespace reference also requires a template of the same name in the object's namespace.",
  examples: {
    invalid: { objects: [createExampleControlPlane()] },
    valid: { objects: [...SPOT_TEMPLATES, createExampleControlPlane()] },
  },
  getTriggerValue: ({ templateRef }) => templateRef,
  async validate(context) {
    const { kind, templateRef, namespace, reader } = context;
    if (!templateRef || !isValidTemplateRef(templateRef)) return [];

    const features = kind === CONTROL_PLANE ? await reader.getCaptFeatures() : undefined;
    const implicitReferences = listImplicitReferences(kind, templateRef, namespace).filter((reference) =>
      isReferenceActive(features, reference),
    );
    return validateConcurrently(implicitReferences, async (reference) => {
      if (await reader.getTemplateMetadata(reference)) return undefined;
      if (!(await context.canReadTemplate(reference))) return undefined;
      return field.notFound(reference.path, {
        message: `${describeTemplate(reference, 'not found')}, so ${reference.consequence}`,
        remediation: 'create it in that namespace',
        missingObject: reference,
      });
    });
  },
});

export const missingMachineTemplateRule = createRule({
  id: 'missing-machine-template',
  mode: 'warn',
  kinds: CLUSTER_API_KINDS,
  description: 'Cluster API cannot create machines from a CaptMachineTemplate that does not exist.',
  examples: createExamples(
    createExampleClusterApiDeployment('wrokers'),
    createExampleClusterApiDeployment('workers'),
    {
      objects: [createExampleMachineTemplate()],
    },
  ),
  validate({ kind, object, namespace, reader }) {
    if (isTerminating(object)) return [];

    // Cross-namespace references are skipped, because Cluster API's own webhook denies them.
    const references = listTemplateReferences(
      kind,
      withNestedField(object, ['metadata', 'namespace'], namespace),
    ).filter(
      (reference) =>
        reference.kind === MACHINE_TEMPLATE.kind &&
        reference.namespace === namespace &&
        isValidTemplateRef(reference),
    );
    return validateConcurrently(references, async (reference) => {
      if (await reader.getMetadata(MACHINE_TEMPLATE, reference)) return undefined;
      return field.notFound([...reference.path, 'name'], {
        message: `CaptMachineTemplate ${quoteName(reference.name)} not found in namespace ${quoteName(namespace)}, so Cluster API cannot create machines from it`,
        remediation: 'create it, or correct the name',
        fingerprint: reference.name,
        missingObject: reference,
      });
    });
  },
});
