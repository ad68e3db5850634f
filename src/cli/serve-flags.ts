import { isIP } from 'node:net';
import { type Command, InvalidArgumentError, Option } from 'commander';
import parseDuration from 'parse-duration';
import type { KubeconfigOptions } from '../cluster/kubeconfig/load.ts';
import { isNamespaceName, isObjectName } from '../kube/names.ts';
import type { NamespacedName } from '../kube/objects.ts';
import type { BindAddress } from '../server/app.ts';
import { addKubeconfigFlags, createConfigOption, parseNamespace } from './flags.ts';

export const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error', 'silent'];

/** Durations are in milliseconds. */
export interface ServeFlags extends KubeconfigOptions {
  webhookHost?: string;
  webhookPort: number;
  webhookCertDir: string;
  certSecret?: NamespacedName;
  certHosts?: string[];
  certValidity: number;
  caValidity: number;
  clientCaFile?: string;
  healthProbeBindAddress: BindAddress | false;
  metricsBindAddress: BindAddress | false;
  shutdownDelay: number;
  cluster?: { name: string; kubeconfig: string }[];
  waitForKubeconfigs?: boolean;
  cacheMaxSilence: number;
  danglingGrace: number;
  leaderElect?: boolean;
  leaderElectionNamespace?: string;
  leaderElectLeaseDuration: number;
  config?: string;
  logLevel: string;
}

export function addServeFlags(command: Command): Command {
  const options = [
    new Option('--webhook-host <host>', 'HTTPS bind address (default: all interfaces)'),
    createParsedOption('--webhook-port <port>', 'HTTPS port', parsePort, '9443'),
    new Option('--webhook-cert-dir <dir>', 'directory that contains tls.crt and tls.key')
      .default('certs')
      .conflicts('certSecret'),
    createParsedOption(
      '--cert-secret <namespace/name>',
      'generate and rotate the CA and serving certificate in this Secret',
      parseNamespacedName,
    ),
    createParsedOption('--cert-hosts <a,b>', 'DNS names and IP addresses for the certificate', parseHosts),
    createParsedOption(
      '--cert-validity <duration>',
      'validity period of the serving certificate in --cert-secret',
      createDurationParser('3s'),
      '90d',
    ),
    createParsedOption(
      '--ca-validity <duration>',
      'validity period of the CA in --cert-secret',
      createDurationParser('6s'),
      '3650d',
    ),
    new Option('--client-ca-file <file>', 'require client certificates signed by this CA'),
    createParsedOption(
      '--health-probe-bind-address <address>',
      'address of /healthz and /readyz; 0 disables them',
      parseBindAddress,
      ':8081',
    ),
    createParsedOption(
      '--metrics-bind-address <address>',
      'address of /metrics; 0 disables it',
      parseBindAddress,
      ':8080',
    ),
    createParsedOption(
      '--shutdown-delay <duration>',
      'time to continue serving after SIGTERM',
      createDurationParser('0s', '1h'),
      '5s',
    ),
    new Option(
      '--cluster <name=kubeconfig>',
      'also serve this remote cluster under /clusters/NAME (repeatable)',
    ).argParser(collectClusters),
    new Option('--wait-for-kubeconfigs', 'retry an unreadable --cluster kubeconfig instead of exiting'),
    createParsedOption(
      '--cache-max-silence <duration>',
      'treat the cache as stale after its watch is idle for this duration',
      createDurationParser('2s', '30s'),
      '30s',
    ),
    createParsedOption(
      '--dangling-grace <duration>',
      'grace period before a dangling reference is reported',
      createDurationParser('0s', '60s'),
      '30s',
    ),
    new Option('--leader-elect', 'enable leader election for the audit controller'),
    createParsedOption(
      '--leader-election-namespace <name>',
      "namespace of the Lease (default: the pod's namespace)",
      parseNamespace,
    ),
    createParsedOption(
      '--leader-elect-lease-duration <duration>',
      'time after which an unrenewed Lease can be acquired',
      createDurationParser('1s', '1h'),
      '15s',
    ),
    createConfigOption(),
    new Option('--log-level <level>', 'log level').choices(LOG_LEVELS).default('info'),
  ];
  addKubeconfigFlags(command);
  for (const option of options) command.addOption(option);
  return command;
}

function createParsedOption(
  flag: string,
  description: string,
  parseValue: (text: string) => unknown,
  defaultText?: string,
): Option {
  const option = new Option(flag, description).argParser(parseValue);
  return defaultText === undefined ? option : option.default(parseValue(defaultText), defaultText);
}

function throwInvalidArgument(expectedFormat: string): never {
  throw new InvalidArgumentError(`Expected ${expectedFormat}.`);
}

function parsePort(text: string): number {
  return /^\d{1,5}$/.test(text) && Number(text) <= 65_535
    ? Number(text)
    : throwInvalidArgument('a port number');
}

function parseBindAddress(text: string): BindAddress | false {
  if (text === '0') return false;
  const [, host, port = ''] =
    /^\[?(.*?)\]?:(\d+)$/.exec(text) ?? throwInvalidArgument('HOST:PORT, :PORT or 0');
  return { host: host || undefined, port: parsePort(port) };
}

function createDurationParser(minDuration: string, maxDuration = '36500d') {
  return (text: string): number => {
    const durationMs = /^(?:0|(?:[\d.]+(?:ms|[smhd]))+)$/.test(text) ? parseDuration(text) : null;
    const isInRange =
      durationMs !== null &&
      durationMs >= (parseDuration(minDuration) ?? 0) &&
      durationMs <= (parseDuration(maxDuration) ?? 0);
    return isInRange
      ? durationMs
      : throwInvalidArgument(`a duration with a unit, from ${minDuration} to ${maxDuration}`);
  };
}

function parseNamespacedName(text: string): NamespacedName {
  const [namespace = '', name = '', ...extraSegments] = text.split('/');
  return isNamespaceName(namespace) && isObjectName(name) && extraSegments.length === 0
    ? { namespace, name }
    : throwInvalidArgument('NAMESPACE/NAME');
}

function parseHosts(text: string): string[] {
  const hosts = text.split(',').map((host) => host.trim().toLowerCase());
  return hosts.every((host) => isIP(host) || isObjectName(host))
    ? hosts
    : throwInvalidArgument('DNS names or IP addresses');
}

function collectClusters(text: string, previousClusters: NonNullable<ServeFlags['cluster']> = []) {
  const [, name = '', kubeconfig = ''] = /^([^=]*)=(.+)$/.exec(text) ?? [];
  if (!isNamespaceName(name))
    throwInvalidArgument("NAME=KUBECONFIG, with lower-case letters, digits and '-' in NAME");
  if (previousClusters.some((cluster) => cluster.name === name))
    throwInvalidArgument('a unique NAME for each --cluster');
  return [...previousClusters, { name, kubeconfig }];
}
