import type { X509Certificate } from 'node:crypto';
import { BACKDATE_MS, issueCertificate } from './issue.ts';
import {
  getCertificateHosts,
  getExpiryTime,
  hasMatchingKey,
  isValidForHosts,
  parseCertificates,
} from './x509.ts';

/** The base64-decoded `data` of the certificate Secret. The keys are a stored format; see docs/certificates.md. */
export type CertificateData = Partial<Record<'ca.crt' | 'ca.key' | 'tls.crt' | 'tls.key', string>>;

export interface RotationSettings {
  hosts: string[];
  certValidityMs: number;
  caValidityMs: number;
}

export interface RotationState {
  now: number;
  /** The time since every cluster's `caBundle` was first observed to equal `ca.crt`. */
  publishedDurationMs: number;
}

interface ValidCertificates {
  caCerts: X509Certificate[];
  /** The element of `caCerts` that matches `ca.key`. */
  signingCa: X509Certificate | undefined;
  /** `tls.crt`, if it matches `tls.key` and is signed by an element of `caCerts`. */
  leafCert: X509Certificate | undefined;
}

const MAX_ROTATION_STEPS = 8;
const MAX_OVERLAP_MS = 3_600_000;

/** Returns the time allowed for one rotation step to propagate to all API servers and replicas. */
export function getOverlapMs({ certValidityMs }: RotationSettings): number {
  return Math.min(MAX_OVERLAP_MS, certValidityMs / 6);
}

/** Returns the certificates in `data` that are unexpired at `now` and consistent with the keys. */
export function getValidCertificates(data: CertificateData, now: number): ValidCertificates {
  const caCerts = parseCertificates(data['ca.crt']).filter((cert) => cert.ca && getExpiryTime(cert) > now);
  const [leafCert] = parseCertificates(data['tls.crt']);
  const isLeafValid =
    leafCert &&
    getExpiryTime(leafCert) > now &&
    hasMatchingKey(leafCert, data['tls.key']) &&
    caCerts.some((caCert) => leafCert.verify(caCert.publicKey));
  const signingCa = caCerts.find((caCert) => hasMatchingKey(caCert, data['ca.key']));
  return { caCerts, signingCa, leafCert: isLeafValid ? leafCert : undefined };
}

/** Applies all pending rotation steps. Returns `initialData` itself if no step is pending. */
export async function rotateCertificates(
  initialData: CertificateData,
  settings: RotationSettings,
  state: RotationState,
): Promise<CertificateData> {
  let currentData = initialData;
  for (let stepCount = 0; stepCount < MAX_ROTATION_STEPS; stepCount++) {
    const publishedDurationMs =
      currentData['ca.crt'] === initialData['ca.crt'] ? state.publishedDurationMs : 0;
    const nextData = await applyNextStep(currentData, settings, { ...state, publishedDurationMs });
    if (!nextData) return currentData;
    currentData = nextData;
  }
  throw new Error(`cannot issue a valid certificate for hosts ${settings.hosts.join(', ')}`);
}

/**
 * Returns `undefined` if no step is pending. A CA rotation has three steps, `getOverlapMs` apart: add the
 * new CA to `ca.crt`, sign `tls.crt` with the new CA, and remove the old CA.
 */
async function applyNextStep(
  data: CertificateData,
  settings: RotationSettings,
  { now, publishedDurationMs }: RotationState,
): Promise<CertificateData | undefined> {
  const { caCerts, signingCa, leafCert } = getValidCertificates(data, now);
  if (!signingCa) return withNewCa(data, caCerts, settings, now);
  const renewLeafCert = () => withNewLeafCert(data, signingCa, settings, now);
  if (!leafCert || !isValidForHosts(leafCert, settings.hosts)) return renewLeafCert();

  const overlapMs = getOverlapMs(settings);
  const leafRemainingMs = getExpiryTime(leafCert) - now;
  const caRemainingMs = getExpiryTime(signingCa) - now;
  if (!leafCert.verify(signingCa.publicKey)) {
    // Near expiry, renew even if the new CA is unpublished, so one unreachable cluster cannot break all clusters.
    const shouldRenew = publishedDurationMs >= overlapMs || leafRemainingMs < overlapMs / 2;
    return shouldRenew ? renewLeafCert() : undefined;
  }
  // Renew `tls.crt` before the CA, so that `tls.crt` stays valid during the overlap of the CA rotation.
  if (leafRemainingMs < settings.certValidityMs / 3 && leafRemainingMs < caRemainingMs)
    return renewLeafCert();
  if (caRemainingMs < settings.caValidityMs / 3) return withNewCa(data, caCerts, settings, now);

  const leafAgeMs = now - (Date.parse(leafCert.validFrom) + BACKDATE_MS);
  const shouldRemoveOldCa = parseCertificates(data['ca.crt']).length > 1 && leafAgeMs > overlapMs;
  return shouldRemoveOldCa ? { ...data, 'ca.crt': signingCa.toString() } : undefined;
}

async function withNewCa(
  data: CertificateData,
  existingCaCerts: X509Certificate[],
  { caValidityMs }: RotationSettings,
  now: number,
): Promise<CertificateData> {
  const { cert, key } = await issueCertificate({ now, notAfter: now + caValidityMs });
  return { ...data, 'ca.crt': [...existingCaCerts.map(String), cert].join(''), 'ca.key': key };
}

async function withNewLeafCert(
  data: CertificateData,
  signingCa: X509Certificate,
  settings: RotationSettings,
  now: number,
): Promise<CertificateData> {
  // When adding a host, retain the previous hosts. Otherwise replicas with different `hosts`, as in a
  // rolling upgrade, would reissue the certificate in a loop.
  const [previousCert] = parseCertificates(data['tls.crt']);
  const retainedHosts =
    previousCert && !isValidForHosts(previousCert, settings.hosts) ? getCertificateHosts(previousCert) : [];
  const { cert, key } = await issueCertificate({
    now,
    notAfter: Math.min(now + settings.certValidityMs, getExpiryTime(signingCa)),
    hosts: [...new Set([...settings.hosts, ...retainedHosts])],
    issuer: { cert: signingCa.toString(), key: data['ca.key'] ?? '' },
  });
  return { ...data, 'tls.crt': cert, 'tls.key': key };
}
