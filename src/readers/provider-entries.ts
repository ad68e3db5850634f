import { type InformerOptions, toCacheEntry } from '../cache/options.ts';
import type { CacheEntry, ReadonlyStore } from '../cache/store.ts';
import { CONNECTION_SECRET_PATH, getNestedSecretRef } from '../capt/applies.ts';
import { computeWorkspaceFingerprint } from '../capt/drift.ts';
import { PROVIDER_CONFIG, WORKSPACE } from '../capt/kinds.ts';
import { retainsInfrastructure } from '../capt/workspace.ts';
import { getObjectKey, isTerminating, type NamespacedName } from '../kube/objects.ts';
import type { ProviderConfigSummary, WorkspaceSummary } from '../rule-api/summaries.ts';
import { findClosestMatch } from '../util/closest-match.ts';
import { getNestedArray, getNestedString } from '../util/json.ts';

// Cache entries for provider-terraform's kinds contain names and hashes, and never Terraform or an output.

export interface WorkspaceEntry extends CacheEntry, WorkspaceSummary {
  /** `namespace/name` of the connection Secret. */
  secretKey: string | undefined;
}

export type ProviderConfigEntry = CacheEntry & ProviderConfigSummary;

export const SECRET_INDEX = 'secret';

export const WORKSPACES: InformerOptions<WorkspaceEntry> = {
  resource: WORKSPACE,
  transform(object) {
    const secretRef = getNestedSecretRef(object, CONNECTION_SECRET_PATH);
    return Object.assign(toCacheEntry(object), {
      isTerminating: isTerminating(object),
      retainsInfrastructure: retainsInfrastructure(object.spec),
      fingerprint: computeWorkspaceFingerprint(object.spec),
      secretKey: secretRef && getObjectKey(secretRef),
    });
  },
  indexers: [{ name: SECRET_INDEX, indexFunc: ({ secretKey }) => (secretKey ? [secretKey] : []) }],
};

/** A false match, such as one in a comment, can only suppress a finding, so no parser is needed. */
const DECLARATION_PATTERN = /\b(?:variable|output)\s+"?([\w-]{1,100})/g;

export const PROVIDER_CONFIGS: InformerOptions<ProviderConfigEntry> = {
  resource: PROVIDER_CONFIG,
  transform(object) {
    const declarations = getNestedString(object.spec, ['configuration']).matchAll(DECLARATION_PATTERN);
    return Object.assign(toCacheEntry(object), {
      exists: true,
      // A V8 sliced string retains its parent string, so the names are copied.
      declaredNames: structuredClone(Array.from(declarations, ([, name = '']) => name)),
      mayHaveVarFile: getNestedArray(object.spec, ['credentials']).some((credentials) =>
        getNestedString(credentials, ['filename']).includes('.tfvars'),
      ),
    });
  },
};

/** Finds a Workspace under either CRD scope. */
export function findWorkspaceEntry(
  store: ReadonlyStore<WorkspaceEntry>,
  { namespace, name }: NamespacedName,
): WorkspaceEntry | undefined {
  return store.get({ namespace: '', name }) ?? store.get({ namespace, name });
}

export function summarizeMissingProviderConfig(
  name: string,
  existingNames: Iterable<string>,
): ProviderConfigSummary {
  const suggestedName = findClosestMatch(name, existingNames);
  return { exists: false, suggestedName, declaredNames: [], mayHaveVarFile: false };
}
