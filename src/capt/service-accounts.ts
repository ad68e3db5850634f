// CAPT's Helm chart names its ServiceAccount RELEASE-controller-manager, with "capt" in or after the
// release name. The clusterctl bundles have one ServiceAccount per provider.
const CONTROLLER_USERNAME_PATTERN =
  /^system:serviceaccount:([^:]+):(.*)controller-manager(?:-infrastructure|-control-plane)?$/;

/**
 * Matches `username` against the ServiceAccount names of CAPT's controllers. A match is `definite` only
 * in `capt-system`, which requires administrator access. In other namespaces any user can choose the name.
 */
export function matchCaptServiceAccount(username: string): 'definite' | 'possible' | 'none' {
  const [, namespace, namePrefix = ''] = CONTROLLER_USERNAME_PATTERN.exec(username) ?? [];
  if (namespace === 'capt-system') return 'definite';
  return namePrefix.includes('capt') ? 'possible' : 'none';
}
