import { withNestedField } from '../src/util/json.ts';
import { createWorkspaceTemplate, IMPLIED_TEMPLATE_NAMES } from '../test/support/fixtures.js';
import { createTerraformModule, withLastApplied } from './fixtures.js';

const VARS_PATH = ['spec', 'template', 'spec', 'forProvider', 'vars'];

/** Returns the WorkspaceTemplate `nodes-INDEX`, which the CaptMachineTemplate scenarios refer to. */
export const createNodesTemplate = (namespace, index) =>
  withLastApplied(createWorkspaceTemplate(namespace, `nodes-${index}`, {}, createTerraformModule(index)));

/** Returns a valid WorkspaceTemplate of about 4 KB that passes each of `templateVariables` to Terraform. */
export function createValidTemplate(namespace, name, templateVariables, outputNames = []) {
  const variableNames = [...new Set(['cluster_name', ...templateVariables])];
  const moduleSource = [
    'variable "tags" { default = {} }',
    ...variableNames.map(
      (key) => `variable "${key}" { default = "" }\noutput "given_${key}" { value = var.${key} }`,
    ),
    ...outputNames.map((outputName) => `output "${outputName}" { value = aws_iam_role.main.${outputName} }`),
    createTerraformModule(name),
  ].join('\n');
  const vars = templateVariables.map((key) => ({ key, value: `\${${key}}` }));
  const template = createWorkspaceTemplate(namespace, name, {}, moduleSource);
  return withLastApplied(withNestedField(template, VARS_PATH, vars));
}

/** Returns the WorkspaceTemplates for a VPC, a control plane, a machine and an add-on. */
export const createClusterTemplates = (namespace, nameSuffix = '') => [
  createValidTemplate(namespace, `vpc${nameSuffix}`, ['cluster_name', 'vpc_name'], ['vpc_id']),
  createValidTemplate(
    namespace,
    `eks${nameSuffix}`,
    ['cluster_name', 'kubernetes_version', 'region'],
    ['cluster_endpoint', 'cluster_certificate_authority_data'],
  ),
  createValidTemplate(namespace, `node${nameSuffix}`, ['instance_type', 'node_group']),
  createValidTemplate(namespace, `addon${nameSuffix}`, ['v0', 'v1', 'v2']),
];

/** Returns the WorkspaceTemplates that CAPT looks up by hard-coded name. */
export function createImpliedTemplates(namespace) {
  const [kubeconfigName, roleCheckName, roleCreateName] = IMPLIED_TEMPLATE_NAMES;
  return [
    createValidTemplate('default', kubeconfigName, ['cluster_name', 'region'], ['kubeconfig']),
    createValidTemplate(namespace, roleCheckName, [], ['role_exists']),
    createValidTemplate(namespace, roleCreateName, [], ['role_arn']),
  ];
}
