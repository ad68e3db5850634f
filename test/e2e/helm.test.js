// Tests the admission of CAPT objects that Helm manages. chart.test.js tests the webhook's own chart.
import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { getResourceByKind } from '../../testenv/crds.js';
import { assertExitCode, startControlPlane, startRegisteredWebhook } from '../support/api.js';
import { createChart, runHelm, skipUnlessInstalled } from '../support/clients.js';
import {
  createBareMachineTemplate,
  createMachineTemplate,
  createReferrer,
  createWorkspaceTemplate,
  getNodeFields,
  withParentTemplate,
  withTemplateRef,
} from '../support/fixtures.js';

const controlPlane = await startControlPlane();
const webhook = await startRegisteredWebhook(controlPlane);
after(() => Promise.all([webhook.stop(), controlPlane.stop()]));

async function upgradeRelease(namespace, objects, expectedCode = 0) {
  const result = await runHelm(controlPlane, namespace, 'upgrade', '--install', 'app', createChart(objects));
  return assertExitCode(result, expectedCode);
}

const createTemplateWithReferrers = (namespace, nameSuffix = '') => [
  createWorkspaceTemplate(namespace, `nodes${nameSuffix}`),
  createMachineTemplate(namespace, `workers${nameSuffix}`, withTemplateRef(`nodes${nameSuffix}`)),
  createReferrer(getResourceByKind('WorkspaceTemplateApply'), namespace, 'net', {
    name: `nodes${nameSuffix}`,
  }),
];

const createChildTemplate = (namespace, name, parentName) =>
  createBareMachineTemplate(namespace, name, { labels: { [name]: 'yes' } }, withParentTemplate(parentName));

/** Installs a release of `createTemplateWithReferrers` in a new namespace. */
async function installInitialRelease() {
  const namespace = await controlPlane.createNamespace([]);
  const objects = createTemplateWithReferrers(namespace);
  const { stderr } = await upgradeRelease(namespace, objects);
  return { namespace, objects, stderr };
}

describe('Helm', skipUnlessInstalled('helm'), () => {
  test('installs, replaces and uninstalls a WorkspaceTemplate together with its referrers', async () => {
    const { namespace, stderr } = await installInitialRelease();
    assert.match(stderr, /not found.*no action is needed if the same release/);
    await upgradeRelease(namespace, createTemplateWithReferrers(namespace, '-v2'));
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['nodes-v2', 'workers-v2']);
    assertExitCode(await runHelm(controlPlane, namespace, 'uninstall', 'app'), 0);
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), []);
  });

  test('prunes a WorkspaceTemplate together with its referrers', async () => {
    const { namespace } = await installInitialRelease();
    await upgradeRelease(namespace, [createWorkspaceTemplate(namespace, 'other')]);
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['other']);
  });

  test('cannot delete a WorkspaceTemplate whose referrer was created by kubectl with copied Helm metadata', async () => {
    const { namespace } = await installInitialRelease();
    const { labels, annotations } = (await controlPlane.get(createMachineTemplate(namespace, 'workers')))
      .metadata;
    await controlPlane.apply(createMachineTemplate(namespace, 'hotfix', {}, { labels, annotations }));
    await runHelm(controlPlane, namespace, 'uninstall', 'app');
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['nodes', 'hotfix']);
  });

  test('installs an inheritance chain in which the children precede their parents', async () => {
    const namespace = await controlPlane.createNamespace([]);
    const grandchild = createChildTemplate(namespace, 'a', 'b');
    const child = createChildTemplate(namespace, 'b', 'workers');
    await upgradeRelease(namespace, [grandchild, child, ...createTemplateWithReferrers(namespace)]);
    assert.deepEqual(getNodeFields(await controlPlane.get(grandchild)).labels, { a: 'yes', b: 'yes' });
  });

  test('upgrades to a new parent and child only if the parent comes first, and reports the remediation', async () => {
    const { namespace, objects } = await installInitialRelease();
    const parent = createMachineTemplate(namespace, 'standard');
    const child = createChildTemplate(namespace, 'gpu', 'standard');
    const { stderr } = await upgradeRelease(namespace, [...objects, child, parent], 1);
    assert.match(stderr, /not found.*put the parent template before its child/);
    await upgradeRelease(namespace, [...objects, parent, child]);
  });

  test('fails an upgrade with a changed spec or an invalid label, and deletes no object', async () => {
    const { namespace, objects } = await installInitialRelease();
    const [workspaceTemplate] = objects;
    const changedTemplate = createMachineTemplate(namespace, 'workers', { instanceType: 'm5.large' });
    assert.match(
      (await upgradeRelease(namespace, [workspaceTemplate, changedTemplate], 1)).stderr,
      /field is immutable/,
    );
    const invalidTemplate = createMachineTemplate(namespace, 'invalid', {
      labels: { a: '' },
      ...withTemplateRef('missing'),
    });
    assert.match(
      (await upgradeRelease(namespace, [...objects, invalidTemplate], 1)).stderr,
      /EKS rejects an empty label value/,
    );
    assert.deepEqual(await controlPlane.listTemplateNames(namespace), ['nodes', 'workers']);
  });
});
