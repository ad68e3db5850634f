import { NODE_GROUP_PATH } from '../capt/node-group.ts';
import type { IdentifiedWriteRequest } from '../clients/request-client.ts';
import type { Schema } from '../kube/crd.ts';
import type { KubeObject, LookupResult } from '../kube/objects.ts';
import { pruneUnknownFields } from '../kube/pruning.ts';
import { field } from '../rule-api/field-error.ts';
import { createFinding, type Finding } from '../rule-api/finding.ts';
import { prunedDefaultRule, skippedDefaultRule } from '../rules/machine-template.ts';
import { getNestedField, type JsonRecord, withNestedField } from '../util/json.ts';

/** The input of the policy's CEL expressions. */
export interface PolicyInput extends IdentifiedWriteRequest {
  /** Read only if an expression refers to it. */
  namespaceObject?: KubeObject;
  /** Null if CAPT creates no Workspace for the object, and undefined if it is unknown. */
  workspace?: KubeObject | null;
}

export interface PolicyDefault {
  /** Returns an Error if the `when` expression fails. */
  evaluateCondition(this: void, input: PolicyInput): boolean | Error;
  spec: JsonRecord;
}

/**
 * Merges each default whose condition holds into `input.object`, at most once. Iterates to a fixed point,
 * because one default can make the condition of another default true.
 */
export function applyPolicyDefaults(
  input: PolicyInput,
  defaults: readonly PolicyDefault[],
  schema: LookupResult<Schema> | undefined,
  mergeFields: (object: KubeObject, fields: unknown) => KubeObject,
): { object: KubeObject; findings: Finding[] } {
  const appliedIndexes = new Set<number>();
  const findingsByIndex: Finding[][] = [];
  let { object } = input;
  let previousObject;
  while (object !== previousObject) {
    previousObject = object;
    for (const [index, { evaluateCondition, spec }] of defaults.entries()) {
      if (appliedIndexes.has(index)) continue;
      const conditionResult = evaluateCondition({ ...input, object });
      findingsByIndex[index] =
        conditionResult instanceof Error ? [createSkippedFinding(index, conditionResult)] : [];
      if (conditionResult !== true) continue;
      const { fields, findings } = pruneDefault(index, spec, schema);
      appliedIndexes.add(index);
      findingsByIndex[index] = findings;
      object = mergeFields(object, fields);
    }
  }
  return { object, findings: findingsByIndex.flat() };
}

export function describeDefault(index: number): string {
  return `policy default ${index + 1}`;
}

/** Removes and reports the fields that the installed CRD lacks, which the API server would prune silently. */
function pruneDefault(index: number, fields: unknown, schema: LookupResult<Schema> | undefined) {
  if (schema?.state !== 'found') {
    const error = field.unverified(NODE_GROUP_PATH, {
      message: `could not check that the installed CRD has the fields of ${describeDefault(index)}`,
      remediation: 'verify the fields of the stored object',
    });
    return { fields, findings: [createFinding(prunedDefaultRule, error)] };
  }
  const { value, unknownFields } = pruneUnknownFields(
    withNestedField({}, NODE_GROUP_PATH, fields),
    schema.value,
  );
  const details = {
    message: `${describeDefault(index)} is not applied to this field, which the installed CRD does not define`,
    remediation: 'ask the administrator to fix the policy',
  };
  return {
    fields: getNestedField(value, NODE_GROUP_PATH),
    findings: unknownFields.map((path) => createFinding(prunedDefaultRule, field.invalid(path, details))),
  };
}

function createSkippedFinding(index: number, error: Error): Finding {
  const message = `${describeDefault(index)} was skipped, because its condition failed: ${error.message}`;
  return createFinding(
    skippedDefaultRule,
    field.invalid(['spec'], { message, remediation: 'ask the administrator to fix the policy' }),
  );
}
