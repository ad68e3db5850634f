// CAPT serializes a WorkspaceTemplate to JSON, replaces each template variable `${name}` with its
// unescaped value, and parses the result.

/** `spec.variables` allows any key, so the pattern also matches Terraform interpolations such as `${var.name}`. */
const VARIABLE_PATTERN = /\$\{([^{}]*)\}/g;
/** Matches only names that are likely to be CAPT template variables. Skips Terraform's escape sequence `$${name}`. */
export const PLAIN_VARIABLE_PATTERN = /(?<!\$)\$\{([\w-]{1,100}|tags_[\p{L}\p{N}_ ./:@+=-]{1,128})\}/gu;

/** CAPT substitutes this variable first, so `spec.variables` cannot override it. */
export const WORKSPACE_NAME_VARIABLE = 'WORKSPACE_NAME';

/** Returns the distinct template variable names in `text`. */
export function findTemplateVariables(text: string, pattern = VARIABLE_PATTERN): string[] {
  if (!text.includes('${')) return [];
  return [...new Set(text.matchAll(pattern).map(([, name = '']) => name))];
}

/** Leaves `${name}` unchanged if `getValue` returns undefined. */
export function substituteVariables(text: string, getValue: (name: string) => string | undefined): string {
  return text.replace(VARIABLE_PATTERN, (match, name: string) => getValue(name) ?? match);
}
