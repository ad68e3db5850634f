import type { ApiClient } from '../cluster/client.ts';
import type { KubeconfigOptions } from '../cluster/kubeconfig/load.ts';
import type { LiveClient } from '../cluster/live-client.ts';

/** Imports the API client lazily, because commands that read only files do not need it. */
export async function connectToCluster(
  options: KubeconfigOptions,
): Promise<{ client: ApiClient; liveClient: LiveClient }> {
  const [{ ApiClient }, { loadKubeconfig }, { LiveClient }] = await Promise.all([
    import('../cluster/client.ts'),
    import('../cluster/kubeconfig/load.ts'),
    import('../cluster/live-client.ts'),
  ]);
  const client = new ApiClient(() => loadKubeconfig(options));
  await client.authenticate();
  return { client, liveClient: new LiveClient(client) };
}

/** Connects only if `--kubeconfig` or `--context` is set. */
export async function connectIfRequested(options: KubeconfigOptions) {
  if (options.kubeconfig === undefined && options.context === undefined) return undefined;
  return connectToCluster(options);
}
