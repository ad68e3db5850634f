import { setTimeout as sleep } from 'node:timers/promises';
import { MACHINE_TEMPLATE } from '../capt/kinds.ts';
import { getDryRunHint } from '../clients/request-client.ts';
import { EXTENDS_PATH } from '../defaulting/inheritance.ts';
import { isObjectName } from '../kube/names.ts';
import { ABSENT, type KubeObject, type LookupResult } from '../kube/objects.ts';
import { field, type FieldError } from '../rule-api/field-error.ts';
import { quoteName, truncate } from '../util/text.ts';
import { isInheritancePending } from './exemptions.ts';
import type { RuleEvaluator } from './rule-evaluator.ts';

const PARENT_TIMEOUT_MS = 3000;
const POLL_INTERVAL_MS = 100;
const MAX_CYCLE_NAMES = 20;

/** Returns the CaptMachineTemplate that a new template extends, or the error for the rule `missing-base`. */
export async function findParentTemplate(
  parentName: string,
  evaluator: RuleEvaluator,
): Promise<{ parentTemplate?: KubeObject; error?: FieldError }> {
  const { namespace, name } = evaluator.ruleContext;
  const cycle = evaluator.evaluationContext.reader.findInheritanceCycle?.({ namespace, name });
  if (cycle) {
    const cycleText = truncate([...cycle.slice(0, MAX_CYCLE_NAMES), cycle[0]].join(' -> '), 300);
    const message = `these CaptMachineTemplates extend each other in a cycle: ${cycleText}`;
    return {
      error: field.invalid(EXTENDS_PATH, {
        message,
        remediation: 'specify all fields in one of them and remove its annotation',
      }),
    };
  }

  const result = await waitForParentTemplate(parentName, evaluator);
  if (result.state === 'found') return { parentTemplate: result.value };
  const parentText = `CaptMachineTemplate ${quoteName(parentName)}`;
  if (result.state === 'unknown') {
    const message = `could not read ${parentText} in namespace ${quoteName(namespace)} (${result.reason})`;
    return { error: field.unverified(EXTENDS_PATH, { message, remediation: 'retry the request' }) };
  }
  const message = `${parentText} not found in namespace ${quoteName(namespace)}`;
  return { error: field.notFound(EXTENDS_PATH, { message, remediation: getRemediation(evaluator) }) };
}

/** Polls if the client applies objects concurrently, because the parent's CREATE may be in flight. */
async function waitForParentTemplate(
  name: string,
  evaluator: RuleEvaluator,
): Promise<LookupResult<KubeObject>> {
  if (!isObjectName(name)) return ABSENT;
  const { kind, namespace, client, dryRun } = evaluator.ruleContext.request;
  const { reader, deadline = Infinity } = evaluator.evaluationContext;
  // API versions can differ in their fields, so the parent is read at the child's version.
  const query = { resource: { ...MACHINE_TEMPLATE, version: kind.version }, namespace, name };
  const timeoutMs = client.tool?.appliesConcurrently && !dryRun ? PARENT_TIMEOUT_MS : 0;
  const pollDeadline = Math.min(performance.now() + timeoutMs, deadline - 3 * POLL_INTERVAL_MS);
  for (;;) {
    const result = await reader.getObject(query, deadline);
    if (result.state !== 'absent' || performance.now() >= pollDeadline) return result;
    await sleep(POLL_INTERVAL_MS);
  }
}

function getRemediation({ ruleContext: { request }, exemptionContext }: RuleEvaluator): string {
  if (isInheritancePending(exemptionContext))
    return 'this dry run is allowed, but the real request requires the parent template';
  if (request.client.tool)
    return `check the name, or else the apply order: ${request.client.tool.orderingHint}`;
  return `create the parent template first, or specify all fields and remove the annotation${getDryRunHint(request)}`;
}
