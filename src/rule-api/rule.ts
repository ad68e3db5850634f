import type { Resource } from '../kube/objects.ts';
import type { Examples } from './example.ts';
import type { FieldError } from './field-error.ts';
import type { EnforcementPoint, RuleContext } from './rule-context.ts';

export type Mode = 'deny' | 'warn' | 'off';

/**
 * Exemptions select rules by category.
 *
 * - `content`, the default: the object's fields, and what CAPT renders from them.
 * - `reference`: the reference to a WorkspaceTemplate.
 * - `access`: the requester's permission to get a WorkspaceTemplate in another namespace.
 * - `immutability`: changes to the spec of a CaptMachineTemplate.
 * - `validation`: a CEL entry of the policy file's `validations`, or a failure to read its input. It does
 *   not mean every rule of the `validate` phase.
 * - `defaulting`: inheritance and the policy's defaults, in the `mutate` phase.
 * - `schema`: the emulated CRD validation, whose mode no policy can change.
 * - `deletionProtection`: a DELETE, unless the garbage collector sends it.
 * - `strictDeletionProtection`: a DELETE, even if the garbage collector sends it.
 */
export type RuleCategory =
  | 'content'
  | 'reference'
  | 'access'
  | 'immutability'
  | 'validation'
  | 'defaulting'
  | 'schema'
  | 'deletionProtection'
  | 'strictDeletionProtection';

/** The metadata that built-in rules share with the policy's validations. */
export interface RuleMeta {
  /** Stable, because policy files and alerts refer to it. */
  id: string;
  /** The default mode, which the policy can override. */
  mode: Mode;
  category: RuleCategory;
  /** Whether the rule rejects a whole field value, and therefore a ClusterClass placeholder too. */
  rejectsPlaceholders?: boolean;
  /** Whether the rule validates the change from `oldObject` to `object`, as a CEL transition rule does. */
  isTransitionRule?: boolean;
  /** Whether a finding is evidence that the wrong CAPT version was assumed. */
  dependsOnCaptVersion?: boolean;
  /** Whether only the administrator can fix a finding, in which case the server also logs it. */
  isForAdministrator?: boolean;
}

/** A built-in rule. The policy schema, the reference page and `explain` are generated from these. */
export interface Rule<Kind extends Resource = Resource> extends RuleMeta {
  kinds: readonly Kind[];
  enforcementPoints: readonly EnforcementPoint[];
  /** The consequence of a violation. The first sentence is used alone as the summary. */
  description: string;
  examples: Examples;
  /**
   * If defined, an UPDATE is validated only when the returned value changes, and without ratcheting.
   * Otherwise it is validated when the spec changes, and errors that `oldObject` also has are dropped. For
   * a CaptMachineTemplate, every spec change is validated, and never with ratcheting.
   */
  getTriggerValue?(context: RuleContext<Kind>): unknown;
  /**
   * Synchronous if it needs no lookup. A failed lookup rejects with a `LookupError`, which the engine
   * reports. Undefined for a rule that the engine or a command reports itself.
   */
  validate?(context: RuleContext<Kind>): FieldError[] | Promise<FieldError[]>;
}

type RuleOptions<Kind extends Resource> = Omit<Rule<Kind>, 'category' | 'enforcementPoints'> &
  Partial<Pick<Rule, 'category' | 'enforcementPoints'>>;

export function createRule<Kind extends Resource>(options: RuleOptions<Kind>): Rule<Kind> {
  const { id, mode, kinds, description, examples, category = 'content', ...optionalFields } = options;
  const appliesToStoredObjects = !options.isTransitionRule && !isDeletionRule(options);
  // A fixed property order gives the rules one hidden class, which keeps the evaluation loop monomorphic.
  return {
    id,
    mode,
    kinds,
    description,
    examples,
    category,
    enforcementPoints: appliesToStoredObjects ? ['server', 'check', 'audit'] : ['server', 'check'],
    getTriggerValue: undefined,
    validate: undefined,
    ...optionalFields,
  };
}

export function isDeletionRule({ category }: Partial<RuleMeta>): boolean {
  return category === 'deletionProtection' || category === 'strictDeletionProtection';
}
