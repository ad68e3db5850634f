// Usage: node hack/with-tools.js [--all] [--oldest] COMMAND [ARGUMENT...]
// Runs COMMAND with etcd, kube-apiserver and kubectl on PATH. Missing tools are installed into .tools/.
//   --all     Adds helm and kube-controller-manager.
//   --oldest  Selects the oldest supported kube-apiserver and Helm.
import { spawn } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { installOldestTools, installTools } from '../testenv/tools.js';

const TOOLS_DIRECTORY = join(import.meta.dirname, '../.tools');

const args = process.argv.slice(2);

function consumeFlag(flag) {
  if (args[0] !== flag) return false;
  args.shift();
  return true;
}

function exitWithError(error) {
  console.error(error.message);
  process.exit(2);
}

const optionalTools = consumeFlag('--all') ? ['helm', 'kube-controller-manager'] : [];
const shouldUseOldestTools = consumeFlag('--oldest');
const [command, ...commandArgs] = args;

const installOptions = { directory: TOOLS_DIRECTORY, optionalTools, log: console.error };
const { searchPath, warnings } = await installTools(installOptions).catch(exitWithError);
for (const warning of warnings) console.error(warning);

const env = {
  ...process.env,
  PATH: shouldUseOldestTools ? installOldestTools(installOptions) + delimiter + searchPath : searchPath,
  // Without the cache, every test file's process strips the types from all of src/ again.
  NODE_COMPILE_CACHE: commandArgs.includes('--test') ? join(TOOLS_DIRECTORY, 'compile-cache') : undefined,
};
const childProcess = spawn(command, commandArgs, { env, stdio: 'inherit' });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => childProcess.kill(signal));
childProcess.on('error', exitWithError).on('exit', (exitCode) => process.exit(exitCode ?? 1));
