import { getClusterName, REGION_ANNOTATION } from '../capt/clusters.ts';
import { REGION_PATH } from '../capt/desired-applies.ts';
import { CAPT_CLUSTER, CLUSTER, CONTROL_PLANE } from '../capt/kinds.ts';
import { getAnnotation } from '../kube/objects.ts';
import { field } from '../rule-api/field-error.ts';
import { unwrapLookup } from '../rule-api/lookup-error.ts';
import {
  getInstalledFeatures,
  getRenderedModule,
  isVariableUsed,
  resolveApply,
  type ResolvedApply,
} from '../rule-api/resolved-apply.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { createRule } from '../rule-api/rule.ts';
import { formatSuggestion } from '../util/closest-match.ts';
import { getNestedString } from '../util/json.ts';
import { quote, quoteName } from '../util/text.ts';
import {
  createExampleCaptCluster,
  createExampleControlPlane,
  createExamples,
  SPOT_TEMPLATES,
} from './examples.ts';
import KNOWN_REGIONS from './regions.json' with { type: 'json' };

const VERSION_PATH = ['spec', 'version'];
const VERSION_VARIABLE = 'kubernetes_version';

export const kubernetesVersionRule = createRule({
  id: 'kubernetes-version',
  mode: 'warn',
  kinds: [CONTROL_PLANE],
  description:
    'CAPT passes `spec.version` to Terraform unchanged, and EKS accepts only the form `1.31`. Not reported if the module transforms the value or is remote.',
  examples: createExamples(createExampleControlPlane({ version: 'v1.31.0' }), createExampleControlPlane(), {
    objects: SPOT_TEMPLATES,
  }),
  async validate(context) {
    const version = getNestedString(context.object, VERSION_PATH);
    if (/^\d+\.\d+$/.test(version)) return [];

    const resolvedApply = await resolveApply(context);
    if (!resolvedApply || !(await isVersionPassedUnchanged(resolvedApply, context))) return [];

    const majorMinorVersion = /^v?(\d+\.\d+)/.exec(version)?.[1];
    return [
      field.invalid(VERSION_PATH, {
        message: `WorkspaceTemplate ${quoteName(resolvedApply.desiredApply.templateRef.name)} passes ${quote(version)} on unchanged, and EKS accepts only a major and a minor version`,
        remediation: `use ${majorMinorVersion ? quote(majorMinorVersion) : 'a version such as "1.31"'}, or trim it in the module`,
      }),
    ];
  },
});

/** Whether the module uses the version and provably applies no string function to it. */
async function isVersionPassedUnchanged(
  resolvedApply: ResolvedApply,
  context: RuleContext,
): Promise<boolean> {
  const { templateSummary } = resolvedApply;
  if (!isVariableUsed(VERSION_VARIABLE, templateSummary)) return false;
  if (templateSummary.settingsVariables.includes(VERSION_VARIABLE)) return false;

  const modules = [
    await getRenderedModule(resolvedApply, context),
    unwrapLookup(templateSummary.module, 'the module'),
  ];
  const terraformVariables = templateSummary.vars
    .filter(({ templateVariables }) => templateVariables.includes(VERSION_VARIABLE))
    .map(({ key }) => `var.${key}`);
  const versionNames = [VERSION_VARIABLE, ...terraformVariables];
  return modules.every(
    (module) =>
      module?.state === 'valid' && !versionNames.some((name) => module.transformedVariables.includes(name)),
  );
}

export const unknownRegionRule = createRule({
  id: 'unknown-region',
  mode: 'warn',
  kinds: [CAPT_CLUSTER, CONTROL_PLANE],
  description:
    'The region is not in the list that this release bundles from the AWS SDK. It is either misspelled or newer than the list.',
  examples: createExamples(createExampleCaptCluster({ region: 'eu-wets-1' }), createExampleCaptCluster()),
  validate({ kind, object }) {
    const path = kind === CONTROL_PLANE ? REGION_PATH : ['spec', 'region'];
    const region = getNestedString(object, path);
    if (region === '' || KNOWN_REGIONS.includes(region)) return [];
    return [
      field.invalid(path, {
        message: `${quote(region)} is not a known AWS region`,
        remediation: formatSuggestion(region, KNOWN_REGIONS) ?? 'check the spelling',
      }),
    ];
  },
});

export const missingRegionRule = createRule({
  id: 'missing-region',
  mode: 'warn',
  kinds: [CONTROL_PLANE],
  description: `If neither \`controlPlaneConfig\` nor the Cluster's \`${REGION_ANNOTATION}\` annotation sets a region, CAPT 0.3 reports the control plane as ready but never creates its kubeconfig. Later CAPT versions use the CAPTCluster's region.`,
  examples: createExamples(
    createExampleControlPlane({ controlPlaneConfig: undefined }),
    createExampleControlPlane(),
    {
      objects: SPOT_TEMPLATES,
    },
  ),
  async validate({ object, namespace, reader }) {
    if (getNestedString(object, REGION_PATH) !== '') return [];

    const features = await getInstalledFeatures(reader);
    if (features.inheritsClusterValues) return [];

    const clusterName = getClusterName(object, features);
    const cluster = await reader.getMetadata(CLUSTER, { namespace, name: clusterName });
    if (cluster && getAnnotation(cluster, REGION_ANNOTATION)) return [];

    return [
      field.required(REGION_PATH, {
        message: `region is set neither here nor in the ${REGION_ANNOTATION} annotation of a Cluster ${quoteName(clusterName)}, so CAPT will not create a kubeconfig`,
        remediation: 'set spec.controlPlaneConfig.region',
      }),
    ];
  },
});
