import { getWorkspaceName } from '../capt/applies.ts';
import type { FieldChange } from '../capt/changes.ts';
import type { DesiredApply } from '../capt/desired-applies.ts';
import { computeDrift, computeWorkspaceFingerprint } from '../capt/drift.ts';
import { formatPath } from '../capt/field-path.ts';
import { APPLY, APPLY_KINDS } from '../capt/kinds.ts';
import { getControllerOwner, isCaptOwner } from '../capt/owners.ts';
import { isTerminating } from '../kube/objects.ts';
import { ownsWorkspace } from '../rule-api/apply-lookup.ts';
import { field, validateConcurrently } from '../rule-api/field-error.ts';
import { getDesiredApplies, renderDesiredWorkspace } from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { Path } from '../util/json.ts';
import { quoteName } from '../util/text.ts';
import {
  createExampleApply,
  createExamples,
  createExampleWorkspace,
  createExampleWorkspaceTemplate,
  createRef,
  withAppliedStatus,
} from './examples.ts';

const MAX_LISTED_FIELDS = 5;
export const PLAN_HINT = '"capt-webhook plan" prints the patch that updates the Workspace';

const createProviderFields = (size: string) => ({
  module: 'variable "size" {}\n',
  vars: [{ key: 'size', value: size }],
});
const createApplyWithSize = (size: string) =>
  withAppliedStatus(createExampleApply('db', { templateRef: createRef('db'), variables: { size } }));

export const workspaceDriftRule = createRule({
  id: 'workspace-drift',
  mode: 'warn',
  kinds: APPLY_KINDS,
  enforcementPoints: ['audit'],
  description:
    'A live Workspace differs from its current manifests, because CAPT never updates a Workspace. Run `capt-webhook plan` to show the diff and the patch. Manual changes that retain the infrastructure on deletion are ignored.',
  examples: createExamples(createApplyWithSize('large'), createApplyWithSize('small'), {
    objects: [
      createExampleWorkspaceTemplate('db', createProviderFields('${size}')),
      createExampleWorkspace('db', createProviderFields('small')),
    ],
  }),
  async validate(context) {
    const { kind, object } = context;
    if (isTerminating(object)) return [];
    // The drift of an owned WorkspaceTemplateApply is reported on the owner.
    if (kind === APPLY && isCaptOwner(getControllerOwner(object))) return [];

    return validateConcurrently(await getDesiredApplies(context), async (desiredApply) => {
      if (!(await ownsWorkspace(desiredApply, context))) return undefined;
      const workspaceName = getWorkspaceName(desiredApply.applyName ?? '');
      const changes = await findDrift(workspaceName, desiredApply, context);
      if (changes.length === 0) return undefined;
      return field.invalid(['spec'], {
        message: `the live Workspace ${quoteName(workspaceName)} differs from its manifests in ${formatRedactedPaths(changes.map(({ path }) => path))}`,
        remediation: PLAN_HINT,
        fingerprint: workspaceName,
      });
    });
  },
});

/** Reads the full Workspace only if the fingerprint in its summary differs. */
async function findDrift(
  name: string,
  desiredApply: DesiredApply,
  context: RuleContext,
): Promise<FieldChange[]> {
  const { namespace, reader } = context;
  const summary = await reader.getWorkspaceSummary({ namespace, name });
  if (!summary || summary.isTerminating) return [];

  const desiredWorkspace = await renderDesiredWorkspace(desiredApply, context);
  if (!desiredWorkspace || computeWorkspaceFingerprint(desiredWorkspace.spec) === summary.fingerprint)
    return [];

  const liveWorkspace = await reader.getWorkspace({ namespace, name });
  return liveWorkspace ? computeDrift(liveWorkspace.spec, desiredWorkspace.spec) : [];
}

/**
 * Formats `paths` for a message. Keeps at most two segments below `forProvider`, as in `vars[name]`,
 * because deeper keys may contain Terraform source or secrets.
 */
export function formatRedactedPaths(paths: Path[]): string {
  const redactPath = (path: Path) =>
    path.includes('forProvider') ? path.slice(0, path.indexOf('forProvider') + 3) : path;
  const fieldNames = [...new Set(paths.map((path) => formatPath(redactPath(path))))];
  const omittedCount = fieldNames.length - MAX_LISTED_FIELDS;
  return (
    fieldNames.slice(0, MAX_LISTED_FIELDS).join(', ') + (omittedCount > 0 ? `, ${omittedCount} more` : '')
  );
}
