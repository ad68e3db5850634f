import type { Policy } from '../policy/policy.ts';
import type { ResourceReader } from '../rule-api/resource-reader.ts';
import type { EnforcementPoint } from '../rule-api/rule-context.ts';
import type { Path } from '../util/json.ts';

/** The inputs of an evaluation other than the request. */
export interface EvaluationContext {
  reader: ResourceReader;
  policy: Policy;
  enforcementPoint: EnforcementPoint;
  /** The `performance.now()` timestamp after which lookups fail. Defaults to no deadline. */
  deadline?: number;
  /** Whether an unrendered variable could change the field at `path`. Only `check` sets this. */
  isUnrendered?: (path: Path) => boolean;
}
