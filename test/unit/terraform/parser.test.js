import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DEFAULT_PARSER_LIMITS, TerraformParser } from '../../../src/terraform/parser.ts';
import { UPSTREAM_DATA_DIRECTORY } from '../../../testenv/crds.js';
import { waitUntil } from '../../../testenv/processes.js';

const parseHcl = (parser, text) =>
  parser.parseModule({ text, format: 'HCL', hasTemplateVariables: true }, Infinity);

function isProcessRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test(
  "reports the expected validity and error line for HashiCorp's labeled cases",
  { skip: !UPSTREAM_DATA_DIRECTORY && 'CAPT_UPSTREAM_DATA is not set' },
  async () => {
    const parser = new TerraformParser();
    const labeledCases = JSON.parse(readFileSync(join(UPSTREAM_DATA_DIRECTORY, 'hcl.json')));
    for (const { name, text, valid: isValid, line } of labeledCases) {
      const { value: summary } = await parseHcl(parser, text);
      assert.deepEqual([summary.state === 'valid', summary.line ?? null], [isValid, line], name);
    }
  },
);

test('starts the child process on demand, stops it when idle, and does not restart it for a cached module', async () => {
  const parser = new TerraformParser({ ...DEFAULT_PARSER_LIMITS, idleTimeoutMs: 20 });
  assert.equal(parser.pid, undefined);

  await parseHcl(parser, 'a = 1');
  const { pid } = parser;
  assert.ok(isProcessRunning(pid));
  await waitUntil('the parser process to exit', () => !isProcessRunning(pid));

  assert.equal((await parseHcl(parser, 'a = 1')).state, 'found');
  assert.equal(parser.pid, undefined);
});

test('returns an unknown result and stops the child process after timeoutMs', async () => {
  const parser = new TerraformParser({ ...DEFAULT_PARSER_LIMITS, timeoutMs: 1 });
  assert.match((await parseHcl(parser, 'a = 1')).reason, /in time/);
  assert.equal(parser.pid, undefined);
});

test('restarts the child process after SIGKILL and after a stack overflow', async () => {
  const parser = new TerraformParser();
  const pendingResult = parseHcl(parser, 'a = 1');
  process.kill(
    await waitUntil('the parser process to start', () => parser.pid, { intervalMs: 1 }),
    'SIGKILL',
  );
  assert.equal((await pendingResult).state, 'unknown');

  const deeplyNestedModule = `a = ${'['.repeat(100_000)}${']'.repeat(100_000)}`;
  assert.equal((await parseHcl(parser, deeplyNestedModule)).state, 'unknown');
  assert.equal((await parseHcl(parser, 'a = 2')).value.state, 'valid');
});
