import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { createScratchDirectory } from '../../../testenv/processes.js';
import { toYaml } from '../../support/files.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../../support/fixtures.js';
import { createRepository } from '../../support/git.js';
import { createFluxKustomization, readCheckInput, summarizeCheckInput } from '../../support/gitops.js';

async function createSuperproject() {
  const submodule = await createRepository({
    'a.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: 't3.small' })],
  });
  await submodule.commit();
  const superproject = await createRepository({ 'sync.yaml': [createFluxKustomization('pools', 'pools')] });
  await superproject.git('submodule', 'add', submodule.cwd, 'pools');
  await superproject.commit();
  return superproject;
}

test('includes submodules in the base revision', async () => {
  const { cwd } = await createSuperproject();
  writeFileSync(
    join(cwd, 'pools/a.yaml'),
    toYaml(NODES_TEMPLATE, createWorkersTemplate({ instanceType: 'm5.large' })),
  );
  assert.deepEqual(await summarizeCheckInput(cwd, { baseRef: 'HEAD' }), [
    'pools/a.yaml error immutable-spec',
  ]);
});

test('reports a submodule that is not checked out, unless it is excluded', async () => {
  const superproject = await createSuperproject();
  await superproject.git('submodule', 'deinit', 'pools');
  const { findingSummaries, text } = await readCheckInput(superproject.cwd, { baseRef: 'HEAD' });
  assert.deepEqual(findingSummaries, ['.gitmodules warning unrendered-source']);
  assert.match(text, /git submodule update --init --recursive pools/);
  assert.deepEqual(await summarizeCheckInput(superproject.cwd, { exclude: ['pools'] }), []);
});

test('suggests a working fetch command for a base revision that is not in a shallow clone', async () => {
  const origin = await createRepository({ 'a.yaml': [NODES_TEMPLATE] });
  const firstCommit = await origin.commit();
  await origin.git('branch', 'old');
  await origin.git('commit', '--allow-empty', '-m', 'later');
  for (const baseRef of ['origin/old', firstCommit, 'HEAD~1']) {
    const cloneDirectory = createScratchDirectory();
    await origin.git('clone', '--depth=1', `file://${origin.cwd}`, cloneDirectory);
    const { message } = await readCheckInput(cloneDirectory, { baseRef }).catch((error) => error);
    const fetchArgs = /fetch it with: git (.*)/.exec(message)[1].replaceAll("'", '').split(' ');
    await origin.git('-C', cloneDirectory, ...fetchArgs);
    assert.deepEqual(await summarizeCheckInput(cloneDirectory, { baseRef }), []);
  }
});
