import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { build } from 'esbuild';
import { createStubPlugin } from '../../../hack/bundle/stubs.js';
import { runProcess } from '../../../testenv/processes.js';
import { createTempDirectory } from '../../support/files.js';

const projectDirectory = createTempDirectory({
  'node_modules/a/index.js': 'require("b").run();',
  'node_modules/b/index.js': 'exports.run = () => {};',
});
const outputFile = join(projectDirectory, 'out.js');

const buildWithStub = (importer) =>
  build({
    entryPoints: [join(projectDirectory, 'node_modules/a/index.js')],
    bundle: true,
    outfile: outputFile,
    logLevel: 'silent',
    plugins: [createStubPlugin([{ importer, specifier: 'b', exportNames: ['run'] }])],
  });

test('throws at run time if a stubbed export is called', async () => {
  await buildWithStub('a/index.js');
  assert.match((await runProcess(process.execPath, [outputFile])).stderr, /a\/index.js called b/);
});

test('fails the build if a stub is unused', async () => {
  await assert.rejects(buildWithStub('other/index.js'), /other\/index.js does not import b/);
});
