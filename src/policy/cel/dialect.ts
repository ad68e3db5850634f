import { type ASTNode, Optional } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { CONVERSIONS } from './conversions.ts';
import { LIST_FUNCTIONS } from './lists.ts';
import { BINDING_MACROS } from './macros.ts';
import { getChildNodes, replaceWithBindingMacro, replaceWithCall } from './nodes.ts';
import { REGEX_FUNCTIONS, STRING_FUNCTIONS, validateFormatString } from './strings.ts';
import { type CelFunction, containsValue, isEqual } from './values.ts';

const FUNCTIONS_BY_SIGNATURE = { ...CONVERSIONS, ...STRING_FUNCTIONS, ...REGEX_FUNCTIONS, ...LIST_FUNCTIONS };
const FUNCTION_NAMESPACES = new Set(['cel', 'lists', 'optional', 'sets', 'strings']);

const OPERATORS: Record<string, CelFunction> = {
  '==': isEqual,
  '!=': (left, right) => !isEqual(left, right),
  in: (searchValue, container) => containsValue(container, searchValue),
};

export interface CallExpression {
  /** `name/arity` for a function, and `.name/arity` for a method. */
  signature: string;
  /** For a method, the first operand is the receiver. */
  operands: ASTNode[];
}

export function parseCall(node: ASTNode): CallExpression | undefined {
  if (node.op === 'call') {
    const [name, args] = node.args;
    return { signature: `${name}/${args.length}`, operands: args };
  }
  if (node.op !== 'rcall') return undefined;
  const [name, receiver, args] = node.args;
  const signature = `.${name}/${args.length}`;
  if (receiver.op === 'id' && FUNCTION_NAMESPACES.has(receiver.args))
    return { signature: receiver.args + signature, operands: args };
  return { signature, operands: [receiver, ...args] };
}

export function getStringLiteral(node: ASTNode | undefined): string | undefined {
  return node?.op === 'value' && typeof node.args === 'string' ? node.args : undefined;
}

/** Overrides the evaluation of `node` where cel-js differs from Kubernetes CEL or has no implementation. */
export function applyDialect(node: ASTNode): void {
  const call = parseCall(node);
  const operator = OPERATORS[node.op];
  if (call) overrideCall(node, call);
  else if (operator) replaceWithCall(node, getChildNodes(node), operator, 'bool');
  // cel-js evaluates a map literal to a plain object, which converts every key to a string.
  else if (node.op === 'map') replaceWithCall(node, getChildNodes(node), createMap);
}

function overrideCall(node: ASTNode, { signature, operands }: CallExpression): void {
  const [firstOperand, secondOperand] = operands;
  const celFunction = FUNCTIONS_BY_SIGNATURE[signature];
  const macro = BINDING_MACROS[signature];
  if (signature === '.format/1') validateFormatString(getStringLiteral(firstOperand) ?? '');
  const literalPattern = signature in REGEX_FUNCTIONS ? getStringLiteral(secondOperand) : undefined;
  if (celFunction && literalPattern !== undefined) {
    const regex = RE2JS.compile(literalPattern);
    replaceWithCall(node, operands, (text, _pattern, ...args) => celFunction(text, regex, ...args));
  } else if (celFunction) {
    replaceWithCall(node, operands, celFunction);
  } else if (macro && firstOperand) {
    replaceWithBindingMacro(node, firstOperand, operands.slice(1), macro);
  } else if (signature === 'has/1' && firstOperand?.op === '.') {
    const [parentNode, fieldName] = firstOperand.args;
    replaceWithCall(node, [parentNode], (parent) => hasField(parent, fieldName), 'bool');
  }
}

function hasField(parent: unknown, fieldName: string): boolean {
  const map: unknown = parent instanceof Optional ? parent.orValue(null) : parent;
  return map instanceof Map && map.get(fieldName) !== undefined;
}

function createMap(...keysAndValues: unknown[]): Map<unknown, unknown> {
  const map = new Map<unknown, unknown>();
  for (let index = 0; index < keysAndValues.length; index += 2)
    map.set(keysAndValues[index], keysAndValues[index + 1]);
  return map;
}
