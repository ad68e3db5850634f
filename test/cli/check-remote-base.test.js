import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempDirectory } from '../support/files.js';
import { createWorkersTemplate } from '../support/fixtures.js';
import { createOverlayFiles } from '../support/gitops.js';

test('reports an unread remote base as a note without its credentials, and exits 0 with --strict', async () => {
  const cwd = createTempDirectory({
    ...createOverlayFiles(
      { resources: ['all.yaml', 'file:///no/such/repository//base?ref=v1'] },
      { 'app/all.yaml': [createWorkersTemplate()] },
    ),
    'web/kustomization.yaml': 'resources: ["https://me:hunter2@git.invalid/web"]',
  });
  const { stdout } = assertExitCode(await runCli(['check', '.', '--strict'], { cwd }), 0);
  assert.match(
    stdout,
    /^app\/all.yaml:\d+:\d+: note: unverified: WorkspaceTemplate "nodes" .*remote base file:/m,
  );
  assert.match(
    stdout,
    /^web\/kustomization.yaml:1:\d+: note: unverified: the remote base https:\/\/git.invalid\/web was not read/m,
  );
});
