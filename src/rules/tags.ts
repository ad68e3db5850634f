import { NODE_KINDS } from '../capt/kinds.ts';
import { type NodeGroupEntry, TAG_FIELDS } from '../capt/node-group.ts';
import { collectErrors, field, type FieldError } from '../rule-api/field-error.ts';
import { createTagValidator } from '../rule-api/node-group-entries.ts';
import { createRule } from '../rule-api/rule.ts';
import { createNodeFieldExamples } from './examples.ts';

const MAX_TAGS = 50;
const MAX_KEY_LENGTH = 128;
const MAX_VALUE_LENGTH = 256;
const PORTABLE_TAG_PATTERN = /^[\p{L}\p{N}\p{Zs}+\-=._:/@]*$/u;
const AWS_PREFIX_PATTERN = /^aws:/i;

const createTagExamples = (additionalTags: object) =>
  createNodeFieldExamples({ additionalTags }, { additionalTags: { Team: 'web' } });

export const tagCountRule = createRule({
  id: 'tag-count',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: `EKS allows at most ${MAX_TAGS} tags on a node group. The tag rules validate both \`additionalTags\` and \`tags\`.`,
  examples: createTagExamples(
    Object.fromEntries(Array.from({ length: MAX_TAGS + 1 }, (_, index) => [`Team${index}`, 'web'])),
  ),
  validate: (context) =>
    collectErrors(TAG_FIELDS, (fieldName) => {
      const tagCount = Object.keys(context.nodeGroup[fieldName] ?? {}).length;
      if (tagCount <= MAX_TAGS) return undefined;
      return field.tooMany(context.getNodeGroupPath(fieldName), {
        message: `${tagCount} tags`,
        remediation: `EKS allows ${MAX_TAGS}`,
      });
    }),
});

export const tagLengthRule = createRule({
  id: 'tag-length',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: `AWS allows 1 to ${MAX_KEY_LENGTH} characters in a tag key, and at most ${MAX_VALUE_LENGTH} in a tag value.`,
  examples: createTagExamples({ '': 'web' }),
  validate: createTagValidator(validateTagLength),
});

export const reservedTagRule = createRule({
  id: 'reserved-tag',
  mode: 'deny',
  kinds: NODE_KINDS,
  description: 'AWS reserves tag keys that start with `aws:`.',
  examples: createTagExamples({ 'aws:team': 'web' }),
  validate: createTagContentValidator(
    ({ key }) => key.startsWith('aws:'),
    field.forbidden([], {
      message: 'AWS reserves keys that start with "aws:"',
      remediation: 'rename the tag',
    }),
  ),
});

export const awsTagPrefixRule = createRule({
  id: 'aws-tag-prefix',
  mode: 'warn',
  kinds: NODE_KINDS,
  description:
    'AWS may also reject the prefix `aws:` in upper or mixed case, or at the start of a tag value.',
  examples: createTagExamples({ 'AWS:Team': 'web' }),
  validate: createTagContentValidator(
    ({ key, value }) =>
      (AWS_PREFIX_PATTERN.test(key) || AWS_PREFIX_PATTERN.test(value)) && !key.startsWith('aws:'),
    field.forbidden([], {
      message: 'AWS may reject the prefix "aws:" in any letter case',
      remediation: 'remove the prefix',
    }),
  ),
});

export const tagCharactersRule = createRule({
  id: 'tag-characters',
  mode: 'warn',
  kinds: NODE_KINDS,
  description:
    'Some AWS services reject tags that contain characters other than letters, digits, spaces and `+-=._:/@`.',
  examples: createTagExamples({ Team: 'R&D' }),
  validate: createTagContentValidator(
    ({ key, value }) => !PORTABLE_TAG_PATTERN.test(key) || !PORTABLE_TAG_PATTERN.test(value),
    field.invalid([], {
      message: 'some AWS services reject these characters',
      remediation: 'use letters, digits, spaces and +-=._:/@',
    }),
  ),
});

/** Skips tags with an invalid length, which `tag-length` reports. */
function createTagContentValidator(isInvalidTag: (tag: NodeGroupEntry) => boolean, error: FieldError) {
  return createTagValidator((tag) => (!validateTagLength(tag) && isInvalidTag(tag) ? error : undefined));
}

function validateTagLength({ key, value }: NodeGroupEntry): FieldError | undefined {
  if (key === '' || isLongerThan(key, MAX_KEY_LENGTH)) {
    return field.invalid([], {
      message: 'the key is empty or too long',
      remediation: `use 1 to ${MAX_KEY_LENGTH} characters`,
    });
  }
  if (isLongerThan(value, MAX_VALUE_LENGTH)) {
    return field.invalid([], {
      message: 'the value is too long',
      remediation: `use at most ${MAX_VALUE_LENGTH} characters`,
    });
  }
  return undefined;
}

/** Counts code points, as AWS does. A code point is one or two UTF-16 code units. */
function isLongerThan(text: string, maxLength: number): boolean {
  return text.length > maxLength && (text.length > 2 * maxLength || Array.from(text).length > maxLength);
}
