import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createScratchDirectory } from '../../../testenv/processes.js';
import { findProgramDirectory, installTools } from '../../../testenv/tools.js';
import { createTempDirectory } from '../../support/files.js';

const REQUIRED_TOOLS = ['etcd', 'kube-apiserver', 'kubectl'];
const PLATFORM = `${process.platform}-${process.arch.replace('x64', 'amd64')}`;

const createToolStubs = (pathPrefix = '') =>
  createTempDirectory(Object.fromEntries(REQUIRED_TOOLS.map((tool) => [pathPrefix + tool, ''])));

const archiveRoot = createToolStubs('controller-tools/envtest/');
const envtestArchive = execFileSync('tar', ['-czf', '-', '-C', archiveRoot, 'controller-tools']);
const server = createServer((_request, response) => response.end(envtestArchive)).listen(0, '127.0.0.1');
await once(server, 'listening');
after(() => server.close().closeAllConnections());

/** Runs `installTools` against the local server, with an empty PATH and therefore without micromamba. */
function installFromServer({
  sha512 = hash('sha512', envtestArchive),
  env,
  directory = createScratchDirectory(),
  logLines = [],
}) {
  return installTools({
    directory,
    envtestRelease: {
      url: `http://127.0.0.1:${server.address().port}`,
      sha512ByPlatform: { [PLATFORM]: sha512 },
    },
    optionalTools: ['helm'],
    env: { PATH: createScratchDirectory(), ...env },
    log: (line) => logLines.push(line),
  });
}

test('downloads envtest once without micromamba, and warns about a missing optional tool', async () => {
  const directory = createScratchDirectory();
  const logLines = [];
  const { searchPath, warnings } = await installFromServer({ directory, logLines });
  for (const tool of REQUIRED_TOOLS) assert.ok(findProgramDirectory(tool, searchPath).startsWith(directory));
  assert.match(warnings.join(), /helm is missing.*helm.sh/);
  await installFromServer({ directory, logLines });
  assert.equal(logLines.length, 1);
});

test('installs nothing on a checksum mismatch, and reports the remediation', async () => {
  const directory = createScratchDirectory();
  await assert.rejects(
    installFromServer({ directory, sha512: 'invalid' }),
    /checksum mismatch.*KUBEBUILDER_ASSETS/,
  );
  assert.equal(existsSync(join(directory, 'envtest')), false);
});

test('downloads nothing if KUBEBUILDER_ASSETS contains the required tools', async () => {
  const assetsDirectory = createToolStubs();
  const logLines = [];
  const { searchPath } = await installFromServer({ env: { KUBEBUILDER_ASSETS: assetsDirectory }, logLines });
  assert.equal(findProgramDirectory('etcd', searchPath), assetsDirectory);
  assert.deepEqual(logLines, []);
});
