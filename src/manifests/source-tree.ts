import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import type { YamlDocument } from '../kube/yaml/documents.ts';
import type { SourceFile } from '../kube/yaml/source-file.ts';
import { once } from '../util/once.ts';
import { escapeControlChars } from '../util/text.ts';
import { readTemplateDocuments } from './clusterctl-templates.ts';
import { type ContentSummary, isRelevant, summarizeContent } from './content-detection.ts';
import { tryRunGit } from './git.ts';
import { createGitIgnoreMatcher, createIgnoreFileMatcher, type PathPredicate } from './ignore-files.ts';
import { type ExcludeFilter, type InputFile, readInput, STANDARD_INPUT } from './inputs.ts';
import {
  findRepositoryRoot,
  getAncestorPaths,
  getInputDirectories,
  isDirectory,
  isWithin,
  tryRealPath,
} from './paths.ts';

export interface ScannedFile extends ContentSummary {
  /**
   * The content or the read error. Undefined unless the file is unreadable, is a command-line argument or
   * passes `isRelevant`.
   */
  file?: SourceFile | Error;
  getDocuments: () => (YamlDocument | Error)[];
}

/** The subset of the work tree that a GitOps tool receives from Git. */
export interface Checkout {
  root: string;
  /** Set only for Flux: the source's `spec.ignore`, which takes precedence over `.sourceignore`. */
  fluxIgnorePatterns?: string;
}

export interface SourceTreeOptions {
  isExcluded?: ExcludeFilter;
  /** For a copy of the base revision, the directory that corresponds to the repository root. */
  copyRoot?: string;
  /** For a copy that was exported from Git, the root of the source repository. */
  originalRepository?: string;
}

interface InputDirectory {
  displayPath: string;
  realPath: string;
  repositoryRoot: string;
}

interface DirectoryEntry {
  name: string;
  /** For a symbolic link, the target, which may be outside the repository. */
  realPath: string;
  isDirectory: boolean;
}

/** The files of one revision. All paths other than display paths are absolute and have no symbolic links. */
export class SourceTree {
  /** The repository root of each input directory. Builds cannot read outside these directories. */
  readonly repositoryRoots: string[];
  readonly #inputDirectories: InputDirectory[];
  readonly #options: SourceTreeOptions;
  readonly #inputsByRealPath: Map<string, InputFile>;
  readonly #scannedFilesByPath = new Map<string, ScannedFile>();
  readonly #gitMatchersByRoot = new Map<string, PathPredicate>();
  readonly #fluxMatchersByCheckout = new Map<string, PathPredicate>();

  constructor(inputPaths: string[], inputFiles: InputFile[], options: SourceTreeOptions) {
    const copyRoot = options.copyRoot && tryRealPath(options.copyRoot);
    this.#options = { ...options, copyRoot };
    this.#inputsByRealPath = new Map(inputFiles.map((file) => [file.realPath, file]));
    this.#inputDirectories = getInputDirectories(inputPaths).flatMap((displayPath) => {
      const realPath = tryRealPath(displayPath);
      if (realPath === undefined) return [];
      const detectedRoot = findRepositoryRoot(realPath);
      const isInCopy =
        copyRoot !== undefined &&
        (options.originalRepository !== undefined || isWithin(copyRoot, detectedRoot));
      return { displayPath, realPath, repositoryRoot: isInCopy ? copyRoot : detectedRoot };
    });
    this.repositoryRoots = [...new Set(this.#inputDirectories.map(({ repositoryRoot }) => repositoryRoot))];
  }

  /** Returns `path` in the form of the command-line arguments: absolute or relative to the working directory. */
  getDisplayPath(path: string): string {
    const inputFile = this.#inputsByRealPath.get(path);
    if (inputFile) return inputFile.path;
    const inputDirectory = this.#findInputDirectory(path);
    if (inputDirectory) return join(inputDirectory.displayPath, relative(inputDirectory.realPath, path));
    const hasAbsoluteInput = this.#inputDirectories.some(({ displayPath }) => isAbsolute(displayPath));
    return hasAbsoluteInput ? path : relative('.', path) || '.';
  }

  /** Whether `path` is in the repository. `.git` is excluded, because CI systems store a token there. */
  contains(path: string): boolean {
    const isGitDirectory = (name: string) => name.toLowerCase() === '.git';
    return this.repositoryRoots.some(
      (root) => isWithin(root, path) && !path.slice(root.length).split(sep).some(isGitDirectory),
    );
  }

  formatExternalPathError(path: string): string {
    const isRootInferred = this.repositoryRoots.some((root) => !existsSync(join(root, '.git')));
    const hint = isRootInferred
      ? ' (without a Git work tree, run the command from a directory that contains all input files)'
      : '';
    return `${escapeControlChars(this.getDisplayPath(path))} resolves outside the repository${hint}`;
  }

  /** Whether `path` is in an input directory. */
  isInput(path: string): boolean {
    return this.#findInputDirectory(path) !== undefined;
  }

  isExcluded(path: string): boolean {
    const { isExcluded } = this.#options;
    if (!isExcluded || this.#inputsByRealPath.has(path)) return false;
    const inputDirectory = this.#findInputDirectory(path) ?? this.#inputDirectories[0];
    if (!inputDirectory) return false;
    return getAncestorPaths(path)
      .filter((ancestor) => !isWithin(ancestor, inputDirectory.realPath))
      .some((ancestor) =>
        isExcluded(relative(inputDirectory.realPath, ancestor), inputDirectory.displayPath),
      );
  }

  /** Returns the directories that the paths of a GitOps resource in `path` may be relative to, outermost first. */
  getCandidateRoots(path: string): string[] {
    const inputDirectory = this.#findInputDirectory(path) ?? this.#inputDirectories[0];
    if (!inputDirectory) return [];
    const outermostRoot = this.#options.copyRoot ?? inputDirectory.repositoryRoot;
    return getAncestorPaths(inputDirectory.realPath)
      .filter((ancestor) => isWithin(outermostRoot, ancestor))
      .toReversed();
  }

  #findInputDirectory(path: string): InputDirectory | undefined {
    return this.#inputDirectories.find(({ realPath }) => isWithin(realPath, path));
  }

  /** Whether `url` may refer to this repository. Compares only repository names, because a fork has another owner. */
  mayMatchRemoteUrl(url: string): boolean {
    const remoteNames = this.#getRemoteUrls().map(getRepositoryName);
    return remoteNames.length === 0 || remoteNames.includes(getRepositoryName(url));
  }

  readonly #getRemoteUrls = once(() => {
    const { originalRepository } = this.#options;
    const roots = originalRepository ? [originalRepository] : this.repositoryRoots;
    return roots.flatMap((root) => tryRunGit(root, ['remote', '--verbose'])?.match(/(?<=\t)\S+/g) ?? []);
  });

  /** Returns the directories of the Git submodules that are not checked out. */
  readonly getMissingSubmodules = once(() => this.repositoryRoots.flatMap(findMissingSubmodules));

  /** Returns the `.gitmodules` file closest to `submodule`, or `submodule` if there is none. */
  findGitmodulesFile(submodule: string): string {
    const candidateFiles = getAncestorPaths(dirname(submodule)).map((ancestor) =>
      join(ancestor, '.gitmodules'),
    );
    return candidateFiles.find((path) => existsSync(path)) ?? submodule;
  }

  /** Returns the directories of the input files that contain CAPT objects. */
  readonly getCaptDirectories = once(() => {
    const captFiles = this.#inputsByRealPath
      .values()
      .filter(({ path, realPath }) => path !== STANDARD_INPUT && this.scanFile(realPath).hasCaptObjects);
    return [...new Set(captFiles.map(({ realDirectory }) => realDirectory))];
  });

  /** Returns the mechanism that excludes `path` from the checkout, or undefined if `path` is included. */
  findIgnoreSource(path: string, { root, fluxIgnorePatterns }: Checkout): string | undefined {
    if (this.#isIgnoredByGit(path)) return 'Git';
    if (fluxIgnorePatterns === undefined) return undefined;
    const isIgnoredByFlux = this.#fluxMatchersByCheckout.getOrInsertComputed(
      `${root}\0${fluxIgnorePatterns}`,
      () => createIgnoreFileMatcher('.sourceignore', root, fluxIgnorePatterns),
    );
    return isIgnoredByFlux(path) ? '.sourceignore' : undefined;
  }

  #isIgnoredByGit(path: string): boolean {
    // Every file that was exported from a Git revision is tracked.
    if (this.#options.originalRepository !== undefined) return false;
    const root = this.repositoryRoots.find((repositoryRoot) => isWithin(repositoryRoot, path));
    if (root === undefined) return false;
    const isIgnored = this.#gitMatchersByRoot.getOrInsertComputed(root, createGitIgnoreMatcher);
    // If Git ignores an input directory itself, such as a directory of rendered output, no file counts as
    // ignored.
    return isIgnored(path) && !this.#inputDirectories.some(({ realPath }) => isIgnored(realPath));
  }

  scanFile(path: string): ScannedFile {
    return this.#scannedFilesByPath.getOrInsertComputed(path, () => {
      const isExplicit = this.#inputsByRealPath.get(path)?.isExplicit ?? false;
      return scanSourceFile(readInput({ path, isExplicit }, this.getDisplayPath(path)), isExplicit);
    });
  }

  readFile(path: string): SourceFile | Error {
    return (
      this.#scannedFilesByPath.get(path)?.file ??
      readInput({ path, isExplicit: false }, this.getDisplayPath(path))
    );
  }

  /** Returns the entries of `directory`, sorted by name, with symbolic links resolved. */
  listDirectory(directory: string): DirectoryEntry[] {
    const entries = readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
      const { name } = entry;
      const realPath = entry.isSymbolicLink() ? tryRealPath(join(directory, name)) : join(directory, name);
      const hasSupportedType = entry.isSymbolicLink() || entry.isFile() || entry.isDirectory();
      if (realPath === undefined || !hasSupportedType || name === '.git') return [];
      return {
        name,
        realPath,
        isDirectory: entry.isSymbolicLink() ? isDirectory(realPath) : entry.isDirectory(),
      };
    });
    return entries.toSorted((left, right) => (left.name < right.name ? -1 : 1));
  }
}

export function scanSourceFile(file: SourceFile | Error, isExplicit: boolean): ScannedFile {
  if (file instanceof Error) return { ...summarizeContent(''), file, getDocuments: () => [file] };
  const summary = summarizeContent(file.text);
  if (!isExplicit && !isRelevant(summary)) return { ...summary, getDocuments: getNoDocuments };
  // Syntax errors in files without CAPT objects are out of scope.
  const shouldReportErrors = isExplicit || summary.hasCaptKindName;
  const getDocuments = once(() =>
    readTemplateDocuments(file).filter((document) => shouldReportErrors || !(document instanceof Error)),
  );
  return { ...summary, file, getDocuments };
}

/** Declared outside `scanSourceFile`, where a closure would retain the text of an irrelevant file. */
function getNoDocuments(): YamlDocument[] {
  return [];
}

function getRepositoryName(url: string): string {
  return basename(url).replace(/\.git$/, '');
}

function findMissingSubmodules(directory: string): string[] {
  const gitmodulesFile = join(directory, '.gitmodules');
  if (!existsSync(gitmodulesFile)) return [];
  const pathMatches = readFileSync(gitmodulesFile, 'utf8').matchAll(/^\s*path\s*=\s*"?(.*?)"?\s*$/gm);
  return Array.from(pathMatches, ([, path = '']) => join(directory, path))
    .filter((path) => isWithin(directory, dirname(path)) && isDirectory(path) && tryRealPath(path) === path)
    .flatMap((path) => (readdirSync(path).length === 0 ? [path] : findMissingSubmodules(path)));
}
