import { cpSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { createScratchDirectory, REPOSITORY_ROOT, runOrThrow, runProcess } from '../../testenv/processes.js';
import { EXECUTABLE } from '../../testenv/webhook.js';
import { assertExitCode, startControlPlane } from '../support/api.js';
import { createChart } from '../support/clients.js';
import { createWorkersTemplate, NODES_TEMPLATE, withTemplateRef } from '../support/fixtures.js';
import { getReleaseFixturePath } from '../support/releases.js';

const COMMON_COMMANDS = [
  'capt-webhook check examples/inheritance',
  'capt-webhook audit',
  'capt-webhook next workers --set instanceType=m5.large',
  'capt-webhook next workers --set instanceType=m5.large --set labels.example.com/tier=gold > workers-v2.yaml',
  'capt-webhook next gpu -f examples/inheritance --set scaling.maxSize=16 --unset taints',
  'helm template my-chart | capt-webhook check - --namespace team-a',
];

/** The command lines in the documentation of each release. Users' scripts may contain them. */
const COMMANDS_BY_RELEASE = {
  '0.1.0': [
    ...COMMON_COMMANDS,
    'capt-webhook check clusters/',
    'capt-webhook check clusters/ --base ../main/clusters --config policy.yaml',
  ],
  '0.2.0': [
    ...COMMON_COMMANDS,
    'capt-webhook check .',
    'capt-webhook check . --base-ref origin/main --config policy.yaml',
  ],
};

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());
await controlPlane.apply([NODES_TEMPLATE, createWorkersTemplate(withTemplateRef('nodes', 'default'))]);

const binDirectory = createScratchDirectory();
symlinkSync(EXECUTABLE, join(binDirectory, 'capt-webhook'));
const env = {
  ...process.env,
  PATH: binDirectory + delimiter + process.env.PATH,
  KUBECONFIG: controlPlane.kubeconfig,
};

/** Creates a Git repository with the directories, branch, policy and chart that the commands refer to. */
async function createWorkingDirectory(releaseVersion) {
  const cwd = join(createScratchDirectory(), 'work');
  const copyTo = (relativePath, sourcePath) =>
    cpSync(sourcePath, join(cwd, relativePath), { recursive: true });
  for (const directory of ['examples/inheritance', 'clusters', '../main/clusters']) {
    copyTo(directory, join(REPOSITORY_ROOT, 'examples/inheritance'));
  }
  copyTo('policy.yaml', getReleaseFixturePath(releaseVersion, 'policy.yaml'));
  copyTo('my-chart', createChart([NODES_TEMPLATE, createWorkersTemplate()]));
  const gitCommands = [
    'git init -q',
    'git add -A',
    'git -c user.name=test -c user.email=test@example.com commit -qm test',
    'git update-ref refs/remotes/origin/main HEAD',
  ];
  await runOrThrow('sh', ['-c', gitCommands.join(' && ')], { cwd });
  return cwd;
}

for (const [releaseVersion, commands] of Object.entries(COMMANDS_BY_RELEASE)) {
  test(`exits 0 for the commands documented in ${releaseVersion}`, async () => {
    const cwd = await createWorkingDirectory(releaseVersion);
    for (const command of commands) {
      assertExitCode(await runProcess('sh', ['-c', command], { cwd, env }), 0);
      await runOrThrow('git', ['clean', '-qf'], { cwd });
    }
  });
}
