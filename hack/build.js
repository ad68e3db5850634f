// Bundles src/ into dist/, and writes the license notices and the SBOM of the bundled packages.
import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { renderLicenseNotices } from './bundle/licenses.js';
import { listBundledPackageDirectories, listDirectImports, readPackageJson } from './bundle/packages.js';
import { renderSbom } from './bundle/sbom.js';
import { createStubPlugin } from './bundle/stubs.js';
import { precompileValidatorsPlugin } from './bundle/validators.js';

const rootDirectory = dirname(import.meta.dirname);

rmSync(join(rootDirectory, 'dist'), { recursive: true, force: true });
const commonOptions = {
  absWorkingDir: rootDirectory,
  bundle: true,
  platform: 'node',
  target: 'node26',
  // Identifiers are not minified, so that stack traces and profiles are readable without source maps.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  sourcemap: true,
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
};
const buildResults = await Promise.all([
  build({
    ...commonOptions,
    entryPoints: ['src/main.ts'],
    outdir: 'dist',
    splitting: true,
    format: 'esm',
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [precompileValidatorsPlugin, createStubPlugin()],
  }),
  // @cdktn/hcl2json loads main.wasm.gz from the parent directory of its bundle.
  build({
    ...commonOptions,
    entryPoints: ['src/terraform/parser-process.ts'],
    outfile: 'dist/terraform/parser-process.cjs',
    format: 'cjs',
    mainFields: ['module', 'main'],
    external: ['performance'],
  }),
]);
copyFileSync(
  join(rootDirectory, 'node_modules/@cdktn/hcl2json/main.wasm.gz'),
  join(rootDirectory, 'dist/main.wasm.gz'),
);
const metafiles = buildResults.map(({ metafile }) => metafile);
const packageDirectories = listBundledPackageDirectories(metafiles, rootDirectory);
writeFileSync(join(rootDirectory, 'THIRD_PARTY_LICENSES'), renderLicenseNotices(packageDirectories));
writeFileSync(join(rootDirectory, 'sbom.cdx.json'), renderSbom(packageDirectories, rootDirectory));

// Bundled libraries are devDependencies, so that npm does not install a second copy for users.
// `inlinedDependencies` distinguishes them from build tools, and must list exactly the imports of src/.
const importedPackages = listDirectImports(metafiles);
if (importedPackages.join() !== readPackageJson(rootDirectory).inlinedDependencies.join()) {
  throw new Error(`inlinedDependencies in package.json must be ${JSON.stringify(importedPackages)}`);
}
