const MAX_VALUE_LENGTH = 100;
const MAX_OBJECT_NAME_LENGTH = 253;
const CONTROL_CHARACTERS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\p{Cs}\u00a0\u200b\ufeff]/gu;

/**
 * Escapes control and invisible characters, which can move the terminal cursor, inject an output
 * line, or cause the API server to drop a warning.
 */
export function escapeControlChars(text: string): string {
  return text.replace(
    CONTROL_CHARACTERS,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Truncates `text` to `maxLength` characters plus an ellipsis, and escapes control characters. */
export function truncate(text: string, maxLength = MAX_VALUE_LENGTH): string {
  return escapeControlChars(text.length > maxLength ? `${text.slice(0, maxLength)}...` : text);
}

/** Formats `value` as truncated JSON for use in a message. */
export function quote(value: unknown): string {
  if (value === undefined) return '<none>';
  if (typeof value !== 'string') return truncate(JSON.stringify(value));
  return escapeControlChars(
    JSON.stringify(value.length > MAX_VALUE_LENGTH ? `${value.slice(0, MAX_VALUE_LENGTH)}...` : value),
  );
}

/** Never truncates a valid object name, so that the result can be copied into a command. */
export function quoteName(name: string): string {
  return `"${truncate(name, MAX_OBJECT_NAME_LENGTH)}"`;
}

export function pluralize(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function getErrorMessage(error: unknown): string {
  if (error instanceof AggregateError) return getErrorMessage(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Joins `args` into a command line, quoted for a POSIX shell. */
export function formatShellCommand(args: string[]): string {
  return args.map(quoteShellArgument).join(' ');
}

function quoteShellArgument(argument: string): string {
  if (/^[\w./=-]+$/.test(argument)) return argument;
  return `'${escapeControlChars(argument).replaceAll("'", String.raw`'\''`)}'`;
}
