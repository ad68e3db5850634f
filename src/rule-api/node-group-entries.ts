import type { NodeGroupEntry } from '../capt/node-group.ts';
import { collectErrors, type FieldError } from './field-error.ts';
import type { RuleContext } from './rule-context.ts';

/** Returns an error with an empty path. The caller sets the path of the entry. */
type EntryValidator = (entry: NodeGroupEntry) => FieldError | undefined;

/** Creates a `Rule.validate` function that applies `validateLabel` to each node label. */
export function createLabelValidator(validateLabel: EntryValidator) {
  return (context: RuleContext) => validateEntries(context.labels, context, validateLabel);
}

/** Creates a `Rule.validate` function that applies `validateTag` to each AWS tag. */
export function createTagValidator(validateTag: EntryValidator) {
  return (context: RuleContext) => validateEntries(context.tags, context, validateTag);
}

function validateEntries(
  entries: NodeGroupEntry[],
  context: RuleContext,
  validateEntry: EntryValidator,
): FieldError[] {
  // Fast path: most objects are valid, and this pass allocates no closure or path.
  if (!entries.some(validateEntry)) return [];
  return collectErrors(entries, (entry) => {
    const error = validateEntry(entry);
    return error && { ...error, path: context.getNodeGroupPath(entry.field, entry.key) };
  });
}
