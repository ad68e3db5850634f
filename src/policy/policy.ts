import type { PolicyDefault, PolicyInput } from '../defaulting/policy-defaults.ts';
import type { Resource } from '../kube/objects.ts';
import type { Finding } from '../rule-api/finding.ts';
import type { Mode, RuleMeta } from '../rule-api/rule.ts';

/** A compiled policy file. */
export interface Policy {
  /** Mode overrides by rule id. */
  modes: ReadonlyMap<string, Mode>;
  defaults: readonly PolicyDefault[];
  readsNamespace: boolean;
  isGitOpsTool?: (fieldManager: string) => boolean;
  isCaptAccount?: (username: string) => boolean;
  /** For each validation or default that has been skipped so far, the input that was unavailable. */
  skipReasons: ReadonlyMap<string, string>;
  hasValidations(resource: Resource): boolean;
  readsWorkspace(resource: Resource): boolean;
  validate(resource: Resource, input: PolicyInput): Finding[];
  /** Runs only the validations that read no input other than `object` and `workspace`. */
  validateObjectOnly(resource: Resource, input: PolicyInput): Finding[];
}

export const DEFAULT_POLICY: Policy = {
  modes: new Map(),
  defaults: [],
  readsNamespace: false,
  skipReasons: new Map(),
  hasValidations: () => false,
  readsWorkspace: () => false,
  validate: () => [],
  validateObjectOnly: () => [],
};

export function getRuleMode(rule: RuleMeta, { modes }: Pick<Policy, 'modes'>): Mode {
  return modes.size === 0 || rule.category === 'schema' ? rule.mode : (modes.get(rule.id) ?? rule.mode);
}
