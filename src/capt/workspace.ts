import { getNestedSchema } from '../kube/crd.ts';
import type { KubeObject } from '../kube/objects.ts';
import { pruneUnknownFields } from '../kube/pruning.ts';
import { getNestedField, getOwnProperty, isRecord, type JsonRecord, tryParseJson } from '../util/json.ts';
import { once } from '../util/once.ts';
import { getWorkspaceName } from './applies.ts';
import { type DesiredApply, getVariableValue } from './desired-applies.ts';
import { WORKSPACE, WORKSPACE_TEMPLATE } from './kinds.ts';
import { substituteVariables } from './template-variables.ts';
import { CAPT_VERSIONS, getBundledCrds } from './versions.ts';

// The single model of how CAPT renders a Workspace. CAPT renders a Workspace once and never updates it.

export const TEMPLATE_SPEC_PATH = ['spec', 'template', 'spec'];
/** Substituted for a variable whose value is not known before Terraform runs. */
export const UNKNOWN_VALUE = '(known after apply)';
/** Bounds the rendered JSON. The API server also rejects a Workspace of this size. */
const MAX_RENDERED_LENGTH = 8_000_000;

/** Matches an escaped backslash, an escaped surrogate pair, or an escaped lone surrogate. */
const JSON_ESCAPE_PATTERN = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|\\ud[89a-f][\da-f]{2}/gi;

const getTemplateSpecSchema = once(() => {
  const latestCrds = getBundledCrds(CAPT_VERSIONS.at(-1) as string);
  const crd = latestCrds.find(({ spec }) => spec.names.plural === WORKSPACE_TEMPLATE.plural);
  return getNestedSchema(crd?.spec.versions[0]?.schema.openAPIV3Schema, TEMPLATE_SPEC_PATH);
});

/** Returns undefined if substitution produces invalid or oversized JSON, in which case CAPT creates no Workspace. */
export function renderWorkspace(
  desiredApply: DesiredApply,
  template: KubeObject,
  unknownValue = UNKNOWN_VALUE,
): KubeObject | undefined {
  const templateJson = JSON.stringify(getNestedField(template, TEMPLATE_SPEC_PATH) ?? {});
  let renderedLength = templateJson.length;
  let mayInjectFields = false;
  const renderedJson = substituteVariables(templateJson, (variableName) => {
    // Go's JSON encoder escapes these characters, so CAPT never matches a name that contains them.
    if (/[<>&]/.test(variableName)) return undefined;
    const value = getVariableValue(desiredApply, variableName, unknownValue);
    mayInjectFields ||= value?.includes('"') === true;
    renderedLength += value?.length ?? 0;
    return renderedLength > MAX_RENDERED_LENGTH ? '' : value;
  });
  if (renderedLength > MAX_RENDERED_LENGTH) return undefined;

  const parsedSpec = tryParseJson(renderedJson.replace(JSON_ESCAPE_PATTERN, replaceLoneSurrogate));
  if (!isRecord(parsedSpec)) return undefined;
  // A value can close a JSON string and inject fields. Go's decoder drops unknown fields.
  const spec = mayInjectFields
    ? pruneUnknownFields(parsedSpec, getTemplateSpecSchema() ?? {}).value
    : parsedSpec;
  const { applyName, secretRef } = desiredApply;
  return {
    apiVersion: `${WORKSPACE.group}/v1beta1`,
    kind: WORKSPACE.kind,
    metadata: { name: applyName === undefined ? unknownValue : getWorkspaceName(applyName) },
    spec: omitEmptyFields({ ...spec, ...(secretRef && { writeConnectionSecretToRef: secretRef }) }),
  };
}

/** Whether deleting a Workspace with `spec` skips `terraform destroy`. */
export function retainsInfrastructure(spec: unknown): boolean {
  const managementPolicies = getOwnProperty(spec, 'managementPolicies');
  // In Crossplane, non-default `managementPolicies` override `deletionPolicy`.
  if (Array.isArray(managementPolicies) && !managementPolicies.includes('*')) {
    return !managementPolicies.includes('Delete');
  }
  return getOwnProperty(spec, 'deletionPolicy') === 'Orphan';
}

/** Go's JSON decoder replaces an escaped lone surrogate with U+FFFD. */
function replaceLoneSurrogate(escapeSequence: string): string {
  return escapeSequence.length === 6 ? '\ufffd' : escapeSequence;
}

/** Emulates Go's `omitempty` in `spec.forProvider`. `entrypoint` has no `omitempty` tag. */
function omitEmptyFields(spec: JsonRecord): JsonRecord {
  const isZeroValue = (value: unknown) => value === false || (Array.isArray(value) && value.length === 0);
  const nonEmptyEntries = Object.entries(isRecord(spec.forProvider) ? spec.forProvider : {}).filter(
    ([, value]) => !isZeroValue(value),
  );
  const forProvider: JsonRecord = { entrypoint: '', ...Object.fromEntries(nonEmptyEntries) };
  if (Array.isArray(forProvider.env)) {
    forProvider.env = forProvider.env.map(({ value, ...rest }: JsonRecord) =>
      value ? { ...rest, value } : rest,
    );
  }
  return { ...spec, forProvider };
}
