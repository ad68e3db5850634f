import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readManifests } from '../../../../src/gitops/read-manifests.ts';
import { createTempDirectory } from '../../../support/files.js';
import {
  createApply,
  createTemplateWithVariable,
  createWorkersTemplate,
  createWorkspaceTemplate,
  getNodeFields,
  NODES_TEMPLATE,
  withTemplateRef,
} from '../../../support/fixtures.js';
import {
  createConfigMap,
  createFluxKustomization,
  readCheckInput,
  summarizeCheckInput,
} from '../../../support/gitops.js';

const REGION_POST_BUILD = { substitute: { region: 'eu-west-1' } };
const OBJECTS_WITH_VARIABLE = [NODES_TEMPLATE, createWorkersTemplate({ instanceType: '${size}' })];

const createConfigMapPostBuild = (name) => ({ substituteFrom: [{ kind: 'ConfigMap', name }] });
const createFiles = (objects, postBuild, siblingObjects = []) => ({
  'pools/all.yaml': objects,
  'sync.yaml': [createFluxKustomization('pools', './pools', { postBuild }), ...siblingObjects],
});

test("substitutes from each cluster's plain or generated ConfigMap, and not from another cluster's", async () => {
  const kustomization = createFluxKustomization('pools', './pools', {
    postBuild: createConfigMapPostBuild('vars'),
  });
  const { objects, unknownValues, findingSummaries } = await readCheckInput({
    'pools/all.yaml': OBJECTS_WITH_VARIABLE,
    'clusters/dev/sync.yaml': [kustomization],
    'clusters/dev/vars.yaml': [createConfigMap('vars', { size: 't3.small' })],
    'clusters/new/sync.yaml': [kustomization],
    'clusters/prod/sync.yaml': [kustomization, createFluxKustomization('vars', './settings')],
    'settings/kustomization.yaml':
      'namespace: flux-system\nconfigMapGenerator: [{name: vars, literals: [size=m5.large], options: {disableNameSuffixHash: true}}]',
  });
  const instanceTypes = objects
    .flatMap((object) => getNodeFields(object).instanceType ?? [])
    .map((instanceType) => unknownValues.restoreVariables(instanceType));
  assert.deepEqual(instanceTypes, ['t3.small', '${size}', 'm5.large']);
  assert.deepEqual(findingSummaries, ['pools/all.yaml warning unrendered-variable']);
});

test('parses a substituted value as a number, and validates it', async () => {
  const scaling = { minSize: 2, desiredSize: 2, maxSize: '${max_size:=3}' };
  const objects = [NODES_TEMPLATE, createWorkersTemplate({ scaling })];
  assert.deepEqual(await summarizeCheckInput(createFiles(objects, REGION_POST_BUILD)), []);
  assert.deepEqual(await summarizeCheckInput(createFiles(objects, { substitute: { max_size: '1' } })), [
    'pools/all.yaml error scaling-order',
  ]);
});

test('reports emptied-variable only for a CAPT template variable that Flux would substitute', async () => {
  const apply = createApply(undefined, 'a', { variables: { bucket: 'logs' } });
  const checkValue = (value, postBuild = REGION_POST_BUILD, annotations = {}) => {
    const template = {
      ...createTemplateWithVariable(undefined, 'nodes', value),
      metadata: { name: 'nodes', annotations },
    };
    return summarizeCheckInput(createFiles([template, apply], postBuild));
  };
  const optOutAnnotations = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
  const externalPostBuild = createConfigMapPostBuild('external');

  assert.deepEqual(await checkValue('${bucket}-a'), ['pools/all.yaml warning emptied-variable']);
  assert.deepEqual(await checkValue('$${bucket}-${region}'), []);
  assert.deepEqual(await checkValue('${bucket}', REGION_POST_BUILD, optOutAnnotations), []);
  assert.deepEqual(await checkValue('${bucket}', {}), []);
  assert.deepEqual(await checkValue('${region}', externalPostBuild), [
    'pools/all.yaml warning unrendered-variable',
  ]);
  assert.ok(
    (await checkValue('${bucket}', externalPostBuild)).includes('pools/all.yaml warning emptied-variable'),
  );
});

test("does not substitute or retain a Secret's value", async () => {
  const secret = { ...createConfigMap('vars'), kind: 'Secret', stringData: { size: 'hunter2' } };
  const postBuild = { substituteFrom: [{ kind: 'Secret', name: 'vars' }] };
  const directory = createTempDirectory(createFiles(OBJECTS_WITH_VARIABLE, postBuild, [secret]));
  const { findingSummaries, objects } = await readCheckInput(directory);
  const { contextObjects } = await readManifests([directory], {
    namespace: 'default',
    isNamespaceEnforced: false,
  });
  assert.deepEqual(findingSummaries, ['pools/all.yaml warning unrendered-variable']);
  assert.doesNotMatch(JSON.stringify([objects, contextObjects]), /hunter2/);
});

test('downgrades missing-reference to a warning if a name with an unknown variable may match', async () => {
  const template = createWorkspaceTemplate(undefined, '${cluster}-nodes');
  const findingSummaries = await summarizeCheckInput({
    ...createFiles([template], createConfigMapPostBuild('external')),
    'apps/a.yaml': [createWorkersTemplate(withTemplateRef('prod-nodes'))],
  });
  assert.deepEqual(findingSummaries, [
    'apps/a.yaml warning missing-reference',
    'pools/all.yaml warning unrendered-variable',
  ]);
});
