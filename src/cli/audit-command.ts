import { MACHINE_TEMPLATE, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import type { KubeconfigOptions } from '../cluster/kubeconfig/load.ts';
import type { LiveClient } from '../cluster/live-client.ts';
import { auditInventory, type AuditResult } from '../commands/audit/audit.ts';
import { type Inventory, type ListError, listInventory } from '../commands/audit/inventory.ts';
import type { UsageNode } from '../commands/audit/usage-tree.ts';
import type { Policy } from '../policy/policy.ts';
import { ApiReader } from '../readers/api-reader.ts';
import { connectToCluster } from './connect.ts';
import { ExitCode } from './exit-code.ts';
import {
  colorize,
  formatDiagnosticLine,
  formatObjectRef,
  formatTotals,
  getExitCode,
  printJson,
  printLines,
} from './print.ts';
import { serializeAuditResult } from './serializers.ts';

export interface AuditFlags extends KubeconfigOptions {
  namespace?: string;
  strict?: boolean;
  config?: string;
  output: 'text' | 'json';
}

const OBJECTS_PER_PROGRESS_UPDATE = 500;

export async function runAudit(flags: AuditFlags, policy: Policy): Promise<number> {
  const { liveClient } = await connectToCluster(flags);
  const inventory = await listInventoryWithProgress(liveClient, flags.namespace);
  const result = await auditInventory(inventory, new ApiReader(liveClient), policy);

  if (flags.output === 'json') printJson(serializeAuditResult(result));
  else printLines(formatAuditResult(result, flags.namespace));
  const hasUnlistedTemplates = result.listErrors.some(
    ({ kind }) => kind === WORKSPACE_TEMPLATE.kind || kind === MACHINE_TEMPLATE.kind,
  );
  return hasUnlistedTemplates ? ExitCode.error : getExitCode(result.diagnostics, flags);
}

async function listInventoryWithProgress(
  liveClient: LiveClient,
  namespace: string | undefined,
): Promise<Inventory> {
  let objectCount = 0;
  const onObject = () => {
    objectCount++;
    if (objectCount % OBJECTS_PER_PROGRESS_UPDATE === 0) showProgress(`Read ${objectCount} objects...`);
  };
  showProgress('Reading the cluster...');
  try {
    return await listInventory(liveClient, { namespace, onObject });
  } finally {
    showProgress('');
  }
}

function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\u001b[K${text}`);
}

function formatAuditResult(
  { tree, diagnostics, listErrors }: AuditResult,
  namespace: string | undefined,
): string[] {
  const isEmpty = tree.length === 0 && listErrors.length === 0;
  const sections = [
    tree.flatMap((rootNode) => formatUsageTree(rootNode, '', '')),
    diagnostics.map((diagnostic) => formatDiagnosticLine(diagnostic)),
    listErrors.map(formatListError),
    [
      ...(namespace === undefined ? [] : [`Referrers outside namespace ${namespace} were not listed.`]),
      isEmpty ? 'No templates found.' : formatTotals(diagnostics, listErrors.length),
    ],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ['', ...lines] : lines));
}

function formatListError({ kind, reason, isForbidden }: ListError): string {
  const cause = isForbidden ? 'no permission to list' : 'could not list';
  return `${colorize('yellow', 'Incomplete')}: ${cause} ${kind} (${reason})`;
}

function formatUsageTree(node: UsageNode, linePrefix: string, childIndent: string): string[] {
  const statusLabels = node.statuses.map((status) =>
    colorize(status === 'dangling' || status === 'missing' ? 'red' : 'yellow', `(${status})`),
  );
  const childLines = node.referrers.flatMap((referrer, index) =>
    index === node.referrers.length - 1
      ? formatUsageTree(referrer, `${childIndent}└── `, `${childIndent}    `)
      : formatUsageTree(referrer, `${childIndent}├── `, `${childIndent}│   `),
  );
  return [linePrefix + [formatObjectRef(node), ...statusLabels].join(' '), ...childLines];
}
