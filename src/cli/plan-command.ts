import { createInventoryReader } from '../commands/audit/inventory-reader.ts';
import { listInventory } from '../commands/audit/inventory.ts';
import { planClusters } from '../commands/plan/plan-clusters.ts';
import { type Plan, planWorkspaces } from '../commands/plan/plan-workspaces.ts';
import type { Policy } from '../policy/policy.ts';
import { ApiReader } from '../readers/api-reader.ts';
import { checkPaths } from './check-input.ts';
import { connectToCluster } from './connect.ts';
import { formatPlanProblem } from './diagnostic-text.ts';
import { ExitCode } from './exit-code.ts';
import type { InputFlags } from './flags.ts';
import { formatPlan } from './plan-text.ts';
import { formatNotice, formatObjectRef, printJson, printLines, printStderr } from './print.ts';
import { serializePlan } from './serializers.ts';

export interface PlanFlags extends InputFlags {
  config?: string;
  output: 'text' | 'json';
}

interface PlanCommandResult {
  plan: Plan;
  /** One message for each input or kind that could not be read. */
  errorMessages: string[];
}

export async function runPlan(paths: string[], flags: PlanFlags, policy: Policy): Promise<number> {
  const { plan, errorMessages } =
    paths.length > 0 ? await planFromFiles(paths, flags, policy) : await planFromCluster(flags);
  const { workspaces, problems } = plan;
  if (flags.output === 'json') printJson(serializePlan(plan, errorMessages));
  else printLines(formatPlan(workspaces));
  printStderr([
    ...errorMessages,
    ...problems.map((problem) => `${formatObjectRef(problem.source)}: ${formatPlanProblem(problem)}`),
  ]);
  if (errorMessages.length > 0 || problems.some(({ severity }) => severity === 'unverified'))
    return ExitCode.error;
  return problems.some(({ severity }) => severity === 'error') ? ExitCode.denied : ExitCode.success;
}

async function planFromCluster(flags: PlanFlags): Promise<PlanCommandResult> {
  const { liveClient } = await connectToCluster(flags);
  const inventory = await listInventory(liveClient, { namespace: flags.namespace });
  const reader = createInventoryReader(inventory, new ApiReader(liveClient));
  return {
    plan: await planWorkspaces(inventory.referrers, reader, { hasCluster: true }),
    errorMessages: inventory.listErrors.map(({ kind, reason }) => `could not list ${kind} (${reason})`),
  };
}

async function planFromFiles(paths: string[], flags: PlanFlags, policy: Policy): Promise<PlanCommandResult> {
  const result = await checkPaths(paths, flags, policy);
  printStderr([...result.unrenderedSourceDiagnostics, ...result.notices.map(formatNotice)]);
  return {
    plan: await planClusters(result.clusters, result.unknownValues, { hasCluster: !result.isOffline }),
    errorMessages: result.errors.map(({ message }) => message),
  };
}
