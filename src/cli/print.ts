import { styleText } from 'node:util';
import type { ObjectReference } from '../capt/references.ts';
import type { Notice } from '../commands/check/unrendered-sources.ts';
import type { Diagnostic } from '../commands/diagnostics.ts';
import { getObjectKey } from '../kube/objects.ts';
import { formatLocation } from '../kube/yaml/source-file.ts';
import { joinMessageParts } from '../rule-api/finding.ts';
import { escapeControlChars, pluralize, truncate } from '../util/text.ts';
import { toDiagnosticText } from './diagnostic-text.ts';
import { ExitCode } from './exit-code.ts';

/** Fits the longest valid `namespace/name`. */
const MAX_OBJECT_KEY_LENGTH = 320;

export function colorize(
  color: 'red' | 'yellow' | 'dim',
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  return stream.isTTY ? styleText(color, text, { stream }) : text;
}

export function formatObjectRef(objectRef: ObjectReference): string {
  return `${truncate(objectRef.kind)} ${truncate(getObjectKey(objectRef), MAX_OBJECT_KEY_LENGTH)}`;
}

export function formatDiagnosticLine(diagnostic: Diagnostic, stream?: NodeJS.WriteStream): string {
  const { severity, finding, location } = diagnostic;
  const locationPrefix = location ? `${formatLocation(location)}: ` : '';
  const severityLabel = colorize(severity === 'warning' ? 'yellow' : 'red', severity, stream);
  const ruleLabel = colorize('dim', `[${finding.rule.id}]`, stream);
  return `${locationPrefix}${severityLabel}: ${formatDiagnosticBody(diagnostic)} ${ruleLabel}`;
}

/** Formats `OBJECT: FIELD: MESSAGE`. A diagnostic for a whole document has no object, and may have no field. */
export function formatDiagnosticBody(diagnostic: Diagnostic): string {
  const { overlay, finding } = diagnostic;
  const { field, message, remediation, gitOpsResource, ...objectRef } = toDiagnosticText(diagnostic);
  const subjectParts = [
    formatObjectRef(objectRef),
    overlay && `in overlay ${escapeControlChars(overlay)}`,
    gitOpsResource && `from ${truncate(gitOpsResource, MAX_OBJECT_KEY_LENGTH)}`,
  ];
  const subject = objectRef.kind && subjectParts.filter(Boolean).join(' ');
  return [subject, field, joinMessageParts(message, remediation, finding.downgradeReason)]
    .filter(Boolean)
    .join(': ');
}

export function formatNotice({ location, message }: Notice): string {
  return `${formatLocation(location)}: note: ${message}`;
}

/**
 * Formats the error and warning counts. A positive `readErrorCount`, the number of unreadable inputs or
 * kinds, marks the totals as incomplete, because "0 errors" alone would be misleading.
 */
export function formatTotals(diagnostics: Diagnostic[], readErrorCount: number): string {
  const warningCount = diagnostics.filter(({ severity }) => severity === 'warning').length;
  const totals = `${pluralize(diagnostics.length - warningCount, 'error')}, ${pluralize(warningCount, 'warning')}`;
  return readErrorCount > 0 ? `${totals}; incomplete, because some input could not be read` : totals;
}

export function getExitCode(diagnostics: Diagnostic[], { strict = false } = {}): number {
  if (diagnostics.some(({ severity }) => severity === 'unverified')) return ExitCode.error;
  return diagnostics.some(({ severity }) => strict || severity === 'error')
    ? ExitCode.denied
    : ExitCode.success;
}

export function printLines(lines: string[], stream: NodeJS.WriteStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

export function printStderr(items: (string | Diagnostic)[]): void {
  const lines = items.map((item) =>
    typeof item === 'string' ? item : formatDiagnosticLine(item, process.stderr),
  );
  printLines(lines, process.stderr);
}

/**
 * Prints `value` as JSON. `escapeControlChars` adds valid JSON escapes for the control characters that
 * `JSON.stringify` leaves unescaped.
 */
export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, undefined, 2).split('\n').map(escapeControlChars));
}
