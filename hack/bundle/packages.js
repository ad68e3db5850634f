import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Matches the directory of the innermost package in a file path, and captures the package name. */
const PACKAGE_DIRECTORY_PATTERN = /^.*node_modules\/((?:@[^/]+\/)?[^/]+)/;

export const readPackageJson = (directory) =>
  JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));

/** Returns the directory of each package that contributes code to the bundles of esbuild's `metafiles`. */
export function listBundledPackageDirectories(metafiles, rootDirectory) {
  const relativeDirectories = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((inputPath) => PACKAGE_DIRECTORY_PATTERN.exec(inputPath)?.[0] ?? []);
  return Array.from(new Set(relativeDirectories), (directory) => join(rootDirectory, directory));
}

/** Returns the sorted names of the packages that files in src/ import. */
export function listDirectImports(metafiles) {
  const packageNames = metafiles
    .flatMap(({ inputs }) => Object.entries(inputs))
    .filter(([inputPath]) => inputPath.startsWith('src/'))
    .flatMap(([, { imports }]) => imports)
    .flatMap(({ path }) => PACKAGE_DIRECTORY_PATTERN.exec(path)?.[1] ?? []);
  return [...new Set(packageNames)].toSorted();
}
