import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import { getNamespacedName, getObjectKey } from '../kube/objects.ts';
import { toYaml } from '../kube/yaml/write.ts';
import type { Example } from '../rule-api/example.ts';
import { isDeletionRule, type Rule } from '../rule-api/rule.ts';

/** The documentation of a rule, for `explain` and the reference page. */
export interface RuleExplanation {
  summary: string;
  scope: string;
  /** YAML, with comments for the conditions that a manifest cannot express. */
  invalidExample: string;
  /** YAML. Omits the documents that are identical in `invalidExample`. */
  validExample: string;
}

const LABELS_BY_ENFORCEMENT_POINT = { server: 'the webhook', check: '`check`', audit: '`audit`' };
const MAX_MANIFEST_LINES = 60;
const TRUNCATED_MANIFEST_LINES = 15;
const listFormat = new Intl.ListFormat('en-GB');

/** Returns the first sentence of the description. */
export function getRuleSummary({ description }: Rule): string {
  return /^.*?\.(?= [A-Z]|$)/.exec(description)?.[0] ?? description;
}

export function explainRule(rule: Rule): RuleExplanation {
  const invalidDocuments = formatExample(rule.examples.invalid, rule);
  const validDocuments = formatExample(rule.examples.valid, rule);
  const changedDocuments = validDocuments.filter((document) => !invalidDocuments.includes(document));
  return {
    summary: getRuleSummary(rule),
    scope: describeScope(rule),
    invalidExample: invalidDocuments.join('---\n'),
    validExample: (changedDocuments.length > 0 ? changedDocuments : validDocuments).join('---\n'),
  };
}

function describeScope(rule: Rule): string {
  const { mode, kinds, enforcementPoints } = rule;
  const coversCaptKinds = ALL_CAPT_KINDS.filter((kind) => !kinds.includes(kind)).length <= 1;
  const listedKinds = coversCaptKinds ? kinds.filter((kind) => !ALL_CAPT_KINDS.includes(kind)) : kinds;
  const kindNames = listedKinds.map(({ kind }) => kind);
  const kindList = listFormat.format(coversCaptKinds ? ["CAPT's kinds", ...kindNames] : kindNames);
  const operationPrefix = isDeletionRule(rule) ? 'deletions of ' : rule.isTransitionRule ? 'updates of ' : '';
  const enforcementList = listFormat.format(
    enforcementPoints.map((enforcementPoint) => LABELS_BY_ENFORCEMENT_POINT[enforcementPoint]),
  );
  return `The default mode is ${mode}. The rule validates ${operationPrefix}${kindList}, in ${enforcementList}.`;
}

/** Returns one YAML document for the policy, each file and each object. */
function formatExample(example: Example, rule: Rule): string[] {
  const { objects = [], files = {}, policy } = example;
  const objectKeys = objects.map((object) => `${object.kind} ${getObjectKey(getNamespacedName(object))}`);
  const manifests = objects.map((object, index) => {
    const isEvaluatedObject = index === objects.length - 1;
    if (isEvaluatedObject && isDeletionRule(rule)) {
      return `# Then: kubectl delete ${object.kind?.toLowerCase()} ${object.metadata.name}\n`;
    }
    const isUpdate = objectKeys.indexOf(objectKeys[index] as string) < index;
    const requestComments = isEvaluatedObject ? formatRequestComments(example) : '';
    const updateComment = isUpdate ? '# Then update the object to:\n' : '';
    return requestComments + updateComment + truncateManifest(toYaml([object], { flowLevel: 4 }));
  });
  return [
    ...(policy ? [`# The policy file:\n${toYaml([policy])}`] : []),
    ...Object.entries(files).map(([path, content]) => `# ${path}\n${content}`),
    ...manifests,
  ];
}

function formatRequestComments({ fieldManager, isTenantRequest, unreadableResource }: Example): string {
  let comments = '';
  if (fieldManager) comments += `# The field manager is ${fieldManager}.\n`;
  if (isTenantRequest) comments += '# The requester has no permissions outside the namespace.\n';
  if (unreadableResource) comments += `# Reads of ${unreadableResource.plural} from the API server fail.\n`;
  return comments;
}

/** Truncates long manifests and long flow collections, such as the examples of `tag-count` and `taint-count`. */
function truncateManifest(yaml: string): string {
  const lines = yaml.split('\n');
  const truncatedYaml =
    lines.length > MAX_MANIFEST_LINES
      ? `${lines.slice(0, TRUNCATED_MANIFEST_LINES).join('\n')}\n# (truncated)\n`
      : yaml;
  return truncatedYaml.replace(/^(.{100}.*?,).{100,}([\]}])$/gm, '$1 ...$2');
}
