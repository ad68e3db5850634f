import { randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import type { KeyPair } from './x509.ts';

/** Subtracted from `notBefore` to tolerate clock skew on API servers. */
export const BACKDATE_MS = 3_600_000;

/** GeneralName tags (RFC 5280, section 4.2.1.6). */
const SAN_TYPES = { dnsName: 2, ipAddress: 7 } as const;

/** Times are in milliseconds since the Unix epoch. */
export interface CertificateRequest {
  now: number;
  notAfter: number;
  hosts?: string[];
  /** If `undefined`, the result is a self-signed CA certificate. */
  issuer?: KeyPair;
}

export async function issueCertificate({
  now,
  notAfter,
  hosts,
  issuer,
}: CertificateRequest): Promise<KeyPair> {
  // Imported lazily, because most processes never issue a certificate.
  const { default: selfsigned } = await import('selfsigned');
  // The bundle contains two CAs during a rotation, so each CA needs a unique common name.
  const commonName = issuer ? 'capt-webhook' : `capt-webhook CA ${randomBytes(4).toString('hex')}`;
  const altNames = hosts?.map((host) =>
    isIP(host) ? { type: SAN_TYPES.ipAddress, ip: host } : { type: SAN_TYPES.dnsName, value: host },
  );
  const generatedPems = await selfsigned.generate([{ name: 'commonName', value: commonName }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(now - BACKDATE_MS),
    notAfterDate: new Date(notAfter),
    ca: issuer,
    extensions: [
      { name: 'basicConstraints', cA: !issuer, critical: true },
      { name: 'keyUsage', digitalSignature: true, keyCertSign: !issuer, critical: true },
      ...(altNames
        ? [
            { name: 'subjectAltName' as const, altNames },
            { name: 'extKeyUsage' as const, serverAuth: true },
          ]
        : []),
    ],
  });
  return { cert: `${generatedPems.cert.trim()}\n`, key: generatedPems.private };
}
