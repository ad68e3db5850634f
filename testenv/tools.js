// Installs the Kubernetes binaries that the demo, the tests and the benchmark run.
import { spawnSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const CONDA_PACKAGES_BY_TOOL = {
  etcd: 'etcd=3.4',
  'kube-apiserver': 'kubernetes-server=1.34',
  'kube-controller-manager': 'kubernetes-server=1.34',
  kubectl: 'kubernetes-client=1.34',
  helm: 'kubernetes-helm=4',
};

/** The minimum supported versions of Kubernetes and Helm. */
const OLDEST_CONDA_PACKAGES = ['kubernetes-server=1.29', 'kubernetes-helm=3.19'];

const ENVTEST_VERSION = 'v1.34.1';
const ENVTEST_RELEASE = {
  url: `https://github.com/kubernetes-sigs/controller-tools/releases/download/envtest-${ENVTEST_VERSION}`,
  sha512ByPlatform: {
    'darwin-amd64':
      'd9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0',
    'darwin-arm64':
      '43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809',
    'linux-amd64':
      'c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd',
    'linux-arm64':
      'bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903',
  },
};

const REQUIRED_TOOLS = ['etcd', 'kube-apiserver', 'kubectl'];
const INSTALL_URLS_BY_TOOL = {
  helm: 'https://helm.sh/docs/intro/install/',
  'kube-controller-manager': 'https://kubernetes.io/releases/download/',
};
const PROGRESS_INTERVAL_BYTES = 10e6;

export function findProgramDirectory(program, searchPath = process.env.PATH) {
  return searchPath.split(delimiter).find((directory) => directory && existsSync(join(directory, program)));
}

/**
 * Installs the missing tools into `directory`: from conda-forge if micromamba is available, and otherwise from
 * the envtest release. Returns a PATH value that contains the tools, and a warning for each of `optionalTools`
 * that is still missing.
 */
export async function installTools({
  directory,
  optionalTools = [],
  env = process.env,
  envtestRelease = ENVTEST_RELEASE,
  log,
}) {
  const managedPath = [env.KUBEBUILDER_ASSETS, join(directory, 'conda/bin'), join(directory, 'envtest')]
    .filter(Boolean)
    .join(delimiter);
  const searchPath = `${managedPath}${delimiter}${env.PATH}`;
  // The host's etcd or kubectl may have any version, so only optional tools are looked up in the host's PATH.
  const isMissing = (tool) =>
    !findProgramDirectory(tool, optionalTools.includes(tool) ? searchPath : managedPath);
  const missingTools = [...REQUIRED_TOOLS, ...optionalTools].filter(isMissing);

  if (missingTools.length > 0) {
    mkdirSync(directory, { recursive: true });
    if (findProgramDirectory('micromamba', env.PATH)) {
      const packages = new Set(missingTools.map((tool) => CONDA_PACKAGES_BY_TOOL[tool]));
      installCondaPackages([...packages], join(directory, 'conda'), { env, log });
    } else if (REQUIRED_TOOLS.some(isMissing)) {
      await installEnvtest(envtestRelease, join(directory, 'envtest'), log);
    }
  }
  const warnings = optionalTools
    .filter(isMissing)
    .map((tool) => `${tool} is missing: install micromamba, or see ${INSTALL_URLS_BY_TOOL[tool]}`);
  return { searchPath, warnings };
}

/**
 * Installs the oldest supported kube-apiserver and Helm, and returns the directory of the binaries. Requires
 * micromamba, because there is no fallback download for these versions.
 */
export function installOldestTools({ directory, env = process.env, log }) {
  const binDirectory = join(directory, 'oldest/bin');
  if (!['kube-apiserver', 'helm'].every((tool) => findProgramDirectory(tool, binDirectory))) {
    installCondaPackages(OLDEST_CONDA_PACKAGES, join(directory, 'oldest'), { env, log });
  }
  return binDirectory;
}

function installCondaPackages(packages, prefix, { env, log }) {
  log(`Installing ${packages.join(', ')} from conda-forge into ${prefix}`);
  const subcommand = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  const flags = ['--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync('micromamba', [subcommand, ...flags, ...packages], {
    env,
    stdio: ['ignore', process.stderr.fd, process.stderr.fd],
  });
  if (status !== 0) {
    throw new Error(
      `micromamba failed to install ${packages.join(', ')}; set KUBEBUILDER_ASSETS to a directory that contains the binaries`,
    );
  }
}

async function installEnvtest({ url, sha512ByPlatform }, targetDirectory, log) {
  const platform = `${process.platform}-${process.arch.replace('x64', 'amd64')}`;
  try {
    const expectedChecksum = sha512ByPlatform[platform];
    if (!expectedChecksum) throw new Error(`no archive exists for platform ${platform}`);
    const archive = await downloadFile(`${url}/envtest-${ENVTEST_VERSION}-${platform}.tar.gz`, log);
    if (hash('sha512', archive) !== expectedChecksum) throw new Error('SHA-512 checksum mismatch');
    extractEnvtestArchive(archive, targetDirectory);
  } catch (cause) {
    const remediation = `install micromamba, or set KUBEBUILDER_ASSETS to a directory that contains ${REQUIRED_TOOLS.join(', ')}`;
    throw new Error(`cannot install envtest ${ENVTEST_VERSION}: ${cause.message}; ${remediation}`, { cause });
  }
}

async function downloadFile(url, log) {
  log(`Downloading ${url}`);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`GET ${url} returned status ${response.status}`);
  const chunks = [];
  let receivedBytes = 0;
  let loggedBytes = 0;
  for await (const chunk of response.body) {
    chunks.push(chunk);
    receivedBytes += chunk.length;
    if (receivedBytes - loggedBytes > PROGRESS_INTERVAL_BYTES) {
      log(`  ${Math.round(receivedBytes / 1e6)} MB`);
      loggedBytes = receivedBytes;
    }
  }
  return Buffer.concat(chunks);
}

/** Extracts into a staging directory and renames it, so that an interruption leaves no partial installation. */
function extractEnvtestArchive(archive, targetDirectory) {
  const stagingDirectory = `${targetDirectory}.partial`;
  rmSync(stagingDirectory, { recursive: true, force: true });
  rmSync(targetDirectory, { recursive: true, force: true });
  mkdirSync(stagingDirectory);
  const { status, error, stderr } = spawnSync(
    'tar',
    ['-xzf', '-', '-C', stagingDirectory, '--strip-components=2'],
    { input: archive },
  );
  if (status !== 0) throw new Error(`tar failed: ${error?.message ?? stderr}`);
  renameSync(stagingDirectory, targetDirectory);
}
