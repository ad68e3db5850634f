import { MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../../capt/kinds.ts';
import { isValidTemplateRef, type ObjectReference } from '../../capt/references.ts';
import { evaluateStoredObject } from '../../engine/index.ts';
import { ABSENT, getFoundValue, getNamespacedName, type LookupResult } from '../../kube/objects.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ResourceReader } from '../../rule-api/resource-reader.ts';
import { evaluateConcurrently } from '../concurrency.ts';
import { createDiagnostics, type Diagnostic } from '../diagnostics.ts';
import { createInventoryReader } from './inventory-reader.ts';
import { getInventoryObjects, type Inventory, type ListError } from './inventory.ts';
import { buildUsageTree, type UsageNode } from './usage-tree.ts';

export interface AuditResult {
  diagnostics: Diagnostic[];
  tree: UsageNode[];
  listErrors: ListError[];
}

/** Validates each stored object as a CREATE, and builds the tree of template references. */
export async function auditInventory(
  inventory: Inventory,
  clusterReader: ResourceReader,
  policy: Policy,
): Promise<AuditResult> {
  const reader = createInventoryReader(inventory, clusterReader);
  const diagnosticLists = await evaluateConcurrently(
    getInventoryObjects(inventory),
    async ({ kind, object }) => {
      const objectRef = { kind: object.kind ?? kind.kind, ...getNamespacedName(object) };
      return createDiagnostics(await evaluateStoredObject(kind, object, { reader, policy }), () => ({
        objectRef,
      }));
    },
  );

  async function lookUpTemplate(templateRef: ObjectReference): Promise<LookupResult<unknown>> {
    if (!isValidTemplateRef(templateRef)) return ABSENT;
    return templateRef.kind === WORKSPACE_TEMPLATE.kind
      ? reader.getTemplateMetadata(templateRef, Infinity)
      : reader.getObject({ ...templateRef, resource: MACHINE_TEMPLATE }, Infinity);
  }
  const features = getFoundValue(await reader.getCaptFeatures(Infinity));
  const tree = await buildUsageTree(inventory, lookUpTemplate, features);
  return { diagnostics: diagnosticLists.flat(), tree, listErrors: inventory.listErrors };
}
