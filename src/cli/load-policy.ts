import type { PolicyFile } from './policy-file.ts';
import { DEFAULT_POLICY, type Policy } from '../policy/policy.ts';

export async function openPolicyFile(path: string | undefined): Promise<PolicyFile | undefined> {
  return path === undefined ? undefined : new (await import('./policy-file.ts')).PolicyFile(path);
}

/**
 * Calls `runCommand` with the policy in `path`, or with the default policy. Then prints the policy's
 * validations and defaults that were skipped because an input was unavailable.
 */
export async function runWithPolicy(
  path: string | undefined,
  runCommand: (policy: Policy) => Promise<number>,
): Promise<number> {
  const policy = (await openPolicyFile(path))?.policy ?? DEFAULT_POLICY;
  // An empty file from a failed CI step must not disable all validations.
  if (path !== undefined && policy === DEFAULT_POLICY)
    throw new Error(`the policy file ${path} is empty; write {} for an empty policy`);
  const exitCode = await runCommand(policy);
  for (const [name, missingInput] of policy.skipReasons)
    console.error(`${name} is not evaluated here: it depends on ${missingInput}`);
  return exitCode;
}
