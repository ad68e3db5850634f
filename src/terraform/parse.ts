import { parse as convertHclToJson } from '@cdktn/hcl2json';
import { type ParseError as JsonParseError, parse as findJsonErrors } from 'jsonc-parser';
import { findTemplateVariables, PLAIN_VARIABLE_PATTERN } from '../capt/template-variables.ts';
import { tryParseJson } from '../util/json.ts';
import { getErrorMessage } from '../util/text.ts';
import {
  extractDeclarations,
  getLineNumber,
  type ModuleDeclarations,
  type ModuleSummary,
  type ParseError,
} from './module-summary.ts';

export interface ModuleSource {
  text: string;
  format: 'HCL' | 'JSON';
  /** Whether `text` may contain `${name}` variables that CAPT has not substituted yet. */
  hasTemplateVariables: boolean;
}

/** Captures only the line and the summary of an HCL diagnostic, because its detail can quote the module. */
const SYNTAX_ERROR_PATTERN = /^parse config: \[(?:main\.tf:(\d+),[\d,-]+: (?:([A-Za-z' -]{1,60});)?)?/;
/** Also matches template variables with dots in their names, unless the prefix is reserved by Terraform. */
const ANY_VARIABLE_PATTERN = /\$\{(?!(?:var|local|module|data|each|count|path)\.)([\w ./:@+=-]+)\}/g;
const TRAILING_VARIABLE_PATTERN = /(?:^|[,[(])\s*\$\{[\w.-]+\}\s*$/;
/** Matches a line that contains only a template variable. */
const VARIABLE_LINE_PATTERN = new RegExp(`^[ \\t]*${PLAIN_VARIABLE_PATTERN.source}[ \\t]*\\r?$`, 'gmu');

/** Returns a `ParseError` for a syntax error. Rejects if the parser fails for any other reason. */
export async function parseModule({
  text,
  format,
  hasTemplateVariables,
}: ModuleSource): Promise<ModuleSummary> {
  const parseText = format === 'JSON' ? parseJsonModule : parseHclModule;
  const verbatimSummary = await parseText(text);
  if (verbatimSummary.state === 'valid' || !hasTemplateVariables || !text.includes('${'))
    return verbatimSummary;

  // An unquoted template variable may expand to one token or, if it is alone on its line, to whole blocks.
  const parseWithDummyValues = (template: string) =>
    parseText(
      template.replace(PLAIN_VARIABLE_PATTERN, (_, name: string) =>
        format === 'JSON' ? '0' : toDummyIdentifier(name),
      ),
    );
  const variableLineCount = text.match(VARIABLE_LINE_PATTERN)?.length ?? 0;
  let summary = await parseWithDummyValues(text);
  const mayExpandToBlocks = summary.state === 'invalid' && variableLineCount > 0;
  if (mayExpandToBlocks) summary = await parseWithDummyValues(text.replace(VARIABLE_LINE_PATTERN, ''));

  const lines = text.split('\n');
  if (summary.state === 'invalid') {
    const dependsOnValues = variableLineCount > 1 || isNearUnquotedVariable(lines, summary.line ?? 1);
    return dependsOnValues ? { state: 'depends-on-values' } : summary;
  }
  const templateVariables = findTemplateVariables(text, PLAIN_VARIABLE_PATTERN);
  const dummyIdentifiers = templateVariables.map(toDummyIdentifier);
  const hasDynamicName = [...summary.variables, ...summary.outputs, ...summary.undeclaredVariables].some(
    ({ name }) => dummyIdentifiers.some((identifier) => name.includes(identifier)),
  );
  return {
    ...summary,
    // The parsed text had dummy values in place of the template variables, so any of them may be transformed.
    transformedVariables: [...summary.transformedVariables, ...templateVariables],
    unquotedVariables: [...new Set(lines.flatMap((line) => findUnquotedVariables(line)))],
    hasDynamicDeclarations: mayExpandToBlocks || format === 'JSON' || hasDynamicName,
  };
}

function toDummyIdentifier(variableName: string): string {
  return `__${variableName.replace(/\W/g, '_')}_`;
}

/**
 * Returns true if a template variable that expands to several tokens may explain an error at `lineNumber`.
 * For example, a variable at the end of the previous line may supply list items with a trailing comma.
 */
function isNearUnquotedVariable(lines: string[], lineNumber: number): boolean {
  const [errorLine = '', previousLine = ''] = lines
    .slice(Math.max(0, lineNumber - 2), lineNumber)
    .toReversed();
  return (
    TRAILING_VARIABLE_PATTERN.test(previousLine) ||
    findUnquotedVariables(errorLine, ANY_VARIABLE_PATTERN).length > 0
  );
}

/** A variable in a quoted block label counts as unquoted, because Terraform forbids `${` in labels. */
function findUnquotedVariables(line: string, pattern = PLAIN_VARIABLE_PATTERN): string[] {
  const isBlockHeader = /^\s*[\w-]+(?:\s+"[^"]*")+\s*\{/.test(line);
  return findTemplateVariables(isBlockHeader ? line : line.replace(/"(?:\\.|[^"\\])*(?:"|$)/g, ''), pattern);
}

async function parseHclModule(text: string): Promise<ModuleDeclarations | ParseError> {
  try {
    return extractDeclarations(await convertHclToJson('main.tf', text), text);
  } catch (error) {
    const match = SYNTAX_ERROR_PATTERN.exec(getErrorMessage(error));
    if (!match) throw error;
    const [, line, summary] = match;
    return { state: 'invalid', line: Number(line) || undefined, summary };
  }
}

async function parseJsonModule(text: string): Promise<ModuleDeclarations | ParseError> {
  const body = tryParseJson(text);
  if (typeof body === 'object' && body !== null) return extractDeclarations(body, text);
  // `JSON.parse` does not always report the offset of the error.
  const errors: JsonParseError[] = [];
  findJsonErrors(text, errors, { disallowComments: true });
  return { state: 'invalid', line: getLineNumber(text, errors[0]?.offset ?? 0), summary: 'Invalid JSON' };
}
