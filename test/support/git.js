import { runOrThrow } from '../../testenv/processes.js';
import { createTempDirectory } from './files.js';

const GIT_CONFIG = ['user.name=test', 'user.email=test@example.com', 'protocol.file.allow=always'];
const CONFIG_ARGS = GIT_CONFIG.flatMap((setting) => ['-c', setting]);

/** Creates a Git repository with `files` uncommitted. `commit` commits all changes and returns the commit ID. */
export async function createRepository(files) {
  const cwd = createTempDirectory(files);
  const runGit = (...args) => runOrThrow('git', [...CONFIG_ARGS, ...args], { cwd });
  await runGit('init', '--quiet');
  const commitChanges = async () => {
    await runGit('add', '.');
    await runGit('commit', '-qm', 'change');
    return (await runGit('rev-parse', 'HEAD')).trim();
  };
  return { cwd, git: runGit, commit: commitChanges };
}
