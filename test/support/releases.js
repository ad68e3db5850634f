import { join } from 'node:path';

/** The releases whose stored formats have fixtures in test/releases/. Add a directory for each new release. */
export const RELEASE_VERSIONS = ['0.1.0', '0.2.0', '0.3.0'];

export const getReleaseFixturePath = (releaseVersion, fileName) =>
  join(import.meta.dirname, '../releases', releaseVersion, fileName);
