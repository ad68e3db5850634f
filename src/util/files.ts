import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { sleep } from './async.ts';

const POLL_INTERVAL_MS = 400;

export function readFiles(paths: string[]): Promise<Buffer[]> {
  return Promise.all(paths.map((path) => readFile(path)));
}

/**
 * Calls `onChange` with the new contents of `paths`, or with the read error, after two consecutive
 * polls return the same result. Polling detects the kubelet's symlink swaps, which `fs.watch` misses.
 */
export async function pollFiles(
  { paths, initialContents, signal }: { paths: string[]; initialContents: Buffer[]; signal: AbortSignal },
  onChange: (contents: Buffer[] | Error) => void,
): Promise<void> {
  let reportedContents: Buffer[] | Error = initialContents;
  let previousContents: Buffer[] | Error = initialContents;
  while (!signal.aborted) {
    await sleep(POLL_INTERVAL_MS, signal);
    const contents = await readFiles(paths).catch((error: Error) => error);
    if (isDeepStrictEqual(contents, previousContents) && !isDeepStrictEqual(contents, reportedContents)) {
      reportedContents = contents;
      onChange(contents);
    }
    previousContents = contents;
  }
}
