import { getClusterRefs } from '../capt/clusters.ts';
import { CLUSTER } from '../capt/kinds.ts';
import { isObjectName } from '../kube/names.ts';
import { isTerminating } from '../kube/objects.ts';
import { collectErrors, field, validateConcurrently } from '../rule-api/field-error.ts';
import { getInstalledFeatures } from '../rule-api/resolved-apply.ts';
import { createRule } from '../rule-api/rule.ts';
import { quote, quoteName } from '../util/text.ts';
import { createExampleCaptCluster, createExampleCluster, createExamples } from './examples.ts';

export const clusterPartKindRule = createRule({
  id: 'cluster-part-kind',
  mode: 'warn',
  kinds: [CLUSTER],
  description:
    "A Cluster's `infrastructureRef` must have the kind `CAPTCluster` and its `controlPlaneRef` the kind `CAPTControlPlane`, with exact case and API group. Otherwise Cluster API cannot resolve the reference, and the Cluster never becomes ready.",
  examples: createExamples(createExampleCluster({ kind: 'CaptCluster' }), createExampleCluster(), {
    objects: [createExampleCaptCluster()],
  }),
  validate: ({ object }) =>
    collectErrors(getClusterRefs(object), ({ path, kind, mismatch }) => {
      if (!mismatch) return undefined;
      return field.invalid([...path, mismatch.field], {
        message: `${quote(mismatch.actualValue)} is not the expected ${mismatch.field}, so Cluster API will never find the ${kind.kind}`,
        remediation:
          mismatch.field === 'kind' ? `use "${kind.kind}"` : `${kind.kind} is in the API group ${kind.group}`,
      });
    }),
});

export const clusterPartNameRule = createRule({
  id: 'cluster-part-name',
  mode: 'warn',
  kinds: [CLUSTER],
  description:
    'CAPT 0.3 requires a CAPTCluster or CAPTControlPlane to have the same name as its Cluster. With a different name, such as the conventional `NAME-control-plane`, CAPT waits indefinitely and provisions nothing. Later CAPT versions follow the references.',
  examples: createExamples(createExampleCluster({ name: 'shop-infra' }), createExampleCluster(), {
    objects: [createExampleCaptCluster(), createExampleCaptCluster({}, 'shop-infra')],
  }),
  async validate({ object, name: clusterName, reader }) {
    const mismatchedRefs = getClusterRefs(object).filter(({ name }) => name !== clusterName);
    if (mismatchedRefs.length === 0) return [];

    const features = await getInstalledFeatures(reader);
    if (!features.findsClusterByName) return [];

    return mismatchedRefs.map(({ path, kind, name }) =>
      field.invalid([...path, 'name'], {
        message: `CAPT ${features.captVersion} will wait indefinitely for a Cluster named ${quoteName(name)}, because it finds the owner of a ${kind.kind} by name`,
        remediation: `name the ${kind.kind} ${quoteName(clusterName)} too`,
      }),
    );
  },
});

export const missingClusterPartRule = createRule({
  id: 'missing-cluster-part',
  mode: 'warn',
  kinds: [CLUSTER],
  enforcementPoints: ['check', 'audit'],
  description:
    'A Cluster references a CAPTCluster or CAPTControlPlane that does not exist, so CAPT provisions nothing. The webhook does not report this, because the Cluster is usually applied first.',
  examples: {
    invalid: { objects: [createExampleCluster()] },
    valid: { objects: [createExampleCaptCluster(), createExampleCluster()] },
  },
  validate({ object, namespace, reader }) {
    if (isTerminating(object)) return [];
    return validateConcurrently(getClusterRefs(object), async ({ path, kind, name }) => {
      if (isObjectName(name) && (await reader.getMetadata(kind, { namespace, name }))) return undefined;
      return field.notFound([...path, 'name'], {
        message: `${kind.kind} ${quoteName(name)} not found in namespace ${quoteName(namespace)}, so nothing will be provisioned`,
        remediation: 'create it, or correct the name',
        missingObject: { kind: kind.kind, namespace, name },
      });
    });
  },
});
