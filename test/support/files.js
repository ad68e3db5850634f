import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';
import { createScratchDirectory } from '../../testenv/processes.js';

export const toYaml = (...objects) =>
  objects.map((object) => dump(object, { skipInvalid: true })).join('---\n');

/** Each value of `contentsByPath` is a string, a Buffer, or an array of objects to write as YAML. */
export function createTempDirectory(contentsByPath) {
  const directory = createScratchDirectory();
  for (const [relativePath, content] of Object.entries(contentsByPath)) {
    const path = join(directory, relativePath);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, Array.isArray(content) ? toYaml(...content) : content);
  }
  return directory;
}

export const createTempFile = (content) => join(createTempDirectory({ 'file.yaml': content }), 'file.yaml');

/** Writes a volume as the kubelet does: creates a new data directory, and atomically replaces the `..data` link. */
export function writeProjectedVolume(volumeDirectory, contentsByName) {
  const dataDirectoryName = `..${randomUUID()}`;
  mkdirSync(join(volumeDirectory, dataDirectoryName));
  for (const [name, content] of Object.entries(contentsByName))
    writeFileSync(join(volumeDirectory, dataDirectoryName, name), content);
  symlinkSync(dataDirectoryName, join(volumeDirectory, '..data_tmp'));
  renameSync(join(volumeDirectory, '..data_tmp'), join(volumeDirectory, '..data'));
  for (const name of Object.keys(contentsByName)) {
    const linkPath = join(volumeDirectory, name);
    if (!existsSync(linkPath)) symlinkSync(join('..data', name), linkPath);
  }
  return volumeDirectory;
}
