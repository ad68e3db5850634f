// Differential tests of `readManifests` against Flux's kustomize, sourceignore and envsubst libraries.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { readManifests } from '../../src/gitops/read-manifests.ts';
import { createScratchDirectory, runOrThrow, runProcess } from '../../testenv/processes.js';
import { createTempDirectory, createTempFile } from '../support/files.js';
import { createWorkersTemplate, createWorkspaceTemplate, NODES_TEMPLATE } from '../support/fixtures.js';
import { createConfigMap, createFieldPatch, createFluxKustomization } from '../support/gitops.js';

const DRIVER_PATH = join(createScratchDirectory(), 'flux-build');
await runOrThrow('go', ['build', '-o', DRIVER_PATH, './build'], { cwd: join(import.meta.dirname, 'flux') });

/** Replaces an object whose substitution fails, or the whole output of a build that fails. */
const FAILED = 'failed';

const sortByName = (entries) => entries.toSorted(([left], [right]) => (left < right ? -1 : 1));
const removeNulls = (object) => JSON.parse(JSON.stringify(object, (_, value) => value ?? undefined));

async function buildWithFlux(files, fluxObjects) {
  const flags = [`-root=${createTempDirectory(files)}`, `-objects=${createTempFile(fluxObjects)}`];
  const { code, stdout } = await runProcess(DRIVER_PATH, flags);
  if (code !== 0) return FAILED;
  const entries = JSON.parse(stdout)
    .filter(({ object }) => !object || object.apiVersion === NODES_TEMPLATE.apiVersion)
    .map(({ name, object }) => [
      name,
      object ? removeNulls({ ...object, metadata: { namespace: 'default', ...object.metadata } }) : FAILED,
    ]);
  return sortByName(entries);
}

async function buildWithReadManifests(files, fluxObjects) {
  const directory = createTempDirectory({ ...files, 'sync.yaml': fluxObjects });
  const { manifests, errors } = await readManifests([directory], {
    namespace: 'default',
    isNamespaceEnforced: false,
  });
  if (errors.length > 0) return FAILED;
  const entries = manifests
    .filter(({ gitOpsResource }) => gitOpsResource)
    .map(({ object, substitution }) => [
      object.metadata.name,
      substitution?.invalidPaths.length ? FAILED : removeNulls(object),
    ]);
  return sortByName(entries);
}

/** Builds a Kustomization of `app/` with both implementations. Each output lists `[name, object]` per CAPT object. */
async function buildKustomization(files, spec, configMaps = []) {
  const fluxObjects = [createFluxKustomization('app', './app', spec), ...configMaps];
  return {
    expectedOutput: await buildWithFlux(files, fluxObjects),
    actualOutput: await buildWithReadManifests(files, fluxObjects),
  };
}

const createTemplateFile = (name) => [createWorkspaceTemplate(undefined, name)];
const REPOSITORY_FILES = {
  'app/a.yaml': [NODES_TEMPLATE, createWorkersTemplate({ instanceType: '${size}' })],
  'app/b.json': JSON.stringify(createWorkspaceTemplate(undefined, 'json')),
  'app/.hidden/c.yml': createTemplateFile('hidden'),
  'app/web.yaml': [createConfigMap('web', {})],
  'app/deep/er/d.yaml': [createWorkspaceTemplate('own', 'deep')],
  'app/overlay/kustomization.yaml':
    'namespace: inner\nnamePrefix: in-\nresources: [e.yaml, ../../shared/f.yaml]',
  'app/overlay/e.yaml': createTemplateFile('listed'),
  'app/overlay/unlisted.yaml': createTemplateFile('unlisted'),
  'shared/f.yaml': createTemplateFile('shared'),
  'extra/kustomization.yaml':
    'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [g.yaml]',
  'extra/g.yaml': createTemplateFile('extra'),
};
const KUSTOMIZATION_FILE = {
  'app/kustomization.yaml': JSON.stringify({
    namespace: 'written',
    namePrefix: 'written-',
    resources: ['a.yaml', 'web.yaml', 'overlay'],
    patches: [createFieldPatch('labels', { from: 'file' })],
  }),
};

test('builds the same objects as Flux for any combination of Kustomization fields', async () => {
  const configMap = createConfigMap('vars', { size: 'm5.\nlarge' });
  const specArbitrary = fc.record(
    {
      targetNamespace: fc.constant('fleet'),
      namePrefix: fc.constant('pre-'),
      nameSuffix: fc.constant('-post'),
      components: fc.constantFrom(['../extra'], ['../extra', '../absent']),
      ignoreMissingComponents: fc.constant(true),
      patches: fc.constant([createFieldPatch('labels', { from: 'flux' })]),
      postBuild: fc.constantFrom(
        {},
        { substitute: { other: 'a' } },
        { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] },
        { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }], substitute: { size: 'c5.large' } },
      ),
    },
    { requiredKeys: [] },
  );
  let successCount = 0;
  const property = fc.asyncProperty(specArbitrary, fc.boolean(), async (spec, hasKustomizationFile) => {
    const files = { ...REPOSITORY_FILES, ...(hasKustomizationFile && KUSTOMIZATION_FILE) };
    const { actualOutput, expectedOutput } = await buildKustomization(files, spec, [configMap]);
    if (expectedOutput !== FAILED) successCount++;
    assert.deepEqual(actualOutput, expectedOutput);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  assert.ok(successCount >= 40, `only ${successCount} Flux builds succeeded`);
});

test('excludes the same files as Flux for any .sourceignore patterns', async () => {
  const patterns = [
    '/app/*',
    'deep/',
    'er',
    '*.yml',
    '/app/a.yaml',
    '**/er/*.yaml',
    'overlay/',
    'kustomization.yaml',
    'f.yaml',
    '/deep',
    '# a.yaml',
  ];
  const ignoreFileArbitrary = fc
    .array(fc.tuple(fc.constantFrom('', '', '!'), fc.constantFrom(...patterns)), { maxLength: 4 })
    .map((lines) => lines.map((line) => line.join('')).join('\n'));
  const property = fc.asyncProperty(
    ignoreFileArbitrary,
    ignoreFileArbitrary,
    async (rootPatterns, nestedPatterns) => {
      const files = {
        ...REPOSITORY_FILES,
        '.sourceignore': rootPatterns,
        'app/.sourceignore': nestedPatterns,
      };
      const { actualOutput, expectedOutput } = await buildKustomization(files, {});
      assert.deepEqual(actualOutput, expectedOutput);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test('substitutes the same values as Flux in postBuild, and fails on the same inputs', async () => {
  const substitute = {
    word: 'Ab/c.d-Ab',
    number: '5',
    yes: 'yes',
    empty: '',
    pair: 'a: b',
    list: '[a]',
    quote: "it's",
  };
  const operators = [
    '',
    '',
    '',
    ':=x',
    ':-x y',
    ':+x',
    ':?x',
    '=x',
    '-x',
    ':=',
    ':=${word}',
    '^',
    '^^',
    ',',
    ',,',
    ':1',
    ':1:2',
    ':20',
    '/Ab/x',
    '//Ab/x',
    '/#Ab/x',
    '/%Ab/x',
    '/Ab/',
    '/Ab',
    '#A',
    '#*b',
    '##*b',
    '%b',
    '%-*',
    '%%/*',
    '.a',
    '[0]',
    ' ',
  ];
  const expressionArbitrary = fc
    .tuple(fc.constantFrom(...Object.keys(substitute), 'unset'), fc.constantFrom(...operators))
    .map(([name, operator]) => `\${${name}${operator}}`);
  const fragmentArbitrary = fc.oneof(
    { weight: 4, arbitrary: expressionArbitrary },
    fc.constantFrom('$', '$$', '$${word}', '$word', '${#word}', '${}', 'a', '-', ' ', '\n', '"', 'b: '),
  );
  const inputTexts = await fc.sample(
    fc.array(fragmentArbitrary, { minLength: 1, maxLength: 3 }).map((fragments) => fragments.join('')),
    { seed: 1, numRuns: 600 },
  );
  const templates = inputTexts.map((text, index) =>
    createWorkspaceTemplate(undefined, `t${index}`, {}, text),
  );
  const optOutMetadata = { labels: { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' } };
  const exemptTemplate = createWorkspaceTemplate(undefined, 'exempt', optOutMetadata, '${a.b}');
  const { actualOutput, expectedOutput } = await buildKustomization(
    { 'app/all.yaml': [...templates, exemptTemplate] },
    { postBuild: { substitute } },
  );

  const formatResult = ([name, object]) => {
    const module = object === FAILED ? 'FAILED' : (object.spec?.template.spec.forProvider.module ?? null);
    return JSON.stringify([inputTexts[name.slice(1)], module]);
  };
  assert.equal(expectedOutput.length, inputTexts.length + 1);
  const actualResults = new Set(actualOutput.map(formatResult));
  const expectedResults = new Set(expectedOutput.map(formatResult));
  assert.deepEqual([...actualResults.symmetricDifference(expectedResults)], []);
});
