import { MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import { getTemplateIndexKeys, KUBECONFIG_TEMPLATE_NAME } from '../capt/references.ts';
import { getApplySetIds } from '../clients/apply-sets.ts';
import { ALLOW_DELETE_HINT } from '../rule-api/deletion-protection.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import type { ReferrerList } from '../rule-api/summaries.ts';
import { pluralize, quoteName } from '../util/text.ts';
import {
  createExampleClusterApiDeployment,
  createExampleMachineTemplate,
  createExampleWorkspaceTemplate,
  createRef,
} from './examples.ts';

const MAX_LISTED_REFERRERS = 10;
const OLD_TEMPLATE = createExampleWorkspaceTemplate('old-nodes');

export const workspaceTemplateInUseRule = createRule({
  id: 'workspace-template-in-use',
  mode: 'deny',
  kinds: [WORKSPACE_TEMPLATE],
  category: 'deletionProtection',
  description:
    "CAPT allows the deletion of a WorkspaceTemplate that is still referenced, after which the referrers fail on every reconcile. Only a warning if all referrers are in the template's release or application.",
  examples: {
    invalid: {
      objects: [
        OLD_TEMPLATE,
        createExampleMachineTemplate({ workspaceTemplateRef: createRef('old-nodes') }),
        OLD_TEMPLATE,
      ],
    },
    valid: { objects: [OLD_TEMPLATE, createExampleMachineTemplate(), OLD_TEMPLATE] },
  },
  validate: validateTemplateDeletion,
});

export const machineTemplateInUseRule = createRule({
  id: 'machine-template-in-use',
  mode: 'warn',
  kinds: [MACHINE_TEMPLATE],
  category: 'deletionProtection',
  description:
    'Cluster API cannot create machines for a ClusterClass, MachineDeployment, MachineSet or MachinePool whose CaptMachineTemplate is deleted.',
  examples: {
    invalid: {
      objects: [
        createExampleMachineTemplate(),
        createExampleClusterApiDeployment('workers'),
        createExampleMachineTemplate(),
      ],
    },
    valid: { objects: [createExampleMachineTemplate(), createExampleMachineTemplate()] },
  },
  validate: validateTemplateDeletion,
});

async function validateTemplateDeletion({
  kind: { kind },
  object,
  namespace,
  name,
  reader,
}: RuleContext): Promise<FieldError[]> {
  const template = { kind, namespace, name };
  // If the CAPT version is unknown, the references of all versions apply.
  const features =
    name === KUBECONFIG_TEMPLATE_NAME ? await reader.getCaptFeatures().catch(() => undefined) : undefined;
  const referrers = await reader.listReferrers({
    ...template,
    applySetIds: getApplySetIds(object),
    templateKeys: getTemplateIndexKeys(template, features),
  });
  if (!referrers) return [];

  const path = ['metadata', 'name'];
  const templateDescription = `${kind} ${quoteName(name)}`;
  const errors: FieldError[] = [];
  if (referrers.localReferrers.length + referrers.otherNamespaceCount > 0) {
    const message = `${templateDescription} is used by ${describeReferrers(referrers)}`;
    if (!referrers.areInSameApplySet) {
      const remediation = `keep the template until those references are removed, ${ALLOW_DELETE_HINT}`;
      return [field.forbidden(path, { message, remediation })];
    }
    errors.push(
      field.forbidden(path, {
        message,
        remediation: 'no action is needed if the same uninstall or prune removes those references',
        downgradeReason: 'a GitOps tool cannot order its deletions',
      }),
    );
  }
  if (referrers.unreadableKinds.length > 0) {
    errors.push(
      field.unverified(path, {
        message: `could not check whether any ${referrers.unreadableKinds.join(', ')} uses ${templateDescription}`,
        remediation: '"capt-webhook audit" lists dangling references',
      }),
    );
  }
  return errors;
}

function describeReferrers({ localReferrers, otherNamespaceCount, isTruncated }: ReferrerList): string {
  const descriptions = localReferrers
    .slice(0, MAX_LISTED_REFERRERS)
    .map(({ kind, name }) => `${kind} ${quoteName(name)}`)
    .toSorted();
  const omittedCount = localReferrers.length - MAX_LISTED_REFERRERS;
  if (omittedCount > 0) descriptions.push(`${omittedCount} more`);
  if (otherNamespaceCount > 0)
    descriptions.push(`${pluralize(otherNamespaceCount, 'object')} in other namespaces`);
  return descriptions.join(', ') + (isTruncated ? ', and others' : '');
}
