import { isAbsolute, normalize, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Log, Message, ReportingDescriptor, Result } from 'sarif';
import packageJson from '../../package.json' with { type: 'json' };
import { FileError, type SourceLocation } from '../kube/yaml/source-file.ts';
import { RULES } from '../rules/index.ts';
import { escapeControlChars } from '../util/text.ts';
import type { CheckResult } from './check-input.ts';
import { formatDiagnosticBody } from './print.ts';
import { explainRule } from './rule-explanation.ts';

// Output formats that annotate the lines of a pull request.

interface Annotation {
  level: 'error' | 'warning' | 'note';
  ruleId: string;
  text: string;
  location?: Partial<SourceLocation>;
}

/** Formats GitHub Actions workflow commands. The escapes prevent user input from starting a command. */
export function formatGithubAnnotations(result: CheckResult): string[] {
  const escapeText = (text: string, reservedChars: RegExp) =>
    escapeControlChars(text).replace(reservedChars, encodeURIComponent);
  return toAnnotations(result).map(({ level, ruleId, text, location: { file, line, column } = {} }) => {
    const properties = Object.entries({ file: file && normalize(file), line, col: column, title: ruleId })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${escapeText(String(value), /[%:,]/g)}`);
    return `::${level === 'note' ? 'notice' : level} ${properties.join(',')}::${escapeText(text, /%/g)}`;
  });
}

export function buildSarifLog(result: CheckResult): Log {
  // GitHub code scanning rejects the whole log if any result has no location.
  const { fileAnnotations = [], globalAnnotations = [] } = Object.groupBy(
    toAnnotations(result),
    ({ location }) => (location?.file === undefined ? 'globalAnnotations' : 'fileAnnotations'),
  );
  const toolExecutionNotifications = globalAnnotations.map(({ level, text }) => ({
    level,
    message: toSarifMessage(text),
  }));
  const rules = [...new Set(fileAnnotations.map(({ ruleId }) => ruleId))].map(toRuleDescriptor);
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: packageJson.name, version: packageJson.version, rules } },
        invocations: [{ executionSuccessful: result.errors.length === 0, toolExecutionNotifications }],
        columnKind: 'utf16CodeUnits',
        results: fileAnnotations.map(toSarifResult),
      },
    ],
  };
}

function toAnnotations({ diagnostics, notices, errors }: CheckResult): Annotation[] {
  return [
    ...diagnostics.map((diagnostic): Annotation => ({
      level: diagnostic.severity === 'warning' ? 'warning' : 'error',
      ruleId: diagnostic.finding.rule.id,
      text: formatDiagnosticBody(diagnostic),
      location: diagnostic.location,
    })),
    ...notices.map(({ location, message }): Annotation => ({
      level: 'note',
      ruleId: 'unread-input',
      text: message,
      location,
    })),
    ...errors.map((error): Annotation => ({
      level: 'error',
      ruleId: 'unreadable-input',
      ...(error instanceof FileError
        ? { text: error.reason, location: error.location }
        : { text: error.message }),
    })),
  ];
}

/** Returns only an `id` unless `ruleId` is a built-in rule. */
function toRuleDescriptor(ruleId: string): ReportingDescriptor {
  const rule = RULES.find(({ id }) => id === ruleId);
  if (!rule) return { id: ruleId };
  const { summary, invalidExample, validExample } = explainRule(rule);
  const formatExample = (heading: string, yaml: string) => `${heading}\n\n\`\`\`yaml\n${yaml}\`\`\``;
  const markdownSections = [
    rule.description,
    formatExample('Invalid example:', invalidExample),
    formatExample('Valid example:', validExample),
  ];
  return {
    id: ruleId,
    shortDescription: { text: summary },
    fullDescription: { text: rule.description },
    help: { text: `Run: capt-webhook explain ${ruleId}`, markdown: markdownSections.join('\n\n') },
    defaultConfiguration: { level: rule.mode === 'deny' ? 'error' : 'warning' },
  };
}

/** Escapes SARIF's placeholder syntax `{0}` and link syntax `[a](b)`. */
function toSarifMessage(text: string): Message {
  const escapedText = text.replace(/[{}]/g, '$&$&');
  return { text: escapedText.includes('](') ? escapedText.replace(/[[\]\\]/g, '\\$&') : escapedText };
}

function toSarifResult({
  level,
  ruleId,
  text,
  location: { file = '', line, column } = {},
}: Annotation): Result {
  const uri = isAbsolute(file)
    ? pathToFileURL(file).href
    : normalize(file).split(sep).map(encodeURIComponent).join('/');
  const region = line === undefined ? undefined : { startLine: line, startColumn: column };
  return {
    ruleId,
    level,
    message: toSarifMessage(text),
    locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
  };
}
