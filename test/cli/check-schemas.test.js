import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'js-yaml';
import { ALL_CAPT_KINDS } from '../../src/capt/kinds.ts';
import { loadCrd, getResourceByKind } from '../../testenv/crds.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { checkContent } from '../support/check.js';
import { createTempFile } from '../support/files.js';
import {
  createBareMachineTemplate,
  createReferrer,
  createVersionedMachineTemplate,
  getNodeFields,
  NODES_TEMPLATE,
  withParentTemplate,
} from '../support/fixtures.js';

const createWorkersForVersion = (captVersion, fields) =>
  createVersionedMachineTemplate(captVersion, undefined, 'workers', fields);
const loadCaptCrds = (captVersion) => ALL_CAPT_KINDS.flatMap(({ kind }) => loadCrd(kind, captVersion) ?? []);
const CLUSTER_TEMPLATE = createReferrer(
  getResourceByKind('CAPTClusterTemplate'),
  undefined,
  'class',
  { name: 'nodes' },
  '0.4',
);
const getFieldNames = ({ findings }) => findings.map(({ field }) => field.split('.').at(-1));

test("--crds takes precedence over the input's CRDs, and those over --capt", async () => {
  const input = [NODES_TEMPLATE, createWorkersForVersion('0.4')];
  const getCodeAndSchemas = async (...args) => {
    const { code, schemas } = await checkContent(...args);
    return [code, schemas];
  };
  assert.deepEqual(await getCodeAndSchemas(input), [0, 'CAPT 0.4 (best fit)']);
  assert.deepEqual(await getCodeAndSchemas(input, '--capt', '0.3'), [1, 'CAPT 0.3']);
  assert.deepEqual(await getCodeAndSchemas([...input, ...loadCaptCrds('0.4')], '--capt', '0.3'), [
    0,
    "the input's CRDs",
  ]);
  assert.equal(
    (
      await getCodeAndSchemas(
        [...input, ...loadCaptCrds('0.4')],
        '--crds',
        createTempFile(loadCaptCrds('0.3')),
      )
    )[0],
    1,
  );
  assert.match(
    assertExitCode(await runCli(['check', createTempFile(input), '--capt', '9']), 2).stderr,
    /0.3, 0.4, 0.5/,
  );
  assert.match(
    assertExitCode(await runCli(['check', createTempFile(input), '--crds', createTempFile(input)]), 2).stderr,
    /found no CAPT CRDs/,
  );
});

test('adds bundled CRDs to a partial set of CRDs, but not to a complete set', async () => {
  const partialResult = await checkContent([
    NODES_TEMPLATE,
    createWorkersForVersion('0.4'),
    CLUSTER_TEMPLATE,
    loadCrd('CaptMachineTemplate', '0.4'),
  ]);
  assert.deepEqual(
    [partialResult.code, partialResult.schemas],
    [0, "the input's CRDs and CAPT 0.4 (best fit)"],
  );
  const completeResult = await checkContent([NODES_TEMPLATE, CLUSTER_TEMPLATE, ...loadCaptCrds('0.3')]);
  assert.match(completeResult.findings[0].message, /CAPTClusterTemplate is not a kind in the input's CRDs/);
});

test('selects the correct CAPT version despite incomplete child templates or an invalid field', async () => {
  const childTemplates = ['a', 'b', 'c'].map((name) =>
    createBareMachineTemplate(undefined, name, {}, withParentTemplate('workers')),
  );
  assert.deepEqual(
    (await checkContent([NODES_TEMPLATE, createWorkersForVersion('0.4'), ...childTemplates])).findings,
    [],
  );
  assert.deepEqual(
    getFieldNames(await checkContent([NODES_TEMPLATE, createWorkersForVersion('0.3', { tags: { a: 'b' } })])),
    ['tags'],
  );
  assert.deepEqual(
    getFieldNames(await checkContent([NODES_TEMPLATE, createWorkersForVersion('0.4', { scaling: {} })])),
    ['scaling'],
  );
});

test('omits Terraform from the schema errors of a WorkspaceTemplate, and suggests a field for a typo', async () => {
  const invalidTemplate = {
    ...NODES_TEMPLATE,
    spec: { template: { spec: { forProvider: 'hunter2', deletionPolcy: 'Orphan' } } },
  };
  const { findings } = await checkContent([invalidTemplate]);
  assert.deepEqual(
    findings.map(({ message, remedy }) => `${message}; ${remedy}`),
    ['unknown field; did you mean "deletionPolicy"?', 'a string is not of type object; correct the value'],
  );
});

test('--base reports the migration of a template to a later CAPT version as a spec change', async () => {
  const report = await checkContent(
    [NODES_TEMPLATE, createWorkersForVersion('0.4')],
    '--base',
    createTempFile([NODES_TEMPLATE, createWorkersForVersion('0.3', { instanceType: 't3.medium' })]),
  );
  assert.deepEqual(
    [new Set(report.rules), getFieldNames(report)],
    [new Set(['immutable-spec']), ['name', 'namespace']],
  );
});

test('next -f migrates a template to a later CAPT version, and drops an unknown field only with --unset', async () => {
  const runNext = (...args) =>
    runCli([
      'next',
      'workers',
      '-f',
      createTempFile([NODES_TEMPLATE, createWorkersForVersion('0.3')]),
      '--capt',
      '0.4',
      ...args,
    ]);
  const setFlags = ['instanceType=m5.large', 'nodeGroupRef.name=1', 'nodeGroupRef.namespace=a'].flatMap(
    (assignment) => ['--set', assignment],
  );
  assert.match(assertExitCode(await runNext(...setFlags), 1).stderr, /nodeType: unknown field/);
  const { stdout } = assertExitCode(await runNext(...setFlags, '--unset', 'nodeType'), 0);
  assert.deepEqual(getNodeFields(load(stdout)).nodeGroupRef, { name: '1', namespace: 'a' });
});
