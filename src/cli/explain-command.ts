import { suggestRuleId } from '../rules/evaluation.ts';
import { RULE_GROUPS, RULE_IDS, RULES } from '../rules/index.ts';
import { quote } from '../util/text.ts';
import { ExitCode } from './exit-code.ts';
import { printLines } from './print.ts';
import { explainRule, getRuleSummary } from './rule-explanation.ts';

export function runExplain(ruleId: string | undefined): number {
  printLines(ruleId === undefined ? formatRuleList() : formatRuleDetails(ruleId));
  return ExitCode.success;
}

function formatRuleList(): string[] {
  const idColumnWidth = Math.max(...RULE_IDS.map(({ length }) => length));
  const groupLines = Object.entries(RULE_GROUPS).flatMap(([heading, rules]) => [
    heading,
    ...rules.map((rule) => `  ${rule.id.padEnd(idColumnWidth)}  ${rule.mode}  ${getRuleSummary(rule)}`),
    '',
  ]);
  return [...groupLines, 'For details and examples, run: capt-webhook explain RULE'];
}

function formatRuleDetails(ruleId: string): string[] {
  const rule = RULES.find(({ id }) => id === ruleId);
  if (!rule) throw new Error(`${quote(ruleId)} is not a built-in rule; ${getUnknownRuleHint(ruleId)}`);
  const { scope, invalidExample, validExample } = explainRule(rule);
  return [
    ruleId,
    '',
    rule.description,
    scope,
    ...formatExample('Invalid example:', invalidExample),
    ...formatExample('Valid example:', validExample),
  ];
}

function formatExample(heading: string, yaml: string): string[] {
  return ['', heading, '', yaml.trimEnd().replace(/^/gm, '  ')];
}

function getUnknownRuleHint(ruleId: string): string {
  return ruleId.startsWith('policy/')
    ? 'ids that start with policy/ refer to validations in the policy file'
    : suggestRuleId(ruleId, RULE_IDS);
}
