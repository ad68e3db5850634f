import { APPLY } from '../capt/kinds.ts';
import { matchCaptServiceAccount } from '../capt/service-accounts.ts';
import type { ResourceAttributes } from '../kube/admission.ts';
import type { Policy } from '../policy/policy.ts';
import type { RuleContext } from '../rule-api/rule-context.ts';
import { getNestedField } from '../util/json.ts';

/** Properties of a request that require a lookup. Unlike `RequestClient`, they cannot be forged. */
export interface Requester {
  isCaptController?: boolean;
  isGarbageCollector?: boolean;
  isNamespaceTerminating?: boolean;
}

export const NAMESPACE_CONTROLLER_USERNAME = 'system:serviceaccount:kube-system:namespace-controller';
export const GARBAGE_COLLECTOR_USERNAMES = [
  'system:serviceaccount:kube-system:generic-garbage-collector',
  'system:kube-controller-manager',
];

const UPDATE_APPLY_STATUS = {
  verb: 'update',
  group: APPLY.group,
  resource: APPLY.plural,
  subresource: 'status',
};
const DELETE_ANY_RESOURCE = { verb: 'delete', group: '*', resource: '*' };

/** The DeleteOptions fields that the garbage collector always sets. */
const GARBAGE_COLLECTOR_OPTION_PATHS = [
  ['preconditions', 'uid'],
  ['preconditions', 'resourceVersion'],
  ['propagationPolicy'],
];

/**
 * Determines the `Requester` properties that exemptions depend on. A property whose lookup fails is false.
 */
export async function identifyRequester(
  { request, object, reader }: RuleContext,
  policy: Policy,
): Promise<Requester> {
  const { userInfo, operation, namespace, options } = request;
  if (!userInfo) return {};
  const isAuthorized = (attributes: ResourceAttributes) =>
    reader.checkAccess(userInfo, attributes).catch(() => false);

  const { username = '' } = userInfo;
  const accountMatch = policy.isCaptAccount?.(username) ? 'definite' : matchCaptServiceAccount(username);
  const isCaptController =
    accountMatch === 'definite' || (accountMatch === 'possible' && (await isAuthorized(UPDATE_APPLY_STATUS)));
  if (operation !== 'DELETE') return { isCaptController };

  // The garbage collector can run under any username, and any client can send the same options. So
  // the requester must also have the garbage collector's permissions.
  const hasGarbageCollectorOptions =
    Boolean(object.metadata.ownerReferences?.length) &&
    GARBAGE_COLLECTOR_OPTION_PATHS.every((path) => getNestedField(options, path));
  const [isGarbageCollector, isNamespaceTerminating] = await Promise.all([
    hasGarbageCollectorOptions && isAuthorized(DELETE_ANY_RESOURCE),
    reader.isNamespaceTerminating(namespace).catch(() => false),
  ]);
  return { isCaptController, isGarbageCollector, isNamespaceTerminating };
}
