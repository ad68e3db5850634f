import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import { createRule } from '../rule-api/rule.ts';

// These rules have no `validate` function. The `check` command reports them while loading its input.

const API_VERSION_YAML = 'apiVersion: infrastructure.cluster.x-k8s.io/v1beta1\n';
const WORKSPACE_TEMPLATE_YAML = `${API_VERSION_YAML}kind: WorkspaceTemplate
metadata: { name: nodes }
spec: { template: { spec: { forProvider: { source: Inline, module: '# Terraform' } } } }
`;

const createMachineTemplateYaml = (...fieldLines: string[]) => `${API_VERSION_YAML}kind: CaptMachineTemplate
metadata: { name: workers }
spec:
  template:
    spec:
      workspaceTemplateRef: { name: nodes }
      nodeType: ManagedNodeGroup
${fieldLines.map((line) => `      ${line}\n`).join('')}`;

const createFileExample = (...fieldLines: string[]) => ({
  files: { 'nodes.yaml': WORKSPACE_TEMPLATE_YAML, 'workers.yaml': createMachineTemplateYaml(...fieldLines) },
});

const createFluxExample = (module: string) => ({
  files: {
    'sync.yaml': `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: modules, namespace: flux-system }
spec:
  sourceRef: { kind: GitRepository, name: flux-system }
  path: ./modules
  postBuild: { substitute: { region: eu-west-1 } }
`,
    'modules/nodes.yaml': WORKSPACE_TEMPLATE_YAML.replace('# Terraform', () => module),
  },
});

const MULTI_CLUSTER_FILES = {
  'dev/modules.yaml': `${WORKSPACE_TEMPLATE_YAML}---\n${WORKSPACE_TEMPLATE_YAML.replace('nodes', 'vpc')}`,
  'prod/modules.yaml': WORKSPACE_TEMPLATE_YAML.replace('nodes', 'vpc'),
};

export const repeatedKeyRule = createRule({
  id: 'repeated-key',
  mode: 'warn',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description: 'A YAML mapping has a duplicate key, and kubectl silently discards the first value.',
  examples: {
    invalid: createFileExample('labels: { role: web }', 'labels: { tier: front }'),
    valid: createFileExample('labels: { role: web, tier: front }'),
  },
});

export const unrenderedVariableRule = createRule({
  id: 'unrendered-variable',
  mode: 'warn',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description:
    "A file contains a `${NAME}` variable that clusterctl or Flux substitutes later. The affected fields, and the policy's validations of that object, remain unverified.",
  examples: {
    invalid: createFileExample('instanceType: ${TYPE}'),
    valid: createFileExample('instanceType: t3.medium'),
  },
});

export const unrenderedSourceRule = createRule({
  id: 'unrendered-source',
  mode: 'warn',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description:
    'A source of CAPT objects could not be rendered, so those objects remain unverified. Examples are jsonnet, values for a chart in another repository, a generator that requires a cluster, and a submodule that is not checked out.',
  examples: {
    invalid: {
      files: {
        'pools.jsonnet': "[{ kind: 'CaptMachineTemplate' } + pool for pool in import 'pools.json']\n",
      },
    },
    valid: createFileExample(),
  },
});

export const emptiedVariableRule = createRule({
  id: 'emptied-variable',
  mode: 'warn',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description:
    "Flux's `postBuild` replaces each undefined `${name}` with an empty string, including CAPT's variables in a WorkspaceTemplate. In kustomize-controller 1.9 and later, the build fails instead. Escape the variable as `$${name}`.",
  examples: {
    invalid: createFluxExample('locals { name = "${cluster_name}" }'),
    valid: createFluxExample('locals { name = "$${cluster_name}" }'),
  },
});

export const brokenFluxSubstitutionRule = createRule({
  id: 'broken-flux-substitution',
  mode: 'deny',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description:
    "Flux's `postBuild` fails on a `${…}` expression that it cannot parse, such as Terraform's `${path.module}`, and Flux then applies nothing. Escape the expression as `$${…}`.",
  examples: {
    invalid: createFluxExample('locals { directory = "${path.module}" }'),
    valid: createFluxExample('locals { directory = "$${path.module}" }'),
  },
});

export const ambiguousClusterRule = createRule({
  id: 'ambiguous-cluster',
  mode: 'warn',
  kinds: ALL_CAPT_KINDS,
  enforcementPoints: ['check'],
  description:
    'An object is invalid in only some of several clusters, and the directory names do not identify its cluster. The warning names one affected cluster, quotes its most severe finding and counts the other findings.',
  examples: {
    invalid: { files: { ...MULTI_CLUSTER_FILES, 'apps/workers.yaml': createMachineTemplateYaml() } },
    valid: { files: { ...MULTI_CLUSTER_FILES, 'apps/dev/workers.yaml': createMachineTemplateYaml() } },
  },
});
