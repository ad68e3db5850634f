import type { KubeObject, Resource } from '../kube/objects.ts';
import type { JsonRecord } from '../util/json.ts';

/** An input that the documentation prints and the tests execute. */
export interface Example {
  /**
   * Applied in order. The last object is evaluated: as a DELETE by a deletion rule, as an UPDATE if an
   * earlier object has its kind and name, and otherwise as a CREATE.
   */
  objects?: KubeObject[];
  /** File contents by path, for a rule that only `check` reports. */
  files?: Record<string, string>;
  policy?: JsonRecord;
  fieldManager?: string;
  /** Whether the requester has no permissions outside the object's namespace. */
  isTenantRequest?: boolean;
  /** The API server returns an error for every read of this resource. */
  unreadableResource?: Resource;
}

export interface Examples {
  invalid: Example;
  valid: Example;
}
