import type { PolicyInput } from '../defaulting/policy-defaults.ts';
import type { Resource } from '../kube/objects.ts';
import { field } from '../rule-api/field-error.ts';
import { createFinding, type Finding } from '../rule-api/finding.ts';
import type { RuleMeta } from '../rule-api/rule.ts';
import { truncate } from '../util/text.ts';
import { createActivation, UnknownInputError } from './cel/activation.ts';
import { type Expression, formatCelError } from './cel/expression.ts';
import { EVALUATION_TIMEOUT_MS, MAX_UNTIMED_INPUT_SIZE, runWithTimeout } from './timeout.ts';

export interface Validation {
  rule: RuleMeta;
  resources: Resource[];
  condition: Expression;
  message: string;
  messageExpression: Expression | undefined;
}

/** Evaluates the CEL expressions of one policy. */
export class PolicyEvaluator {
  /** See `Policy.skipReasons`. */
  readonly skipReasons = new Map<string, string>();
  readonly #variables: Map<string, Expression>;

  constructor(variables: Map<string, Expression>) {
    this.#variables = variables;
  }

  validate(validations: Validation[], input: PolicyInput): Finding[] {
    if (validations.length === 0) return [];
    const conditions = validations.map(({ condition }) => condition);
    const results = this.#evaluateAll(conditions, input);
    const failures = validations
      .map((validation, index) => ({
        ...validation,
        result: this.#toConditionResult(validation.rule.id, results[index]),
      }))
      .filter(({ result }) => result !== true && result !== undefined);
    const computedMessages = this.#evaluateAll(
      failures.map(({ result, messageExpression }) => (result === false ? messageExpression : undefined)),
      input,
    );
    return failures.map(({ rule, message, result }, index) => {
      const error = field.forbidden(['spec'], {
        message: `${truncate(toSingleLine(computedMessages[index]) ?? message, 500)} (${rule.id})`,
        remediation:
          result instanceof Error ? `the expression could not be evaluated: ${result.message}` : '',
      });
      return createFinding(rule, error);
    });
  }

  evaluateCondition(name: string, condition: Expression, input: PolicyInput): boolean | Error {
    return this.#toConditionResult(name, this.#evaluateAll([condition], input)[0]) ?? false;
  }

  /** Returns undefined, and records the skip, if the condition read an unavailable input. */
  #toConditionResult(name: string, result: unknown): boolean | Error | undefined {
    if (typeof result === 'boolean') return result;
    if (!(result instanceof Error)) return new Error('the result is not a bool');
    if (!(result instanceof UnknownInputError)) return new Error(formatCelError(result));
    this.skipReasons.set(name, result.message);
    return undefined;
  }

  /** Returns a value or an Error for each expression. */
  #evaluateAll(expressions: (Expression | undefined)[], input: PolicyInput): unknown[] {
    if (!expressions.some(Boolean)) return [];
    const { inputs: activation, size: inputSize } = createActivation(input, this.#variables);
    const results: unknown[] = [];
    const evaluateExpressions = () => {
      for (const expression of expressions) {
        try {
          results.push(expression?.evaluate(activation));
        } catch (error) {
          results.push(error);
        }
      }
    };
    // `runWithTimeout` starts a watchdog thread, which costs more than a typical request. It is therefore
    // used only for a large input or an expression of more than quadratic cost.
    const needsTimeout =
      inputSize > MAX_UNTIMED_INPUT_SIZE ||
      expressions.some((expression) => (expression?.costDegree ?? 1) > 2);
    if (!needsTimeout) evaluateExpressions();
    else if (!runWithTimeout(evaluateExpressions)) {
      const timeoutError = new Error(`policy evaluation exceeded the timeout of ${EVALUATION_TIMEOUT_MS} ms`);
      return expressions.map((_, index) => (index < results.length ? results[index] : timeoutError));
    }
    return results;
  }
}

/** As in a ValidatingAdmissionPolicy, a `messageExpression` result that is an error, blank or multi-line is ignored. */
function toSingleLine(result: unknown): string | undefined {
  const text = typeof result === 'string' ? result.trim() : '';
  return text === '' || text.includes('\n') ? undefined : text;
}
