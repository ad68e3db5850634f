// Usage: npm run add-capt-version -- MAJOR.MINOR PATH...
// Adds or replaces a CAPT version in src/capt/crd-table.json. Each PATH is a file or directory of CRDs.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeCrdTable } from '../src/capt/crd-table.ts';
import { CAPT_VERSIONS, getBundledCrds } from '../src/capt/versions.ts';
import { readCrds } from '../src/manifests/crd-files.ts';

const CRD_TABLE_FILE = join(import.meta.dirname, '../src/capt/crd-table.json');
/** Nesting depth of the table's schema versions and fields. Each gets one line, to keep diffs reviewable. */
const ROW_DEPTH = 3;

function formatTable(value, depth = 0) {
  if (depth === ROW_DEPTH) return JSON.stringify(value);
  const indent = '  '.repeat(depth);
  const formatBlock = (lines) => `${lines.map((line) => `\n${indent}  ${line}`).join(',')}\n${indent}`;
  if (Array.isArray(value))
    return `[${formatBlock(value.map((element) => formatTable(element, depth + 1)))}]`;
  const memberLines = Object.entries(value).map(
    ([key, member]) => `${JSON.stringify(key)}: ${formatTable(member, depth + 1)}`,
  );
  return `{${formatBlock(memberLines)}}`;
}

const [newVersion = '', ...crdPaths] = process.argv.slice(2);
if (!/^\d+\.\d+$/.test(newVersion) || crdPaths.length === 0) {
  console.error('Usage: npm run add-capt-version -- MAJOR.MINOR PATH...');
  process.exit(2);
}

const crdsByVersion = Object.fromEntries(
  CAPT_VERSIONS.map((captVersion) => [captVersion, getBundledCrds(captVersion)]),
);
const newCrds = await readCrds(crdPaths);
const crdTable = encodeCrdTable({ ...crdsByVersion, [newVersion]: newCrds });
writeFileSync(CRD_TABLE_FILE, `${formatTable(crdTable)}\n`);
console.log(`Added CAPT ${newVersion} with kinds ${newCrds.map(({ spec }) => spec.names.kind).join(', ')}.`);
