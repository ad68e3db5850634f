// Tests the output of `helm template`. test/e2e/chart.test.js installs the chart.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { load, loadAll } from 'js-yaml';
import { createScratchDirectory, runProcess } from '../../testenv/processes.js';
import { runCli } from '../../testenv/webhook.js';
import { assertExitCode } from '../support/api.js';
import { CHART_DIRECTORY, FULL_VALUES, toValuesFlag } from '../support/chart.js';
import { skipUnlessInstalled } from '../support/clients.js';
import { compileTestPolicy } from '../support/engine.js';
import { createTempDirectory, createTempFile } from '../support/files.js';

const CERT_MANAGER_VALUES = { certificates: { certManager: { enabled: true } } };

const env = { PATH: process.env.PATH, HOME: createScratchDirectory() };

function runHelmTemplate(values = {}, chartDirectory = CHART_DIRECTORY) {
  const flags = ['--namespace=hooks', '--kube-version=1.34.0', toValuesFlag(values)];
  return runProcess('helm', ['template', 'w', chartDirectory, ...flags], { env });
}

const renderYaml = async (...args) => assertExitCode(await runHelmTemplate(...args), 0).stdout;
const renderObjects = async (...args) => loadAll(await renderYaml(...args)).filter(Boolean);
const getRenderError = async (values) => assertExitCode(await runHelmTemplate(values), 1).stderr;
const findByKind = (objects, expectedKind) => objects.find(({ kind }) => kind === expectedKind);
const renderDeployment = async (values) => findByKind(await renderObjects(values), 'Deployment');
const renderContainer = async (values) => (await renderDeployment(values)).spec.template.spec.containers[0];
const readChartFile = (path) => load(readFileSync(join(CHART_DIRECTORY, path), 'utf8'));

/** Returns the content of the policy file that the pod mounts through the downward API. */
async function renderMountedPolicy(policy) {
  const objects = await renderObjects({ policy, podAnnotations: { team: 'a' } });
  assert.equal(findByKind(objects, 'ConfigMap'), undefined);
  const { metadata, spec } = findByKind(objects, 'Deployment').spec.template;
  const [{ path, fieldRef }] = spec.volumes[0].downwardAPI.items;
  const [{ args, volumeMounts }] = spec.containers;
  assert.ok(args.includes(`--config=${volumeMounts[0].mountPath}/${path}`));
  assert.equal(metadata.annotations.team, 'a');
  const [, annotationKey] = /'(.*)'/.exec(fieldRef.fieldPath);
  return metadata.annotations[annotationKey];
}

async function renderAuthorizeFailurePolicies(rules) {
  const { webhooks } = findByKind(
    await renderObjects({ policy: { rules } }),
    'ValidatingWebhookConfiguration',
  );
  const authorizeWebhooks = webhooks.filter(({ name }) => name.startsWith('authorize.'));
  return [...new Set(authorizeWebhooks.map(({ failurePolicy }) => failurePolicy))];
}

describe('helm template', skipUnlessInstalled('helm'), () => {
  test('renders deterministic output without a private key or caBundle', async () => {
    assert.equal(await renderYaml(), await renderYaml());
    assert.doesNotMatch(await renderYaml(FULL_VALUES), /caBundle|PRIVATE KEY|kind: Secret/);
  });

  test('rejects an unknown value and an image.repository with a tag', async () => {
    assert.match(await getRenderError({ replica: 3 }), /replica/);
    assert.match(await getRenderError({ image: { repository: 'r:5000/w:1' } }), /repository/);
  });

  test('renders the recommended labels and the immutable selector of 0.1.0', async () => {
    const { metadata, spec } = await renderDeployment(FULL_VALUES);
    assert.deepEqual(spec.selector.matchLabels, { 'app.kubernetes.io/name': 'capt-webhook' });
    assert.equal(metadata.labels['app.kubernetes.io/instance'], 'w');
    assert.equal(metadata.labels['app.kubernetes.io/managed-by'], 'Helm');
  });

  test('appends extra volumes and merges security context overrides', async () => {
    const deployment = await renderDeployment({
      ...FULL_VALUES,
      podSecurityContext: { runAsUser: null },
      securityContext: { readOnlyRootFilesystem: false },
    });
    const { volumes, securityContext, containers } = deployment.spec.template.spec;
    assert.equal(volumes.at(-1).name, 'cache');
    assert.equal(containers[0].volumeMounts.at(-1).mountPath, '/cache');
    assert.equal(securityContext.runAsUser, undefined);
    assert.equal(securityContext.runAsNonRoot, true);
    assert.equal(containers[0].securityContext.readOnlyRootFilesystem, false);
  });

  test("rejects the kubelet's port only with hostNetwork", async () => {
    const ports = { webhook: 10_250 };
    assert.match(await getRenderError({ ports, hostNetwork: true }), /ports.webhook: the kubelet/);
    assertExitCode(await runHelmTemplate({ ports }), 0);
  });

  test('sets webhook paths only with cert-manager', async () => {
    assert.doesNotMatch(await renderYaml(), /path: \/(mutate|validate)/);
    assert.match(await renderYaml(CERT_MANAGER_VALUES), /path: \/mutate/);
  });

  test('sets failurePolicy Ignore on the authorize webhooks unless cross-namespace-reference denies', async () => {
    assert.deepEqual(await renderAuthorizeFailurePolicies({}), ['Fail']);
    for (const mode of ['warn', false]) {
      assert.deepEqual(await renderAuthorizeFailurePolicies({ 'cross-namespace-reference': mode }), [
        'Ignore',
      ]);
    }
  });

  test('passes only flags that `serve` accepts', async () => {
    for (const values of [{}, FULL_VALUES, { ...FULL_VALUES, ...CERT_MANAGER_VALUES }]) {
      const { args } = await renderContainer(values);
      const { stderr } = await runCli([...args, '--kubeconfig=/no/kubeconfig']);
      assert.match(stderr, /^capt-webhook: cannot read the (policy file|kubeconfig)/);
    }
  });

  test('stores the policy in the pod template, so that an invalid policy fails only new pods', async () => {
    const validPolicy = await renderMountedPolicy({ ...FULL_VALUES.policy, rules: { 'long-key': false } });
    assert.equal(compileTestPolicy(validPolicy).modes.get('long-key'), 'off');
    const invalidPolicy = await renderMountedPolicy({
      validations: [{ name: 'broken', expression: 'object.' }],
    });
    const { stderr } = assertExitCode(await runCli(['serve', '--config', createTempFile(invalidPolicy)]), 2);
    assert.match(stderr, /validations\[0\]/);
  });

  test('renders as a conditional subchart, and merges webhook.annotations with the AKS annotation', async () => {
    const { version } = readChartFile('Chart.yaml');
    const dependencies = [{ name: 'capt-webhook', version, condition: 'capt-webhook.enabled' }];
    const parentChart = createTempDirectory({
      'Chart.yaml': [{ apiVersion: 'v2', name: 'parent', version, dependencies }],
    });
    cpSync(CHART_DIRECTORY, join(parentChart, 'charts/capt-webhook'), { recursive: true });
    const renderSubchart = (subchartValues) => renderObjects({ 'capt-webhook': subchartValues }, parentChart);
    assert.deepEqual(await renderSubchart({ enabled: false }), []);
    const objects = await renderSubchart({ enabled: true, webhook: { annotations: { team: 'a' } } });
    const expectedAnnotations = { 'admissions.enforcer/disabled': 'true', team: 'a' };
    assert.deepEqual(
      objects.filter(({ webhooks }) => webhooks).map(({ metadata }) => metadata.annotations),
      [expectedAnnotations, expectedAnnotations],
    );
  });

  test('sets a timeout of at least 3 seconds on every probe', async () => {
    const { startupProbe, livenessProbe, readinessProbe } = await renderContainer();
    for (const probe of [startupProbe, livenessProbe, readinessProbe]) assert.ok(probe.timeoutSeconds >= 3);
  });

  test('with cert-manager, renders a Certificate and no RBAC for Secrets or webhook configurations', async () => {
    const objects = await renderObjects({
      certificates: { extraHosts: ['192.0.2.1'], certManager: { enabled: true } },
    });
    const roles = objects.filter(({ kind }) => kind.endsWith('Role'));
    assert.doesNotMatch(JSON.stringify(roles), /secrets|webhookconfigurations/);
    const { spec } = objects.find(
      ({ kind, metadata }) => kind === 'Certificate' && metadata.name === 'capt-webhook',
    );
    assert.deepEqual(spec.dnsNames, ['capt-webhook.hooks.svc']);
    assert.deepEqual(spec.ipAddresses, ['192.0.2.1']);
  });

  test('renders a ServiceMonitor and a PrometheusRule with the alerts if they are enabled', async () => {
    const objects = await renderObjects({
      monitoring: { serviceMonitor: { enabled: true }, prometheusRule: { enabled: true } },
    });
    assert.deepEqual(findByKind(objects, 'PrometheusRule').spec, readChartFile('files/alerts.yaml'));
    assert.ok(findByKind(objects, 'ServiceMonitor'));
  });
});
