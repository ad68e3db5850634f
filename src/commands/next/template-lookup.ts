import { MACHINE_TEMPLATE } from '../../capt/kinds.ts';
import { getNamespacedName, getObjectKey, type KubeObject, type NamespacedName } from '../../kube/objects.ts';
import { formatOrigin, type Manifest, type ManifestSet } from '../../manifests/manifests.ts';
import { ClusterAssignment } from '../check/cluster-assignment.ts';

/** Returns undefined unless `manifests` define the CaptMachineTemplate `name` in exactly one namespace. */
export function inferTemplateNamespace(manifests: Manifest[], name: string): string | undefined {
  const namespaces = new Set(
    findTemplatesByName(manifests, name).map(({ object }) => getNamespacedName(object).namespace),
  );
  return namespaces.size === 1 ? [...namespaces][0] : undefined;
}

/** Returns the part of `input` for the cluster that has `templateRef`. Throws if several clusters have it. */
export function selectTemplateCluster(
  input: ManifestSet,
  templateRef: NamespacedName,
): Pick<ManifestSet, 'manifests' | 'crds'> {
  const [definition, ...duplicates] = findTemplateManifests(input.manifests, templateRef);
  if (!definition) return input;
  const assignment = new ClusterAssignment([input]);
  const conflictingDefinition = duplicates.find(
    (duplicate) => assignment.getGroupKey(duplicate) !== assignment.getGroupKey(definition),
  );
  if (conflictingDefinition) {
    const origins = `${formatOrigin(definition)} and ${formatOrigin(conflictingDefinition)}`;
    throw new Error(
      `${origins} both define ${getObjectKey(templateRef)}; pass the directory of one cluster to -f`,
    );
  }

  // The output is a manifest, so it must contain the unrendered variables and not their tokens.
  function restoreManifestVariables(manifest: Manifest): Manifest {
    if (!manifest.substitution) return manifest;
    const objectJson = input.unknownValues.restoreVariables(JSON.stringify(manifest.object));
    return { ...manifest, object: JSON.parse(objectJson) as KubeObject };
  }
  const { primary, shared } = assignment.createIndex(input.manifests).getClusterItems(definition);
  return {
    manifests: [...primary, ...shared].map(restoreManifestVariables),
    crds: assignment.filterVisibleCrds(definition, input.crds),
  };
}

export function findTemplateManifests(
  manifests: Manifest[],
  { namespace, name }: NamespacedName,
): Manifest[] {
  return findTemplatesByName(manifests, name).filter(
    ({ object }) => getNamespacedName(object).namespace === namespace,
  );
}

/** Returns unapplied manifests only if no applied manifest has `name`. */
function findTemplatesByName(manifests: Manifest[], name: string): Manifest[] {
  const templates = manifests.filter(
    ({ resource, object }) => resource === MACHINE_TEMPLATE && object.metadata.name === name,
  );
  const appliedTemplates = templates.filter(({ unappliedReason }) => !unappliedReason);
  return appliedTemplates.length > 0 ? appliedTemplates : templates;
}
