import { evaluateErrors } from '../../engine/index.ts';
import type { Manifest } from '../../manifests/manifests.ts';
import type { Policy } from '../../policy/policy.ts';
import type { FieldError } from '../../rule-api/field-error.ts';
import type { ValidationResult } from '../../rule-api/finding.ts';
import type { RuleMeta } from '../../rule-api/rule.ts';
import { getNestedField } from '../../util/json.ts';
import { quote } from '../../util/text.ts';
import { createDiagnostics, type Diagnostic } from '../diagnostics.ts';

export function createManifestDiagnostics(
  { object, overlay, gitOpsResource, getLocation }: Manifest,
  result: ValidationResult,
): Diagnostic[] {
  // The manifest is not validated, so a metadata field can have any type.
  const formatMetadataField = (fieldName: string) => {
    const value = getNestedField(object, ['metadata', fieldName]);
    return typeof value === 'string' ? value : quote(value);
  };
  const objectRef = {
    kind: object.kind as string,
    namespace: formatMetadataField('namespace'),
    name: formatMetadataField('name'),
  };
  return createDiagnostics(result, ({ path }) => ({
    objectRef,
    location: getLocation(path),
    overlay,
    gitOpsResource,
  }));
}

/**
 * Converts `errors` to diagnostics, with the mode that `policy` sets for `rule`. Used for the rules that
 * inspect input files, which have no `validate` function.
 */
export function reportManifestErrors(
  rule: RuleMeta,
  errors: FieldError[],
  manifest: Manifest,
  policy: Policy,
): Diagnostic[] {
  if (errors.length === 0) return [];
  return createManifestDiagnostics(
    manifest,
    evaluateErrors(rule, errors, policy, { object: manifest.object }),
  );
}
