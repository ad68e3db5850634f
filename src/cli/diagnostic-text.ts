import { formatPath } from '../capt/field-path.ts';
import type { Diagnostic } from '../commands/diagnostics.ts';
import type { PlannedWorkspace, PlanProblem } from '../commands/plan/plan-workspaces.ts';
import { getNamespacedName } from '../kube/objects.ts';
import { formatLocation } from '../kube/yaml/source-file.ts';
import type { Manifest } from '../manifests/manifests.ts';
import { formatMessage, formatRemediation } from '../rule-api/finding.ts';
import { escapeControlChars, pluralize, quoteName } from '../util/text.ts';

/** The text fields that all output formats share. A field that does not apply is empty. */
export interface DiagnosticText {
  kind: string;
  namespace: string;
  name: string;
  field: string;
  message: string;
  remediation: string;
  gitOpsResource: string | undefined;
}

export function toDiagnosticText(diagnostic: Diagnostic): DiagnosticText {
  const { finding, objectRef, gitOpsResource, unknownValues } = diagnostic;
  const restoreVariables = (text = '') => unknownValues?.restoreVariables(text) ?? text;
  return {
    kind: objectRef ? objectRef.kind : '',
    namespace: restoreVariables(objectRef?.namespace),
    name: restoreVariables(objectRef?.name),
    field: restoreVariables(formatPath(finding.path)),
    message: restoreVariables(buildMessage(diagnostic)),
    remediation: restoreVariables(buildRemediation(diagnostic)),
    gitOpsResource: gitOpsResource && restoreVariables(gitOpsResource),
  };
}

export function formatPlanNote({ note, candidateName }: PlannedWorkspace): string | undefined {
  if (candidateName === undefined) return note;
  const condition = `if applied with ${candidateName}`;
  return note ? `${note}; ${condition}` : condition;
}

export function formatPlanProblem({ message, candidateName }: PlanProblem): string {
  return candidateName === undefined ? message : `${message}, if applied with ${candidateName}`;
}

function buildMessage({ finding, cause, unresolvedTarget, candidateName, omittedCount }: Diagnostic): string {
  let message = formatMessage(finding);
  if (cause) message = `${buildMessage(cause)}; ${message}`;
  if (unresolvedTarget) message += `; ${describeUnresolvedTarget(unresolvedTarget)}`;
  if (candidateName !== undefined)
    message += `, ${cause ? 'and occurs ' : ''}if applied with ${candidateName}`;
  if (omittedCount) message += ` (${pluralize(omittedCount, 'more finding')} omitted)`;
  return message;
}

function describeUnresolvedTarget({ manifest, reason }: NonNullable<Diagnostic['unresolvedTarget']>): string {
  if (reason === 'renamed')
    return `kustomize renames the ${manifest.resource.kind} to ${quoteManifestName(manifest)}, but does not update this reference`;
  const subject = `the ${manifest.resource.kind} at ${formatManifestLocation(manifest)}`;
  if (reason === 'unapplied') return `${subject} is never applied, because ${manifest.unappliedReason}`;
  if (manifest.gitOpsResource)
    return `${subject} is applied to a different cluster by ${escapeControlChars(manifest.gitOpsResource)}`;
  return `${subject} is assumed to belong to a different cluster, because both directories define the same object`;
}

function buildRemediation({ finding, unresolvedTarget, duplicateOf }: Diagnostic): string {
  if (unresolvedTarget?.reason === 'renamed') {
    return `refer to ${quoteManifestName(unresolvedTarget.manifest)}, or add a nameReference to the kustomization's configurations`;
  }
  if (!duplicateOf) return formatRemediation(finding);
  const location = formatManifestLocation(duplicateOf);
  return duplicateOf.gitOpsResource
    ? `${escapeControlChars(duplicateOf.gitOpsResource)} also applies this object to the same cluster, from ${location}, so remove one definition`
    : `${location} also defines this object, so remove one definition or use a separate directory for each cluster`;
}

function quoteManifestName({ object }: Manifest): string {
  return quoteName(getNamespacedName(object).name);
}

function formatManifestLocation(manifest: Manifest): string {
  return formatLocation(manifest.getLocation([]));
}
