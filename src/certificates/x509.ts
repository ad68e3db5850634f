import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';

/** A PEM-encoded certificate and private key. */
export interface KeyPair {
  cert: string;
  key: string;
}

const PEM_CERTIFICATE_PATTERN = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/** Skips malformed certificates and other PEM block types. */
export function parseCertificates(pem = ''): X509Certificate[] {
  return (pem.match(PEM_CERTIFICATE_PATTERN) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** Returns only the certificates in `file`, so that a private key in the same file is never published. */
export function readCaBundle(file: string): string {
  const certificates = parseCertificates(readFileSync(file, 'utf8'));
  if (certificates.length === 0) throw new Error(`${file} contains no PEM certificate`);
  return certificates.join('');
}

export function hasMatchingKey(certificate: X509Certificate, key = ''): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

export function getExpiryTime(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function isValidForHosts(certificate: X509Certificate, hosts: string[]): boolean {
  const findMatchingName = (host: string) =>
    isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' });
  return hosts.every((host) => findMatchingName(host) !== undefined);
}

export function getCertificateHosts({ subjectAltName = '' }: X509Certificate): string[] {
  return [...subjectAltName.matchAll(/(?:DNS|IP Address):([^,]+)/g)].map((match) => match[1] as string);
}
