import type { Policy } from '../policy/policy.ts';
import { pluralize } from '../util/text.ts';
import { checkPaths, type CheckResult } from './check-input.ts';
import { buildSarifLog, formatGithubAnnotations } from './ci-formats.ts';
import { ExitCode } from './exit-code.ts';
import type { InputFlags } from './flags.ts';
import {
  formatDiagnosticLine,
  formatNotice,
  formatTotals,
  getExitCode,
  printJson,
  printLines,
  printStderr,
} from './print.ts';
import { formatSchemaOrigins, serializeCheckResult } from './serializers.ts';

export interface CheckFlags extends InputFlags {
  strict?: boolean;
  config?: string;
  output: 'text' | 'json' | 'github' | 'sarif';
}

export async function runCheck(paths: string[], flags: CheckFlags, policy: Policy): Promise<number> {
  const result = await checkPaths(paths, flags, policy);
  if (result.isEmpty) {
    const skippedText = pluralize(result.skippedCount, 'other document');
    result.errors.push(new Error(`nothing to check: the input contains no CAPT object (${skippedText})`));
  }
  if (flags.output === 'github') printGithubOutput(result);
  else printStandardOutput(result, flags.output);
  return result.errors.length > 0 ? ExitCode.error : getExitCode(result.diagnostics, flags);
}

/** Prints file content only inside escaped annotations, because the runner parses every output line. */
function printGithubOutput(result: CheckResult): void {
  const baseErrorCount = result.baseRevisionErrors.length;
  if (baseErrorCount > 0)
    printLines([`${pluralize(baseErrorCount, 'file')} of the base revision could not be read.`]);
  printLines(formatGithubAnnotations(result));
  printSummary(result);
}

function printStandardOutput(result: CheckResult, format: 'text' | 'json' | 'sarif'): void {
  printStderr([
    ...result.baseRevisionErrors.map(({ message }) => `omitted from the base revision: ${message}`),
    ...result.errors.map(({ message }) => message),
  ]);
  if (format === 'json') {
    printJson(serializeCheckResult(result));
  } else if (format === 'sarif') {
    printJson(buildSarifLog(result));
  } else {
    printLines(result.diagnostics.map((diagnostic) => formatDiagnosticLine(diagnostic)));
    printLines(result.notices.map(formatNotice));
    printSummary(result);
  }
}

function printSummary({
  checkedCount,
  skippedCount,
  clusters,
  diagnostics,
  errors,
  isOffline,
}: CheckResult): void {
  if (isOffline && diagnostics.some(({ finding }) => finding.missingObject)) {
    printLines([
      'References were resolved in the input only; add the files that define the referenced objects, or pass --kubeconfig.',
    ]);
  }
  if (checkedCount === 0 && errors.length > 0) return;
  const schemaOrigins = formatSchemaOrigins(clusters);
  const counts = `${pluralize(checkedCount, 'object')} checked, ${skippedCount} skipped`;
  printLines([
    `${counts}${schemaOrigins && `, against ${schemaOrigins}`}: ${formatTotals(diagnostics, errors.length)}`,
  ]);
}
