import assert from 'node:assert/strict';
import { chmodSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { test } from 'node:test';
import { Ajv } from 'ajv';
import { load } from 'js-yaml';
import { REPOSITORY_ROOT, runProcess, createScratchDirectory, runOrThrow } from '../../testenv/processes.js';
import { runCli, EXECUTABLE } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { createTempFile, createTempDirectory, toYaml } from '../support/files.js';
import { createRepository } from '../support/git.js';
import { createWorkersTemplate, NODES_TEMPLATE } from '../support/fixtures.js';

const SPECIAL_FILE_NAME = 'a,b: 100%\n::stop.yaml';
const FILES_WITH_SPECIAL_CHARS = {
  [SPECIAL_FILE_NAME]: [
    NODES_TEMPLATE,
    createWorkersTemplate({ instanceType: '[a](b) {0} %0A\n::add-mask::x' }),
    { ...createWorkersTemplate({}, { name: '\u001b[2J\u009b\u202e' }), kind: 'Capt\u0007' },
  ],
  'z.yaml': `${toYaml(NODES_TEMPLATE)} : [`,
};
const runCheckWithFormat = async (format) =>
  assertExitCode(
    await runCli(['check', '.', '-o', format], { cwd: createTempDirectory(FILES_WITH_SPECIAL_CHARS) }),
    2,
  );
const readYaml = (path) => load(readFileSync(join(REPOSITORY_ROOT, path), 'utf8'));

test('escapes control characters in every output format', async () => {
  for (const format of ['text', 'json', 'github', 'sarif']) {
    const { stdout, stderr } = await runCheckWithFormat(format);
    assert.match(stdout, /\\u009b/);
    assert.doesNotMatch((stdout + stderr).replaceAll('\n', ''), /[\p{Cc}\u202e]/u);
  }
});

test('-o github prints one annotation per finding and error, and escapes workflow commands in user input', async () => {
  const { stdout, stderr } = await runCheckWithFormat('github');
  const lines = stdout.trim().split('\n');
  assert.match(
    lines[0],
    /^::error file=a%2Cb%3A 100%25\\u000a%3A%3Astop.yaml,line=\d+,col=7,title=malformed-instance-type::CaptMachineTemplate .* %250A\\n::add-mask/,
  );
  assert.match(lines.at(-2), /^::error file=z.yaml,line=\d+,col=\d+,title=unreadable-input::/);
  assert.deepEqual(
    [lines.slice(0, -1).filter((line) => !line.startsWith('::error file=')), stderr],
    [[], ''],
  );
});

test('-o sarif prints valid SARIF 2.1.0, and escapes links and placeholders in user input', async () => {
  const log = JSON.parse((await runCheckWithFormat('sarif')).stdout);
  const { id: _, ...schema } = createRequire(import.meta.url)(
    '@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json',
  );
  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, unicodeRegExp: false });
  assert.ok(ajv.validate(schema, log), ajv.errorsText());
  const [{ message, locations }] = log.runs[0].results;
  assert.equal(decodeURIComponent(locations[0].physicalLocation.artifactLocation.uri), SPECIAL_FILE_NAME);
  assert.ok(message.text.includes(String.raw`\[a\](b) {{0}}`), message.text);
  assert.equal(log.runs[0].invocations[0].executionSuccessful, false);
});

test('-o sarif reports an error without a location as a notification', async () => {
  const [{ results, invocations }] = JSON.parse(
    (await runCli(['check', '/no/such', '-o', 'sarif'])).stdout,
  ).runs;
  assert.deepEqual(results, []);
  assert.match(invocations[0].toolExecutionNotifications[0].message.text, /cannot read \/no\/such/);
});

test('exits 2 if the output cannot be written', { skip: !existsSync('/dev/full') }, async () => {
  const stdio = ['ignore', openSync('/dev/full', 'w'), 'pipe'];
  assert.match(
    assertExitCode(await runCli(['check', createTempFile([NODES_TEMPLATE])], { stdio }), 2).stderr,
    /cannot write the output: ENOSPC/,
  );
});

const createWorkersYaml = (instanceType) => toYaml(createWorkersTemplate({ instanceType }));

test('the pre-commit hook allows the initial commit, and denies a spec change and a removal', async () => {
  const [{ entry, args }] = readYaml('.pre-commit-hooks.yaml');
  assert.deepEqual(readYaml('examples/ci/pre-commit-config.yaml').repos[0].hooks[0].args, args);
  const { cwd, commit, git } = await createRepository({
    'nodes.yaml': [NODES_TEMPLATE],
    'pools/a.yaml': createWorkersYaml('t3.small'),
  });
  const runHook = () => runCli([...entry.split(' ').slice(1), ...args], { cwd });
  assertExitCode(await runHook(), 0);
  await commit();
  writeFileSync(join(cwd, 'pools/a.yaml'), createWorkersYaml('m5.large'));
  assert.match(assertExitCode(await runHook(), 1).stdout, /^pools\/a.yaml.*immutable-spec/);
  await git('checkout', '.');
  rmSync(join(cwd, 'nodes.yaml'));
  assert.match(assertExitCode(await runHook(), 1).stdout, /^nodes.yaml.*the manifest is removed/);
  assert.equal(await git('status', '--short'), ' D nodes.yaml\n');
  assert.match(
    assertExitCode(await runCli(['check', '.', '--base-ref=nonesuch'], { cwd }), 2).stderr,
    /cannot read the Git revision "nonesuch"/,
  );
});

test('a Git hook that builds a remote base does not modify the repository or a linked work tree', async () => {
  const remoteRepository = await createRepository({
    'kustomization.yaml': 'resources: [a.yaml]',
    'a.yaml': [NODES_TEMPLATE],
  });
  await remoteRepository.commit();
  const { cwd, git, commit } = await createRepository({
    'kustomization.yaml': `resources: [a.yaml, 'https://git.invalid/base.git']`,
    'a.yaml': [createWorkersTemplate()],
    'notes.txt': '',
  });
  await commit();
  const worktreePath = join(createScratchDirectory(), 'linked');
  await git('worktree', 'add', worktreePath);
  const hookPath = join(cwd, '.git/hooks/pre-commit');
  const gitRedirectEnv = `GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0='url.file://${remoteRepository.cwd}.insteadOf' GIT_CONFIG_VALUE_0=https://git.invalid/base.git`;
  writeFileSync(
    hookPath,
    `#!/bin/sh\n${gitRedirectEnv} '${EXECUTABLE}' check . --base-ref=HEAD | grep '^2 objects.* 0 errors'\n`,
  );
  chmodSync(hookPath, 0o755);
  const originalConfig = await git('config', '--local', '--list');
  for (const directory of [cwd, worktreePath]) {
    writeFileSync(join(directory, 'notes.txt'), 'edited');
    await git('-C', directory, 'commit', '-am', 'edit');
    assert.equal(await git('-C', directory, 'show', '--name-only', '--format='), 'notes.txt\n');
  }
  assert.equal(await git('config', '--local', '--list'), originalConfig);
});

test('the GitHub action fetches the base revision of a shallow checkout, and annotates a spec change', async () => {
  const { inputs, runs } = readYaml('action.yml');
  const exampleInputs = readYaml('examples/ci/github-workflow.yaml').jobs.check.steps.at(-1).with;
  assert.deepEqual(
    Object.keys(exampleInputs).filter((name) => !inputs[name]),
    [],
  );
  const originRepository = await createRepository({
    'my pools/a.yaml': toYaml(NODES_TEMPLATE) + '---\n' + createWorkersYaml('t3.small'),
    'my pools/draft.yaml': 'kind: CaptMachine: [',
  });
  const baseCommit = await originRepository.commit();
  writeFileSync(
    join(originRepository.cwd, 'my pools/a.yaml'),
    toYaml(NODES_TEMPLATE) + '---\n' + createWorkersYaml('m5.large'),
  );
  await originRepository.commit();
  const cwd = createScratchDirectory();
  await runOrThrow('git', ['clone', '--depth=1', `file://${originRepository.cwd}`, cwd]);
  const runAction = (extraEnv) => {
    const env = {
      ...process.env,
      GITHUB_ACTION_PATH: REPOSITORY_ROOT,
      INPUT_PATHS: 'my pools\n',
      INPUT_EXCLUDE: 'draft.*\n$(false)',
      ...extraEnv,
    };
    return runProcess('bash', ['-eo', 'pipefail', '-c', runs.steps.at(-1).run], { cwd, env });
  };
  assertExitCode(await runAction({}), 0);
  assert.match(
    assertExitCode(await runAction({ INPUT_BASE: baseCommit }), 1).stdout,
    /^::error file=my pools\/a.yaml,line=\d+,col=7,title=immutable-spec::/,
  );
});

test('reports a file:// kustomize base as unverified, and does not read it', async () => {
  const externalRepository = await createRepository({
    'kustomization.yaml': 'resources: [a.yaml]',
    'a.yaml': [NODES_TEMPLATE],
  });
  await externalRepository.commit();
  const { cwd } = await createRepository({
    'kustomization.yaml': `resources: [a.yaml, 'file://${externalRepository.cwd}']`,
    'a.yaml': [createWorkersTemplate()],
  });
  assert.match((await runCli(['check', '.'], { cwd })).stdout, /was not read.*^1 object checked/ms);
});
