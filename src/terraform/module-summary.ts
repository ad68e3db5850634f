import { findTemplateVariables, PLAIN_VARIABLE_PATTERN } from '../capt/template-variables.ts';
import { getOwnProperty, isRecord } from '../util/json.ts';
import { findVariableReferences } from './expressions.ts';

// An input variable is Terraform's `var.name`. A template variable is a `${name}` that CAPT substitutes before
// Terraform parses the module.

/** The cacheable summary of an inline module. Contains names and line numbers, but never source text. */
export type ModuleSummary = ModuleDeclarations | ParseError | { state: 'depends-on-values' };

export interface ParseError {
  state: 'invalid';
  line: number | undefined;
  /** The summary of the HCL diagnostic, which is a constant string. */
  summary: string | undefined;
}

export interface ModuleDeclarations {
  state: 'valid';
  variables: { name: string; isRequired: boolean }[];
  outputs: { name: string; isSensitive: boolean; isAlwaysTrue: boolean }[];
  /** Input variables that are referenced but have no `variable` block. Has no false positives. */
  undeclaredVariables: { name: string; line: number | undefined }[];
  /** Input variables that are declared but not referenced. Has no false positives. */
  unusedVariables: string[];
  /** Input variables (as `var.name`) and template variables whose values a function or operator may transform. */
  transformedVariables: string[];
  /** Template variables inside string literals that are invalid Terraform references unless CAPT substitutes them. */
  unboundVariables: string[];
  /** Template variables outside string literals, which are syntax errors unless CAPT substitutes them. */
  unquotedVariables: string[];
  /** Whether a template variable may add or name a declaration. */
  hasDynamicDeclarations: boolean;
}

const MAX_UNDECLARED_VARIABLES = 20;
/** The property name of a comment in Terraform's JSON syntax. */
const JSON_COMMENT_KEY = '//';
const TRANSFORMATION_PATTERN =
  /\b(?:trim\w*|replace|regex\w*|split|substr|format|lookup|tonumber)\(|\[\s*(?:var|local)\.|\?/;
const REFERENCE_PATTERN = /\b(?:var|local)\.[\p{ID_Continue}-]+/gu;
/** Captures the identifiers that a `for` expression or a `dynamic` block binds. */
const BINDING_PATTERN =
  /\bfor\s{1,40}([\w-]+)(?:\s{0,40},\s{0,40}([\w-]+))?|\bdynamic\W{1,40}([\w-]+)|\biterator\W{1,40}([\w-]+)/g;

/** `body` is `sourceText` converted to Terraform's JSON syntax. */
export function extractDeclarations(body: unknown, sourceText: string): ModuleDeclarations {
  const variables = getBlocks(body, 'variable').map(([name, block]) => ({
    name,
    isRequired: getOwnProperty(block, 'default') === undefined,
  }));
  const outputs = getBlocks(body, 'output').map(([name, block]) => ({
    name,
    isSensitive: String(getOwnProperty(block, 'sensitive')) === 'true',
    isAlwaysTrue: getOwnProperty(block, 'value') === true,
  }));
  // A reference inside a `variable` block only validates the variable, so it does not count as a use.
  const expressions = collectExpressions(isRecord(body) ? { ...body, variable: undefined } : body);
  const declaredNames = new Set(variables.map(({ name }) => name));
  const isVarShadowed = /\bfor\s+(?:\w+\s*,\s*)?var\b/.test(sourceText);
  const referencedNames = new Set(isVarShadowed ? [] : expressions.flatMap(findVariableReferences));
  const possibleReferences = new Set(
    expressions.flatMap((expression) => expression.match(REFERENCE_PATTERN) ?? []),
  );
  const hasIndexedReference = expressions.some((expression) => /\bvar\s*\[/.test(expression));
  return {
    state: 'valid',
    variables,
    outputs,
    undeclaredVariables: [...referencedNames.difference(declaredNames)]
      .slice(0, MAX_UNDECLARED_VARIABLES)
      .map((name) => ({ name, line: findReferenceLine(sourceText, name) })),
    unusedVariables: hasIndexedReference
      ? []
      : [...declaredNames].filter((name) => !possibleReferences.has(`var.${name}`)),
    transformedVariables: findTransformedVariables(expressions, getBlocks(body, 'locals')),
    unboundVariables: findUnboundVariables(sourceText, collectExpressions(body)),
    unquotedVariables: [],
    hasDynamicDeclarations: false,
  };
}

/** Returns the 1-based line of `offset`, or undefined if `offset` is negative. */
export function getLineNumber(text: string, offset: number): number | undefined {
  return offset < 0 ? undefined : text.slice(0, offset).split('\n').length;
}

function findReferenceLine(sourceText: string, variableName: string): number | undefined {
  return getLineNumber(sourceText, sourceText.search(new RegExp(`\\bvar\\.${variableName}(?![\\w-])`)));
}

/** `${name}` is valid Terraform only if `name` is a keyword, a number, or bound by `for` or a `dynamic` block. */
function findUnboundVariables(sourceText: string, expressions: string[]): string[] {
  const boundNames = new Set([
    'true',
    'false',
    'null',
    'self',
    ...[...sourceText.matchAll(BINDING_PATTERN)].flat(),
  ]);
  // Unlike `sourceText`, `expressions` contain no comments.
  const namesInExpressions = new Set(
    expressions.flatMap((expression) => findTemplateVariables(expression, PLAIN_VARIABLE_PATTERN)),
  );
  return findTemplateVariables(sourceText, PLAIN_VARIABLE_PATTERN).filter(
    (name) => namesInExpressions.has(name) && !boundNames.has(name) && /^\D/.test(name),
  );
}

/** Returns the label and body of each block of `blockType`, or the name and value of each local. */
function getBlocks(body: unknown, blockType: string): [string, unknown][] {
  // Terraform's JSON syntax accepts an array of objects wherever it accepts an object.
  const blockGroups = [body].flat().flatMap((bodyObject) => getOwnProperty(bodyObject, blockType) ?? []);
  return blockGroups
    .flatMap((group) => Object.entries(isRecord(group) ? group : {}))
    .filter(([name]) => name !== JSON_COMMENT_KEY)
    .map(([name, block]) => [name, blockType === 'locals' ? block : [block].flat()[0]]);
}

/** Appends to `expressions` each key and string in `value` that may contain an interpolation or a directive. */
function collectExpressions(value: unknown, expressions: string[] = []): string[] {
  if (typeof value === 'string' && value.includes('{')) expressions.push(value);
  if (typeof value !== 'object' || value === null) return expressions;
  for (const [key, child] of Object.entries(value)) {
    if (key === JSON_COMMENT_KEY) continue;
    collectExpressions(key, expressions);
    collectExpressions(child, expressions);
  }
  return expressions;
}

/** The result is transitive: it includes the variables in the definition of a transformed local. */
function findTransformedVariables(expressions: string[], locals: [string, unknown][]): string[] {
  const findReferences = (expression: string) => [
    ...(expression.match(REFERENCE_PATTERN) ?? []),
    ...(expression.match(/(?<=\$\{)[\w-]+(?=\})/g) ?? []),
  ];
  const definitionsByReference = new Map(locals.map(([name, value]) => [`local.${name}`, value]));
  const transformedReferences = new Set(
    expressions.filter((expression) => TRANSFORMATION_PATTERN.test(expression)).flatMap(findReferences),
  );
  // A Set iterator also visits the elements that are added during iteration.
  for (const reference of transformedReferences)
    for (const dependency of collectExpressions(definitionsByReference.get(reference)).flatMap(
      findReferences,
    ))
      transformedReferences.add(dependency);
  return [...transformedReferences].filter((reference) => !reference.startsWith('local.'));
}
