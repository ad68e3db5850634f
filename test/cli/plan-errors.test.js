import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempFile } from '../support/files.js';
import { createApply, createTemplateWithVariable } from '../support/fixtures.js';

test('reports each object whose Workspace cannot be rendered, and exits 1', async () => {
  const manifestFile = createTempFile([
    createTemplateWithVariable('a', 'nodes', '${v}'),
    createApply('a', 'quoted', { variables: { v: '"' } }),
    createApply('a', 'dangling', { templateRef: { name: 'absent' } }),
  ]);
  const { stderr } = assertExitCode(await runCli(['plan', manifestFile]), 1);
  assert.match(
    stderr,
    /a\/quoted: a variable value produces invalid JSON.*a\/dangling: .*"absent" not found/s,
  );
});
