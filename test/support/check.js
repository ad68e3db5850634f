import assert from 'node:assert/strict';
import { runCli } from '../../testenv/webhook.js';
import { createTempDirectory, createTempFile } from './files.js';

/** Runs `check -o json` on a file with `content`. `rules` has the rule id of each finding. */
export async function checkContent(content, ...flags) {
  const { code, stdout, stderr } = await runCli(['check', createTempFile(content), '-o', 'json', ...flags]);
  const report = JSON.parse(stdout || assert.fail(stderr));
  return { code, ...report, rules: report.findings.map(({ rule }) => rule) };
}

/**
 * Runs `check -o json` in a directory. `files` is the path of that directory, or the contents by path for a
 * temporary directory. `findingSummaries` has `FILE SEVERITY RULE` for each finding.
 */
export async function checkDirectory(files, args = ['.'], options = {}) {
  const cwd = typeof files === 'string' ? files : createTempDirectory(files);
  const { code, stdout, stderr } = await runCli(['check', ...args, '-o', 'json'], { cwd, ...options });
  const report = JSON.parse(stdout || assert.fail(stderr));
  const findingSummaries = report.findings.map(({ file, severity, rule }) => `${file} ${severity} ${rule}`);
  return { code, stderr, ...report, findingSummaries };
}

export async function getFindingSummaries(files) {
  return (await checkDirectory(files)).findingSummaries;
}
