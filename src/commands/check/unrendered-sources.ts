import { evaluateErrors } from '../../engine/index.ts';
import type { SourceLocation } from '../../kube/yaml/source-file.ts';
import type { UnrenderedSource } from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import { field } from '../../rule-api/field-error.ts';
import { unrenderedSourceRule } from '../../rules/input-files.ts';
import { createDiagnostics, type Diagnostic } from '../diagnostics.ts';

/** A message about unverified input that is not known to contain CAPT objects. Never affects the exit code. */
export interface Notice {
  location: SourceLocation;
  message: string;
}

export function reportUnrenderedSources(
  sources: UnrenderedSource[],
  policy: Policy,
): { diagnostics: Diagnostic[]; notices: Notice[] } {
  // A source that several clusters share is reported once.
  const sourcesByKey = new Map(
    sources.map((source) => [JSON.stringify([source.location, source.message]), source]),
  );
  const diagnostics: Diagnostic[] = [];
  const notices: Notice[] = [];
  for (const { location, message: reason, remediation, isInformational } of sourcesByKey.values()) {
    const message = `unverified: ${reason}`;
    if (isInformational) {
      notices.push({ location, message });
    } else {
      const result = evaluateErrors(
        unrenderedSourceRule,
        [field.invalid([], { message, remediation })],
        policy,
      );
      diagnostics.push(...createDiagnostics(result, () => ({ location })));
    }
  }
  return { diagnostics, notices };
}
