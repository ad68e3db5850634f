import type { CaptFeatures } from '../../capt/features.ts';
import { CLUSTER_API_KINDS, MACHINE_TEMPLATE, REFERRER_KINDS, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import {
  getReferenceKey,
  isReferenceActive,
  listTemplateReferences,
  type ObjectReference,
} from '../../capt/references.ts';
import { getNamespacedName, isTerminating, type KubeObject, type LookupResult } from '../../kube/objects.ts';
import type { Inventory } from './inventory.ts';

type UsageStatus = 'unused' | 'dangling' | 'missing' | 'unverified' | 'terminating';

export interface UsageNode extends ObjectReference {
  statuses: UsageStatus[];
  referrers: UsageNode[];
}

const REFERRER_KINDS_BY_TEMPLATE_KIND = new Map([
  [WORKSPACE_TEMPLATE.kind, REFERRER_KINDS.map(({ kind }) => kind)],
  [MACHINE_TEMPLATE.kind, CLUSTER_API_KINDS.map(({ kind }) => kind)],
]);

/**
 * Returns the root nodes: all WorkspaceTemplates, and the CaptMachineTemplates that refer to no
 * WorkspaceTemplate. `lookUpTemplate` is called for a referenced template that is not in `inventory`.
 */
export async function buildUsageTree(
  inventory: Inventory,
  lookUpTemplate: (templateRef: ObjectReference) => Promise<LookupResult<unknown>>,
  features: CaptFeatures | undefined,
): Promise<UsageNode[]> {
  const nodesByKey = new Map<string, UsageNode>();

  function addNode({ kind, namespace, name }: ObjectReference, statuses: UsageStatus[]): UsageNode {
    const node: UsageNode = { kind, namespace, name, statuses, referrers: [] };
    nodesByKey.set(getReferenceKey(node), node);
    return node;
  }

  function addListedNode(kind: string, object: KubeObject): UsageNode {
    return addNode({ kind, ...getNamespacedName(object) }, isTerminating(object) ? ['terminating'] : []);
  }

  async function addUnlistedNode(templateRef: ObjectReference): Promise<UsageNode> {
    const { state } = await lookUpTemplate(templateRef);
    if (state === 'found') return addNode(templateRef, []);
    return addNode(templateRef, [state === 'absent' ? 'missing' : 'unverified']);
  }

  for (const template of inventory.workspaceTemplates) addListedNode(WORKSPACE_TEMPLATE.kind, template);
  const referrers = inventory.referrers.map(({ kind, object }) => ({
    node: addListedNode(object.kind ?? kind.kind, object),
    references: listTemplateReferences(kind, object).filter((reference) =>
      isReferenceActive(features, reference),
    ),
  }));

  const childNodes = new Set<UsageNode>();
  for (const { node, references } of referrers) {
    for (const reference of references) {
      const targetNode = nodesByKey.get(getReferenceKey(reference)) ?? (await addUnlistedNode(reference));
      if (targetNode.referrers.at(-1) !== node) targetNode.referrers.push(node);
      if (targetNode.statuses.includes('missing') && !node.statuses.includes('dangling'))
        node.statuses.push('dangling');
      childNodes.add(node);
    }
  }

  const templateNodes = [...nodesByKey.values()].filter(({ kind }) =>
    REFERRER_KINDS_BY_TEMPLATE_KIND.has(kind),
  );
  for (const node of templateNodes) {
    if (isUnused(node, inventory)) node.statuses.push('unused');
  }
  return templateNodes.filter((node) => !childNodes.has(node)).toSorted(compareNodes);
}

/**
 * Whether a template exists and has only terminating referrers, if any. Returns false if a kind that can
 * refer to the template could not be listed.
 */
function isUnused({ kind, referrers, statuses }: UsageNode, { listErrors }: Inventory): boolean {
  const referrerKinds = REFERRER_KINDS_BY_TEMPLATE_KIND.get(kind) ?? [];
  if (statuses.includes('missing') || listErrors.some((error) => referrerKinds.includes(error.kind)))
    return false;
  return referrers.every((referrer) => referrer.statuses.includes('terminating'));
}

function compareNodes(left: UsageNode, right: UsageNode): number {
  if (left.kind !== right.kind) return left.kind === WORKSPACE_TEMPLATE.kind ? -1 : 1;
  return getReferenceKey(left) < getReferenceKey(right) ? -1 : 1;
}
