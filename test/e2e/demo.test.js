import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sendRequest } from '../../testenv/http.js';
import { REPOSITORY_ROOT, startProcess, waitUntil } from '../../testenv/processes.js';

test('applies the three demo manifests, keeps running with --keep, and cleans up on SIGINT', async () => {
  // Users do not have the upstream CRDs, so the test uses the CRDs built from the bundled schemas.
  const env = { ...process.env, CAPT_UPSTREAM_DATA: '' };
  const program = startProcess(
    process.execPath,
    [join(REPOSITORY_ROOT, 'hack/demo.js'), '--keep', '--capt', '0.5'],
    { env },
  );
  const [, kubeconfig] = await waitUntil(
    'the KUBECONFIG line',
    () => /KUBECONFIG=(.*)\n/.exec(program.stdout) ?? false,
    {
      program,
    },
  );
  assert.match(program.stdout, /"namespace":"default"[^]*did you mean "eks-nodes"[^]*field is immutable/);
  const { server } = JSON.parse(readFileSync(kubeconfig, 'utf8')).clusters[0].cluster;
  await program.stop('SIGINT');
  assert.equal(existsSync(kubeconfig), false);
  await waitUntil('the API server to exit', () =>
    sendRequest(server).catch(({ code }) => code === 'ECONNREFUSED'),
  );
});
