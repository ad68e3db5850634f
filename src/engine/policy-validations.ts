import { type CaptKind, PROVISIONING_KINDS } from '../capt/kinds.ts';
import type { PolicyInput } from '../defaulting/policy-defaults.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Policy } from '../policy/policy.ts';
import type { Finding } from '../rule-api/finding.ts';
import { LookupError } from '../rule-api/lookup-error.ts';
import { getNamespaceTarget } from '../rule-api/request-reader.ts';
import { getDesiredApplies, renderDesiredWorkspace } from '../rule-api/resolved-apply.ts';
import type { RuleMeta } from '../rule-api/rule.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';

export async function evaluatePolicyValidations(context: RuleContext, policy: Policy): Promise<Finding[]> {
  const input = await buildPolicyInput(context, policy);
  return policy.validate(context.kind, { ...input, workspace: await renderPolicyWorkspace(context, policy) });
}

/** Lists the validations that the stored object fails regardless of the request and the Namespace. */
export async function listPreexistingFailures(oldContext: RuleContext, policy: Policy): Promise<RuleMeta[]> {
  const input = {
    ...(oldContext.request as PolicyInput),
    workspace: await renderPolicyWorkspace(oldContext, policy),
  };
  return policy.validateObjectOnly(oldContext.kind, input).map(({ rule }) => rule);
}

/** Returns the request, with `namespaceObject` if the policy reads it. */
export async function buildPolicyInput(context: RuleContext, policy: Policy): Promise<PolicyInput> {
  const { reader, namespace, enforcementPoint } = context;
  const request = context.request as PolicyInput;
  if (!policy.readsNamespace) return request;
  try {
    const namespaceObject = await reader.getNamespace(namespace);
    // Manifests need not include their Namespace, but an admitted object's Namespace must exist.
    if (!namespaceObject && enforcementPoint === 'server')
      throw new LookupError(getNamespaceTarget(namespace), { state: 'unknown', reason: 'not found' });
    return { ...request, namespaceObject };
  } catch (error) {
    reader.recordError(error);
    return request;
  }
}

/**
 * Returns the CEL input `workspace`. It is null if no validation reads it or CAPT creates no Workspace for
 * the object, and undefined if a lookup fails.
 */
async function renderPolicyWorkspace(
  context: RuleContext,
  policy: Policy,
): Promise<KubeObject | null | undefined> {
  if (!policy.readsWorkspace(context.kind) || !PROVISIONING_KINDS.includes(context.kind as CaptKind))
    return null;
  try {
    const [desiredApply] = await getDesiredApplies(context as RuleContext<CaptKind>);
    return (desiredApply && (await renderDesiredWorkspace(desiredApply, context))) ?? null;
  } catch (error) {
    return context.reader.recordError(error);
  }
}
