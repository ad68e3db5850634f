import assert from 'node:assert/strict';
import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { createProgram } from '../../src/cli/program.ts';
import { REPOSITORY_ROOT } from '../../testenv/processes.js';

const readRepositoryFile = (path) => readFileSync(join(REPOSITORY_ROOT, path), 'utf8');

function getHeadingAnchors(markdown) {
  return Array.from(markdown.matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('docs/cli.md documents every flag', () => {
  const page = readRepositoryFile('docs/cli.md');
  const flags = createProgram().commands.flatMap(({ options }) => options.map((option) => option.long));
  const undocumentedFlags = flags.filter((flag) => !new RegExp(`${RegExp.escape(flag)}[ \`]`).test(page));
  assert.deepEqual(undocumentedFlags, []);
});

test('every relative Markdown link resolves to an existing file and anchor', () => {
  for (const pagePath of globSync(['*.md', '{docs,src}/*.md'], { cwd: REPOSITORY_ROOT })) {
    const links = readRepositoryFile(pagePath).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g);
    for (const [, target, anchor] of links) {
      const targetPath = target ? join(dirname(pagePath), target) : pagePath;
      assert.ok(existsSync(join(REPOSITORY_ROOT, targetPath)), `${pagePath}: ${target}`);
      if (!anchor) continue;
      assert.ok(
        getHeadingAnchors(readRepositoryFile(targetPath)).includes(anchor),
        `${pagePath}: ${target}#${anchor}`,
      );
    }
  }
});

test('Chart.yaml has the version of package.json', () => {
  const { version } = JSON.parse(readRepositoryFile('package.json'));
  assert.ok(
    readRepositoryFile('deploy/chart/Chart.yaml').includes(`version: ${version}\nappVersion: ${version}\n`),
  );
});
