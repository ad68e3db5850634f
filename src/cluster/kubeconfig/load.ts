import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would add every generated API class to the bundle.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { newClusters, newContexts, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import { readDocuments } from '../../kube/yaml/documents.ts';
import { SourceFile } from '../../kube/yaml/source-file.ts';
import { getNestedField, getOwnProperty, isRecord, type JsonRecord, tryParseJson } from '../../util/json.ts';
import { getErrorMessage, quote, quoteName } from '../../util/text.ts';
import { ExecPlugin } from './exec-plugin.ts';
import { getProxyUrl, withRemoteDns } from './proxy.ts';

// `@kubernetes/client-node` rejects some kubeconfigs that kubectl accepts, and ignores some fields. This
// module parses the files, and passes only the selected context, cluster and user to `KubeConfig`.

export interface KubeconfigOptions {
  kubeconfig?: string;
  context?: string;
}

/** The connection settings for one cluster and one user. */
export interface RestConfig {
  kubeConfig: KubeConfig;
  impersonationHeaders: Record<string, string | string[]>;
}

interface KubeconfigFile {
  path: string;
  content: unknown;
}

/** A context, cluster or user, with the directory of the file that defines it. */
interface KubeconfigEntry {
  fields: JsonRecord;
  directory: string;
}

const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];
const ENTRY_NAME = 'selected';

/** Throws if no configuration is found, whereas `KubeConfig.loadFromDefault` falls back to localhost:8080. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigOptions): RestConfig {
  const { HOME, KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  if (kubeconfig !== undefined) return buildRestConfig([readKubeconfigFile(kubeconfig)], context);
  const canUseServiceAccount = KUBERNETES_SERVICE_HOST && !KUBECONFIG && context === undefined;
  // `homedir` throws if the container's user has no home directory.
  if (canUseServiceAccount && !HOME) return loadInClusterConfig();
  const searchPaths = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = searchPaths.filter((path) => existsSync(path)).map(readKubeconfigFile);
  if (canUseServiceAccount && !findCurrentContext(files)) return loadInClusterConfig();
  if (files.length > 0) return buildRestConfig(files, context);
  throw new Error(`found no kubeconfig at ${searchPaths.join(', ')}; pass --kubeconfig or set KUBECONFIG`);
}

function loadInClusterConfig(): RestConfig {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromCluster();
  kubeConfig.clusters = kubeConfig.clusters.map((cluster) => ({
    ...cluster,
    proxyUrl: withRemoteDns(getProxyUrl(new URL(cluster.server))),
  }));
  return { kubeConfig, impersonationHeaders: {} };
}

function readKubeconfigFile(path: string): KubeconfigFile {
  try {
    const [document] = readDocuments(new SourceFile(path, readFileSync(path)));
    if (document instanceof Error) throw document;
    return { path, content: document?.value };
  } catch (cause) {
    throw new Error(`cannot read the kubeconfig ${path}: ${getErrorMessage(cause)}`, { cause });
  }
}

function findCurrentContext(files: KubeconfigFile[]): unknown {
  return files.map(({ content }) => getOwnProperty(content, 'current-context')).find(Boolean);
}

function buildRestConfig(files: KubeconfigFile[], requestedContext: string | undefined): RestConfig {
  const contextName = requestedContext ?? findCurrentContext(files);
  if (typeof contextName !== 'string')
    throw new Error('the kubeconfig has no current context; pass --context');
  const context = findEntry(files, 'context', contextName).fields;
  const cluster = findEntry(files, 'cluster', context.cluster).fields;
  if (typeof cluster.server !== 'string')
    throw new Error(`the kubeconfig has no cluster for the context ${quoteName(contextName)}`);
  const serverUrl = new URL(cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`);
  const isPlainHttp = serverUrl.protocol === 'http:';
  // As in kubectl, credentials are not sent without TLS. A plain HTTP server is usually `kubectl proxy`.
  const { fields: user, directory: userDirectory } = findEntry(
    isPlainHttp ? [] : files,
    'user',
    context.user,
  );

  const resolvedCluster = {
    ...cluster,
    server: serverUrl.href,
    'proxy-url': withRemoteDns((cluster['proxy-url'] as string | undefined) || getProxyUrl(serverUrl)),
    ...(isPlainHttp && { 'insecure-skip-tls-verify': true }),
  };
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromOptions({
    currentContext: ENTRY_NAME,
    contexts: newContexts([
      { name: ENTRY_NAME, context: { ...context, cluster: ENTRY_NAME, user: ENTRY_NAME } },
    ]),
    clusters: newClusters([{ name: ENTRY_NAME, cluster: resolvedCluster }]),
    users: newUsers([{ name: ENTRY_NAME, user: { ...user, exec: undefined, ...getTokenOverrides(user) } }]),
  });
  const hasStaticCredential =
    user.token || user.tokenFile || user['client-certificate'] || user['client-certificate-data'];
  if (isRecord(user.exec) && !hasStaticCredential)
    kubeConfig.addAuthenticator(new ExecPlugin(user.exec, userDirectory, cluster));
  return { kubeConfig, impersonationHeaders: buildImpersonationHeaders(user) };
}

/**
 * As in kubectl, the first file that defines `name` takes precedence, and paths are relative to that
 * file.
 */
function findEntry(
  files: KubeconfigFile[],
  entryType: 'context' | 'cluster' | 'user',
  name: unknown,
): KubeconfigEntry {
  for (const { path, content } of files) {
    const entries = getOwnProperty(content, `${entryType}s`);
    if (!Array.isArray(entries)) continue;
    const matchingEntry: unknown = entries.find((entry) => getOwnProperty(entry, 'name') === name);
    if (!matchingEntry) continue;
    const directory = resolve(dirname(path));
    const fields = { ...(getOwnProperty(matchingEntry, entryType) as JsonRecord | undefined) };
    for (const fieldName of PATH_FIELDS) {
      const value = fields[fieldName];
      if (typeof value === 'string' && value !== '') fields[fieldName] = resolve(directory, value);
    }
    return { fields, directory };
  }
  return { fields: {}, directory: '' };
}

/**
 * Converts a user's `tokenFile` or legacy `auth-provider` to fields that `KubeConfig` supports. Throws
 * for every `auth-provider` (such as `gcp` or `azure`) except `oidc` with an unexpired `id-token`.
 */
function getTokenOverrides({ tokenFile, 'auth-provider': authProvider }: JsonRecord): JsonRecord {
  // `KubeConfig` reloads a token file only as an `auth-provider`. `tokenFile` takes precedence over `token`.
  if (tokenFile) return { token: undefined, 'auth-provider': { name: 'tokenFile', config: { tokenFile } } };
  if (!authProvider) return {};
  const providerName = getOwnProperty(authProvider, 'name');
  const token = getNestedField(authProvider, ['config', 'id-token']);
  if (providerName === 'oidc' && typeof token === 'string' && !isJwtExpired(token))
    return { token, 'auth-provider': undefined };
  if (providerName !== 'oidc') {
    throw new Error(
      `the kubeconfig's legacy auth-provider ${quote(providerName)} is not supported; ` +
        'switch to an exec plugin such as gke-gcloud-auth-plugin or kubelogin',
    );
  }
  throw new Error(
    `the kubeconfig's legacy auth-provider "oidc" has a missing or expired id-token, which capt-webhook cannot refresh; ` +
      'run any kubectl command first, or switch to an exec plugin such as kubelogin',
  );
}

function isJwtExpired(jwt: string): boolean {
  const claims = tryParseJson(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
  return Number(getOwnProperty(claims, 'exp')) * 1000 < Date.now();
}

function buildImpersonationHeaders(user: JsonRecord): RestConfig['impersonationHeaders'] {
  const extraEntries = Object.entries(user['as-user-extra'] ?? {});
  const headerEntries = [
    ['Impersonate-Uid', user['as-uid']],
    ['Impersonate-Group', user['as-groups']],
    ...extraEntries.map(([key, values]) => [`Impersonate-Extra-${encodeURIComponent(key)}`, values]),
  ];
  return Object.fromEntries(headerEntries.filter(([, value]) => value));
}
