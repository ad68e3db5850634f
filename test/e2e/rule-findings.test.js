// The webhook, `check` and `audit` must report the same findings for the same objects.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { UPSTREAM_DATA_DIRECTORY } from '../../testenv/crds.js';
import { runOrThrow } from '../../testenv/processes.js';
import { runCli, registerWebhook } from '../../testenv/webhook.js';
import { assertStatus, startServiceAccountWebhook, startControlPlane } from '../support/api.js';
import { checkContent } from '../support/check.js';
import {
  createApply,
  createCaptCluster,
  createCaptControlPlane,
  createClusterApiDeployment,
  createClusterClass,
  createMachineObjects,
  createMachineTemplate,
  createTemplateWithVariable,
  createWorkspaceTemplate,
  IMPLIED_TEMPLATE_NAMES,
  withWaitForWorkspaces,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startServiceAccountWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

const createImpliedTemplates = (namespace) =>
  IMPLIED_TEMPLATE_NAMES.map((name) => createWorkspaceTemplate(namespace, name));
const KUBECONFIG_TEMPLATE = createWorkspaceTemplate('default', IMPLIED_TEMPLATE_NAMES[0]);

/** Each case has the expectedSummary findings and a function that returns its objects. The last object is validated. */
const CASES = {
  'both VPC sources': [
    'deny vpc-source',
    (namespace) => [createCaptCluster(namespace, namespace, { existingVpcId: 'vpc-1' })],
  ],
  'no VPC source': [
    'deny vpc-source',
    (namespace) => [createCaptCluster(namespace, namespace, { vpcTemplateRef: undefined })],
  ],
  'retainVpcOnDelete with existingVpcId': [
    'deny vpc-source',
    (namespace) => [
      createCaptCluster(namespace, namespace, {
        vpcTemplateRef: undefined,
        existingVpcId: 'vpc-1',
        retainVpcOnDelete: true,
      }),
    ],
  ],
  'retainVpcOnDelete with vpcTemplateRef': [
    'warn unretained-vpc',
    (namespace) => [createCaptCluster(namespace, namespace, { retainVpcOnDelete: true })],
  ],
  ...Object.fromEntries(
    ['CaptMachine', 'CaptMachineSet', 'CaptMachineDeployment'].map((kind, index) => [
      `a ${kind} with invalid node fields`,
      [
        'deny malformed-instance-type, deny reserved-tag',
        (namespace) => [
          createMachineObjects(namespace, { instanceType: 'T3 Medium', tags: { 'aws:x': 'y' } })[index],
        ],
      ],
    ]),
  ),
  'an unescaped quote in a variable': [
    'deny broken-substitution',
    (namespace) => [
      createTemplateWithVariable(namespace, 'bucket', '${a}'),
      createApply(namespace, namespace, { templateRef: { name: 'bucket' }, variables: { a: 'say "hi"' } }),
    ],
  ],
  'an escaped and an unused quote': [
    '',
    (namespace) => [
      createTemplateWithVariable(namespace, 'bucket', '${a}'),
      createApply(namespace, namespace, {
        templateRef: { name: 'bucket' },
        variables: { a: String.raw`\"`, b: '"' },
      }),
    ],
  ],
  'a line break in a CAPTControlPlane tag': [
    'deny broken-substitution',
    (namespace) => [
      ...createImpliedTemplates(namespace),
      createTemplateWithVariable(namespace, 'bucket', '${tags_Note}'),
      createCaptControlPlane(namespace, namespace, {
        workspaceTemplateRef: { name: 'bucket' },
        additionalTags: { Note: 'a\nb' },
      }),
    ],
  ],
  'a misspelled variable': [
    'warn undefined-variable',
    (namespace) => [
      createTemplateWithVariable(namespace, 'bucket', '${bucket}'),
      createApply(namespace, namespace, { templateRef: { name: 'bucket' }, variables: { bukcet: 'b' } }),
    ],
  ],
  'a Terraform interpolation': [
    '',
    (namespace) => [
      createTemplateWithVariable(namespace, 'bucket', '${WORKSPACE_NAME}', 'a = "${name}"'),
      createApply(namespace, namespace, { templateRef: { name: 'bucket' } }),
    ],
  ],
  'waitForWorkspaces with a WorkspaceTemplateApply name': [
    'warn wait-for-apply',
    (namespace) => [
      createApply(namespace, `${namespace}-net-apply`),
      createApply(namespace, namespace, withWaitForWorkspaces(`${namespace}-net-apply`)),
    ],
  ],
  'waitForWorkspaces with a Workspace name': [
    '',
    (namespace) => [
      createApply(namespace, `${namespace}-net-apply`),
      createApply(namespace, namespace, withWaitForWorkspaces(`${namespace}-net`)),
    ],
  ],
  'a waitForWorkspaces cycle': [
    'warn wait-cycle',
    (namespace) => [
      createApply(namespace, `${namespace}-a-apply`, withWaitForWorkspaces(namespace)),
      createApply(namespace, namespace, withWaitForWorkspaces(`${namespace}-a`)),
    ],
  ],
  'two WorkspaceTemplateApplies with the same Workspace name': [
    'warn workspace-taken',
    (namespace) => [createApply(namespace, namespace), createApply(namespace, `${namespace}-apply`)],
  ],
  'a CAPTControlPlane without the Spot templates': [
    'warn missing-implied-template, warn missing-implied-template',
    (namespace) => [createCaptControlPlane(namespace, namespace)],
  ],
  'a CAPTControlPlane with all implied templates': [
    '',
    (namespace) => [...createImpliedTemplates(namespace), createCaptControlPlane(namespace, namespace)],
  ],
  'a cross-namespace reference without a local WorkspaceTemplate of the same name': [
    'warn missing-implied-template',
    (namespace) => [
      createWorkspaceTemplate('default', namespace),
      createCaptCluster(namespace, namespace, { vpcTemplateRef: { name: namespace, namespace: 'default' } }),
    ],
  ],
  ...Object.fromEntries(
    // The upstream Cluster API CRDs need the conversion webhook to store v1beta1.
    ['v1beta2', ...(UPSTREAM_DATA_DIRECTORY ? [] : ['v1beta1'])].flatMap((version) => [
      [
        `a ${version} ClusterClass with a missing CaptMachineTemplate`,
        [
          'warn missing-machine-template',
          (namespace) => [createClusterClass(namespace, namespace, 'gone', { version })],
        ],
      ],
      [
        `a ${version} MachineDeployment with a missing CaptMachineTemplate`,
        [
          'warn missing-machine-template',
          (namespace) => [createClusterApiDeployment(namespace, namespace, 'gone', { version })],
        ],
      ],
    ]),
  ),
  'a MachinePool with an existing CaptMachineTemplate': [
    '',
    (namespace) => [
      createMachineTemplate(namespace, 'workers'),
      createClusterApiDeployment(namespace, namespace, 'workers', { kind: 'MachinePool' }),
    ],
  ],
};

const summarizeFindings = ({ kind, metadata }, findings) =>
  findings
    .filter(
      (finding) =>
        finding.kind === kind &&
        finding.name === metadata.name &&
        finding.rule !== 'missing-reference-namespace',
    )
    .map(({ severity, rule }) => `${severity === 'error' ? 'deny' : 'warn'} ${rule}`)
    .join(', ');

// The objects are stored before the webhooks are registered, as in a cluster that predates the webhook.
await controlPlane.create(KUBECONFIG_TEMPLATE);
const objectsByCaseName = new Map();
for (const [name, [, createObjects]] of Object.entries(CASES)) {
  const objects = createObjects(await controlPlane.createNamespace());
  await controlPlane.create(...objects);
  objectsByCaseName.set(name, objects);
}
const auditReport = JSON.parse(
  (await runCli(['audit', '--kubeconfig', controlPlane.kubeconfig, '-o', 'json'])).stdout,
);
await registerWebhook(controlPlane, webhook);

for (const [name, [expectedSummary]] of Object.entries(CASES)) {
  test(`the webhook, check and audit report the same findings for ${name}`, async () => {
    const objects = objectsByCaseName.get(name);
    const object = objects.at(-1);
    assert.equal(summarizeFindings(object, auditReport.findings), expectedSummary);

    const checkReport = await checkContent([
      KUBECONFIG_TEMPLATE,
      createWorkspaceTemplate(object.metadata.namespace, 'nodes'),
      ...objects,
    ]);
    assert.equal(summarizeFindings(object, checkReport.findings), expectedSummary);

    assertStatus(await controlPlane.tryDelete(object), 200);
    const { status, body, headers } = await controlPlane.tryCreate(object);
    assert.equal(status, expectedSummary.includes('deny') ? 422 : 201);
    const responseText = status === 201 ? (headers.warning ?? '').replaceAll('\\"', '"') : body.message;
    const findings = checkReport.findings.filter(
      (finding) => finding.name === object.metadata.name && finding.kind === object.kind,
    );
    for (const { message } of findings)
      assert.ok(responseText.includes(message.slice(0, 60)), `${message}\n${responseText}`);
    if (expectedSummary === '') assert.equal(responseText, '');
  });
}

test('audit prints a kubectl command that fixes a stored reference without a namespace', async () => {
  const finding = auditReport.findings.find(
    ({ rule, kind }) => rule === 'missing-reference-namespace' && kind === 'CaptMachineTemplate',
  );
  const command = /run: (kubectl patch .*)/.exec(finding.remedy)[1];
  await runOrThrow('sh', ['-c', command], {
    env: { ...process.env, KUBECONFIG: controlPlane.kubeconfig, KUBECACHEDIR: controlPlane.directory },
  });
  const patchedTemplate = await controlPlane.get(createMachineTemplate(finding.namespace, finding.name));
  assert.equal(patchedTemplate.spec.template.spec.workspaceTemplateRef.namespace, finding.namespace);
});
