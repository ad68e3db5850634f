import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { getBundledCrds } from '../src/capt/versions.ts';
import { ALL_CAPT_KINDS, VALIDATED_KINDS, PROVIDER_CONFIG, WORKSPACE } from '../src/capt/kinds.ts';
import { getCrdName } from '../src/kube/crd.ts';

/** Directory of upstream CRDs and samples. docs/development.md describes the layout. */
export const UPSTREAM_DATA_DIRECTORY = process.env.CAPT_UPSTREAM_DATA;
/** Subdirectory of `UPSTREAM_DATA_DIRECTORY` for each CAPT version. */
export const UPSTREAM_DIRECTORIES = { 0.3: 'capt', 0.4: 'capt-0.4', 0.5: 'capt-v1beta2' };

export const CLUSTER_SCOPED_RESOURCES = [WORKSPACE, PROVIDER_CONFIG];
export const RESOURCES = [...VALIDATED_KINDS, ...CLUSTER_SCOPED_RESOURCES];

const KINDS_WITHOUT_UPSTREAM_CRD = new Set(['Cluster', 'MachinePool', 'Workspace', 'ProviderConfig']);

export const getResourceByKind = (kind) =>
  RESOURCES.find((resource) => resource.kind.toLowerCase() === kind.toLowerCase());

/**
 * Returns the upstream CRD of `kind` if available, and otherwise a CRD built from the bundled schemas.
 * Returns `undefined` if `captVersion` does not have the kind.
 */
export function loadCrd(kind, captVersion) {
  const resource = getResourceByKind(kind);
  const isCaptResource = ALL_CAPT_KINDS.includes(resource);
  const crd = isCaptResource
    ? getBundledCrds(captVersion).find(({ spec }) => spec.names.plural === resource.plural)
    : buildSchemalessCrd(resource);
  if (!crd) return undefined;
  const subdirectory = isCaptResource ? UPSTREAM_DIRECTORIES[captVersion] : 'cluster-api';
  if (UPSTREAM_DATA_DIRECTORY && subdirectory && !KINDS_WITHOUT_UPSTREAM_CRD.has(resource.kind)) {
    const fileName = `${resource.group}_${resource.plural}.yaml`;
    return load(readFileSync(join(UPSTREAM_DATA_DIRECTORY, subdirectory, 'crds', fileName), 'utf8'));
  }
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: getCrdName(resource) },
    spec: { ...crd.spec, scope: CLUSTER_SCOPED_RESOURCES.includes(resource) ? 'Cluster' : 'Namespaced' },
  };
}

/** The webhook reads only a few fields of non-CAPT kinds, so their test CRDs accept any `spec` and `status`. */
function buildSchemalessCrd({ group, kind, plural }) {
  const anyObjectSchema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const schema = {
    openAPIV3Schema: { type: 'object', properties: { spec: anyObjectSchema, status: anyObjectSchema } },
  };
  const versions = (group === WORKSPACE.group ? ['v1beta1'] : ['v1beta2', 'v1beta1']).map((name, index) => ({
    name,
    served: true,
    storage: index === 0,
    subresources: { status: {} },
    schema,
  }));
  return { spec: { group, names: { kind, plural }, versions } };
}
