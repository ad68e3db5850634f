import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorkersTemplate, NODES_TEMPLATE } from '../../support/fixtures.js';
import { createRepository } from '../../support/git.js';
import {
  createFluxKustomization,
  createOverlayFiles,
  readCheckInput,
  summarizeCheckInput,
} from '../../support/gitops.js';

const REFERENCE_FILES = { 'modules/nodes.yaml': [NODES_TEMPLATE], 'pools/a.yaml': [createWorkersTemplate()] };

test('treats a file that its kustomization does not list as unapplied, and unlisting it as a delete', async () => {
  const createRevisionFiles = (directory, resources) => ({
    [`${directory}/kustomization.yaml`]: JSON.stringify({ resources }),
    [`${directory}/modules/nodes.yaml`]: [NODES_TEMPLATE],
    [`${directory}/a.yaml`]: [createWorkersTemplate()],
  });
  const files = {
    ...createRevisionFiles('old', ['a.yaml', 'modules/nodes.yaml']),
    ...createRevisionFiles('new', ['a.yaml']),
  };
  const { text } = await readCheckInput(files, { paths: ['new'] });
  assert.match(text, /because new\/kustomization.yaml does not list it/);
  assert.deepEqual(await summarizeCheckInput(files, { paths: ['new'], base: ['old'] }), [
    'old/modules/nodes.yaml error workspace-template-in-use',
  ]);
});

test('treats a file in .sourceignore as unapplied, and fails a Flux build that references it', async () => {
  const files = {
    ...REFERENCE_FILES,
    '.sourceignore': '/*\n!/pools/a.yaml\n!/sync.yaml\n!kustomization.yaml',
  };
  assert.match((await readCheckInput(files)).text, /never applied, because .sourceignore ignores it/);

  const { errors } = await readCheckInput({
    ...files,
    'pools/kustomization.yaml': 'resources: [a.yaml, ../modules/nodes.yaml]',
    'sync.yaml': [createFluxKustomization('a', 'pools')],
  });
  assert.match(errors.join(), /nodes.yaml is referenced by the kustomization, but .sourceignore ignores it/);
});

test('fails an overlay that references a Git-ignored file only if the file has CAPT objects', async () => {
  const fields = { configMapGenerator: [{ name: 'a', envs: ['local.env'] }] };
  const checkWithGitignore = (pattern) =>
    summarizeCheckInput(createOverlayFiles(fields, { 'app/local.env': 'a=b', '.gitignore': pattern }));
  assert.match(
    (await checkWithGitignore('all.yaml')).join(),
    /app\/all.yaml is referenced by the kustomization, but Git ignores it/,
  );
  assert.deepEqual(await checkWithGitignore('local.env'), []);
});

test('treats a Git-ignored file as unapplied, unless it is tracked or passed as an argument', async () => {
  const repository = await createRepository({ ...REFERENCE_FILES, '.gitignore': 'modules/' });
  const { cwd } = repository;
  assert.match((await readCheckInput(cwd)).text, /never applied, because Git ignores it/);
  assert.deepEqual(await summarizeCheckInput(cwd, { paths: ['modules', 'pools'] }), []);
  await repository.git('add', '--force', 'modules');
  assert.deepEqual(await summarizeCheckInput(cwd), []);

  await repository.commit();
  await repository.git('rm', 'modules/nodes.yaml');
  const { findings } = await readCheckInput(cwd, { baseRef: 'HEAD' });
  assert.deepEqual(
    findings.map(({ rule }) => rule),
    ['workspace-template-in-use'],
  );
});
