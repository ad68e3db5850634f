import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createWorkersTemplate } from '../../support/fixtures.js';
import { evaluateCase } from '../../support/rule-tester.js';

const validateNodeFields = (fields) =>
  evaluateCase({ object: createWorkersTemplate(fields), phases: ['validate'] });

const createLabels = (count, keyPrefix, value) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${keyPrefix}k${index}`, value]));

test('reports a denial after 5,000 warnings, and limits the total length of the warnings', async () => {
  const labels = { ...createLabels(5000, 'eks.amazonaws.com/', 'v'), last: '' };
  const { findings, response } = await validateNodeFields({ labels });
  assert.deepEqual(
    findings.filter(({ severity }) => severity === 'error').map(({ ruleId }) => ruleId),
    ['empty-label-value'],
  );
  assert.ok(response.warnings.join('').length < 4096);
});

test('truncates 150 denials of one rule, and keeps the denial of a different rule', async () => {
  const labels = createLabels(150, '', '!'.repeat(10_000));
  const { status } = (await validateNodeFields({ labels, additionalTags: { 'aws:x': 'v' } })).response;
  assert.match(status.message, /AWS reserves/);
  assert.match(status.message, /and 140 more$/);
  assert.ok(status.message.length < 5000);
});

test('escapes control characters from label and tag keys', async () => {
  const { response } = await validateNodeFields({
    additionalTags: { '\u001b[2J\n\u202e\u009b': 'v' },
    labels: { '\u001b\u0085': 'v' },
  });
  assert.doesNotMatch(
    [...response.warnings, response.status.details.causes[0].field].join(),
    /\p{Cc}|\u202e/u,
  );
});
