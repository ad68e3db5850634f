import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { runProcess, waitUntil } from '../../testenv/processes.js';
import {
  assertExitCode,
  startControlPlane,
  startRegisteredWebhook,
  startServiceAccountWebhook,
} from '../support/api.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { createTempFile } from '../support/files.js';
import { createMachineTemplate, withTemplateRef } from '../support/fixtures.js';
import { ALERT_RULES, ALERTS_FILE, DASHBOARD_QUERIES } from '../support/monitoring.js';

const controlPlane = await startControlPlane();
after(() => controlPlane.stop());

test('exports every metric and label that the alerts and the dashboard use, with no user input in labels', async (context) => {
  const webhook = await startRegisteredWebhook(controlPlane, { args: ['--config', createTempFile('')] });
  context.after(() => webhook.stop());
  await controlPlane.tryCreate(createMachineTemplate('default', 'user-input', withTemplateRef('user-input')));
  const metricsText = await webhook.scrapeMetrics();
  assert.doesNotMatch(metricsText, /user-input/);
  assert.equal(await webhook.getMetricValue('decisions_total', '"missing-reference"', '"deny"'), 1);

  // Prometheus, not the webhook, produces the `up` metric and the `job` label.
  const queries = [...DASHBOARD_QUERIES, ...ALERT_RULES.map(({ expr }) => expr)].filter(
    (query) => !query.includes('up{'),
  );
  for (const query of queries) {
    const [metricName] = /\b(capt_webhook|controller_runtime|process)_\w+/.exec(query);
    const sampleLine = metricsText.split('\n').find((line) => line.split(/[{ ]/)[0] === metricName);
    assert.ok(sampleLine, metricName);
    const labelNames = query
      .matchAll(/by \(([^)]*)\)|(\w+)=/g)
      .flatMap((match) => (match[1] ?? match[2]).split(', '));
    for (const labelName of labelNames) {
      assert.ok(labelName === 'job' || sampleLine.includes(`${labelName}="`), `${metricName} ${labelName}`);
    }
  }
});

test(
  'a replica without a certificate exports no expiry metrics and triggers CaptWebhookDown',
  skipUnlessInstalled('promtool'),
  async (context) => {
    const args = ['--cert-secret=capt-webhook/forbidden', '--cert-hosts=localhost'];
    const webhook = await startServiceAccountWebhook(controlPlane, { args, waitForReady: false });
    context.after(() => webhook.stop());
    const metricsText = await waitUntil('the metrics endpoint', () => webhook.scrapeMetrics());
    assert.doesNotMatch(metricsText, /^capt_webhook_\w+_expiry/m);
    const inputSeries = metricsText.match(/^capt_webhook_(ready|leader) .*/gm).map((line) => {
      const [metricName, value] = line.split(' ');
      return { series: `${metricName}{job="capt-webhook"}`, values: `${value}x30` };
    });
    const alertAssertion = {
      expr: 'count by (alertname) (ALERTS)',
      eval_time: '25m',
      exp_samples: [{ labels: '{alertname="CaptWebhookDown"}', value: 1 }],
    };
    const testSuite = {
      rule_files: [ALERTS_FILE],
      tests: [{ interval: '1m', input_series: inputSeries, promql_expr_test: [alertAssertion] }],
    };
    assertExitCode(await runProcess('promtool', ['test', 'rules', createTempFile([testSuite])]), 0);
  },
);
