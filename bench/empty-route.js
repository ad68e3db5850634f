// Upper bound on Fastify's throughput: a route that parses the AdmissionReview and allows every request.
// Responses are batched per event loop iteration, as in the real server.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import Fastify from 'fastify';
import { waitForImmediate } from '../src/util/async.ts';

const { values: flags } = parseArgs({ strict: false });
const readCertificateFile = (fileName) => readFileSync(join(flags['webhook-cert-dir'], fileName));

await Fastify({
  https: { cert: readCertificateFile('tls.crt'), key: readCertificateFile('tls.key') },
  onProtoPoisoning: 'ignore',
  onConstructorPoisoning: 'ignore',
})
  .post('/*', ({ body }, reply) => {
    void waitForImmediate().then(() => reply.send({ response: { uid: body.request.uid, allowed: true } }));
  })
  .listen({ host: flags['webhook-host'], port: Number(flags['webhook-port']) });
