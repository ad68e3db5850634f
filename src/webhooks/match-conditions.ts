import { WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { Path } from '../util/json.ts';

// Builders of the CEL match conditions that the API server evaluates before it calls a webhook.
// Fields are selected as optionals, because every CAPT kind can be stored without a spec.

export const allOf = (...expressions: string[]) =>
  expressions.map((expression) => `(${expression})`).join(' && ');
export const anyOf = (...expressions: string[]) => expressions.join(' || ');
export const not = (expression: string) => `!(${expression})`;

export function isNewOrChanged(path: Path): string {
  return `request.operation != 'UPDATE' || object${toSelector(path)} != oldObject${toSelector(path)}`;
}

/** Reads `oldObject`, so a preceding expression must establish that the operation is UPDATE. */
export function isAnnotationChanged(key: string): string {
  const selector = `.metadata.?annotations[?'${key}']`;
  return `object${selector} != oldObject${selector}`;
}

/** Matches a new or changed reference to a WorkspaceTemplate in another namespace that the requester may not get. */
export function isAccessDenied(templateRefPath: Path): string {
  const [name, namespace] = ['name', 'namespace'].map(
    (key) => `object${toSelector([...templateRefPath, key])}.orValue('')`,
  );
  const resourceCheck = `authorizer.group('${WORKSPACE_TEMPLATE.group}').resource('${WORKSPACE_TEMPLATE.plural}')`;
  return [
    `${name} != ''`,
    `!(${namespace} in ['', request.namespace])`,
    `(${isNewOrChanged(templateRefPath)})`,
    `!${resourceCheck}.namespace(${namespace}).name(${name}).check('get').allowed()`,
  ].join(' && ');
}

/** Matches if a reference at one of `referencePaths` has `kind`. The segment `*` selects every list item. */
export function hasReferenceKind(referencePaths: Path[], kind: string): string {
  const buildExpression = (variable: string, path: Path): string => {
    const wildcardIndex = path.indexOf('*');
    if (wildcardIndex < 0) return `${variable}${toSelector([...path, 'kind'])}.orValue('') == '${kind}'`;
    const itemExpression = buildExpression('item', path.slice(wildcardIndex + 1));
    return `${variable}${toSelector(path.slice(0, wildcardIndex))}.orValue([]).exists(item, ${itemExpression})`;
  };
  return anyOf(...referencePaths.map((path) => buildExpression('object', path)));
}

/** Matches if the kind of a reference at one of `referencePaths` matches `pattern`, ignoring case. */
export function matchesReferenceKind(variable: string, referencePaths: Path[], pattern: string): string {
  return anyOf(
    ...referencePaths.map(
      (path) => `${variable}${toSelector([...path, 'kind'])}.orValue('').matches('(?i)${pattern}')`,
    ),
  );
}

function toSelector(path: Path): string {
  return path.map((key) => `.?${key}`).join('');
}
