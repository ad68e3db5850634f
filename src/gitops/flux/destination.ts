import { getNestedString } from '../../util/json.ts';
import type { GitOpsResource } from '../application-source.ts';

/** Identifies the remote cluster of a Kustomization or HelmRelease by the object that `spec.kubeConfig` references. */
export function getFluxDestination({ spec, namespace }: GitOpsResource): string | undefined {
  const name =
    getNestedString(spec, ['kubeConfig', 'secretRef', 'name']) ||
    getNestedString(spec, ['kubeConfig', 'configMapRef', 'name']);
  return name ? `${namespace}/${name}` : undefined;
}
