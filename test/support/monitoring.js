import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';

export const ALERTS_FILE = join(REPOSITORY_ROOT, 'deploy/chart/files/alerts.yaml');
export const ALERT_RULES = load(readFileSync(ALERTS_FILE, 'utf8')).groups[0].rules;

const dashboard = JSON.parse(readFileSync(join(REPOSITORY_ROOT, 'deploy/dashboard.json'), 'utf8'));

/** The PromQL expressions of all dashboard panels, with Grafana's `$__rate_interval` variable substituted. */
export const DASHBOARD_QUERIES = dashboard.panels.flatMap(({ targets }) =>
  targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m')),
);
