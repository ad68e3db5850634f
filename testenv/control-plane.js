import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { join } from 'node:path';
import { loadCrd, RESOURCES } from './crds.js';
import { sendRequest } from './http.js';
import {
  getFreePort,
  runProcess,
  createScratchDirectory,
  startProcess,
  runOrThrow,
  waitUntil,
} from './processes.js';

const CRDS_PATH = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const toFlags = (valuesByFlag) => Object.entries(valuesByFlag).map(([name, value]) => `--${name}=${value}`);

/** Runs etcd and kube-apiserver on the loopback interface, with RBAC enabled and without nodes. */
export class ControlPlane {
  directory = createScratchDirectory();
  #adminToken = randomUUID();
  #agent = new Agent({ keepAlive: true });
  #programs = [];
  #etcd;

  /** `capt` is the CAPT version whose CRDs are installed, and `kinds` restricts the CRDs to install. */
  static async start({
    capt: captVersion = '0.3',
    kinds = RESOURCES.map(({ kind }) => kind),
    apiServerFlags = {},
  } = {}) {
    const controlPlane = new ControlPlane();
    await controlPlane.#startEtcd();
    controlPlane.port = await getFreePort();
    controlPlane.url = `https://127.0.0.1:${controlPlane.port}`;
    controlPlane.apiServerFlags = apiServerFlags;
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(
      join(controlPlane.directory, 'accounts.key'),
      privateKey.export({ type: 'sec1', format: 'pem' }),
    );
    writeFileSync(
      join(controlPlane.directory, 'tokens.csv'),
      `${controlPlane.#adminToken},admin,admin,system:masters\n`,
    );
    await controlPlane.startApiServer();
    controlPlane.kubeconfig = controlPlane.writeKubeconfig();
    controlPlane.capt = captVersion;
    await controlPlane.installCrds(kinds);
    // The ProviderConfig `default` applies to every WorkspaceTemplate without a `providerConfigRef`.
    const providerConfig = {
      apiVersion: 'tf.upbound.io/v1beta1',
      kind: 'ProviderConfig',
      metadata: { name: 'default' },
    };
    if (kinds.includes(providerConfig.kind)) {
      await controlPlane.request(
        'POST',
        `/apis/${providerConfig.apiVersion}/providerconfigs`,
        providerConfig,
      );
    }
    await controlPlane.waitUntilSchemasPublished();
    return controlPlane;
  }

  async #startEtcd() {
    this.etcdUrl ??= `http://127.0.0.1:${await getFreePort()}`;
    const peerUrl = `http://127.0.0.1:${await getFreePort()}`;
    const flagValues = {
      'data-dir': join(this.directory, 'etcd'),
      'listen-client-urls': this.etcdUrl,
      'advertise-client-urls': this.etcdUrl,
      'listen-peer-urls': peerUrl,
      'unsafe-no-fsync': true,
    };
    const env = { ...process.env, ETCD_UNSUPPORTED_ARCH: process.arch };
    const program = startProcess('etcd', toFlags(flagValues), { env });
    this.#etcd = program;
    this.#programs.push(program);
    await waitUntil('etcd', async () => (await sendRequest(`${this.etcdUrl}/health`)).status === 200, {
      program,
    });
  }

  async startApiServer() {
    const signingKeyFile = join(this.directory, 'accounts.key');
    const flagValues = {
      'etcd-servers': this.etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': this.port,
      'cert-dir': this.directory,
      'token-auth-file': join(this.directory, 'tokens.csv'),
      'authorization-mode': 'RBAC',
      'service-account-key-file': signingKeyFile,
      'service-account-signing-key-file': signingKeyFile,
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-cluster-ip-range': '10.0.0.0/24',
      ...this.apiServerFlags,
    };
    // A higher GOGC reduces the startup time by a quarter.
    const env = { ...process.env, GOGC: '300' };
    const program = startProcess('kube-apiserver', toFlags(flagValues), { env });
    this.apiServer = program;
    this.#programs.push(program);
    const isReady = async () => {
      this.ca = readFileSync(join(this.directory, 'apiserver.crt'));
      return (
        (await this.request('GET', '/readyz')).status === 200 &&
        (await this.request('GET', '/api/v1/namespaces/default')).status === 200
      );
    };
    await waitUntil('kube-apiserver', isReady, { program, intervalMs: 100 });
  }

  /**
   * Copies etcd's data directory. Returns a function that restores the copy and restarts etcd and
   * kube-apiserver.
   */
  async backUpEtcd() {
    const dataDirectory = join(this.directory, 'etcd');
    const backupDirectory = join(this.directory, 'backup');
    await this.#etcd.stop('SIGTERM');
    cpSync(dataDirectory, backupDirectory, { recursive: true });
    await this.#startEtcd();
    await waitUntil(
      'kube-apiserver to reconnect to etcd',
      async () => (await this.request('GET', '/api/v1/namespaces?limit=1')).status === 200,
    );
    return async () => {
      await Promise.all([this.apiServer.stop(), this.#etcd.stop()]);
      rmSync(dataDirectory, { recursive: true });
      cpSync(backupDirectory, dataDirectory, { recursive: true });
      await this.#startEtcd();
      await this.startApiServer();
    };
  }

  startControllerManager(controllers, extraFlags = {}) {
    const flagValues = {
      kubeconfig: this.kubeconfig,
      controllers,
      'leader-elect': false,
      'secure-port': 0,
      ...extraFlags,
    };
    const program = startProcess('kube-controller-manager', toFlags(flagValues));
    this.#programs.push(program);
    return program;
  }

  /** Writes a kubeconfig and returns its path. `user` defaults to the cluster administrator. */
  writeKubeconfig({ user = { token: this.#adminToken }, server = this.url, namespace, file } = {}) {
    const kubeconfig = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [
        { name: 'local', cluster: { server, 'certificate-authority-data': this.ca.toString('base64') } },
      ],
      users: [{ name: 'local', user }],
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'local', namespace } }],
      'current-context': 'local',
    };
    const path = file ?? join(this.directory, `${randomUUID()}.kubeconfig`);
    writeFileSync(path, JSON.stringify(kubeconfig), { mode: 0o600 });
    return path;
  }

  /** Sends a request to kube-apiserver as the cluster administrator. */
  request(method, path, body, headers) {
    const authorization = `Bearer ${this.#adminToken}`;
    return sendRequest(this.url + path, {
      method,
      body,
      ca: this.ca,
      agent: this.#agent,
      headers: { authorization, ...headers },
    });
  }

  /** Runs kubectl with `input` on stdin. `input` is a string, an object or an array of objects. */
  kubectl(args, input, { throwOnError = false } = {}) {
    const stdinText =
      typeof input === 'object'
        ? [input]
            .flat()
            .map((object) => JSON.stringify(object))
            .join('\n')
        : input;
    const globalFlags = ['--kubeconfig', this.kubeconfig, '--cache-dir', join(this.directory, 'kubectl')];
    return (throwOnError ? runOrThrow : runProcess)('kubectl', [...globalFlags, ...args], {
      input: stdinText,
    });
  }

  apply(input) {
    return this.kubectl(['apply', '-f', '-'], input, { throwOnError: true });
  }

  /** Installs or replaces the CRDs of `kinds` for CAPT version `this.capt`, and waits until they are served. */
  async installCrds(kinds, transformCrd = (crd) => crd) {
    const crds = kinds.map((kind) => loadCrd(kind, this.capt)).filter(Boolean);
    await Promise.all(crds.map((crd) => this.#installCrd(transformCrd(crd))));
  }

  async #installCrd(crd) {
    const path = `${CRDS_PATH}/${crd.metadata.name}`;
    const { group, versions, names } = crd.spec;
    // `spec.names.kind` is immutable, so a CRD with a different kind is deleted first.
    const { body: existingCrd } = await this.request('GET', path);
    if (existingCrd.spec && existingCrd.spec.names.kind !== names.kind) {
      await this.request('DELETE', path);
      await waitUntil(
        `the deletion of CRD ${crd.metadata.name}`,
        async () => (await this.request('GET', path)).status === 404,
      );
    }
    const headers = { 'content-type': 'application/apply-patch+yaml' };
    const response = await this.request('PATCH', `${path}?fieldManager=testenv&force=true`, crd, headers);
    if (response.status >= 300) throw new Error(`cannot install CRD ${crd.metadata.name}: ${response.text}`);
    for (const { name, served } of versions) {
      const isDiscoverable = async () =>
        (await this.request('GET', `/apis/${group}/${name}`)).text.includes(`"${names.plural}"`);
      const isServed = async () =>
        (await this.request('GET', `/apis/${group}/${name}/${names.plural}`)).status === 200;
      await waitUntil(
        `${names.plural} ${name}`,
        async () => (await isDiscoverable()) === served && (await isServed()) === served,
      );
    }
  }

  /** kube-apiserver publishes a CRD's OpenAPI schema up to one second after it starts to serve the resource. */
  async waitUntilSchemasPublished() {
    for (const { spec } of (await this.request('GET', CRDS_PATH)).body.items) {
      for (const { name } of spec.versions.filter(({ served }) => served)) {
        const getOpenApiDocument = () => this.request('GET', `/openapi/v3/apis/${spec.group}/${name}`);
        await waitUntil(`the OpenAPI schema of ${spec.names.kind}`, async () =>
          (await getOpenApiDocument()).text.includes(`.${spec.names.kind}"`),
        );
      }
    }
  }

  async stop() {
    this.#agent.destroy();
    await Promise.all(this.#programs.map((program) => program.stop()));
  }
}
