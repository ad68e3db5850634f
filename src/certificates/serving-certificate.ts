import type { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import type { Logger } from 'pino';
import { getExpiryTime, hasMatchingKey, type KeyPair, parseCertificates } from './x509.ts';

/** Holds the key pair of the HTTPS server and notifies subscribers of changes. */
export class ServingCertificate {
  /** In milliseconds since the Unix epoch; `undefined` until a key pair is set. */
  expiresAt: number | undefined;
  /** The expiry time of the issuing CA; `undefined` if the CA bundle does not contain the issuer. */
  caExpiresAt: number | undefined;
  #keyPair: KeyPair | undefined;
  readonly #listeners: ((keyPair: KeyPair) => void)[] = [];
  readonly #log: Logger;

  constructor(log: Logger) {
    this.#log = log;
  }

  /** Calls `listener` with the current key pair, if any, and after every change. */
  subscribe(listener: (keyPair: KeyPair) => void): void {
    this.#listeners.push(listener);
    if (this.#keyPair) listener(this.#keyPair);
  }

  /** Throws and keeps the current key pair if `keyPair` is invalid or expired. */
  setKeyPair(keyPair: KeyPair, caBundle = ''): void {
    const [leafCert] = parseCertificates(keyPair.cert);
    if (!leafCert) throw new Error('tls.crt contains no PEM certificate');
    if (keyPair.cert === this.#keyPair?.cert && keyPair.key === this.#keyPair.key) {
      this.caExpiresAt = getIssuerExpiryTime(leafCert, caBundle);
      return;
    }
    if (!hasMatchingKey(leafCert, keyPair.key)) throw new Error('tls.key does not match tls.crt');
    if (getExpiryTime(leafCert) <= Date.now()) throw new Error(`tls.crt expired on ${leafCert.validTo}`);
    // Throws if OpenSSL rejects `keyPair`.
    createSecureContext({ ...keyPair, ca: [] });

    this.#keyPair = keyPair;
    this.expiresAt = getExpiryTime(leafCert);
    this.caExpiresAt = getIssuerExpiryTime(leafCert, caBundle);
    for (const listener of this.#listeners) listener(keyPair);
    this.#log.info(
      { serial: leafCert.serialNumber, expires: leafCert.validToDate },
      'serving a new certificate',
    );
  }
}

function getIssuerExpiryTime(leafCert: X509Certificate, caBundle: string): number | undefined {
  const issuers = parseCertificates(caBundle).filter((caCert) => leafCert.verify(caCert.publicKey));
  return issuers.length > 0 ? Math.max(...issuers.map(getExpiryTime)) : undefined;
}
