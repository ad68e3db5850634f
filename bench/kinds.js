// Sections for the kinds other than CaptMachineTemplate.
import assert from 'node:assert/strict';
import { getWebhookPath, WEBHOOKS } from '../src/webhooks/definitions.ts';
import {
  createApply,
  createCaptCluster,
  createCaptControlPlane,
  createCaptMachine,
  createWorkspaceTemplate,
  withWaitForWorkspaces,
} from '../test/support/fixtures.js';
import { createAdmissionReview } from '../test/support/requests.js';
import { createArray, createRecord, createRequestBody, createTerraformModule } from './fixtures.js';
import { measureThroughputs, sendLoad } from './load.js';
import { ALLOWED_CREATE, BODY_COUNT, createScenario } from './scenarios.js';
import { CHART_SERVER, startServer, waitForCacheSync } from './servers.js';
import { getMedian, measureDurationMs } from './statistics.js';
import { formatPercentage, printRow, printTableHeader } from './table.js';
import { createClusterTemplates, createImpliedTemplates, createValidTemplate } from './templates.js';

const NAMESPACE = 'kinds';
const VARIABLE_DECLARATIONS = 'variable "cluster_name" { default = "" }\nvariable "tags" { default = {} }\n';
/** Number of `createTerraformModule` results that add up to each size. */
const CHUNK_COUNTS_BY_MODULE_SIZE = { '4 KB': 1, '40 KB': 11, '240 KB': 64 };

const getValidatePath = (kind) =>
  getWebhookPath(WEBHOOKS.find(({ action, resource }) => action === 'validate' && resource.kind === kind));

const isAllowedWithoutWarnings = ({ allowed, warnings }) => allowed && !warnings;

const createKindScenario = (createObject) =>
  createScenario(getValidatePath(createObject(0).kind), isAllowedWithoutWarnings, (index) =>
    createRequestBody(createObject(index)),
  );

const createTemplateRef = (namePrefix, index) => ({ name: `${namePrefix}-${index}`, namespace: NAMESPACE });

const createAddonApply = (index, variableCount, extraFields) =>
  createApply(NAMESPACE, `a-${index}`, {
    templateRef: createTemplateRef('addon', index),
    variables: createRecord(variableCount, (variableIndex) => [`v${variableIndex}`, String(variableIndex)]),
    ...extraFields,
  });

const KIND_SCENARIOS = {
  'WorkspaceTemplateApply, 3 variables': createKindScenario((index) => createAddonApply(index, 3)),
  'WorkspaceTemplateApply, 5 dependencies': createKindScenario((index) => {
    const workspaceNames = createArray(5, (workspaceIndex) => `w-${index}-${workspaceIndex}`);
    return createAddonApply(index, 3, withWaitForWorkspaces(...workspaceNames));
  }),
  CAPTCluster: createKindScenario((index) =>
    createCaptCluster(NAMESPACE, `c-${index}`, { vpcTemplateRef: createTemplateRef('vpc', index) }),
  ),
  CAPTControlPlane: createKindScenario((index) =>
    createCaptControlPlane(NAMESPACE, `c-${index}`, {
      workspaceTemplateRef: createTemplateRef('eks', index),
    }),
  ),
  CaptMachine: createKindScenario((index) =>
    createCaptMachine(NAMESPACE, `m-${index}`, { workspaceTemplateRef: createTemplateRef('node', index) }),
  ),
  'WorkspaceTemplate, cached module': createKindScenario((index) =>
    createValidTemplate(NAMESPACE, `new-${index}`, ['v0']),
  ),
  'WorkspaceTemplateApply, 1,000 variables': createKindScenario((index) => createAddonApply(index, 1000)),
};

async function countApiReads(server) {
  const samples = (await server.scrapeMetrics()).matchAll(/^capt_webhook_live_reads_total\S* (\d+)/gm);
  return samples.reduce((sum, [, sampleValue]) => sum + Number(sampleValue), 0);
}

export async function benchmarkKinds(controlPlane) {
  await controlPlane.request('POST', '/api/v1/namespaces', { metadata: { name: NAMESPACE } });
  await controlPlane.apply([
    ...createImpliedTemplates(NAMESPACE),
    ...createArray(BODY_COUNT, (index) => createClusterTemplates(NAMESPACE, `-${index}`)).flat(),
  ]);
  const server = await startServer(CHART_SERVER, controlPlane);
  await waitForCacheSync(server);
  printTableHeader(
    'Valid creates on one core',
    'Requests per second',
    'Relative to CaptMachineTemplate',
    'API reads in the first 1,000',
  );
  for (const [scenarioName, scenario] of Object.entries(KIND_SCENARIOS)) {
    const initialReadCount = await countApiReads(server);
    await sendLoad(server, scenario, { requestCount: 1000 });
    const readCount = (await countApiReads(server)) - initialReadCount;
    const targets = [
      { server, scenario },
      { server, scenario: ALLOWED_CREATE },
    ];
    const [kindRate, machineTemplateRate] = await measureThroughputs(targets, {
      roundCount: 3,
      roundSeconds: 1,
    });
    printRow(scenarioName, kindRate, formatPercentage(kindRate, machineTemplateRate), String(readCount));
  }
  await server.stop();
}

/** Measures the admission of WorkspaceTemplates with uncached modules, which require the Terraform parser. */
export async function benchmarkParser(controlPlane) {
  printTableHeader('Parser process', 'Cold, ms', 'Warm, ms', 'Private memory, MiB');
  let nextSeed = 0;
  for (const [moduleSize, chunkCount] of Object.entries(CHUNK_COUNTS_BY_MODULE_SIZE)) {
    const coldDurationsMs = [];
    const warmDurationsMs = [];
    const memorySizesMiB = [];
    for (let round = 0; round < 3; round++) {
      const server = await startServer(CHART_SERVER, controlPlane);
      await waitForCacheSync(server);
      const path = await server.resolvePath(getValidatePath('WorkspaceTemplate'));
      const validateNewModule = async () => {
        const chunks = createArray(chunkCount, () => createTerraformModule(nextSeed++));
        const template = createWorkspaceTemplate(
          'default',
          'new',
          {},
          VARIABLE_DECLARATIONS + chunks.join(''),
        );
        const { body } = await server.post(path, createAdmissionReview(template));
        assert.ok(isAllowedWithoutWarnings(body.response), JSON.stringify(body.response));
      };
      coldDurationsMs.push(await measureDurationMs(validateNewModule));
      for (let warmRun = 0; warmRun < 5; warmRun++)
        warmDurationsMs.push(await measureDurationMs(validateNewModule));
      memorySizesMiB.push(server.getParserMemoryMiB());
      await server.stop();
    }
    printRow(`${moduleSize} module`, ...[coldDurationsMs, warmDurationsMs, memorySizesMiB].map(getMedian));
  }
}
