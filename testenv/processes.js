import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export const REPOSITORY_ROOT = dirname(import.meta.dirname);

const MAX_OUTPUT_EXCERPT_LENGTH = 3000;

const childProcesses = new Set();
const scratchDirectories = [];

process.on('exit', () => {
  for (const childProcess of childProcesses) childProcess.kill('SIGKILL');
  for (const directory of scratchDirectories) {
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  }
});
// The default signal action skips the `exit` handler.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

/** Creates a temporary directory that is removed when the current process exits. */
export function createScratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'capt-webhook-'));
  scratchDirectories.push(directory);
  return directory;
}

/**
 * Spawns `command` with `input` on stdin, and buffers its output in the `stdout` and `stderr` fields of the
 * result. The child process is killed when the current process exits.
 */
export function startProcess(command, args, { input, ...spawnOptions } = {}) {
  const childProcess = spawn(command, args, spawnOptions);
  childProcesses.add(childProcess);
  const program = {
    pid: childProcess.pid,
    stdout: '',
    stderr: '',
    hasExited: false,
    exitCodePromise: once(childProcess, 'close').then(([exitCode]) => {
      childProcesses.delete(childProcess);
      program.hasExited = true;
      return exitCode;
    }),
    sendSignal: (signal) => childProcess.kill(signal),
    stop(signal = 'SIGKILL') {
      childProcess.kill(signal);
      return program.exitCodePromise;
    },
  };
  childProcess.stdout?.setEncoding('utf8').on('data', (chunk) => (program.stdout += chunk));
  childProcess.stderr?.setEncoding('utf8').on('data', (chunk) => (program.stderr += chunk));
  // The write fails with EPIPE if the child process exits without reading stdin.
  childProcess.stdin?.on('error', () => {}).end(input);
  return program;
}

export async function runProcess(command, args, options) {
  const program = startProcess(command, args, options);
  const exitCode = await program.exitCodePromise;
  return { code: exitCode, stdout: program.stdout, stderr: program.stderr };
}

/** Returns the stdout of `command`. Throws if the exit code is not 0. */
export async function runOrThrow(command, args, options) {
  const { code, stdout, stderr } = await runProcess(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/**
 * Polls `checkCondition` and returns its first result other than `false` or `undefined`. A call that throws
 * is retried. Throws after `timeoutMs`, or as soon as `program` exits.
 */
export async function waitUntil(
  description,
  checkCondition,
  { timeoutMs = 60_000, program, intervalMs = 25 } = {},
) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let lastError;
    try {
      const result = await checkCondition();
      if (result !== undefined && result !== false) return result;
    } catch (error) {
      lastError = error;
    }
    if (program?.hasExited || Date.now() > deadline) {
      const reason = program?.hasExited ? 'process exited' : `timed out after ${timeoutMs} ms`;
      const output = program ? `\n${formatOutputExcerpt(program)}` : '';
      throw new Error(`${reason} while waiting for ${description}${output}`, { cause: lastError });
    }
    await sleep(intervalMs);
  }
}

function formatOutputExcerpt({ stdout, stderr }) {
  return stdout.slice(-MAX_OUTPUT_EXCERPT_LENGTH) + stderr.slice(-MAX_OUTPUT_EXCERPT_LENGTH);
}

// Ports are allocated below the ephemeral range, in blocks. A process reserves a block by listening on the
// block's first port, so that concurrent test processes never allocate the same port.
const MIN_PORT = 20_000;
const MAX_PORT = 32_000;
const PORT_BLOCK_SIZE = 200;
let blockStartPromise;
let allocatedPortCount = 0;

export async function getFreePort() {
  const blockStart = await (blockStartPromise ??= reservePortBlock());
  for (;;) {
    const port = blockStart + 1 + (allocatedPortCount++ % (PORT_BLOCK_SIZE - 1));
    const server = await tryListen(port);
    if (!server) continue;
    await once(server.close(), 'close');
    return port;
  }
}

async function reservePortBlock() {
  for (let blockStart = MIN_PORT; blockStart < MAX_PORT; blockStart += PORT_BLOCK_SIZE) {
    const server = await tryListen(blockStart);
    if (!server) continue;
    server.unref();
    return blockStart;
  }
  throw new Error(`every port block between ${MIN_PORT} and ${MAX_PORT} is reserved`);
}

/** Returns a listening server, or `undefined` if `port` is in use. */
function tryListen(port) {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server,
    () => undefined,
  );
}
