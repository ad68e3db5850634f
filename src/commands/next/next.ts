import { MACHINE_TEMPLATE } from '../../capt/kinds.ts';
import { mergeDefaults } from '../../defaulting/defaulted-paths.ts';
import { getObjectKey, type KubeObject, type NamespacedName } from '../../kube/objects.ts';
import type { Manifest } from '../../manifests/manifests.ts';
import { getRuleMode, type Policy } from '../../policy/policy.ts';
import { formatMessage } from '../../rule-api/finding.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { missingReferenceRule } from '../../rules/references.ts';
import { getNestedField, withNestedField } from '../../util/json.ts';
import { SimulatedCluster } from '../check/simulated-cluster.ts';
import { createDiagnostics, type Diagnostic } from '../diagnostics.ts';
import { readObject } from '../read-object.ts';
import { findObjectSchema, type SchemaSet } from '../schema-selection.ts';
import { buildNextTemplate, type FieldEdits, findNextName } from './next-template.ts';
import { findTemplateManifests } from './template-lookup.ts';

interface NextTemplateOptions {
  edits: FieldEdits;
  manifests: Manifest[];
  clusterReader: ResourceReader | undefined;
  policy: Policy;
  schemas: SchemaSet;
}

/** Builds and validates the CaptMachineTemplate that replaces `templateRef`. */
export async function generateNextTemplate(
  templateRef: NamespacedName,
  { edits, manifests, clusterReader, policy, schemas }: NextTemplateOptions,
): Promise<{ nextTemplate: KubeObject; diagnostics: Diagnostic[] }> {
  const simulatedCluster = new SimulatedCluster(manifests, {
    clusterReader,
    schemas,
    policy: clusterReader ? policy : withMissingReferenceWarning(policy),
  });
  const findTemplate = (name: NamespacedName) =>
    readObject(simulatedCluster.context.reader, { resource: MACHINE_TEMPLATE, ...name });

  const storedTemplate = await findTemplate(templateRef);
  if (!storedTemplate) throw new Error(`CaptMachineTemplate ${getObjectKey(templateRef)} not found`);
  const inheritanceDenial = await simulatedCluster.findInheritanceDenial(templateRef);
  if (inheritanceDenial) {
    throw new Error(
      `CaptMachineTemplate ${getObjectKey(templateRef)} is incomplete: ${formatMessage(inheritanceDenial)}`,
    );
  }
  const [sourceManifest] = findTemplateManifests(manifests, templateRef);
  const template = sourceManifest ? restorePrunedFields(storedTemplate, sourceManifest) : storedTemplate;

  const name = await findNextName(
    templateRef,
    async (candidateName) => (await findTemplate(candidateName)) !== undefined,
  );
  const schema = findObjectSchema(schemas, { resource: MACHINE_TEMPLATE, object: template });
  const nextTemplate = buildNextTemplate(template, name, edits, schema);
  const result = await simulatedCluster.evaluate({ resource: MACHINE_TEMPLATE, object: nextTemplate });
  const objectRef = { kind: MACHINE_TEMPLATE.kind, namespace: templateRef.namespace, name };
  return {
    nextTemplate: sourceManifest ? omitImplicitNamespaces(nextTemplate, sourceManifest) : nextTemplate,
    diagnostics: createDiagnostics(result, () => ({ objectRef })),
  };
}

/**
 * Restores the fields of `sourceManifest` that pruning removed. A field that is not in the schema must be
 * reported or removed with `--unset`, and not dropped silently.
 */
function restorePrunedFields(storedTemplate: KubeObject, sourceManifest: Manifest): KubeObject {
  return { ...storedTemplate, spec: mergeDefaults(storedTemplate.spec, sourceManifest.object.spec) };
}

/** Omits each namespace that `sourceManifest` omits, so that kustomize or `-n` can still set it. */
function omitImplicitNamespaces(nextTemplate: KubeObject, sourceManifest: Manifest): KubeObject {
  const refNamespacePath = [...MACHINE_TEMPLATE.templateRefPath, 'namespace'];
  const isRefNamespaceDefaulted =
    !getNestedField(sourceManifest.object, refNamespacePath) &&
    getNestedField(nextTemplate, refNamespacePath) === nextTemplate.metadata.namespace;
  const result = isRefNamespaceDefaulted
    ? withNestedField(nextTemplate, refNamespacePath, undefined)
    : nextTemplate;
  return sourceManifest.hasExplicitNamespace
    ? result
    : withNestedField(result, ['metadata', 'namespace'], undefined);
}

/**
 * Downgrades the `missing-reference` rule to a warning. The input is often a single file, so a
 * WorkspaceTemplate that is not in the input may still exist in the cluster.
 */
function withMissingReferenceWarning(policy: Policy): Policy {
  if (getRuleMode(missingReferenceRule, policy) !== 'deny') return policy;
  return { ...policy, modes: new Map(policy.modes).set(missingReferenceRule.id, 'warn') };
}
