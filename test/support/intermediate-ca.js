import selfsigned from 'selfsigned';
import { issueCertificate } from '../../src/certificates/issue.ts';

/** Returns a serving key pair for `hosts`, with the certificates of its intermediate CA and root CA. */
export async function issueWithIntermediateCa(hosts) {
  const validity = { now: Date.now(), notAfter: Date.now() + 86_400_000 };
  const rootCa = await issueCertificate(validity);
  const intermediateCa = await selfsigned.generate([{ name: 'commonName', value: 'intermediate' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca: rootCa,
    extensions: [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ],
  });
  const intermediateCert = `${intermediateCa.cert}\n`;
  const { cert, key } = await issueCertificate({
    ...validity,
    hosts,
    issuer: { cert: intermediateCert, key: intermediateCa.private },
  });
  return { cert: cert + intermediateCert, key, intermediateCert, rootCert: rootCa.cert };
}
