import { cpSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createScratchDirectory, REPOSITORY_ROOT, runOrThrow } from '../../testenv/processes.js';

const SOURCE_PATHS = [
  'package.json',
  'package-lock.json',
  '.gitignore',
  'bin',
  'src',
  'hack',
  'testenv',
  'deploy',
  'docs',
  'examples',
];
const GIT_CONFIG_FLAGS = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap(
  (setting) => ['-c', setting],
);

/**
 * Copies the working tree into a new Git repository, and returns its path. Packing the checkout itself would
 * rebuild dist/ while other tests use it.
 */
export async function createSourceRepository() {
  const cwd = createScratchDirectory();
  for (const path of SOURCE_PATHS) cpSync(join(REPOSITORY_ROOT, path), join(cwd, path), { recursive: true });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'snapshot']]) {
    await runOrThrow('git', [...GIT_CONFIG_FLAGS, ...args], { cwd });
  }
  return cwd;
}

/** Runs `npm pack` on a copy of the working tree, and returns the path of the tarball. */
export async function packTarball() {
  const cwd = await createSourceRepository();
  symlinkSync(join(REPOSITORY_ROOT, 'node_modules'), join(cwd, 'node_modules'));
  await runOrThrow('npm', ['pack'], { cwd });
  const tarballName = readdirSync(cwd).find((fileName) => fileName.endsWith('.tgz'));
  return join(cwd, tarballName);
}

/** Installs `packageSpec`, a tarball path or a Git URL, and returns the directory of the installed package. */
export async function installPackage(packageSpec) {
  const cwd = createScratchDirectory();
  await runOrThrow('npm', ['install', '--prefix', cwd, '--prefer-offline', '--no-audit', packageSpec], {
    cwd,
  });
  return join(cwd, 'node_modules/capt-webhook');
}
