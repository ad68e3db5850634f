import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { withAbort } from '../../util/async.ts';
import { createChildEnvironment } from '../../util/child-environment.ts';
import { getOwnProperty, type JsonRecord, tryParseJson } from '../../util/json.ts';
import { getErrorMessage } from '../../util/text.ts';

const DEFAULT_TIMEOUT_MS = 20_000;
/** Allows time for an interactive browser login. */
const TERMINAL_TIMEOUT_MS = 300_000;

interface ExecConfig {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: string;
  provideClusterInfo?: boolean;
}

interface ExecCredentialStatus {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/**
 * Runs a kubeconfig's exec credential plugin as kubectl does. Replaces the `ExecAuth` of
 * `@kubernetes/client-node`, which hides prompts and has no timeout.
 */
export class ExecPlugin {
  readonly #config: ExecConfig;
  readonly #command: string;
  readonly #clusterConfig: JsonRecord;
  #credentialPromise: Promise<ExecCredentialStatus> | undefined;
  #expirationTime = Infinity;

  constructor(config: ExecConfig, kubeconfigDirectory: string, clusterConfig: JsonRecord) {
    const { command = '' } = config;
    this.#config = config;
    this.#command = /[\\/]/.test(command) ? resolve(kubeconfigDirectory, command) : command;
    this.#clusterConfig = clusterConfig;
  }

  isAuthProvider(): boolean {
    return true;
  }

  async applyAuthentication(_user: unknown, options: RequestOptions): Promise<void> {
    if (Date.now() >= this.#expirationTime) this.#credentialPromise = undefined;
    this.#credentialPromise ??= this.#refreshCredential();
    const { token, clientCertificateData: cert, clientKeyData: key } = await this.#credentialPromise;
    if (token) options.headers = { ...(options.headers as object), Authorization: `Bearer ${token}` };
    if (cert) Object.assign(options, { cert, key });
  }

  async #refreshCredential(): Promise<ExecCredentialStatus> {
    this.#expirationTime = Infinity;
    try {
      // Errors must not quote `stdout`, which may contain a token.
      const stdout = await this.#runCommand();
      const credential = getOwnProperty(tryParseJson(stdout), 'status') as ExecCredentialStatus | undefined;
      if (!credential?.token && !credential?.clientCertificateData)
        throw new Error('stdout is not an ExecCredential with status.token or status.clientCertificateData');
      this.#expirationTime = Date.parse(credential.expirationTimestamp ?? '') || Infinity;
      return credential;
    } catch (cause) {
      this.#expirationTime = 0;
      const { installHint } = this.#config;
      const isCommandMissing = (cause as NodeJS.ErrnoException).code === 'ENOENT';
      const hintSuffix = isCommandMissing && installHint ? `; ${installHint}` : '';
      throw new Error(
        `the credential plugin ${this.#command} failed: ${getErrorMessage(cause)}${hintSuffix}`,
        {
          cause,
        },
      );
    }
  }

  async #runCommand(): Promise<string> {
    const { args, env, interactiveMode } = this.#config;
    const isInteractive = interactiveMode !== 'Never' && isatty(0);
    if (interactiveMode === 'Always' && !isInteractive)
      throw new Error('interactiveMode is Always, but stdin is not a terminal');
    const hasTerminal = isInteractive || isatty(2);
    const pluginEnv = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
    const childProcess = spawn(this.#command, args ?? [], {
      env: createChildEnvironment({
        ...pluginEnv,
        KUBERNETES_EXEC_INFO: this.#formatExecInfo({ isInteractive }),
      }),
      stdio: [isInteractive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
      // A separate process group allows killing the plugin's descendants, but has no controlling terminal.
      detached: !hasTerminal && process.platform !== 'win32',
    });
    const killPlugin = () => killProcessGroup(childProcess);
    const timeoutMs = hasTerminal ? TERMINAL_TIMEOUT_MS : DEFAULT_TIMEOUT_MS;
    const signal = AbortSignal.timeout(timeoutMs);
    process.once('exit', killPlugin);
    try {
      const [stdout, [exitCode]] = await withAbort(
        Promise.all([readText(childProcess.stdout), once(childProcess, 'exit')]),
        signal,
      );
      if (exitCode !== 0) throw new Error(`exit code ${exitCode}`);
      return stdout;
    } catch (cause) {
      if (!signal.aborted) throw cause;
      killPlugin();
      throw new Error(`the process timed out and was killed after ${timeoutMs / 1000} s`, { cause });
    } finally {
      process.off('exit', killPlugin);
    }
  }

  #formatExecInfo({ isInteractive }: { isInteractive: boolean }): string {
    const { apiVersion, provideClusterInfo } = this.#config;
    const cluster = provideClusterInfo ? toExecCluster(this.#clusterConfig) : undefined;
    return JSON.stringify({
      kind: 'ExecCredential',
      apiVersion,
      spec: { cluster, interactive: isInteractive },
    });
  }
}

/** Converts a kubeconfig cluster to the `spec.cluster` of an ExecCredential. */
function toExecCluster({
  'certificate-authority': caPath,
  extensions,
  ...clusterFields
}: JsonRecord): JsonRecord {
  const isExecExtension = (extension: unknown) =>
    getOwnProperty(extension, 'name') === 'client.authentication.k8s.io/exec';
  const hasCaFile = typeof caPath === 'string' && caPath !== '';
  return {
    ...(hasCaFile && { 'certificate-authority-data': readFileSync(caPath, 'base64') }),
    ...clusterFields,
    config: Array.isArray(extensions)
      ? getOwnProperty(extensions.find(isExecExtension), 'extension')
      : undefined,
  };
}

function killProcessGroup(childProcess: ChildProcess): void {
  try {
    process.kill(-(childProcess.pid as number), 'SIGKILL');
  } catch {
    // `childProcess` is not a process group leader.
    childProcess.kill('SIGKILL');
  }
}
