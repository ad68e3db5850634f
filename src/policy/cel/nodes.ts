import type { ASTNode } from '@marcbachmann/cel-js';
import type { BindingMacro, MacroBody } from './macros.ts';
import { type CelFunction, throwNoSuchOverload } from './values.ts';

// cel-js does not allow overriding a built-in, but a macro controls the type check and evaluation of
// its AST node. This module therefore attaches macros to nodes after parsing. The interfaces below
// describe cel-js internals; test/slow/cel.test.js fails if those internals change.

interface Scope {
  forkWithVariable(name: string, type: unknown): Scope;
  reuse(parent: Scope): Scope;
  setIterValue(value: unknown, evaluator: AstEvaluator): Scope;
}

interface TypeChecker {
  check(node: ASTNode, scope: Scope): unknown;
  getType(name: string): unknown;
}

interface AstEvaluator {
  run(node: ASTNode, scope: Scope): unknown;
}

interface Macro {
  typeCheck(checker: TypeChecker, macro: Macro, scope: Scope): unknown;
  evaluate(evaluator: AstEvaluator, macro: Macro, scope: Scope): unknown;
}

function attachMacro(node: ASTNode, macro: Macro): void {
  const { setMeta } = node as unknown as { setMeta: (this: ASTNode, key: string, value: unknown) => void };
  setMeta.call(node, 'macro', macro);
  setMeta.call(node, 'async', false);
}

export function getChildNodes({ op, args }: ASTNode): ASTNode[] {
  if (op === 'value') return [];
  return ([args].flat(3) as unknown[]).filter((arg): arg is ASTNode => typeof arg === 'object');
}

/** Overrides `node` to evaluate `operands` and pass the results to `celFunction`. */
export function replaceWithCall(
  node: ASTNode,
  operands: ASTNode[],
  celFunction: CelFunction,
  resultType = 'dyn',
): void {
  attachMacro(node, {
    typeCheck(checker, _macro, scope) {
      for (const operand of operands) checker.check(operand, scope);
      return checker.getType(resultType);
    },
    evaluate: (evaluator, _macro, scope) =>
      celFunction(...operands.map((operand) => evaluator.run(operand, scope))),
  });
}

export function replaceWithBindingMacro(
  node: ASTNode,
  receiver: ASTNode,
  args: ASTNode[],
  bindingMacro: BindingMacro,
): void {
  const bodyNodes = args.slice(bindingMacro.variableCount);
  const variableNames = args
    .slice(0, bindingMacro.variableCount)
    .map((arg) => (arg.op === 'id' ? arg.args : throwNoSuchOverload('a variable name')));
  // One nested scope per variable, created by the type check and reused by every evaluation.
  const variableScopes: Scope[] = [];
  attachMacro(node, {
    typeCheck(checker, _macro, outerScope) {
      checker.check(receiver, outerScope);
      let innerScope = outerScope;
      for (const [index, name] of variableNames.entries()) {
        innerScope = innerScope.forkWithVariable(name, checker.getType('dyn'));
        variableScopes[index] = innerScope;
      }
      for (const bodyNode of bodyNodes) checker.check(bodyNode, innerScope);
      return checker.getType('dyn');
    },
    evaluate(evaluator, _macro, outerScope) {
      const bindVariables = (values: unknown[]) =>
        variableScopes.reduce(
          (parentScope, scope, index) => scope.reuse(parentScope).setIterValue(values[index], evaluator),
          outerScope,
        );
      const bodies = bodyNodes.map(
        (bodyNode): MacroBody =>
          (...values) =>
            evaluator.run(bodyNode, bindVariables(values)),
      );
      return bindingMacro.evaluate(evaluator.run(receiver, outerScope), ...bodies);
    },
  });
}
