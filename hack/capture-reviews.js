// Records the AdmissionReview of each client's CREATE into test/reviews/. Requires Helm and Go.
// Velero, Argo CD and clusterctl are simulated by requests with their User-Agent and tracking metadata.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { issueCertificate } from '../src/certificates/issue.ts';
import { buildWebhookConfigurations } from '../src/registration/configurations.ts';
import { startControlPlane } from '../test/support/api.js';
import * as clients from '../test/support/clients.js';
import { createMachineTemplate } from '../test/support/fixtures.js';
import { REPOSITORY_ROOT, waitUntil } from '../testenv/processes.js';

await clients.buildFluxDriver();
const controlPlane = await startControlPlane();
const { cert, key } = await issueCertificate({
  now: Date.now(),
  notAfter: Date.now() + 3_600_000,
  hosts: ['127.0.0.1'],
});
const reviews = [];
const recordingServer = createServer({ cert, key }, (request, response) => {
  void json(request).then((review) => {
    reviews.push(review);
    response.end(
      JSON.stringify({ ...review, request: undefined, response: { uid: review.request.uid, allowed: true } }),
    );
  });
});
await once(recordingServer.listen(0, '127.0.0.1'), 'listening');
const url = `https://127.0.0.1:${recordingServer.address().port}`;
const [, validatingConfiguration] = buildWebhookConfigurations(() => ({ url, caBundle: btoa(cert) }));
await controlPlane.apply(validatingConfiguration);
await waitUntil('the first AdmissionReview', async () => {
  await controlPlane.tryCreate(createMachineTemplate('default', 'a'), { query: '?dryRun=All' });
  return reviews.length > 0;
});

const helmMajorVersion = (await clients.runHelm(controlPlane, 'default', 'version', '--short')).stdout[1];
await controlPlane.apply(createMachineTemplate('default', 'source'));
const sourceObject = await controlPlane.get(createMachineTemplate('default', 'source'));
const CREATE_FUNCTIONS_BY_CLIENT = {
  'kubectl-apply': (object) => controlPlane.apply(object),
  'kubectl-server-side': (object) => controlPlane.kubectl(['apply', '--server-side', '-f', '-'], object),
  'kubectl-diff': (object) => controlPlane.kubectl(['diff', '-f', '-'], object),
  [`helm-${helmMajorVersion}`]: (object) =>
    clients.runHelm(controlPlane, object.metadata.namespace, 'install', 'app', clients.createChart([object])),
  flux: (object) => clients.reconcileWithFlux(controlPlane, [object]),
  'argo-cd-imitated': (object) => clients.createAsArgoCd(controlPlane, clients.withArgoTrackingId(object)),
  'velero-imitated': ({ metadata }) =>
    clients.restoreWithVelero(controlPlane, sourceObject, metadata.namespace),
  'clusterctl-imitated': ({ metadata }) =>
    clients.moveWithClusterctl(controlPlane, sourceObject, metadata.namespace),
};

const outputDirectory = join(REPOSITORY_ROOT, 'test/reviews');
mkdirSync(outputDirectory, { recursive: true });
for (const [clientName, createObject] of Object.entries(CREATE_FUNCTIONS_BY_CLIENT)) {
  reviews.length = 0;
  await createObject(createMachineTemplate(await controlPlane.createNamespace([]), 'workers'));
  for (const review of reviews) {
    writeFileSync(
      join(outputDirectory, `${clientName}${review.request.dryRun ? '-dry-run' : ''}.json`),
      `${JSON.stringify(review)}\n`,
    );
  }
}
recordingServer.close().closeAllConnections();
await controlPlane.stop();
