import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';
import { createTempFile } from './files.js';

export const CHART_DIRECTORY = join(REPOSITORY_ROOT, 'deploy/chart');

/** Chart values that enable most optional features. */
export const FULL_VALUES = {
  image: { repository: 'registry.example/w', digest: `sha256:${'0'.repeat(64)}` },
  imagePullSecrets: [{ name: 'pull' }],
  nodeSelector: { pool: 'system' },
  tolerations: [{ operator: 'Exists' }],
  priorityClassName: 'high',
  podLabels: { team: 'a' },
  hostNetwork: true,
  ports: { webhook: 10_260, probes: 18_081, metrics: 18_080 },
  extraArgs: ['--cache-max-silence=20s'],
  extraVolumes: [{ name: 'cache', emptyDir: {} }],
  extraVolumeMounts: [{ name: 'cache', mountPath: '/cache' }],
  webhook: {
    failurePolicy: 'Ignore',
    timeoutSeconds: 5,
    namespaceSelector: { matchLabels: { validated: 'true' } },
  },
  certificates: { extraHosts: ['hooks.example', '192.0.2.1'], clientCaConfigMap: 'client-ca' },
  policy: load(readFileSync(join(REPOSITORY_ROOT, 'examples/policy/policy.yaml'), 'utf8')),
  clusters: [{ name: 'eu', secretName: 'eu-kubeconfig' }],
  networkPolicy: { enabled: true, metricsFrom: [{ namespaceSelector: {} }] },
};

export const toValuesFlag = (values) => `--values=${createTempFile(JSON.stringify(values))}`;
