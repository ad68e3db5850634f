import { BlockList, isIP } from 'node:net';

const LOOPBACK_HOSTS = 'localhost,127.0.0.0/8,::1';

/**
 * Returns the proxy URL that kubectl selects from `env` for `serverUrl`. Common npm packages do not
 * support CIDR blocks in `NO_PROXY`, which clusters use to exclude the API server.
 */
export function getProxyUrl(serverUrl: URL, env = process.env): string | undefined {
  const getVariable = (name: string) => env[name] || env[name.toLowerCase()] || '';
  const isHttps = serverUrl.protocol === 'https:';
  const proxyUrl = getVariable(isHttps ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (proxyUrl === '') return undefined;
  const host = serverUrl.hostname.replace(/^\[|\]$/g, '');
  const port = serverUrl.port || (isHttps ? '443' : '80');
  const noProxyEntries = `${LOOPBACK_HOSTS},${getVariable('NO_PROXY')}`.toLowerCase().split(',');
  if (noProxyEntries.some((entry) => matchesNoProxyEntry(entry.trim(), host, port))) return undefined;
  return proxyUrl.includes('://') ? proxyUrl : `http://${proxyUrl}`;
}

/** Go resolves host names through a `socks5` proxy. `@kubernetes/client-node` does so only for `socks5h`. */
export function withRemoteDns(proxyUrl: string | undefined): string | undefined {
  return proxyUrl?.replace(/^socks5:/i, 'socks5h:');
}

function matchesNoProxyEntry(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [network = '', prefixLength] = entry.split('/');
  if (prefixLength !== undefined) return isInCidrBlock(host, network, Number(prefixLength));
  const hostPortMatch = isIP(entry) ? null : /^\[?(.+?)\]?:(\d+)$/.exec(entry);
  const [, entryHost = entry, entryPort = port] = hostPortMatch ?? [];
  if (entryHost === '' || entryPort !== port) return false;
  const domain = entryHost.replace(/^\*\./, '.');
  // A leading dot matches subdomains only.
  if (domain.startsWith('.')) return host.endsWith(domain);
  return host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

function isInCidrBlock(host: string, network: string, prefixLength: number): boolean {
  const ipVersion = isIP(host);
  const isValidPrefix = prefixLength >= 0 && prefixLength <= (ipVersion === 4 ? 32 : 128);
  if (ipVersion === 0 || ipVersion !== isIP(network) || !isValidPrefix) return false;
  const addressFamily = ipVersion === 4 ? 'ipv4' : 'ipv6';
  const blockList = new BlockList();
  blockList.addSubnet(network, prefixLength, addressFamily);
  return blockList.check(host, addressFamily);
}
