import { formatShellCommand } from '../util/text.ts';
import type { NamespacedName } from './objects.ts';

/** Formats a `kubectl patch` command. An array `patch` is a JSON Patch, and an object is a merge patch. */
export function formatPatchCommand(
  resource: string,
  { namespace, name }: NamespacedName,
  patch: object,
): string {
  const namespaceFlags = namespace ? ['-n', namespace] : [];
  const typeFlag = `--type=${Array.isArray(patch) ? 'json' : 'merge'}`;
  return formatShellCommand([
    'kubectl',
    'patch',
    resource,
    name,
    ...namespaceFlags,
    typeFlag,
    '-p',
    JSON.stringify(patch),
  ]);
}
