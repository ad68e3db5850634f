import { join, relative, resolve } from 'node:path';
import { checkPaths } from '../../src/cli/check-input.ts';
import { serializeDiagnostic } from '../../src/cli/serializers.ts';
import { DEFAULT_POLICY } from '../../src/policy/policy.ts';
import { createTempDirectory } from './files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from './fixtures.js';

/**
 * Runs `check` in process. `input` is an existing directory, or the files to create in a temporary directory.
 * `findingSummaries` has a `FILE SEVERITY RULE` string per finding, and `text` has the findings' messages.
 * `objects` and their `names` cover all clusters.
 */
export async function readCheckInput(input, { paths = ['.'], policy = DEFAULT_POLICY, base, ...flags } = {}) {
  const directory = typeof input === 'string' ? input : createTempDirectory(input);
  const resolvePaths = (relativePaths) => relativePaths?.map((path) => join(directory, path));
  const stripDirectory = (text) => text.replaceAll(`${directory}/`, '');
  const result = await checkPaths(resolvePaths(paths), { ...flags, base: resolvePaths(base) }, policy);
  const manifests = result.clusters.flatMap((cluster) => cluster.manifests);
  const findings = result.diagnostics.map(serializeDiagnostic);
  return {
    ...result,
    findings,
    objects: manifests.map(({ object }) => object),
    names: manifests.map(formatObjectName),
    findingSummaries: findings.map(
      ({ file, severity, rule }) => `${relative(directory, resolve(file))} ${severity} ${rule}`,
    ),
    text: stripDirectory(
      findings.map(({ message, remedy, excuse = '' }) => `${message}; ${remedy} ${excuse}`).join('\n'),
    ),
    errors: result.errors.map(({ message }) => stripDirectory(message)),
    notes: result.notices.map(({ message }) => stripDirectory(message)),
  };
}

/** Returns the error messages and `findingSummaries` of `readCheckInput`, so that one assertion covers both. */
export async function summarizeCheckInput(...args) {
  const { findingSummaries, errors } = await readCheckInput(...args);
  return [...errors, ...findingSummaries];
}

/** Returns the sorted names of the objects in a `readCheckInput` result that a GitOps resource applies. */
export const listAppliedNames = ({ clusters }) =>
  clusters
    .flatMap(({ manifests }) => manifests.filter(({ gitOpsResource }) => gitOpsResource))
    .map(formatObjectName)
    .toSorted();

const formatObjectName = ({ object: { metadata } }) => `${metadata.namespace}/${metadata.name}`;

/** Returns the files of a valid overlay in `app/`, with `fields` merged into its kustomization. */
export const createOverlayFiles = (fields, extraFiles = {}) => ({
  'app/kustomization.yaml': JSON.stringify({ resources: ['all.yaml'], ...fields }),
  'app/all.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 't3.small' })],
  ...extraFiles,
});

const BOOTSTRAP_SOURCE_REF = { kind: 'GitRepository', name: 'flux-system' };

export const createFluxKustomization = (name, path, spec = {}) => ({
  apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
  kind: 'Kustomization',
  metadata: { name, namespace: 'flux-system' },
  spec: { sourceRef: BOOTSTRAP_SOURCE_REF, path, ...spec },
});

export const createHelmRelease = (name, chart, spec = {}, chartSpec = {}) => ({
  apiVersion: 'helm.toolkit.fluxcd.io/v2',
  kind: 'HelmRelease',
  metadata: { name, namespace: 'flux-system' },
  spec: { chart: { spec: { chart, sourceRef: BOOTSTRAP_SOURCE_REF, ...chartSpec } }, ...spec },
});

export const createConfigMap = (name, data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'flux-system' },
  data,
});

export const createApplication = (name, source, destination = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'Application',
  metadata: { name, namespace: 'argocd' },
  spec: {
    [Array.isArray(source) ? 'sources' : 'source']: source,
    destination: { server: 'https://kubernetes.default.svc', namespace: 'default', ...destination },
  },
});

export const createApplicationSet = (generator, source, destination, spec = {}) => ({
  ...createApplication('set'),
  kind: 'ApplicationSet',
  spec: { generators: [generator], template: createApplication('app', source, destination), ...spec },
});

/** Returns a kustomize patch that sets `spec.template.spec.FIELD` of every CaptMachineTemplate. */
export const createFieldPatch = (field, value) => ({
  target: { kind: 'CaptMachineTemplate' },
  patch: JSON.stringify([{ op: 'add', path: `/spec/template/spec/${field}`, value }]),
});

/** Returns the files of a chart that renders a CaptMachineTemplate with the release name and a reference to `nodes`. */
export const createPoolChartFiles = (directory) => ({
  [`${directory}/Chart.yaml`]: 'apiVersion: v2\nname: pool\nversion: 1.0.0\n',
  [`${directory}/values.yaml`]: 'size: t3.small\nlabels: {from: defaults}\n',
  [`${directory}/templates/pool.yaml`]: `apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: CaptMachineTemplate
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      workspaceTemplateRef: { name: nodes }
      nodeType: ManagedNodeGroup
      instanceType: {{ required "give a size" .Values.size }}
      labels: {{ toJson .Values.labels }}
`,
});
