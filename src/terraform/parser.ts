import { type ChildProcess, fork } from 'node:child_process';
import { hash } from 'node:crypto';
import { extname } from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { type LookupResult, toLookupResult, type UnknownResult } from '../kube/objects.ts';
import { withDeadline } from '../util/async.ts';
import { extractDeclarations, type ModuleSummary } from './module-summary.ts';
import type { ModuleSource } from './parse.ts';

export interface ParserLimits {
  maxModuleLength: number;
  timeoutMs: number;
  idleTimeoutMs: number;
  /** Applies separately to the WebAssembly memory and to the JavaScript heap. */
  maxMemoryMiB: number;
  /** The total length of queued modules above which a request with a finite deadline is rejected. */
  maxQueuedLength: number;
}

export const DEFAULT_PARSER_LIMITS: ParserLimits = {
  maxModuleLength: 256 * 1024,
  timeoutMs: 6000,
  idleTimeoutMs: 60_000,
  maxMemoryMiB: 64,
  maxQueuedLength: 8 * 1024 * 1024,
};

type ParseResult = LookupResult<ModuleSummary>;

interface ParseJob {
  resultPromise: Promise<ParseResult>;
  /** The latest deadline of the callers that wait for the job. */
  deadline: number;
}

const MAX_CACHE_BYTES = 2 * 1024 * 1024;
const CACHE_ENTRY_OVERHEAD_BYTES = 100;
const FAILURE_TTL_MS = 20_000;
const WASM_PAGES_PER_MIB = 16;
/** The child's entry point is next to this file in the source tree, and in `terraform/` in the bundle. */
const CHILD_ENTRY_POINT = new URL(
  extname(import.meta.url) === '.ts' ? 'parser-process.ts' : 'terraform/parser-process.cjs',
  import.meta.url,
);

const createUnknownResult = (reason: string): UnknownResult => ({ state: 'unknown', reason });
const TIMEOUT_RESULT = createUnknownResult('the Terraform parser did not respond in time');
const SPAWN_FAILURE_RESULT = createUnknownResult('the Terraform parser could not be started');
const UNSUPPORTED_MODULE_RESULT = createUnknownResult('the Terraform parser cannot process this module');
const CRASH_RESULT = createUnknownResult(
  'the Terraform parser exited unexpectedly, and may have run out of memory',
);
const QUEUE_FULL_RESULT = createUnknownResult("the Terraform parser's queue is full");

/**
 * Runs HashiCorp's HCL parser in a child process, which is started on demand and killed when idle. A worker
 * thread would not release most of its memory on exit, and its crash could terminate the server.
 */
export class TerraformParser {
  readonly #limits: ParserLimits;
  readonly #enqueueTask = pLimit(1);
  readonly #jobsByCacheKey = new Map<string, ParseJob>();
  readonly #resultCache = new LRUCache<string, ParseResult>({
    maxSize: MAX_CACHE_BYTES,
    sizeCalculation: (result) => CACHE_ENTRY_OVERHEAD_BYTES + JSON.stringify(result).length,
  });
  #queuedLength = 0;
  #childProcess: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(limits = DEFAULT_PARSER_LIMITS) {
    this.#limits = limits;
  }

  /** The ID of the child process, or undefined if it is not running. */
  get pid(): number | undefined {
    return this.#childProcess?.pid;
  }

  /** `deadline` is a `performance.now()` timestamp. Concurrent calls for the same `source` share one job. */
  async parseModule(source: ModuleSource, deadline: number): Promise<ParseResult> {
    const { text, format, hasTemplateVariables } = source;
    const { maxModuleLength, maxQueuedLength } = this.#limits;
    if (text.length > maxModuleLength)
      return createUnknownResult(`the module exceeds ${maxModuleLength} characters`);
    const isEmptyModule = format === 'HCL' && text.split('\n').every((line) => /^\s*(?:#|$)/.test(line));
    if (isEmptyModule) return toLookupResult(extractDeclarations({}, ''));

    const cacheKey = `${format} ${hasTemplateVariables} ${hash('sha256', text, 'base64url')}`;
    const cachedResult = this.#resultCache.get(cacheKey);
    if (cachedResult) return cachedResult;
    let job = this.#jobsByCacheKey.get(cacheKey);
    if (!job) {
      if (deadline < Infinity && this.#queuedLength > maxQueuedLength) return QUEUE_FULL_RESULT;
      this.#queuedLength += text.length;
      job = { deadline, resultPromise: this.#enqueueTask(() => this.#runJob(cacheKey, source)) };
      this.#jobsByCacheKey.set(cacheKey, job);
    }
    job.deadline = Math.max(job.deadline, deadline);
    return withDeadline(job.resultPromise, deadline, TIMEOUT_RESULT);
  }

  /** Skips parsing if the job's deadline expired while it was queued. */
  async #runJob(cacheKey: string, source: ModuleSource): Promise<ParseResult> {
    // Yields so that `parseModule` stores the job before it is read here.
    await Promise.resolve();
    const isExpired = performance.now() >= (this.#jobsByCacheKey.get(cacheKey)?.deadline ?? 0);
    const result = isExpired
      ? TIMEOUT_RESULT
      : await this.#sendRequest(source).catch(() => SPAWN_FAILURE_RESULT);
    // Failures are cached too, so that a module does not cause a timeout or a crash once per referrer.
    const isDeterministic = result.state === 'found' || result === UNSUPPORTED_MODULE_RESULT;
    if (!isExpired) this.#resultCache.set(cacheKey, result, { ttl: isDeterministic ? 0 : FAILURE_TTL_MS });
    this.#jobsByCacheKey.delete(cacheKey);
    this.#queuedLength -= source.text.length;
    return result;
  }

  async #sendRequest(source: ModuleSource): Promise<ParseResult> {
    clearTimeout(this.#idleTimer);
    const { promise, resolve } = Promise.withResolvers<ParseResult>();
    const child = (this.#childProcess ??= this.#spawnProcess());
    const onMessage = ({ summary }: { summary: ModuleSummary | null }) =>
      resolve(summary ? toLookupResult(summary) : UNSUPPORTED_MODULE_RESULT);
    const onExit = () => resolve(CRASH_RESULT);
    const timer = setTimeout(resolve, this.#limits.timeoutMs, TIMEOUT_RESULT);
    child.on('message', onMessage).on('exit', onExit).on('error', onExit).send(source);
    const result = await promise;
    clearTimeout(timer);
    child.off('message', onMessage).off('exit', onExit).off('error', onExit);
    // A failure may have corrupted the WebAssembly instance, so the process is reused only after a success.
    if (result.state === 'found')
      this.#idleTimer = setTimeout(() => this.#killProcess(child), this.#limits.idleTimeoutMs).unref();
    else this.#killProcess(child);
    return result;
  }

  /** The child has no environment and no stdio, so it can neither inherit credentials nor print a module. */
  #spawnProcess(): ChildProcess {
    const { maxMemoryMiB } = this.#limits;
    const execArgv = [
      // V8's optimizing WebAssembly compiler would double the memory usage.
      '--liftoff-only',
      '--single-threaded',
      '--max-semi-space-size=2',
      `--max-old-space-size=${maxMemoryMiB}`,
      `--wasm-max-mem-pages=${maxMemoryMiB * WASM_PAGES_PER_MIB}`,
    ];
    const child = fork(CHILD_ENTRY_POINT, {
      execArgv,
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    child.on('exit', () => this.#killProcess(child)).on('error', () => this.#killProcess(child));
    // An idle child must not block exit. During a request, the timeout timer keeps the event loop alive.
    child.unref();
    child.channel?.unref();
    return child;
  }

  #killProcess(child: ChildProcess): void {
    child.kill('SIGKILL');
    if (this.#childProcess === child) this.#childProcess = undefined;
  }
}

/** Shared by all clusters, because a result depends only on the `ModuleSource`. */
export const terraformParser = new TerraformParser();
