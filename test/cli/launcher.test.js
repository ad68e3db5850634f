import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readImageV8Flags } from '../../testenv/image.js';
import { runProcess } from '../../testenv/processes.js';
import { EXECUTABLE } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';

test('exits 2 with a one-line error on an unsupported Node version', async () => {
  const versionStub = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"25.9.0"})';
  const result = await runProcess(process.execPath, ['--import', versionStub, EXECUTABLE, 'serve']);
  assert.equal(
    assertExitCode(result, 2).stderr,
    'capt-webhook requires Node 26 or later, but the current version is 25.9.0.\n',
  );
});

test("starts without warnings with the V8 flags of the image's ENTRYPOINT", async () => {
  const v8Flags = readImageV8Flags();
  assert.notEqual(v8Flags.length, 0);
  const result = await runProcess(process.execPath, [...v8Flags, EXECUTABLE, '--version']);
  assert.equal(assertExitCode(result, 0).stderr, '');
});
