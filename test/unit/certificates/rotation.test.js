import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getValidCertificates, rotateCertificates } from '../../../src/certificates/rotation.ts';
import { parseCertificates } from '../../../src/certificates/x509.ts';

const DAY_MS = 86_400_000;
const START_TIME = Date.parse('2030-01-01T00:00:00Z');
const SETTINGS = {
  hosts: ['a.example', '127.0.0.1', '::1'],
  certValidityMs: 9 * DAY_MS,
  caValidityMs: 30 * DAY_MS,
};

function rotateData(data, { now = START_TIME, publishedDurationMs = 0, hosts = SETTINGS.hosts } = {}) {
  return rotateCertificates(data, { ...SETTINGS, hosts }, { now, publishedDurationMs });
}

const createInitialData = () => rotateData({});

function isTrusted(leafPem, caBundle, now) {
  const [leafCert] = parseCertificates(leafPem);
  return (
    leafCert.validToDate > now &&
    parseCertificates(caBundle).some(
      (caCert) => caCert.validToDate > now && leafCert.verify(caCert.publicKey),
    )
  );
}

test('keeps tls.crt and ca.crt compatible with the previous step across several CA rotations', async () => {
  let currentData = await createInitialData();
  let publishTime = START_TIME;
  const caKeys = new Set();
  for (let now = START_TIME; now < START_TIME + 100 * DAY_MS; now += DAY_MS / 20) {
    const nextData = await rotateData(currentData, { now, publishedDurationMs: now - publishTime });
    assert.ok(isTrusted(nextData['tls.crt'], currentData['ca.crt'], now));
    assert.ok(isTrusted(currentData['tls.crt'], nextData['ca.crt'], now));
    assert.ok(parseCertificates(nextData['ca.crt']).length <= 2);
    if (nextData['ca.crt'] !== currentData['ca.crt']) publishTime = now;
    caKeys.add(nextData['ca.key']);
    currentData = nextData;
  }
  assert.equal(caKeys.size, 5);
});

test('keeps tls.crt until shortly before expiry while the new CA is unpublished', async () => {
  const initialData = await createInitialData();
  const dataWithNewCa = await rotateData({ ...initialData, 'ca.key': '' });
  const dataDayBeforeExpiry = await rotateData(dataWithNewCa, { now: START_TIME + 8 * DAY_MS });
  assert.equal(dataDayBeforeExpiry['tls.crt'], initialData['tls.crt']);
  const dataMinuteBeforeExpiry = await rotateData(dataWithNewCa, { now: START_TIME + 9 * DAY_MS - 60_000 });
  assert.notEqual(dataMinuteBeforeExpiry['tls.crt'], initialData['tls.crt']);
});

test('backdates certificates by one hour, and returns valid data unchanged', async () => {
  const data = await createInitialData();
  const certificates = parseCertificates(data['ca.crt'] + data['tls.crt']);
  assert.ok(certificates.every(({ validFromDate }) => validFromDate <= START_TIME - 3_600_000));
  assert.equal(await rotateData(data, { now: START_TIME + DAY_MS }), data);
});

test('repairs an empty, malformed, truncated, mismatched or expired entry', async () => {
  const validData = await createInitialData();
  const unrelatedData = await createInitialData();
  for (const key of Object.keys(validData)) {
    for (const corruptValue of ['', 'nonsense', validData[key].slice(0, 120), unrelatedData[key]]) {
      const repairedData = await rotateData({ ...validData, [key]: corruptValue });
      const { leafCert, signingCa } = getValidCertificates(repairedData, START_TIME);
      assert.ok(leafCert && signingCa, key);
    }
  }
  const timeAfterExpiry = START_TIME + 400 * DAY_MS;
  const renewedData = await rotateData(validData, { now: timeAfterExpiry });
  assert.ok(isTrusted(renewedData['tls.crt'], renewedData['ca.crt'], timeAfterExpiry));
});

test('converges on one certificate when replicas have different hosts', async () => {
  const dataWithAllHosts = await rotateData(await createInitialData(), { hosts: ['b.example'] });
  assert.equal(await rotateData(dataWithAllHosts), dataWithAllHosts);
});

test('throws instead of renewing indefinitely if no certificate can match a host', async () => {
  await assert.rejects(rotateData({}, { hosts: [''] }), /cannot issue a valid certificate/);
});
