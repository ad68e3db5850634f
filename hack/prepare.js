// npm runs this script after `install` and before `pack`. pre-commit installs its hook with
// `npm install --global GIT-URL`, which skips the devDependencies that the build requires.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/esbuild')) {
  const flags = '--global=false --location=project --prefix=. --include=dev --ignore-scripts --no-audit';
  execSync(`npm ci ${flags}`, { stdio: ['ignore', process.stderr.fd, process.stderr.fd] });
}
await import('./build.js');
