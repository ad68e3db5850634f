import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { RULE_IDS } from '../../src/rules/index.ts';

const testedRuleIds = readdirSync(import.meta.dirname)
  .filter((fileName) => fileName !== basename(import.meta.filename))
  .map((fileName) => basename(fileName, '.test.js'));

test('every built-in rule has a test file, and every test file is named after a rule', () => {
  assert.deepEqual(testedRuleIds.toSorted(), RULE_IDS.toSorted());
});

test('every test file runs the rule tester on the rule that it is named after', () => {
  for (const ruleId of testedRuleIds) {
    const source = readFileSync(join(import.meta.dirname, `${ruleId}.test.js`), 'utf8');
    assert.ok(source.includes(`ruleTester.run('${ruleId}'`), ruleId);
  }
});
