import { existsSync, mkdirSync, mkdtempDisposableSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve, sep } from 'node:path';
import { FileError } from '../kube/yaml/source-file.ts';
import { runGit, tryRunGit } from '../manifests/git.ts';
import type { Manifest, ManifestSet } from '../manifests/manifests.ts';
import { getCommonDirectory } from '../manifests/paths.ts';
import { getOwnProperty } from '../util/json.ts';
import { escapeControlChars, formatShellCommand, getErrorMessage, quote, truncate } from '../util/text.ts';
import { readManifests, type ReadOptions } from './read-manifests.ts';

const MAX_GIT_ERROR_LENGTH = 500;
/** Matches a submodule entry (mode 160000) of `git ls-files --stage -z`, and captures its commit and path. */
const GITLINK_PATTERN = /(?:^|\0)160000 (\w+) \d\t([^\0]+)/g;

/** Reads `paths` at a Git `revision`, without modifying the working tree or the index. */
export async function readGitRevision(
  revision: string,
  paths: string[],
  options: ReadOptions,
): Promise<ManifestSet> {
  using tempDirectory = mkdtempDisposableSync(join(realpathSync(tmpdir()), 'capt-webhook-'));
  try {
    const inputRoot = realpathSync(getCommonDirectory(paths));
    const repository = runGit(inputRoot, ['rev-parse', '--show-toplevel']);
    const copyRoot = join(tempDirectory.path, 'files');
    const indexFile = join(tempDirectory.path, 'index');
    // HEAD is unborn before the first commit. The revision is then empty, so every object is new.
    const isUnborn = revision === 'HEAD' && runGit(repository, ['rev-list', '--all', '--max-count=1']) === '';
    if (!isUnborn && !hasRevision(repository, revision))
      throw new Error(
        `the revision is not in this clone; fetch it with: ${formatFetchCommand(repository, revision)}`,
      );
    const submoduleErrors = isUnborn ? [] : exportRevision(repository, revision, copyRoot, indexFile);

    const toCopyPath = (path: string) => join(copyRoot, relative(repository, realpathSync(path)));
    const toDisplayPath = (copyPath: string) =>
      relative('.', resolve(repository, relative(copyRoot, copyPath))) || '.';
    const copyPaths = paths
      .filter((path) => existsSync(path))
      .map(toCopyPath)
      .filter((copyPath) => existsSync(copyPath));
    const manifestSet = await readManifests(copyPaths, {
      ...options,
      root: toCopyPath(inputRoot),
      copyRoot,
      originalRepository: repository,
    });
    const manifests = manifestSet.manifests.map((manifest): Manifest => ({
      ...manifest,
      overlay: manifest.overlay && toDisplayPath(manifest.overlay),
      getLocation(path) {
        const location = manifest.getLocation(path);
        return { ...location, file: toDisplayPath(location.file) };
      },
    }));
    for (const error of manifestSet.errors)
      error.message = error.message.replaceAll(copyRoot + sep, `${truncate(revision)}:`);
    return { ...manifestSet, manifests, errors: [...manifestSet.errors, ...submoduleErrors] };
  } catch (error) {
    const stderr = String((getOwnProperty(error, 'stderr') as string | undefined) ?? '').trim();
    const reason = truncate(stderr || getErrorMessage(error), MAX_GIT_ERROR_LENGTH);
    throw new Error(`cannot read the Git revision ${quote(revision)}: ${reason}`, { cause: error });
  }
}

function hasRevision(repository: string, revision: string): boolean {
  return tryRunGit(repository, ['cat-file', '-e', '--end-of-options', `${revision}^{tree}`]) !== undefined;
}

function formatFetchCommand(repository: string, revision: string): string {
  const remotes = runGit(repository, ['remote']).split('\n');
  const [refName = '', ancestrySuffix] = revision.split(/(?=[~^])/);
  const remote = remotes.find((remoteName) => refName.startsWith(`${remoteName}/`));
  const branch = remote === undefined ? refName : refName.slice(remote.length + 1);
  const localRef = remote === undefined ? refName : `refs/remotes/${refName}`;
  const isCommitId = /^[\da-f]{7,64}$/.test(refName);
  // A shallow or single-branch clone stores a fetched branch only if the refspec has a destination.
  const refspec = isCommitId ? refName : `${branch}:${localRef}`;
  const depthArgs = ancestrySuffix === undefined ? [] : ['--deepen=50'];
  const refspecArgs = refName === 'HEAD' ? [] : [remote ?? 'origin', refspec];
  return formatShellCommand(['git', 'fetch', ...depthArgs, ...refspecArgs]);
}

/**
 * Writes the files of `revision` and of its submodules to `outputDirectory`. Returns an error for each submodule
 * whose commit has not been fetched.
 */
function exportRevision(
  repository: string,
  revision: string,
  outputDirectory: string,
  indexFile: string,
): Error[] {
  const env = { GIT_INDEX_FILE: indexFile, GIT_LFS_SKIP_SMUDGE: '1' };
  mkdirSync(outputDirectory, { recursive: true });
  runGit(repository, ['read-tree', '--end-of-options', revision], env);
  runGit(repository, ['checkout-index', '--all', `--prefix=${outputDirectory}${sep}`], env);
  const gitlinks = runGit(repository, ['ls-files', '--stage', '-z'], env).matchAll(GITLINK_PATTERN);
  rmSync(indexFile, { force: true });
  return [...gitlinks].flatMap(([, commit = '', path = '']) => {
    const submodule = join(repository, path);
    // A submodule that is not checked out is reported when the current revision is read.
    if (!existsSync(join(submodule, '.git'))) return [];
    if (!hasRevision(submodule, commit)) return [createMissingCommitError(submodule, commit)];
    return exportRevision(submodule, commit, join(outputDirectory, path), indexFile);
  });
}

/**
 * Returns a fatal `Error` if `submodule` contains Cluster API objects, and otherwise a `FileError`, which is
 * not fatal in the base revision.
 */
function createMissingCommitError(submodule: string, commit: string): Error {
  const displayPath = relative('.', submodule);
  const command = formatShellCommand(['git', '-C', displayPath, 'fetch', 'origin', commit]);
  const message = `the commit that the base revision references is not in this submodule; fetch it with: ${command}`;
  const hasClusterApiObjects =
    tryRunGit(submodule, ['grep', '--quiet', '--fixed-strings', 'cluster.x-k8s.io']) !== undefined;
  return hasClusterApiObjects
    ? new Error(`${escapeControlChars(displayPath)}: ${message}`)
    : new FileError(displayPath, message);
}
