// Builders of test objects. The valid object of each kind is defined once, in the rule examples;
// these builders add a namespace and point the reference at the WorkspaceTemplate `nodes`.
import { getBundledCrds } from '../../src/capt/versions.ts';
import {
  APPLY,
  CAPT_CLUSTER,
  CONTROL_PLANE,
  INFRASTRUCTURE_GROUP,
  MACHINE,
  MACHINE_DEPLOYMENT,
  MACHINE_SET,
  MACHINE_TEMPLATE,
  RELATED_KINDS,
  WORKSPACE,
} from '../../src/capt/kinds.ts';
import * as examples from '../../src/rules/examples.ts';
import { withNestedField } from '../../src/util/json.ts';
import { getResourceByKind } from '../../testenv/crds.js';
import { getRequiredNodeFields } from '../../testenv/webhook.js';

export const API_VERSION = `${INFRASTRUCTURE_GROUP}/v1beta1`;
export const ALLOW_MISSING_ANNOTATIONS = { 'capt-webhook/allow-missing-reference': 'true' };
export const ALLOW_DELETE_ANNOTATIONS = { 'capt-webhook/allow-delete': 'true' };
export const TERMINATING_METADATA = {
  finalizers: ['example.com/hold'],
  deletionTimestamp: '2026-01-01T00:00:00Z',
};
/** The WorkspaceTemplates that CAPT's control plane controller reads by a hard-coded name. */
export const IMPLIED_TEMPLATE_NAMES = ['eks-kubeconfig-template', 'spot-role-check', 'spot-role-create'];

const withIdentity = (object, namespace, name, metadata) => ({
  ...object,
  metadata: { namespace, name, ...metadata },
});

/** Returns a copy of `object` with `labels` and `annotations` merged, and the other metadata fields replaced. */
export function withMetadata(object, { labels, annotations, ...otherFields }) {
  const { metadata } = object;
  return {
    ...object,
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, ...labels },
      annotations: { ...metadata.annotations, ...annotations },
      ...otherFields,
    },
  };
}

/** Returns a copy of `object` with the top-level `fields` of its spec replaced. */
export const withSpec = (object, fields) => ({ ...object, spec: { ...object.spec, ...fields } });

// Options for the `fields`, `spec` and `metadata` parameters of the builders.

export const withTemplateRef = (name, namespace) => ({
  workspaceTemplateRef: { name, ...(namespace && { namespace }) },
});
export const withParentTemplate = (name) => ({ annotations: { 'capt-webhook/extends': name } });
export const withWaitForWorkspaces = (...names) => ({ waitForWorkspaces: names.map((name) => ({ name })) });

/**
 * Returns WorkspaceTemplateApply spec fields that exceed the limit on JSON values per admission request.
 * The values are in a list, because the API server can time out on a map of this size.
 */
export const createOversizedSpec = () => ({
  waitForWorkspaces: Array.from({ length: 101_000 }, () => ({ name: 'a' })),
});

const findCrd = (captVersion, { plural }) =>
  getBundledCrds(captVersion).find(({ spec }) => spec.names.plural === plural);

/** Returns a copy of `object` with the kind spelling and the newest `apiVersion` of `captVersion`. */
export function toCaptVersion(captVersion, object) {
  const { group, names, versions } = findCrd(captVersion, getResourceByKind(object.kind)).spec;
  return { ...object, apiVersion: `${group}/${versions.at(-1).name}`, kind: names.kind };
}

export const listRelatedKinds = (captVersion) => RELATED_KINDS.filter((kind) => findCrd(captVersion, kind));

/** Without an inline `module`, the template has a remote module, which the Terraform rules do not inspect. */
export function createWorkspaceTemplate(namespace, name, metadata = {}, module) {
  const forProvider =
    module === undefined ? { source: 'Remote', module: 'git::https://example.com/nodes' } : { module };
  return withIdentity(examples.createExampleWorkspaceTemplate(name, forProvider), namespace, name, metadata);
}

/** Creates a WorkspaceTemplate that passes `value` to Terraform as the variable `input`. */
export const createTemplateWithVariable = (namespace, name, value, module) =>
  withNestedField(
    createWorkspaceTemplate(namespace, name, {}, module),
    ['spec', 'template', 'spec', 'forProvider', 'vars'],
    [{ key: 'input', value }],
  );

/** Creates a CaptMachineTemplate whose `spec.template.spec` is exactly `fields`. */
export function createBareMachineTemplate(namespace, name, fields, metadata = {}) {
  const manifest = examples.createManifest(MACHINE_TEMPLATE, name, { template: { spec: fields } });
  return withIdentity(manifest, namespace, name, metadata);
}

/** Creates a valid CaptMachineTemplate, with `fields` replaced in `spec.template.spec`. */
export function createMachineTemplate(namespace, name, fields = {}, metadata = {}) {
  const manifest = examples.createExampleMachineTemplate({ ...withTemplateRef('nodes'), ...fields });
  return withIdentity(manifest, namespace, name, metadata);
}

/** Creates a CaptMachineTemplate that is valid for `captVersion`, at the newest served `apiVersion`. */
export function createVersionedMachineTemplate(captVersion, namespace, name, fields = {}, metadata = {}) {
  const nodeFields = { ...getRequiredNodeFields(captVersion), ...withTemplateRef('nodes'), ...fields };
  return toCaptVersion(captVersion, createBareMachineTemplate(namespace, name, nodeFields, metadata));
}

export const getNodeFields = (machineTemplate) => machineTemplate.spec.template.spec;

// A WorkspaceTemplate and a CaptMachineTemplate that references it, for manifest files without a namespace.
export const NODES_TEMPLATE = createWorkspaceTemplate(undefined, 'nodes');
export const createWorkersTemplate = (fields, metadata) =>
  createMachineTemplate(undefined, 'workers', fields, metadata);

const VALID_SPECS_BY_KIND = {
  WorkspaceTemplateApply: examples.createExampleApply('example').spec,
  CaptMachine: examples.createExampleMachine('example').spec,
  CaptMachineSet: examples.createExampleMachineSet().spec,
  CaptMachineDeployment: examples.createExampleMachineDeployment().spec,
  CAPTCluster: examples.createExampleCaptCluster().spec,
  CAPTControlPlane: examples.createExampleControlPlane().spec,
  CAPTClusterTemplate: { template: { spec: { region: 'eu-west-1' } } },
  CAPTControlPlaneTemplate: { template: { spec: { version: '1.31' } } },
};

/** Creates a valid object of one of `RELATED_KINDS` whose WorkspaceTemplate reference is `templateRef`. */
export function createReferrer({ kind, templateRefPath }, namespace, name, templateRef, captVersion = '0.3') {
  const object = { kind, metadata: { namespace, name }, spec: VALID_SPECS_BY_KIND[kind] };
  return toCaptVersion(captVersion, withNestedField(object, templateRefPath, templateRef));
}

/** Returns a builder of valid objects of `kind`. The builder's `spec` replaces top-level spec fields. */
function createBuilder(kind) {
  return (namespace, name, spec = {}, captVersion) =>
    withSpec(createReferrer(kind, namespace, name, { name: 'nodes' }, captVersion), spec);
}

export const createApply = createBuilder(APPLY);
export const createCaptCluster = createBuilder(CAPT_CLUSTER);
export const createCaptControlPlane = createBuilder(CONTROL_PLANE);
export const createCaptMachine = createBuilder(MACHINE);
export const createCaptMachineSet = createBuilder(MACHINE_SET);
export const createCaptMachineDeployment = createBuilder(MACHINE_DEPLOYMENT);

/** Creates a CaptMachine, a CaptMachineSet and a CaptMachineDeployment that all have `nodeFields`. */
export function createMachineObjects(namespace, nodeFields) {
  return [MACHINE, MACHINE_SET, MACHINE_DEPLOYMENT].map((kind) => {
    const nodePath = kind.templateRefPath.slice(0, -1);
    return Object.entries(nodeFields).reduce(
      (object, [field, value]) => withNestedField(object, [...nodePath, field], value),
      createReferrer(kind, namespace, `${namespace}-${kind.plural}`, { name: 'nodes' }),
    );
  });
}

/** Creates a provider-terraform Workspace with exactly `spec`. */
export const createWorkspace = (name, spec = {}) => examples.createManifest(WORKSPACE, name, spec);

/** Creates a Cluster whose `infrastructureRef` and `controlPlaneRef` point at `referencedObjects`. */
export function createCluster(namespace, name, ...referencedObjects) {
  const references = referencedObjects.map(({ apiVersion, kind, metadata }) => [
    /controlplane/i.test(kind) ? 'controlPlaneRef' : 'infrastructureRef',
    { apiVersion, kind, name: metadata.name },
  ]);
  return {
    ...withIdentity(examples.createExampleCluster(), namespace, name),
    spec: Object.fromEntries(references),
  };
}

/** Creates a Cluster API MachineDeployment, or another `kind` with the same spec, that uses a CaptMachineTemplate. */
export function createClusterApiDeployment(
  namespace,
  name,
  templateName,
  { kind = 'MachineDeployment', version = 'v1beta2', metadata } = {},
) {
  let deployment = withSpec(examples.createExampleClusterApiDeployment(templateName), {
    selector: { matchLabels: { pool: name } },
  });
  if (version === 'v1beta1') {
    const infrastructureRef = { apiVersion: API_VERSION, kind: MACHINE_TEMPLATE.kind, name: templateName };
    deployment = withNestedField(
      deployment,
      ['spec', 'template', 'spec', 'infrastructureRef'],
      infrastructureRef,
    );
  }
  return {
    ...withIdentity(deployment, namespace, name, metadata),
    apiVersion: `cluster.x-k8s.io/${version}`,
    kind,
  };
}

/** Creates a ClusterClass whose workers use a CaptMachineTemplate. `bootstrap` names a WorkspaceTemplate. */
export function createClusterClass(namespace, name, templateName, { version = 'v1beta2', bootstrap } = {}) {
  const createRef = (kind, targetName) => ({
    [version === 'v1beta2' ? 'templateRef' : 'ref']: { apiVersion: API_VERSION, kind, name: targetName },
  });
  const workerRefs = {
    infrastructure: createRef('CaptMachineTemplate', templateName),
    bootstrap: bootstrap
      ? createRef('WorkspaceTemplate', bootstrap)
      : createRef('OtherTemplate', 'unrelated'),
  };
  const workerClass = { class: 'worker', ...(version === 'v1beta2' ? workerRefs : { template: workerRefs }) };
  const unrelatedRef = createRef('OtherTemplate', 'other');
  return {
    apiVersion: `cluster.x-k8s.io/${version}`,
    kind: 'ClusterClass',
    metadata: { namespace, name },
    spec: {
      controlPlane: unrelatedRef,
      infrastructure: unrelatedRef,
      workers: { machineDeployments: [workerClass] },
    },
  };
}

/** Returns files in which a Flux Kustomization substitutes `region` in a WorkspaceTemplate with `module`. */
export const createFluxFiles = (module, metadata) => ({
  'sync.yaml': [
    {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name: 'modules', namespace: 'flux-system' },
      spec: {
        sourceRef: { kind: 'GitRepository', name: 'flux-system' },
        path: './modules',
        postBuild: { substitute: { region: 'eu-west-1' } },
      },
    },
  ],
  'modules/nodes.yaml': [createWorkspaceTemplate(undefined, 'nodes', metadata, module)],
});
