import { defineConfig, type OxlintOverride } from 'oxlint';

/** The directories of src/. A directory may import only from the directories listed after it. */
const LAYERS = [
  'cli',
  'commands',
  'gitops',
  'render',
  'manifests',
  'server',
  'certificates',
  'registration',
  'controllers',
  'webhooks',
  'engine',
  'readers',
  'policy',
  'defaulting',
  'rules',
  'rule-api',
  'clients',
  'terraform',
  'capt',
  'manager',
  'cluster',
  'cache',
  'kube',
  'util',
] as const;

type Layer = (typeof LAYERS)[number];

const CLUSTER_ACCESS_LAYERS: Layer[] = ['manager', 'cluster', 'cache'];
/** These layers also run without a cluster, in `check` and `plan`. */
const LAYERS_WITHOUT_CLUSTER_ACCESS: Layer[] = ['defaulting', 'rules', 'rule-api', 'clients', 'capt'];
const LAYERS_WITHOUT_IO: Layer[] = ['rules', 'rule-api'];

const toImportRegex = (layers: Layer[]) => `^(\\.\\./)+(${layers.join('|')})/`;

function createLayerOverride(layer: Layer, index: number): OxlintOverride {
  const patterns: { regex?: string; group?: string[]; message: string }[] = [
    { group: ['**/engine/*', '!**/engine/index.ts'], message: 'Import the engine through engine/index.ts.' },
  ];
  if (index > 0) {
    patterns.push({
      regex: toImportRegex(LAYERS.slice(0, index)),
      message: `src/${layer} may import only from the directories after it in LAYERS (oxlint.config.ts).`,
    });
  }
  if (LAYERS_WITHOUT_CLUSTER_ACCESS.includes(layer)) {
    patterns.push({
      regex: toImportRegex(CLUSTER_ACCESS_LAYERS),
      message: `src/${layer} must not access the API server.`,
    });
  }
  if (LAYERS_WITHOUT_IO.includes(layer)) {
    patterns.push({ regex: '^node:', message: `src/${layer} must not perform I/O.` });
  }
  return { files: [`src/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig({
  plugins: ['typescript', 'import', 'unicorn', 'oxc'],
  categories: { correctness: 'error' },
  env: { node: true },
  rules: {
    'import/no-cycle': 'error',
    'no-undef': 'error',
    eqeqeq: 'error',
    'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    'prefer-const': 'error',
    'typescript/no-explicit-any': 'error',
    'typescript/no-misused-promises': 'error',
    'preserve-caught-error': 'error',
  },
  overrides: [
    ...LAYERS.map(createLayerOverride),
    {
      files: ['test/**', 'hack/**', 'bench/**', 'testenv/**'],
      rules: {
        'typescript/require-array-sort-compare': 'off',
        'typescript/unbound-method': 'off',
        'typescript/restrict-template-expressions': 'off',
        'typescript/no-base-to-string': 'off',
        'typescript/no-floating-promises': 'off',
      },
    },
  ],
});
