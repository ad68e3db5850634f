import { execFile } from 'node:child_process';
import {
  copyFileSync,
  mkdirSync,
  mkdtempDisposableSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, parse, sep } from 'node:path';
import { promisify } from 'node:util';
import { MAX_FILE_BYTES } from '../kube/yaml/size-limits.ts';
import type { SourceTree } from '../manifests/source-tree.ts';
import { createChildEnvironment } from '../util/child-environment.ts';
import { getOwnProperty } from '../util/json.ts';
import { escapeControlChars, getErrorMessage } from '../util/text.ts';
import { BuildError } from './build-spec.ts';

const BUILD_TIMEOUT_MS = 120_000;

/** `stdout` on success, `stderr` on failure. */
export type ToolResult = { stdout: Buffer } | { stderr: string };

/**
 * A temporary directory for one build. It contains copies of the build's inputs and no symbolic links,
 * so that the build tool neither reads other files nor writes to the repository.
 */
export class BuildSandbox implements Disposable {
  readonly #tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'capt-webhook-'));
  readonly #rootDirectory = realpathSync.native(this.#tempDirectory.path);
  readonly #tree: SourceTree;

  constructor(tree: SourceTree) {
    this.#tree = tree;
  }

  [Symbol.dispose](): void {
    this.#tempDirectory.remove();
  }

  /** The sandbox mirrors absolute paths, which keeps relative references and paths in error messages valid. */
  toSandboxPath(path: string): string {
    return join(this.#rootDirectory, path.slice(parse(path).root.length));
  }

  /** Returns the sandbox path of the new file. */
  writeFile(path: string, content: string | Buffer): string {
    const sandboxPath = this.toSandboxPath(path);
    mkdirSync(dirname(sandboxPath), { recursive: true });
    writeFileSync(sandboxPath, content);
    return sandboxPath;
  }

  /** Copies `realPath` to the sandbox path of `path`, and returns that sandbox path. */
  copyFile(realPath: string, path: string): string {
    this.assertInRepository(realPath, path);
    if (!statSync(realPath).isFile())
      throw new BuildError(`${escapeControlChars(this.#tree.getDisplayPath(path))} is not a file`);
    const sandboxPath = this.toSandboxPath(path);
    mkdirSync(dirname(sandboxPath), { recursive: true });
    // A previous copy has the permissions of its source, so it may be read-only.
    rmSync(sandboxPath, { force: true });
    copyFileSync(realPath, sandboxPath);
    return sandboxPath;
  }

  /** Throws a `BuildError` that names `path` if `realPath` is outside the repository. */
  assertInRepository(realPath: string, path = realPath): void {
    if (!this.#tree.contains(realPath)) throw new BuildError(this.#tree.formatExternalPathError(path));
  }

  /** Runs `program` with a timeout. Resolves to undefined if `program` is not installed. */
  async runTool(program: string, args: string[]): Promise<ToolResult | undefined> {
    try {
      const { stdout } = await promisify(execFile)(program, args, {
        encoding: 'buffer',
        env: createChildEnvironment(),
        maxBuffer: MAX_FILE_BYTES,
        timeout: BUILD_TIMEOUT_MS,
      });
      return { stdout };
    } catch (error) {
      // `code` is a string for an error of Node.js, and otherwise the exit code.
      const code = getOwnProperty(error, 'code');
      if (code === 'ENOENT') return undefined;
      if (getOwnProperty(error, 'killed') && typeof code !== 'string')
        return { stderr: `timed out after ${BUILD_TIMEOUT_MS / 1000} seconds` };
      const stderr = String((getOwnProperty(error, 'stderr') as Buffer | undefined) ?? '').trim();
      const fallbackMessage =
        typeof code === 'string' ? getErrorMessage(error) : 'failed without an error message';
      return { stderr: this.#replaceSandboxPaths(stderr || fallbackMessage) };
    }
  }

  /** Replaces each sandbox path in `text` with the display path of the original file. */
  #replaceSandboxPaths(text: string): string {
    const sandboxPathPattern = new RegExp(`${RegExp.escape(this.#rootDirectory + sep)}([^\\s'":]*)`, 'g');
    return text.replace(sandboxPathPattern, (_match, path: string) => this.#tree.getDisplayPath(sep + path));
  }
}
