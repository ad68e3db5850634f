// Changes between the base revision and the new revision that would destroy infrastructure.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { withNestedField } from '../../src/util/json.ts';
import { checkContent } from '../support/check.js';
import { createTempFile } from '../support/files.js';
import { createApply, createCaptCluster, createWorkspaceTemplate } from '../support/fixtures.js';

const WORKSPACE_TEMPLATE = createWorkspaceTemplate('a', 'nodes');

/** Runs `check --base`, and returns the rule id of each finding. */
async function checkChange(baseObjects, newObjects) {
  return (await checkContent(newObjects, '--base', createTempFile(baseObjects))).rules;
}

test("evaluates the removal of a CAPTCluster with retainVpcOnDelete against the base revision's WorkspaceTemplate", async () => {
  const orphanPolicyTemplate = withNestedField(
    WORKSPACE_TEMPLATE,
    ['spec', 'template', 'spec', 'deletionPolicy'],
    'Orphan',
  );
  const captCluster = createCaptCluster('a', 'a', { retainVpcOnDelete: true });
  const checkRemoval = (baseTemplate) => checkChange([baseTemplate, captCluster], [orphanPolicyTemplate]);
  assert.ok((await checkRemoval(WORKSPACE_TEMPLATE)).includes('retained-vpc-delete'));
  assert.deepEqual(await checkRemoval(orphanPolicyTemplate), []);
});

test("reports a change of a CAPTCluster's workspaceTemplateApplyName, and a switch to existingVpcId", async () => {
  const createRevision = (spec) => [WORKSPACE_TEMPLATE, createCaptCluster('a', 'shop', spec)];
  const checkSpecChange = (spec) => checkChange(createRevision({}), createRevision(spec));
  assert.deepEqual(await checkSpecChange({ workspaceTemplateApplyName: 'net' }), ['apply-name-change']);
  assert.deepEqual(await checkSpecChange({ vpcTemplateRef: undefined, existingVpcId: 'vpc-1' }), [
    'unretained-vpc',
  ]);
});

test('does not count an undecodable CAPTCluster as the owner of a removed WorkspaceTemplateApply', async () => {
  const captCluster = createCaptCluster('a', 'shop');
  const baseObjects = [WORKSPACE_TEMPLATE, captCluster, createApply('a', 'shop-vpc')];
  const checkRemoval = (apiVersion) =>
    checkChange(baseObjects, [WORKSPACE_TEMPLATE, { ...captCluster, apiVersion }]);
  assert.deepEqual(await checkRemoval(captCluster.apiVersion), ['apply-in-use']);
  assert.deepEqual(await checkRemoval('infrastructure.cluster.x-k8s.io/v9'), ['invalid-object']);
});
