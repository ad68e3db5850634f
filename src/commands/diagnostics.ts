import type { ObjectReference } from '../capt/references.ts';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { Manifest } from '../manifests/manifests.ts';
import type { UnknownValueMap } from '../manifests/unknown-values.ts';
import type { Finding, ValidationResult } from '../rule-api/finding.ts';

/** `unverified` is a denial that results from a failed lookup, and not from an invalid object. */
export type Severity = 'error' | 'warning' | 'unverified';

/**
 * A finding and its context in the input of a command. Post-processing steps, such as
 * `annotateMissingReferences`, set the optional fields and never edit `finding.message`.
 * `cli/diagnostic-text.ts` builds the text from the fields.
 */
export interface Diagnostic {
  severity: Severity;
  finding: Finding;
  /** Undefined if the finding applies to a whole document or source. */
  objectRef?: ObjectReference;
  /** Undefined if the object was not read from a file. */
  location?: SourceLocation;
  /** The directory of the kustomize overlay that built the object. */
  overlay?: string;
  /** The Kustomization, HelmRelease or Application that applies the object. */
  gitOpsResource?: string;
  /** A previous definition of the same object in the same cluster. */
  duplicateOf?: Manifest;
  /** A manifest that defines `finding.missingObject`, and the reason why the reference does not resolve. */
  unresolvedTarget?: { manifest: Manifest; reason: 'renamed' | 'unapplied' | 'otherCluster' };
  /** Set if the finding occurs with only some cluster candidates: the name of the first such candidate. */
  candidateName?: string;
  /** The diagnostic that an `ambiguous-cluster` finding replaces. */
  cause?: Diagnostic;
  /** The number of further diagnostics of `candidateName` that are not reported. */
  omittedCount?: number;
  /** Maps the tokens in the text fields back to `${NAME}`. */
  unknownValues?: UnknownValueMap;
}

type DiagnosticContext = Pick<Diagnostic, 'objectRef' | 'location' | 'overlay' | 'gitOpsResource'>;

export function createDiagnostics(
  { denials, warnings }: ValidationResult,
  getContext: (finding: Finding) => DiagnosticContext,
): Diagnostic[] {
  const toDiagnostic = (finding: Finding, severity: Severity) => ({
    severity,
    finding,
    ...getContext(finding),
  });
  return [
    ...denials.map((finding) =>
      toDiagnostic(finding, finding.type === 'Unverified' ? 'unverified' : 'error'),
    ),
    ...warnings.map((finding) => toDiagnostic(finding, 'warning')),
  ];
}

/** Returns `diagnostic` unchanged unless its severity is `error`. */
export function downgradeToWarning(diagnostic: Diagnostic, downgradeReason: string): Diagnostic {
  if (diagnostic.severity !== 'error') return diagnostic;
  return { ...diagnostic, severity: 'warning', finding: { ...diagnostic.finding, downgradeReason } };
}
