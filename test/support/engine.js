import assert from 'node:assert/strict';
import jsonPatch from 'fast-json-patch';
import { detectCaptFeatures } from '../../src/capt/features.ts';
import { evaluatePolicyDefault, evaluateRequest } from '../../src/engine/index.ts';
import { mapLookupResult, toLookupResult } from '../../src/kube/objects.ts';
import { compilePolicy } from '../../src/policy/compile.ts';
import { DEFAULT_POLICY } from '../../src/policy/policy.ts';
import { SnapshotReader } from '../../src/readers/snapshot-reader.ts';
import { findClosestMatch } from '../../src/util/closest-match.ts';
import { createResponse } from '../../src/webhooks/response.ts';
import { loadCrd } from '../../testenv/crds.js';
import { createAdmissionReview } from './requests.js';

/** Compiles a policy from YAML text or from an object. */
export function compileTestPolicy(source) {
  const text = typeof source === 'string' ? source : JSON.stringify(source);
  return compilePolicy('policy.yaml', Buffer.from(text), evaluatePolicyDefault);
}

/** Returns a mutable copy of the CaptMachineTemplate schema of `captVersion`. */
export const getMachineTemplateSchema = (captVersion) =>
  structuredClone(loadCrd('CaptMachineTemplate', captVersion).spec.versions[0].schema.openAPIV3Schema);

const DEFAULT_SCHEMA = getMachineTemplateSchema('0.3');

export const withFieldManager = (fieldManager) => ({ options: { fieldManager } });

const ensureLookupResult = (value) => (value.state ? value : toLookupResult(value));

/**
 * Creates a `ResourceReader` for a cluster with the WorkspaceTemplate `nodes` in every namespace.
 *
 * - `parentTemplates`: the stored CaptMachineTemplates, by name.
 * - `templateLookup`: the `LookupResult` for every WorkspaceTemplate.
 * - `isAuthorized`: the result of every SubjectAccessReview, as a boolean or a `LookupResult`.
 * - `schema`: the installed CaptMachineTemplate schema, or a `LookupResult`.
 * - `reader`: `ResourceReader` methods that override all of the above.
 */
function createReader({
  parentTemplates = {},
  templateLookup,
  isAuthorized = true,
  schema = DEFAULT_SCHEMA,
  reader: methodOverrides = {},
  ...unknownOptions
}) {
  // A misspelled option or method would otherwise be ignored, and the test could still pass.
  assert.deepEqual(Object.keys(unknownOptions), [], 'unknown options');
  const reader = new SnapshotReader();
  for (const name of Object.keys(methodOverrides)) assert.ok(name in reader, `unknown reader method ${name}`);

  const schemaResult = ensureLookupResult(schema);
  const defaultMethods = {
    getTemplateMetadata: async ({ name }) =>
      templateLookup ?? toLookupResult(name === 'nodes' ? { isTerminating: false } : undefined),
    findSimilarTemplateName: ({ name }) => findClosestMatch(name, ['nodes']),
    getObject: async ({ name }) => toLookupResult(parentTemplates[name]),
    getSchema: async () => schemaResult,
    getCaptFeatures: async () =>
      mapLookupResult(schemaResult, (installedSchema) => detectCaptFeatures(['v1beta1'], installedSchema)),
    checkAccess: async () => ensureLookupResult(isAuthorized),
  };
  return Object.assign(reader, defaultMethods, methodOverrides);
}

/** `options.request` overrides fields of the admission request. `createReader` describes the other options. */
async function evaluatePhase(phase, object, options) {
  const { oldObject, request: requestOverrides, policy = DEFAULT_POLICY, ...readerOptions } = options;
  const { request } = createAdmissionReview(object, oldObject, requestOverrides);
  const context = { reader: createReader(readerOptions), policy, enforcementPoint: 'server' };
  const result = await evaluateRequest(request, context, [phase]);
  return { ...result, response: createResponse(request, result) };
}

const getRuleIds = (findings) => findings.map(({ rule }) => rule.id);

export async function validateObject(object, { phase = 'validate', ...options } = {}) {
  const result = await evaluatePhase(phase, object, options);
  return { ...result, deniedRuleIds: getRuleIds(result.denials), warnedRuleIds: getRuleIds(result.warnings) };
}

/** `patchedObject` is `object` after an independent JSON Patch library validates and applies the response's patch. */
export async function mutateObject(object, options = {}) {
  const result = await evaluatePhase('mutate', object, options);
  const encodedPatch = result.response.patch;
  const patch = encodedPatch === undefined ? [] : JSON.parse(Buffer.from(encodedPatch, 'base64'));
  const patchedObject = jsonPatch.applyPatch(structuredClone(object), patch, true).newDocument;
  return { ...result, patch, patchedObject };
}
