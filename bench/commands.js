// Sections for the CLI commands, and for scaling with the number of objects.
import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { runOrThrow } from '../testenv/processes.js';
import { runCli } from '../testenv/webhook.js';
import { assertExitCode, assertStatus } from '../test/support/api.js';
import { createTempDirectory, createTempFile, toYaml } from '../test/support/files.js';
import { createMachineTemplate, createWorkspaceTemplate, withTemplateRef } from '../test/support/fixtures.js';
import { createConfigMap, createFieldPatch, createFluxKustomization } from '../test/support/gitops.js';
import { createAdmissionReview, getCollectionPath, VALIDATE_PATH } from '../test/support/requests.js';
import { createArray, createNodeFields, createRecord, storeObjects, withLastApplied } from './fixtures.js';
import { CHART_SERVER, startServer } from './servers.js';
import { measureMedianDurationMs } from './statistics.js';
import { formatRatio, printRow, printTableHeader } from './table.js';

const READ_ALL_FILES_SCRIPT = `for (const file of fs.readdirSync('.', { recursive: true })) if (file.endsWith('.yaml')) fs.readFileSync(file, 'utf8');`;

const createPoolTemplate = (namespace, index) =>
  createMachineTemplate(namespace, `pool-${index}`, {
    ...createNodeFields(index),
    ...withTemplateRef('nodes'),
  });

/** Returns the WorkspaceTemplate `nodes`, followed by `poolCount` CaptMachineTemplates that refer to it. */
const createPoolObjects = (namespace, poolCount, firstIndex = 0) => [
  createWorkspaceTemplate(namespace, 'nodes'),
  ...createArray(poolCount, (offset) => createPoolTemplate(namespace, firstIndex + offset)),
];

async function runCheck(args, expectedOutput, cwd) {
  assert.match((await runCli(['check', ...args], { cwd })).stdout, expectedOutput);
}

export async function benchmarkCheck() {
  const layoutsByTitle = {
    'one file': { writeManifests: (objects) => createTempFile(objects) },
    'one file per object': {
      writeManifests: (objects) =>
        createTempDirectory(createRecord(objects.length, (index) => [`${index}.yaml`, [objects[index]]])),
    },
    // Without the WorkspaceTemplate, every CaptMachineTemplate has a missing reference.
    'one List, all denied': {
      writeManifests: (objects) =>
        createTempFile([{ apiVersion: 'v1', kind: 'List', items: objects.slice(1) }]),
      isDenied: true,
    },
  };
  printTableHeader('`check`, ms', '1 template', '1,000', '10,000', '10,000 over 1,000');
  for (const [title, { writeManifests, isDenied }] of Object.entries(layoutsByTitle)) {
    const durationsMs = [];
    for (const poolCount of [1, 1000, 10_000]) {
      const path = writeManifests(createPoolObjects('a', poolCount));
      const expectedOutput = new RegExp(`: ${isDenied ? poolCount : 0} errors?, 0 warnings\n$`);
      durationsMs.push(await measureMedianDurationMs(() => runCheck([path], expectedOutput)));
    }
    printRow(title, ...durationsMs, formatRatio(durationsMs[2], durationsMs[1]));
  }
}

/** Compares `check` on a repository with few CAPT manifests to a Node process that only reads every file. */
export async function benchmarkRepository() {
  const createFileContent = (index) =>
    index % 100 === 0
      ? createPoolObjects('a', 10, index)
      : toYaml({
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: `c${index}` },
          data: createNodeFields(index, { labelCount: 40 }),
        });
  const cwd = createTempDirectory(
    createRecord(5000, (index) => [`apps/${Math.floor(index / 10)}/${index}.yaml`, createFileContent(index)]),
  );
  const readMs = await measureMedianDurationMs(
    () => runOrThrow(process.execPath, ['-e', READ_ALL_FILES_SCRIPT], { cwd }),
    5,
  );
  printTableHeader('5,000 files, 50 with CAPT objects, ms', '`check`', 'Reading the files', 'Ratio');
  for (const args of [['.'], ['.', '--base', '.']]) {
    const checkMs = await measureMedianDurationMs(() => runCheck(args, /^550 objects/, cwd), 5);
    printRow(`\`check ${args.join(' ')}\``, checkMs, readMs, formatRatio(checkMs, readMs));
  }
}

const createTeamObjects = (index) => createPoolObjects(undefined, 1, index);

const createKustomizationFiles = (index, spec) => ({
  [`clusters/main/${index}.yaml`]: [
    createFluxKustomization(`team-${index}`, `./teams/${index}`, {
      targetNamespace: `team-${index}`,
      ...spec,
    }),
  ],
});

const createPlainTeamFiles = (index, spec) => ({
  ...createKustomizationFiles(index, spec),
  [`teams/${index}/a.yaml`]: createTeamObjects(index),
});

const createOverlayTeamFiles = (index, objects = createTeamObjects(index)) => ({
  ...createKustomizationFiles(index),
  [`teams/${index}/kustomization.yaml`]: 'resources: [a.yaml]',
  [`teams/${index}/a.yaml`]: objects,
});

const checkDirectory = (cwd) => runCheck(['.'], /: 0 errors, 0 warnings\n$/, cwd);

/** Runs kustomize on every team's overlay, with the same concurrency as `check`. */
const buildOverlays = (cwd, teamCount) =>
  pLimit(availableParallelism()).map(
    createArray(teamCount, (index) => `teams/${index}`),
    (overlayPath) => runOrThrow('kubectl', ['kustomize', overlayPath], { cwd }),
  );

/** Prints the duration of `runOperation` for each of two `sizes`. A directory has `size` results of `createFiles`. */
async function printScalingRow(title, sizes, createFiles, runOperation = checkDirectory) {
  const durationsMs = [];
  for (const size of sizes) {
    const cwd = createTempDirectory(Object.assign({}, ...createArray(size, createFiles)));
    durationsMs.push(await measureMedianDurationMs(() => runOperation(cwd, size)));
  }
  printRow(title, ...durationsMs, formatRatio(durationsMs[1], durationsMs[0]));
}

/** Measures `check` on Flux Kustomizations that each apply one team's directory to one namespace. */
export async function benchmarkGitOps() {
  const teamCounts = [50, 500];
  printTableHeader('`check` of Flux Kustomizations, ms', '50', '500', '500 over 50');
  await printScalingRow('plain directories', teamCounts, createPlainTeamFiles);
  await printScalingRow('plain directories, one cluster each', teamCounts, (index) =>
    createPlainTeamFiles(index, { kubeConfig: { secretRef: { name: `edge-${index}` } } }),
  );
  await printScalingRow('overlays', teamCounts, createOverlayTeamFiles);
  await printScalingRow('overlays without CAPT objects', teamCounts, (index) =>
    createOverlayTeamFiles(index, index === 0 ? createTeamObjects(index) : [createConfigMap('a', {})]),
  );
  await printScalingRow(
    'kustomize alone, on the overlays',
    teamCounts,
    createOverlayTeamFiles,
    buildOverlays,
  );

  printTableHeader('One patched Flux directory with unrelated files, ms', '500', '5,000', '5,000 over 500');
  await printScalingRow('`check .`', [500, 5000], (index) => ({
    ...(index === 0 && createPlainTeamFiles(0, { patches: [createFieldPatch('instanceType', 'm5.large')] })),
    [`teams/0/${index % 100}/${index}.yaml`]: [createConfigMap(`c${index}`, createNodeFields(index))],
  }));
}

/** Measures the worst case for deletion protection: all CaptMachineTemplates are in one namespace. */
export async function benchmarkGrowth(controlPlane) {
  const namespace = await controlPlane.createNamespace(['nodes', 'spare']);
  const server = await startServer(CHART_SERVER, controlPlane);
  let deletePath;
  const validateDelete = async (templateName, { isAllowed }) => {
    const review = createAdmissionReview(null, createWorkspaceTemplate(namespace, templateName));
    const { allowed, warnings } = (await server.post(deletePath, review)).body.response;
    assert.deepEqual({ allowed, warnings }, { allowed: isAllowed, warnings: undefined });
  };
  const listFirstPage = async () => {
    const collectionPath = getCollectionPath(createPoolTemplate(namespace, 0));
    assertStatus(await controlPlane.request('GET', `${collectionPath}?limit=20`), 200);
  };
  const runCommand = async (...args) =>
    assertExitCode(await runCli([...args, '-n', namespace, '--kubeconfig', controlPlane.kubeconfig]), 0);
  const operations = [
    {
      title: 'DELETE admission, in use',
      roundCount: 101,
      run: () => validateDelete('nodes', { isAllowed: false }),
    },
    {
      title: 'DELETE admission, unused',
      roundCount: 101,
      run: () => validateDelete('spare', { isAllowed: true }),
    },
    { title: 'first page of a LIST alone', roundCount: 101, run: listFirstPage },
    { title: '`audit`', roundCount: 3, run: () => runCommand('audit') },
    { title: '`next`', roundCount: 3, run: () => runCommand('next', 'pool-0') },
  ];

  const durationsMsByTitle = new Map();
  let storedCount = 0;
  for (const poolCount of [10, 1000, 10_000]) {
    const newTemplates = createArray(poolCount - storedCount, (offset) =>
      withLastApplied(createPoolTemplate(namespace, storedCount + offset)),
    );
    await storeObjects(controlPlane, newTemplates);
    storedCount = poolCount;
    deletePath = await server.resolvePath(VALIDATE_PATH.replace('captmachinetemplate', 'workspacetemplate'));
    for (const { title, roundCount, run } of operations) {
      durationsMsByTitle.getOrInsert(title, []).push(await measureMedianDurationMs(run, roundCount));
    }
  }
  printTableHeader('CaptMachineTemplates in one namespace, ms', '10', '1,000', '10,000', '10,000 over 10');
  for (const [title, durationsMs] of durationsMsByTitle) {
    printRow(title, ...durationsMs, formatRatio(durationsMs[2], durationsMs[0]));
  }
  await server.stop();
}
