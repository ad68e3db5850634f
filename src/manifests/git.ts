import { execFileSync } from 'node:child_process';
import { createChildEnvironment } from '../util/child-environment.ts';

export function runGit(cwd: string, args: string[], env = {}): string {
  const options = { cwd, encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity } as const;
  return execFileSync('git', args, { ...options, env: createChildEnvironment(env) }).trimEnd();
}

/** Returns undefined if Git is not installed or exits with an error. */
export function tryRunGit(cwd: string, args: string[]): string | undefined {
  try {
    return runGit(cwd, args);
  } catch {
    return undefined;
  }
}
