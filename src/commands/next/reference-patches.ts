import { TOPOLOGY_OWNED_LABEL } from '../../capt/annotations.ts';
import { MACHINE_TEMPLATE } from '../../capt/kinds.ts';
import {
  getReferenceKey,
  getResourceKey,
  listTemplateReferences,
  type ObjectReference,
  type Referrer,
  type TemplateReference,
} from '../../capt/references.ts';
import { formatPatchCommand } from '../../kube/kubectl.ts';
import {
  getLabel,
  getNamespacedName,
  getVersion,
  isTerminating,
  type KubeObject,
  type NamespacedName,
} from '../../kube/objects.ts';
import { toPointer } from '../../util/json-pointer.ts';
import { escapeControlChars } from '../../util/text.ts';

export interface ReferencePatch {
  referrer: ObjectReference;
  /** A `kubectl patch` command, or a shell comment with the reason why the referrer needs no patch. */
  command: string;
}

/** Builds the commands that update each reference to `templateRef` to `nextName`. */
export function buildReferencePatches(
  referrers: Referrer[],
  templateRef: NamespacedName,
  nextName: string,
): ReferencePatch[] {
  const templateKey = getResourceKey(MACHINE_TEMPLATE, templateRef);
  return referrers.flatMap((referrer) => {
    const { kind, object } = referrer;
    const references = listTemplateReferences(kind, object).filter(
      (reference) => getReferenceKey(reference) === templateKey,
    );
    if (references.length === 0 || isTerminating(object)) return [];
    const command = formatOwnerComment(object) ?? buildPatchCommand(referrer, references, nextName);
    return [{ referrer: { kind: kind.kind, ...getNamespacedName(object) }, command }];
  });
}

/**
 * Returns a shell comment that replaces the patch if `object` has an owner. The owner would revert the patch,
 * or the patch would change the template of running machines.
 */
function formatOwnerComment(object: KubeObject): string | undefined {
  if (getLabel(object, TOPOLOGY_OWNED_LABEL) !== undefined)
    return '# managed by a ClusterClass; update the reference in the ClusterClass';
  const owner = object.metadata.ownerReferences?.find(({ kind }) => kind === 'MachineDeployment');
  return owner && `# replaced when MachineDeployment ${escapeControlChars(owner.name)} is updated`;
}

function buildPatchCommand(
  { kind, object }: Referrer,
  references: TemplateReference[],
  nextName: string,
): string {
  // The `test` operation fails the patch if a list was reordered after it was read.
  const operations = references.flatMap(({ path, name }) => [
    { op: 'test', path: toPointer([...path, 'name']), value: name },
    { op: 'replace', path: toPointer([...path, 'name']), value: nextName },
  ]);
  // The resource includes the API version, because the field paths differ between versions.
  return formatPatchCommand(
    `${kind.plural}.${getVersion(object)}.${kind.group}`,
    getNamespacedName(object),
    operations,
  );
}
