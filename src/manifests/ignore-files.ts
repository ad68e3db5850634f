import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import ignore from 'ignore';
import { tryRunGit } from './git.ts';
import { getAncestorPaths, isWithin } from './paths.ts';

export type PathPredicate = (path: string) => boolean;

interface IgnorePattern {
  isNegated: boolean;
  isMatch: PathPredicate;
}

/**
 * Evaluates the ignore files named `fileName` as Flux does: the last pattern that matches a path or an
 * ancestor directory applies. Unlike in Git, a negated pattern can re-include a file of an ignored directory.
 * `overridePatterns` take precedence over all files.
 */
export function createIgnoreFileMatcher(
  fileName: string,
  root: string,
  overridePatterns = '',
): PathPredicate {
  const patternsByDirectory = new Map<string, IgnorePattern[]>();
  const getPatterns = (directory: string): IgnorePattern[] =>
    patternsByDirectory.getOrInsertComputed(directory, () => {
      const file = join(directory, fileName);
      const text = statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : '';
      const inheritedPatterns = directory === root ? [] : getPatterns(dirname(directory));
      return [...inheritedPatterns, ...parsePatterns(text, directory)];
    });
  const overrides = parsePatterns(overridePatterns, root);
  return (path) => {
    if (path === root || !isWithin(root, path)) return false;
    const lastMatch = [...getPatterns(dirname(path)), ...overrides].findLast(({ isMatch }) => isMatch(path));
    return lastMatch !== undefined && !lastMatch.isNegated;
  };
}

function parsePatterns(text: string, directory: string): IgnorePattern[] {
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== '' && !line.startsWith('#'));
  return lines.map((line) => {
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, ''));
    const isMatch = (path: string) => matcher.ignores(relative(directory, path).split(sep).join('/'));
    return { isNegated: line.startsWith('!'), isMatch };
  });
}

/** Uses `git ls-files` in a work tree, because a tracked file is not ignored even if a pattern matches it. */
export function createGitIgnoreMatcher(repositoryRoot: string): PathPredicate {
  if (!existsSync(join(repositoryRoot, '.git'))) return createIgnoreFileMatcher('.gitignore', repositoryRoot);
  const flags = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const names = (tryRunGit(repositoryRoot, ['ls-files', ...flags]) ?? '').split('\0').filter(Boolean);
  const ignoredPaths = new Set(names.map((name) => join(repositoryRoot, name.replace(/\/$/, ''))));
  return (path) =>
    ignoredPaths.size > 0 && getAncestorPaths(path).some((ancestor) => ignoredPaths.has(ancestor));
}
