import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MAX_FILE_BYTES } from '../kube/yaml/size-limits.ts';
import { SourceFile } from '../kube/yaml/source-file.ts';
import { escapeControlChars, getErrorMessage } from '../util/text.ts';
import { largeFileMentionsCapt } from './content-detection.ts';

export const STANDARD_INPUT = '-';
export const MANIFEST_FILE_PATTERN = /\.(?:ya?ml|json)$|^Kustomization$/i;
/** The source files of manifest generators that `check` does not run. */
export const GENERATOR_FILE_PATTERN =
  /\.(?:jsonnet|libsonnet|cue|dhall|pkl|ncl|k|j2|jinja2?|tmpl|gotmpl|tftpl)$/;

export interface InputFile {
  /** The display path. */
  path: string;
  /** The path with symbolic links resolved, which identifies the file. */
  realPath: string;
  /** The real path of the directory that lists the file. For a symbolic link, not the target's directory. */
  realDirectory: string;
  /** True for a command-line argument, and false for a file that was found in a directory. */
  isExplicit: boolean;
}

/** Returns true to exclude `relativePath`, which is relative to the command-line argument `inputPath`. */
export type ExcludeFilter = (relativePath: string, inputPath: string) => boolean;

/** Expands `inputPaths` to a list of files, without duplicates and in a stable order. */
export function findInputs(
  inputPaths: string[],
  isExcluded?: ExcludeFilter,
): { files: InputFile[]; errors: Error[] } {
  const filesByRealPath = new Map<string, InputFile>();
  const visitedDirectories = new Set<string>();
  const errors: Error[] = [];

  const captureReadError = (path: string, visitPath: () => void) => {
    try {
      visitPath();
    } catch (error) {
      errors.push(createReadError(path, error));
    }
  };
  const addFile = (file: InputFile) => filesByRealPath.getOrInsert(file.realPath, file);
  const walkDirectory = (inputPath: string, relativeDirectory: string, realDirectory: string) => {
    if (visitedDirectories.has(realDirectory)) return;
    visitedDirectories.add(realDirectory);
    for (const entry of listVisibleEntries(realDirectory)) {
      const relativePath = relativeDirectory ? join(relativeDirectory, entry.name) : entry.name;
      if (isExcluded?.(relativePath, inputPath)) continue;
      const path = join(inputPath, relativePath);
      captureReadError(path, () => {
        const target = entry.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
        const hasSupportedName =
          MANIFEST_FILE_PATTERN.test(entry.name) || GENERATOR_FILE_PATTERN.test(entry.name);
        if (!target?.isDirectory() && !(target?.isFile() && hasSupportedName)) return;
        const realPath = entry.isSymbolicLink() ? realpathSync.native(path) : join(realDirectory, entry.name);
        if (target.isDirectory()) walkDirectory(inputPath, relativePath, realPath);
        else addFile({ path, realPath, realDirectory, isExplicit: false });
      });
    }
  };

  for (const path of inputPaths) {
    if (isExcluded?.('', path)) continue;
    captureReadError(path, () => {
      const stats = path === STANDARD_INPUT ? undefined : statSync(path);
      if (stats?.isDirectory()) walkDirectory(path, '', realpathSync.native(path));
      else {
        const realPath = stats?.isFile() ? realpathSync.native(path) : path;
        addFile({ path, realPath, realDirectory: realpathSync.native(dirname(path)), isExplicit: true });
      }
    });
  }
  return { files: [...filesByRealPath.values()], errors };
}

function listVisibleEntries(directory: string): Dirent[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .toSorted((left, right) => (left.name < right.name ? -1 : 1));
}

/** A file over `MAX_FILE_BYTES` is an error if it is explicit or mentions CAPT, and is otherwise treated as empty. */
export function readInput(
  { path, isExplicit }: Pick<InputFile, 'path' | 'isExplicit'>,
  displayPath = path,
): SourceFile | Error {
  try {
    if (statSync(path).size <= MAX_FILE_BYTES) return new SourceFile(displayPath, readFileSync(path));
    if (isExplicit || largeFileMentionsCapt(path)) return createSizeLimitError(displayPath);
    return new SourceFile(displayPath, Buffer.alloc(0));
  } catch (error) {
    return createReadError(displayPath, error);
  }
}

export async function readStandardInput(): Promise<SourceFile | Error> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    byteCount += chunk.length;
    if (byteCount > MAX_FILE_BYTES) return createSizeLimitError('standard input');
    chunks.push(chunk);
  }
  return new SourceFile('<stdin>', Buffer.concat(chunks));
}

function createReadError(displayPath: string, error: unknown): Error {
  return new Error(escapeControlChars(`cannot read ${displayPath}: ${getErrorMessage(error)}`));
}

function createSizeLimitError(displayPath: string): Error {
  return new Error(
    `${escapeControlChars(displayPath)} exceeds the size limit of ${MAX_FILE_BYTES / 1024 / 1024} MiB; split it`,
  );
}
