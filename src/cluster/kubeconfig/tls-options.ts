import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { rootCertificates, type SecureContextOptions } from 'node:tls';

export type TlsTrustOptions = Pick<SecureContextOptions, 'ca' | 'allowPartialTrustChain'>;

/**
 * Returns TLS options that trust the same CAs as kubectl. `clusterCa` is the kubeconfig cluster's CA,
 * if set.
 */
export function getTlsTrustOptions(clusterCa: TlsTrustOptions['ca']): TlsTrustOptions {
  const ca = clusterCa ?? readEnvironmentCaCertificates();
  // Go accepts an intermediate CA as a trust anchor. Node requires a root CA by default.
  return ca ? { ca, allowPartialTrustChain: true } : {};
}

function readEnvironmentCaCertificates(): string[] | undefined {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  if (!SSL_CERT_FILE && !SSL_CERT_DIR) return undefined;
  const directoryFilePaths = (SSL_CERT_DIR?.split(delimiter) ?? []).flatMap((directory) =>
    ignoreReadError(() => readdirSync(directory)).map((fileName) => join(directory, fileName)),
  );
  // `ca` replaces Node's default CAs, so the result includes `NODE_EXTRA_CA_CERTS` and `rootCertificates`.
  const pemBundles = [SSL_CERT_FILE, NODE_EXTRA_CA_CERTS, ...directoryFilePaths].flatMap((path) =>
    path ? ignoreReadError(() => [readFileSync(path, 'utf8')]) : [],
  );
  return [...new Set([...pemBundles, ...rootCertificates])];
}

/** Go also skips unreadable certificate files and directories. */
function ignoreReadError(readValues: () => string[]): string[] {
  try {
    return readValues();
  } catch {
    return [];
  }
}
