// hcl2json returns each expression as a template string, such as "a ${upper(var.b)}". Its reference search
// misses some references, and a single regular expression would also match in comments and string literals.

const STRING_TOKEN_PATTERN = /\\.|\$\$\{|%%\{|[$%]\{|"/gs;
const EXPRESSION_TOKEN_PATTERN =
  /#.*|\/\/.*|\/\*[^]*?(?:\*\/|$)|<<|["{}]|(?<![\p{ID_Continue}.-])var\.(\p{ID_Start}[\p{ID_Continue}-]*|_[\p{ID_Continue}-]*)/gu;

/**
 * Returns the name in each `var.name` reference of `template`. The result has no false positives, but it is
 * incomplete if an expression contains a heredoc, where scanning stops.
 */
export function findVariableReferences(template: string): string[] {
  const names: string[] = [];
  const modeStack: ('expression' | 'string')[] = [];
  let offset = 0;
  while (true) {
    const mode = modeStack.at(-1);
    const pattern = mode === 'expression' ? EXPRESSION_TOKEN_PATTERN : STRING_TOKEN_PATTERN;
    pattern.lastIndex = offset;
    const [token, name] = pattern.exec(template) ?? [];
    if (token === undefined || token === '<<') return names;
    offset = pattern.lastIndex;
    if (name) names.push(name);
    else if (/^[$%]?\{$/.test(token)) modeStack.push('expression');
    else if (token === '"' && mode === 'expression') modeStack.push('string');
    else if (token === '"' || token === '}') modeStack.pop();
  }
}
