import { getReferenceKey } from '../../capt/references.ts';
import { getManifestKey, type Manifest } from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import { field } from '../../rule-api/field-error.ts';
import { ambiguousClusterRule } from '../../rules/input-files.ts';
import type { Diagnostic } from '../diagnostics.ts';
import { reportManifestErrors } from './manifest-diagnostics.ts';

/**
 * Splits the items of `lists` by `getKey`. `commonItems` are in every list. `specificItems[index]` contains
 * the remaining items whose first occurrence is in `lists[index]`.
 */
export function splitCommonItems<T>(
  lists: T[][],
  getKey: (item: T) => string,
): { commonItems: T[]; specificItems: T[][] } {
  if (lists.length === 1) return { commonItems: lists.flat(), specificItems: [] };
  const listIndexesByKey = new Map<string, Set<number>>();
  for (const [listIndex, items] of lists.entries()) {
    for (const item of items)
      listIndexesByKey.getOrInsertComputed(getKey(item), () => new Set()).add(listIndex);
  }
  const getListIndexes = (item: T) => [...(listIndexesByKey.get(getKey(item)) ?? [])];
  const isCommon = (item: T) => getListIndexes(item).length === lists.length;
  return {
    commonItems: lists[0]?.filter(isCommon) ?? [],
    specificItems: lists.map((items, listIndex) =>
      items.filter((item) => !isCommon(item) && getListIndexes(item)[0] === listIndex),
    ),
  };
}

/**
 * Keeps the diagnostics that every cluster candidate has, and the errors of objects that every
 * candidate denies. Replaces the others with one `ambiguous-cluster` diagnostic per candidate.
 */
export function mergeCandidateDiagnostics(
  manifests: Manifest[],
  candidates: { candidateName?: string; diagnostics: Diagnostic[] }[],
  policy: Policy,
): Diagnostic[] {
  const diagnosticLists = candidates.map(({ diagnostics }) => diagnostics);
  const { commonItems, specificItems } = splitCommonItems(diagnosticLists, getDiagnosticKey);
  if (specificItems.length === 0) return commonItems;

  const alwaysDeniedKeys = diagnosticLists
    .map((diagnostics) => new Set(diagnostics.filter(isError).map(getSubjectKey)))
    .reduce((commonKeys, keys) => commonKeys.intersection(keys));
  const isDefiniteError = (diagnostic: Diagnostic) =>
    isError(diagnostic) && alwaysDeniedKeys.has(getSubjectKey(diagnostic));
  const manifestsByKey = new Map(manifests.map((manifest) => [getManifestKey(manifest), manifest]));

  function reportAmbiguity(cause: Diagnostic, candidateName: string | undefined): Diagnostic[] {
    const manifest = manifestsByKey.get(getSubjectKey(cause));
    if (!manifest) return [cause];
    const error = field.invalid(cause.finding.path, {
      message: `this ${cause.finding.rule.id} finding depends on the target cluster`,
      remediation: 'check each cluster separately by passing its directories',
    });
    const diagnostics = reportManifestErrors(ambiguousClusterRule, [error], manifest, policy);
    return diagnostics.map((diagnostic) => ({ ...diagnostic, cause, candidateName }));
  }

  const conditionalDiagnostics = specificItems.flatMap((diagnostics, index): Diagnostic[] => {
    const candidateName = candidates[index]?.candidateName;
    const definiteErrors = diagnostics
      .filter(isDefiniteError)
      .map((diagnostic) => ({ ...diagnostic, candidateName }));
    const [mostSevereAmbiguity, ...omittedAmbiguities] = diagnostics
      .filter((diagnostic) => !isDefiniteError(diagnostic))
      .toSorted((left, right) => Number(isError(right)) - Number(isError(left)))
      .flatMap((diagnostic) => reportAmbiguity(diagnostic, candidateName));
    if (!mostSevereAmbiguity) return definiteErrors;
    return [...definiteErrors, { ...mostSevereAmbiguity, omittedCount: omittedAmbiguities.length }];
  });
  return [...commonItems, ...conditionalDiagnostics];
}

function isError({ severity }: Diagnostic): boolean {
  return severity !== 'warning';
}

function getSubjectKey({ objectRef }: Diagnostic): string {
  return objectRef ? getReferenceKey(objectRef) : '';
}

/** Excludes the message and remediation, which may suggest a different name for each candidate. */
function getDiagnosticKey(diagnostic: Diagnostic): string {
  const { severity, location, finding } = diagnostic;
  return JSON.stringify([
    getSubjectKey(diagnostic),
    finding.rule.id,
    severity,
    location?.file,
    location?.line,
    finding.path,
    finding.fingerprint,
    finding.missingObject,
  ]);
}
