import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { REPOSITORY_ROOT, runProcess } from '../../testenv/processes.js';
import { assertExitCode } from '../support/api.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { createTempFile } from '../support/files.js';
import { ALERT_RULES, ALERTS_FILE, DASHBOARD_QUERIES } from '../support/monitoring.js';

test(
  'promtool accepts the alert rules and the dashboard queries',
  skipUnlessInstalled('promtool'),
  async () => {
    const rules = DASHBOARD_QUERIES.map((expr, index) => ({ record: `panel_${index}`, expr }));
    const panelRulesFile = createTempFile([{ groups: [{ name: 'panels', rules }] }]);
    assertExitCode(await runProcess('promtool', ['check', 'rules', ALERTS_FILE, panelRulesFile]), 0);
  },
);

test('docs/operations.md documents every alert', () => {
  const page = readFileSync(join(REPOSITORY_ROOT, 'docs/operations.md'), 'utf8');
  const undocumentedAlerts = ALERT_RULES.map(({ alert }) => alert).filter(
    (name) => !page.includes(`\`${name}\``),
  );
  assert.deepEqual(undocumentedAlerts, []);
});
