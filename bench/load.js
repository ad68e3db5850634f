import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createScratchDirectory, runOrThrow } from '../testenv/processes.js';
import { getMedian, measureDurationMs } from './statistics.js';

export const SERVER_CORE = '0';
export const LOAD_CORE = '1';

const MIN_REQUEST_COUNT = 32;
const WARM_UP_REQUEST_COUNT = 64;

const scratchDirectory = createScratchDirectory();
let logFileCount = 0;

/** The third column of an h2load log is the latency in microseconds. */
const readLatenciesMs = (logFile) =>
  readFileSync(logFile, 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split('\t')[2] / 1000);

/**
 * Sends `requestCount` admission requests over keep-alive HTTP/1.1, with one h2load process per body.
 * h2load does not print responses, so each body is first sent once and checked with `isExpectedResponse`.
 * The timed responses must then have the same length. Latencies are recorded only if `targetRate` is set.
 */
export async function sendLoad(
  server,
  { path, bodies, isExpectedResponse },
  { requestCount, targetRate, connectionCount = 2, pathPrefixes = [''] },
) {
  const requestCountPerBody = Math.ceil(requestCount / bodies.length);
  const servedPath = await server.resolvePath(path);
  const urls = pathPrefixes.map((prefix) => `${server.url}${prefix}${servedPath}?timeout=10s`);
  const jobs = [];
  for (const [index, body] of bodies.entries()) {
    const { text } = await server.post(pathPrefixes[0] + servedPath, body);
    assert.ok(isExpectedResponse(JSON.parse(text).response), text);
    const bodyFile = join(scratchDirectory, `body-${index}`);
    const logFile = join(scratchDirectory, `log-${logFileCount++}`);
    writeFileSync(bodyFile, body);
    const rateFlags = targetRate
      ? [`--rps=${targetRate / bodies.length / connectionCount}`, `--log-file=${logFile}`]
      : [];
    const args = [
      '--h1',
      `--requests=${requestCountPerBody}`,
      `--clients=${connectionCount}`,
      `--data=${bodyFile}`,
      '--header=content-type: application/json',
      ...rateFlags,
      ...urls,
    ];
    jobs.push({ args, logFile, expectedBytes: requestCountPerBody * Buffer.byteLength(text) });
  }
  const runJob = async ({ args, expectedBytes }) => {
    const report = await runOrThrow('taskset', ['-c', LOAD_CORE, 'h2load', ...args]);
    assert.ok(report.includes(`status codes: ${requestCountPerBody} 2xx`), report);
    assert.ok(report.includes(`(${expectedBytes}) data`), report);
  };
  const elapsedMs = await measureDurationMs(() => Promise.all(jobs.map(runJob)));
  return {
    requestsPerSecond: (requestCountPerBody * bodies.length * 1000) / elapsedMs,
    latenciesMs: targetRate ? jobs.flatMap(({ logFile }) => readLatenciesMs(logFile)) : undefined,
  };
}

async function measureRate({ server, scenario, loadOptions }, requestCount) {
  const options = { ...loadOptions, requestCount: Math.max(MIN_REQUEST_COUNT, requestCount) };
  return (await sendLoad(server, scenario, options)).requestsPerSecond;
}

/**
 * Returns the median requests per second of each of `targets`, which are `{ server, scenario, loadOptions }`.
 * The rounds are interleaved, so that a change in the machine's speed affects all targets equally.
 */
export async function measureThroughputs(targets, { roundCount = 5, roundSeconds = 1.5 } = {}) {
  const requestCounts = [];
  for (const target of targets) {
    // Each warm-up run lasts about one second at the rate of the previous run.
    let rate = await measureRate(target, WARM_UP_REQUEST_COUNT);
    for (let warmUpRun = 0; warmUpRun < 2; warmUpRun++) rate = await measureRate(target, rate);
    requestCounts.push(Math.round(rate * roundSeconds));
  }
  const ratesByTarget = targets.map(() => []);
  for (let round = 0; round < roundCount; round++) {
    for (const [index, target] of targets.entries()) {
      ratesByTarget[index].push(await measureRate(target, requestCounts[index]));
    }
  }
  return ratesByTarget.map(getMedian);
}
