import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pino } from 'pino';
import { issueCertificate } from '../../../src/certificates/issue.ts';
import { ServingCertificate } from '../../../src/certificates/serving-certificate.ts';

test('updates caExpiresAt, and notifies no subscriber, when only the CA bundle changes', async () => {
  const now = Math.floor(Date.now() / 1000) * 1000;
  const caExpiresAt = now + 7_200_000;
  const issuer = await issueCertificate({ now, notAfter: caExpiresAt });
  const keyPair = await issueCertificate({ now, notAfter: now + 3_600_000, hosts: ['localhost'], issuer });
  const certificate = new ServingCertificate(pino({ level: 'silent' }));
  const notifications = [];
  certificate.subscribe((servedKeyPair) => notifications.push(servedKeyPair));

  certificate.setKeyPair(keyPair, '');
  assert.equal(certificate.caExpiresAt, undefined);
  certificate.setKeyPair(keyPair, issuer.cert);
  assert.equal(certificate.caExpiresAt, caExpiresAt);
  assert.deepEqual(notifications, [keyPair]);
});
