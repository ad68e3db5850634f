import { ALLOW_DELETE_ANNOTATION, hasAllowDeleteAnnotation } from '../capt/annotations.ts';
import { getClusterName, getClusterRefs } from '../capt/clusters.ts';
import { type CaptKind, CLUSTER } from '../capt/kinds.ts';
import { isObjectName } from '../kube/names.ts';
import { isTerminating } from '../kube/objects.ts';
import { quoteName } from '../util/text.ts';
import { type FieldError, validateConcurrently } from './field-error.ts';
import { getInstalledFeatures } from './resolved-apply.ts';
import type { RuleContext } from './rule-context.ts';

/** `isCascading` is true if the request deletes the Cluster, which in turn deletes `context.object`. */
type DeletionValidator = (
  context: RuleContext<CaptKind>,
  isCascading: boolean,
) => Promise<FieldError | undefined>;

export const ALLOW_DELETE_HINT = `or annotate it with ${ALLOW_DELETE_ANNOTATION}: "true"`;

/**
 * Creates a `Rule.validate` function that applies `validateDeletion` to a DELETE of one of `kinds`, and
 * to the cascading deletion of those kinds in a DELETE of a Cluster, which is the common case.
 */
export function createCascadingValidator(kinds: CaptKind[], validateDeletion: DeletionValidator) {
  return async (context: RuleContext): Promise<FieldError[]> => {
    if (context.kind !== CLUSTER) {
      const error = await validateDeletion(context as RuleContext<CaptKind>, false);
      return error && !(await isDeletionAllowedByCluster(context)) ? [error] : [];
    }

    const { object, namespace, reader } = context;
    const clusterRefs = getClusterRefs(object).filter(
      ({ kind, name }) => kinds.includes(kind) && isObjectName(name),
    );
    return validateConcurrently(clusterRefs, async ({ kind, name, path }) => {
      const dependent = await reader.getObject(kind, { namespace, name });
      if (!dependent || isTerminating(dependent) || hasAllowDeleteAnnotation(dependent)) return undefined;
      const error = await validateDeletion(context.createDeletionContext(kind, dependent), true);
      if (!error) return undefined;
      const message = `deleting the Cluster also deletes ${kind.kind} ${quoteName(name)}, and ${error.message}`;
      return { ...error, path, message };
    });
  };
}

/**
 * Whether the Cluster of `object` is terminating and has the allow-delete annotation. Cluster API then
 * deletes the Cluster's dependents, and a denial would block the Cluster's finalizer.
 */
async function isDeletionAllowedByCluster({ object, namespace, reader }: RuleContext): Promise<boolean> {
  const name = getClusterName(object, await getInstalledFeatures(reader));
  const cluster = await reader.getMetadata(CLUSTER, { namespace, name }).catch(() => undefined);
  return cluster !== undefined && isTerminating(cluster) && hasAllowDeleteAnnotation(cluster);
}
