import { structuredPatch } from 'diff';
import { formatPath } from '../capt/field-path.ts';
import { UNKNOWN_VALUE } from '../capt/workspace.ts';
import type { LiveComparison } from '../commands/plan/live-comparison.ts';
import type { PlannedWorkspace } from '../commands/plan/plan-workspaces.ts';
import { toYaml } from '../kube/yaml/write.ts';
import { escapeControlChars, pluralize } from '../util/text.ts';
import { formatPlanNote } from './diagnostic-text.ts';
import { colorize, formatObjectRef } from './print.ts';

const DESCRIPTIONS_BY_STATE: Record<LiveComparison['state'], string> = {
  new: 'does not exist yet',
  current: 'is up to date',
  drifted: 'differs from its manifests',
  taken: 'exists but belongs to a different object, so CAPT will wait indefinitely',
  gone: 'was created, but is deleted or terminating',
};
const PATCH_WARNING_LINES = [
  'provider-terraform applies a patch immediately, without approval.',
  'Terraform may then replace or destroy resources, so review the differences first.',
];
const DIFF_TIMEOUT_MS = 1000;

export function formatPlan(workspaces: PlannedWorkspace[]): string[] {
  const driftedCount = workspaces.filter(({ liveComparison }) => liveComparison?.state === 'drifted').length;
  const hasComparison = workspaces.some(({ liveComparison }) => liveComparison);
  return [
    ...workspaces.flatMap(formatWorkspace),
    `# ${pluralize(workspaces.length, 'Workspace')}${hasComparison ? `, ${driftedCount} drifted` : ''}`,
    ...(driftedCount > 0 ? PATCH_WARNING_LINES.map((line) => colorize('yellow', `# ${line}`)) : []),
  ];
}

/** Formats a new Workspace as YAML, and a drifted Workspace as a diff. */
function formatWorkspace(plannedWorkspace: PlannedWorkspace): string[] {
  const { source, workspace, unknownVariables, liveComparison } = plannedWorkspace;
  const state = liveComparison?.state;
  const note = formatPlanNote(plannedWorkspace);
  const headerLines = [
    `Workspace ${workspace.metadata.name} of ${formatObjectRef(source)}${state ? ` ${DESCRIPTIONS_BY_STATE[state]}` : ''}`,
    ...(note && state !== 'current' ? [note] : []),
    ...unknownVariables.map((variable) => `${UNKNOWN_VALUE}: \${${variable.name}}, from ${variable.source}`),
  ].map((line) => `# ${escapeControlChars(line)}`);
  if (liveComparison?.state === 'drifted') return [...headerLines, ...formatDrift(liveComparison), ''];
  if (state && state !== 'new') return headerLines;
  return ['---', ...headerLines, ...toYaml([workspace]).trimEnd().split('\n').map(escapeControlChars)];
}

function formatDrift({ differences = [], patchCommand }: LiveComparison): string[] {
  const lines = differences.flatMap(({ path, liveValue, plannedValue }) => [
    `  ${formatPath(path)}`,
    ...formatValueDiff(liveValue, plannedValue).map((line) => `    ${escapeControlChars(line)}`),
  ]);
  return patchCommand ? [...lines, patchCommand] : lines;
}

function formatValueDiff(liveValue: unknown, plannedValue: unknown): string[] {
  if (isMultilineString(liveValue) && isMultilineString(plannedValue)) {
    // `structuredPatch` returns undefined on timeout, in which case both values are printed in full.
    const diff = structuredPatch('', '', liveValue, plannedValue, '', '', {
      context: 1,
      timeout: DIFF_TIMEOUT_MS,
    });
    if (diff) return diff.hunks.flatMap(({ oldStart, lines }) => [`@ line ${oldStart}`, ...lines]);
  }
  return [
    ...(liveValue === undefined ? [] : [`- ${JSON.stringify(liveValue)}`]),
    ...(plannedValue === undefined ? [] : [`+ ${JSON.stringify(plannedValue)}`]),
  ];
}

function isMultilineString(value: unknown): value is string {
  return typeof value === 'string' && value.includes('\n');
}
