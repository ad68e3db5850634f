import { escapeControlChars } from '../util/text.ts';

const MAX_STDERR_LENGTH = 200_000;
const MAX_SUMMARY_LENGTH = 600;

/** The patches, objects and values that kustomize and Helm quote. They may contain Terraform code or secrets. */
const QUOTED_CONTENT_PATTERNS = [
  /(?<=node contents:)[^]*/g,
  /(?<=`)[^]*(?=`)/g,
  /(?<=\[patch: )[^]*(?=\])/g,
  /(?<=literal sources? )[^]*/g,
  /(?<=env source files: [^:]*: )[^]*/g,
  /(?:\{\\?"|\{\{ |map\[)[^]*[}\]]/g,
  /\n\s*apiVersion:[^]*/g,
  /(?<=cannot unmarshal !!\w+ )\S.*(?= into)|(?<=invalid map key: ).*/g,
];

/** The context that each enclosing kustomization adds to an error. It does not describe the cause. */
const ERROR_WRAPPER_PATTERNS = [
  /^#.*\n/gm,
  /^error: /i,
  /accumulation err='accumulating resources from '[^']*': (?:'[^']*' must resolve to a file|read [^']*: is a directory)': /g,
  /recursed accumulation of path '[^']*': (?=.*recursed accumulation)/g,
  /accumulating (?:resources|components): /g,
  /: must build at directory: '[^']*': file is not directory/g,
];

/** Reduces `stderr` to one redacted line. Truncation removes the middle, because the root cause is at the end. */
export function summarizeStderr(stderr: string): string {
  let summary = stderr.slice(0, MAX_STDERR_LENGTH);
  for (const pattern of ERROR_WRAPPER_PATTERNS) summary = summary.replace(pattern, '');
  for (const pattern of QUOTED_CONTENT_PATTERNS) summary = summary.replace(pattern, '...');
  summary = summary.replace(/\s+/g, ' ').trim();
  if (summary.length > MAX_SUMMARY_LENGTH) {
    const headLength = MAX_SUMMARY_LENGTH / 3;
    summary = `${summary.slice(0, headLength)} ... ${summary.slice(headLength - MAX_SUMMARY_LENGTH)}`;
  }
  return escapeControlChars(summary);
}
