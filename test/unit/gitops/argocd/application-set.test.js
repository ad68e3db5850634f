import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createMachineTemplate, NODES_TEMPLATE } from '../../../support/fixtures.js';
import { createRepository } from '../../../support/git.js';
import {
  createApplicationSet,
  listAppliedNames,
  readCheckInput,
  summarizeCheckInput,
} from '../../../support/gitops.js';

const TEAM_FILES = Object.fromEntries(
  ['red', 'blue', 'old'].map((team) => [`teams/${team}/a.yaml`, [NODES_TEMPLATE]]),
);
const DIRECTORY_GENERATOR = {
  git: { directories: [{ path: 'teams/*' }, { path: 'teams/old', exclude: true }] },
};

async function getAppliedNames(...applicationSetArgs) {
  const applicationSet = createApplicationSet(...applicationSetArgs);
  return listAppliedNames(await readCheckInput({ ...TEAM_FILES, 'set.yaml': [applicationSet] }));
}

test('generates an Application per Git directory, with fasttemplate and with Go templates', async () => {
  const expectedNames = ['blue/nodes', 'red/nodes'];
  assert.deepEqual(
    await getAppliedNames(DIRECTORY_GENERATOR, { path: '{{path}}' }, { namespace: '{{path.basename}}' }),
    expectedNames,
  );
  assert.deepEqual(
    await getAppliedNames(
      DIRECTORY_GENERATOR,
      { path: '{{ .path.path }}' },
      { namespace: '{{ index .path.segments 1 }}' },
      { goTemplate: true },
    ),
    expectedNames,
  );
});

test('does not match local directories with a wildcard path if repoURL is another repository', async () => {
  const generator = { git: { repoURL: 'https://example.com/org/other.git', directories: [{ path: '*' }] } };
  const repository = await createRepository({
    'pools/a.yaml': [NODES_TEMPLATE],
    'set.yaml': [createApplicationSet(generator, { path: '{{path}}' }, { namespace: '{{path}}' })],
  });
  await repository.git('remote', 'add', 'origin', 'https://example.com/org/fleet.git');
  assert.deepEqual(listAppliedNames(await readCheckInput(repository.cwd)), []);
});

test('generates an Application per combination of a matrix generator', async () => {
  const listGenerator = { list: { elements: [{ stage: 'dev' }, { stage: 'prod' }] } };
  const matrixGenerator = { matrix: { generators: [listGenerator, DIRECTORY_GENERATOR] } };
  assert.deepEqual(
    await getAppliedNames(matrixGenerator, { path: '{{path}}' }, { namespace: '{{path[1]}}-{{stage}}' }),
    ['blue-dev/nodes', 'blue-prod/nodes', 'red-dev/nodes', 'red-prod/nodes'],
  );
});

test('evaluates each destination separately, and attributes a finding to the generated Application', async () => {
  const generator = { list: { elements: [{ name: 'dev' }, { name: 'prod' }] } };
  const applicationSet = createApplicationSet(generator, { path: 'clusters/{{name}}' }, { name: '{{name}}' });
  applicationSet.spec.template.metadata.name = '{{name}}';
  const { findings } = await readCheckInput({
    'clusters/dev/a.yaml': [NODES_TEMPLATE],
    'clusters/prod/a.yaml': [createMachineTemplate(undefined, 'gpu')],
    'set.yaml': [applicationSet],
  });
  assert.deepEqual(
    findings.map((finding) => [finding.rule, finding.delivery]),
    [['missing-reference', 'Application argocd/prod']],
  );
});

test('reports an unsupported generator or expression only if its paths may contain CAPT objects', async () => {
  const checkGenerator = (generator, path) =>
    summarizeCheckInput({
      'teams/red/a.yaml': [NODES_TEMPLATE],
      'web/a/b.yaml': '{}',
      'set.yaml': [createApplicationSet(generator, { path })],
    });
  const expectedFindings = ['set.yaml warning unrendered-source'];
  assert.deepEqual(await checkGenerator({ clusters: {} }, 'teams/red'), expectedFindings);
  assert.deepEqual(await checkGenerator({ clusters: {} }, 'teams/{{name}}'), expectedFindings);
  assert.deepEqual(await checkGenerator(DIRECTORY_GENERATOR, '{{ .path.path | lower }}'), expectedFindings);
  assert.deepEqual(await checkGenerator({ clusters: {} }, 'web/{{name}}'), []);
  assert.deepEqual(await checkGenerator({ git: { files: [{ path: 'web/*/b.yaml' }] } }, '{{path}}'), []);
});
