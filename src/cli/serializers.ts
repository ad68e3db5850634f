import { formatPath } from '../capt/field-path.ts';
import type { ObjectReference } from '../capt/references.ts';
import type { AuditResult } from '../commands/audit/audit.ts';
import type { UsageNode } from '../commands/audit/usage-tree.ts';
import type { ClusterResult } from '../commands/check/check-repository.ts';
import type { Notice } from '../commands/check/unrendered-sources.ts';
import type { Diagnostic } from '../commands/diagnostics.ts';
import type { LiveComparison } from '../commands/plan/live-comparison.ts';
import type { Plan, PlannedWorkspace } from '../commands/plan/plan-workspaces.ts';
import type { SourceLocation } from '../kube/yaml/source-file.ts';
import type { CheckResult } from './check-input.ts';
import { formatPlanNote, formatPlanProblem, toDiagnosticText } from './diagnostic-text.ts';

// The keys of `-o json`, and their order, are a public interface. Each key is listed explicitly, so that
// renaming an internal field cannot change the output. `JSON.stringify` omits the `undefined` values.

export function serializeCheckResult(result: CheckResult) {
  return {
    checked: result.checkedCount,
    skipped: result.skippedCount,
    schemas: formatSchemaOrigins(result.clusters),
    findings: result.diagnostics.map(serializeDiagnostic),
    notes: result.notices.map(serializeNotice),
    errors: result.errors.map((error) => error.message),
  };
}

export function serializeDiagnostic(diagnostic: Diagnostic) {
  const text = toDiagnosticText(diagnostic);
  return {
    ...serializeLocation(diagnostic.location),
    overlay: diagnostic.overlay,
    delivery: text.gitOpsResource,
    severity: diagnostic.severity,
    rule: diagnostic.finding.rule.id,
    ...serializeObjectRef(text),
    field: text.field,
    message: text.message,
    remedy: text.remediation,
    excuse: diagnostic.finding.downgradeReason,
  };
}

export function serializePlan(plan: Plan, errorMessages: string[]) {
  return {
    workspaces: plan.workspaces.map(serializePlannedWorkspace),
    problems: plan.problems.map((problem) => ({
      source: serializeObjectRef(problem.source),
      severity: problem.severity,
      message: formatPlanProblem(problem),
    })),
    errors: errorMessages,
  };
}

export function serializeAuditResult(result: AuditResult) {
  return {
    findings: result.diagnostics.map(serializeDiagnostic),
    tree: result.tree.map(serializeUsageNode),
    unseen: result.listErrors.map((listError) => ({
      kind: listError.kind,
      reason: listError.reason,
      forbidden: listError.isForbidden,
    })),
  };
}

export function formatSchemaOrigins(clusters: ClusterResult[]): string {
  const origins = clusters.flatMap(({ candidates }) => candidates.map(({ schemas }) => schemas.origin));
  return [...new Set(origins)].join(', ');
}

function serializeNotice(notice: Notice) {
  return { ...serializeLocation(notice.location), message: notice.message };
}

function serializePlannedWorkspace(plannedWorkspace: PlannedWorkspace) {
  const { source, workspace, unknownVariables, liveComparison } = plannedWorkspace;
  return {
    source: serializeObjectRef(source),
    workspace,
    unknown: unknownVariables.map((variable) => ({ variable: variable.name, source: variable.source })),
    note: formatPlanNote(plannedWorkspace),
    live: liveComparison && serializeLiveComparison(liveComparison),
  };
}

function serializeLiveComparison(comparison: LiveComparison) {
  return {
    state: comparison.state,
    differences: comparison.differences?.map((difference) => ({
      field: formatPath(difference.path),
      live: difference.liveValue,
      planned: difference.plannedValue,
    })),
    patch: comparison.patchCommand,
  };
}

function serializeUsageNode(node: UsageNode): object {
  return {
    ...serializeObjectRef(node),
    marks: node.statuses,
    usedBy: node.referrers.map(serializeUsageNode),
  };
}

function serializeLocation(location: SourceLocation | undefined) {
  return { file: location?.file, line: location?.line, column: location?.column };
}

function serializeObjectRef(objectRef: ObjectReference) {
  return { kind: objectRef.kind, namespace: objectRef.namespace, name: objectRef.name };
}
