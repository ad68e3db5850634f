import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readPackageJson } from './packages.js';

const LICENSE_FILE_PATTERN = /^(?:licen[cs]e|copying|notice|copyrightnotice)/i;
const HEADING = 'capt-webhook bundles the following packages, under these terms.';
const SEPARATOR = `\n\n${'='.repeat(80)}\n`;

/** Returns the content of THIRD_PARTY_LICENSES for the packages in `packageDirectories`. */
export function renderLicenseNotices(packageDirectories) {
  const notices = [...new Set(packageDirectories.map(renderNotice))].toSorted((left, right) =>
    left.localeCompare(right, 'en'),
  );
  return `${[HEADING, ...notices].join(SEPARATOR)}\n`;
}

function renderNotice(packageDirectory) {
  const { name, version, license, author } = readPackageJson(packageDirectory);
  const licenseTexts = readdirSync(packageDirectory)
    .filter((fileName) => LICENSE_FILE_PATTERN.test(fileName))
    .map((fileName) => readFileSync(join(packageDirectory, fileName), 'utf8').trim());
  if (licenseTexts.length === 0) {
    if (!license) throw new Error(`package ${name} has no license file and no license field in package.json`);
    licenseTexts.push(
      `This package has no license file. Its package.json declares ${license}, by ${author?.name ?? author}.`,
    );
  }
  return [`${name} ${version} (${license})`, ...licenseTexts].join('\n\n');
}
