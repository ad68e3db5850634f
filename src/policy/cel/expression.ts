import { type ASTNode, Environment } from '@marcbachmann/cel-js';
import { getErrorMessage, quote, truncate } from '../../util/text.ts';
import { applyDialect, getStringLiteral, parseCall } from './dialect.ts';
import { getChildNodes } from './nodes.ts';
import { REGEX_FUNCTIONS } from './strings.ts';

const INPUT_NAMES = ['object', 'oldObject', 'request', 'namespaceObject', 'workspace', 'variables'] as const;
export type Activation = Record<(typeof INPUT_NAMES)[number], unknown>;

export interface Expression {
  /** Throws on an evaluation error. */
  evaluate(this: void, activation: Activation): unknown;
  /** The evaluation cost is O(n^`costDegree`), where n is the size of the activation. */
  costDegree: number;
  /** The identifiers that the expression references, directly or through `variables`. */
  referencedInputs: Set<string>;
}

const MAX_ERROR_LENGTH = 200;
const ITERATING_CALL_PATTERN =
  /^\.(?:all|exists|exists_one|existsOne|map|filter|transformList|transformMap|sortBy|distinct)\/|^sets\./;
/** Matches calls whose result can be much larger than their operands. */
const UNBOUNDED_CALL_PATTERN =
  /^(?:\.(?:join|replace|format|flatten|findAll|optMap|optFlatMap)|cel\.bind|lists\.range)\//;
/** Matches the type-check errors caused by a Kubernetes CEL library that is not implemented. */
const UNSUPPORTED_FEATURE_PATTERN =
  /Unknown variable: (?:authorizer|params|format|math|ip)\b|no matching overload for '(?:\w+\.)?(?:(?:is)?(?:quantity|url|ip|cidr|semver)|transformMapEntry)\(/i;

const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
for (const name of INPUT_NAMES) environment.registerVariable(name, 'dyn');

/** Throws if `source` is invalid, does not evaluate to `expectedType`, or uses an unsupported CEL library. */
export function compileExpression(
  source: string,
  expectedType: 'bool' | 'string' | 'dyn',
  variables: Map<string, Expression>,
): Expression {
  const program = parseExpression(source);
  const expression: Expression = { evaluate: program, costDegree: 1, referencedInputs: new Set() };
  const visitNode = (node: ASTNode) => {
    applyDialect(node);
    const variable = findReferencedVariable(node, variables);
    if (variable) {
      expression.costDegree += variable.costDegree - 1;
      for (const name of variable.referencedInputs) expression.referencedInputs.add(name);
      return;
    }
    expression.costDegree += estimateCostDegree(node);
    if (node.op === 'id') expression.referencedInputs.add(node.args);
    for (const childNode of getChildNodes(node)) visitNode(childNode);
  };
  visitNode(program.ast);

  const { error, type: actualType } = program.check();
  if (error && UNSUPPORTED_FEATURE_PATTERN.test(error.message))
    throw new Error(`this Kubernetes CEL feature is not supported: ${error.message}`);
  if (error) throw error;
  if (expectedType !== 'dyn' && actualType !== 'dyn' && actualType !== expectedType)
    throw new Error(`the expression must evaluate to ${expectedType}, not ${actualType}`);
  return expression;
}

function parseExpression(source: string) {
  try {
    return environment.parse(source);
  } catch (cause) {
    if (!getErrorMessage(cause).includes('QUESTION') || !/[[{,]\s*\?/.test(source)) throw cause;
    throw new Error('optional items in a list or a map, as in [?x], are not supported', { cause });
  }
}

/** Returns the variable's expression if `node` is `variables.NAME`. Throws for an invalid reference. */
function findReferencedVariable(node: ASTNode, variables: Map<string, Expression>): Expression | undefined {
  if (node.op === 'id' && node.args === 'variables')
    throw new Error('a variable must be referenced as variables.NAME');
  if (node.op !== '.') return undefined;
  const [receiver, name] = node.args;
  if (receiver.op !== 'id' || receiver.args !== 'variables') return undefined;
  const variable = variables.get(name);
  if (!variable) throw new Error(`no variable named ${quote(name)} is defined before this expression`);
  return variable;
}

/** Returns an upper bound on the contribution of `node` to `costDegree`. */
function estimateCostDegree(node: ASTNode): number {
  const call = parseCall(node);
  if (!call) return 0;
  const { signature, operands } = call;
  const hasDynamicPattern = signature in REGEX_FUNCTIONS && getStringLiteral(operands[1]) === undefined;
  if (hasDynamicPattern || UNBOUNDED_CALL_PATTERN.test(signature)) return Infinity;
  return ITERATING_CALL_PATTERN.test(signature) ? 1 : 0;
}

/** Returns the first line of a cel-js error. The remaining lines are a source excerpt. */
export function formatCelError(error: unknown): string {
  return truncate(getErrorMessage(error).split('\n', 1)[0] ?? '', MAX_ERROR_LENGTH);
}
