// Usage: npm run bench [-- SECTION...]. docs/performance.md describes the method.
import { cpus } from 'node:os';
import { runOrThrow } from '../testenv/processes.js';
import { findProgramDirectory } from '../testenv/tools.js';
import { startControlPlane } from '../test/support/api.js';
import { benchmarkClusters } from './clusters.js';
import { benchmarkCheck, benchmarkGitOps, benchmarkGrowth, benchmarkRepository } from './commands.js';
import { benchmarkCreateLatency, benchmarkFootprint, benchmarkSpeed } from './comparison.js';
import { benchmarkFeatures, benchmarkRelist, benchmarkSoak } from './features.js';
import { createArray, storeObjects } from './fixtures.js';
import { benchmarkKinds, benchmarkParser } from './kinds.js';
import { LOAD_CORE } from './load.js';
import { BODY_COUNT } from './scenarios.js';
import { buildBaseline, createInactiveConfigurations } from './servers.js';
import { createNodesTemplate } from './templates.js';

// `create` and `growth` leave thousands of CaptMachineTemplates, so they must follow the other sections that
// share the API server.
const SECTIONS = {
  footprint: (controlPlane) => benchmarkFootprint(controlPlane, '10,000 WorkspaceTemplates'),
  speed: benchmarkSpeed,
  features: benchmarkFeatures,
  kinds: benchmarkKinds,
  parser: benchmarkParser,
  relist: benchmarkRelist,
  soak: benchmarkSoak,
  check: benchmarkCheck,
  repository: benchmarkRepository,
  gitops: benchmarkGitOps,
  create: benchmarkCreateLatency,
  growth: benchmarkGrowth,
  clusters: benchmarkClusters,
};
const REQUIREMENTS_BY_PROGRAM = {
  go: 'Go',
  h2load: 'h2load (nghttp2-client on Debian)',
  taskset: 'Linux with taskset',
};

const sectionNames = Object.keys(SECTIONS);
const requestedSections = process.argv.length > 2 ? process.argv.slice(2) : sectionNames;
const usageErrors = [
  ...requestedSections
    .filter((sectionName) => !sectionNames.includes(sectionName))
    .map((sectionName) => `unknown section "${sectionName}"; expected one of ${sectionNames.join(', ')}`),
  ...Object.entries(REQUIREMENTS_BY_PROGRAM)
    .filter(([program]) => !findProgramDirectory(program))
    .map(([, requirement]) => `the benchmark requires ${requirement}`),
];
if (usageErrors.length > 0) {
  console.error(usageErrors.join('\n'));
  process.exit(2);
}

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node}. Building the baseline...`,
);
await buildBaseline();
// etcd, kube-apiserver and h2load inherit this CPU affinity, which reserves the other core for the server.
await runOrThrow('taskset', ['--all-tasks', '--pid', '--cpu-list', LOAD_CORE, String(process.pid)]);
const controlPlane = await startControlPlane();
await createInactiveConfigurations(controlPlane);

const storeNodesTemplates = (startIndex, endIndex) =>
  storeObjects(
    controlPlane,
    createArray(endIndex - startIndex, (offset) => createNodesTemplate('default', startIndex + offset)),
  );

await storeNodesTemplates(0, BODY_COUNT);
if (requestedSections.includes('footprint')) {
  await benchmarkFootprint(controlPlane, `${BODY_COUNT} WorkspaceTemplates`);
}
await storeNodesTemplates(BODY_COUNT, 10_000);
for (const [sectionName, runSection] of Object.entries(SECTIONS)) {
  if (requestedSections.includes(sectionName)) await runSection(controlPlane);
}
await controlPlane.stop();
