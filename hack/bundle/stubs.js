import { isBuiltin } from 'node:module';

const KUBECONFIG_MODULE = '@kubernetes/client-node/dist/config.js';

/**
 * Imports inside dependencies that are never called at run time. Replacing them with stubs reduces memory
 * usage and startup time. `exportNames` lists the names that `importer` imports from `specifier`.
 */
const STUBS = [
  // @kubernetes/client-node receives a parsed kubeconfig and only supplies credentials. It sends no requests.
  { importer: KUBECONFIG_MODULE, specifier: 'undici', exportNames: ['Agent', 'ProxyAgent'] },
  { importer: KUBECONFIG_MODULE, specifier: 'js-yaml', exportNames: ['load'] },
  {
    importer: KUBECONFIG_MODULE,
    specifier: './gen/index.js',
    exportNames: ['createConfiguration', 'ServerConfiguration'],
  },
  { importer: KUBECONFIG_MODULE, specifier: './middleware.js', exportNames: ['setHeaderMiddleware'] },
  {
    importer: '@kubernetes/client-node/dist/exec_credential_policy.js',
    specifier: 'js-yaml',
    exportNames: ['load'],
  },
  // A kubeconfig with a legacy `auth-provider` is rejected before it reaches @kubernetes/client-node.
  {
    importer: '@kubernetes/client-node/dist/oidc_auth.js',
    specifier: 'openid-client',
    exportNames: ['discovery', 'refreshTokenGrant'],
  },
  // No route has a Fastify schema, `inject` is never called, and kube-apiserver connects with HTTP/1.1.
  { importer: 'fastify/lib/schema-controller.js', specifier: '@fastify/ajv-compiler' },
  { importer: 'fastify/lib/schema-controller.js', specifier: '@fastify/fast-json-stringify-compiler' },
  { importer: 'fastify/fastify.js', specifier: 'light-my-request' },
  {
    importer: 'fastify/lib/server.js',
    specifier: 'node:http2',
    exportNames: ['createServer', 'createSecureServer'],
  },
];

/** Returns the source of a CommonJS module whose exports throw when called. */
function renderStubModule({ importer, specifier, exportNames = [] }) {
  const message = JSON.stringify(`${importer} called ${specifier}, which is excluded from the bundle`);
  const assignments = exportNames.map((exportName) => `fail.${exportName} = fail;`).join('');
  return `function fail() { throw new Error(${message}); } ${assignments} module.exports = fail;`;
}

/**
 * Returns an esbuild plugin that replaces the imports in `stubs`. An unused stub fails the build, because it
 * indicates that the dependency's imports have changed.
 */
export function createStubPlugin(stubs = STUBS) {
  return {
    name: 'stubs',
    setup({ onResolve, onLoad, onEnd }) {
      const unusedStubs = new Set(stubs);
      onResolve({ filter: /./ }, ({ path, importer: importerPath }) => {
        const posixImporterPath = importerPath.replaceAll('\\', '/');
        const stub = stubs.find(
          ({ importer, specifier }) =>
            specifier === path && posixImporterPath.endsWith(`/node_modules/${importer}`),
        );
        if (stub) {
          unusedStubs.delete(stub);
          return {
            path: `${path} for ${stub.importer}`,
            namespace: 'stub',
            pluginData: renderStubModule(stub),
          };
        }
        if (!isBuiltin(path)) return undefined;
        // An ESM import of a built-in module evaluates all of its lazy getters. For node:http, that loads undici.
        const moduleSource = `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`;
        return { path, namespace: 'built-in', pluginData: moduleSource };
      });
      for (const namespace of ['stub', 'built-in']) {
        onLoad({ filter: /./, namespace }, ({ pluginData }) => ({ contents: pluginData }));
      }
      onEnd(() => ({
        errors: Array.from(unusedStubs, ({ importer, specifier }) => ({
          text: `unused stub: ${importer} does not import ${specifier}`,
        })),
      }));
    },
  };
}
