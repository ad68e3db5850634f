import type { Owner } from '../capt/owners.ts';
import type { ObjectReference } from '../capt/references.ts';
import type { NamespacedName } from '../kube/objects.ts';

// Summaries contain names and hashes only, so that no cache stores Terraform or a variable's value.

export interface TemplateMetadata {
  isTerminating: boolean;
}

/** The summary of a WorkspaceTemplateApply. */
export interface ApplySummary extends NamespacedName {
  isApplied: boolean;
  isTerminating: boolean;
  awaitedWorkspaces: readonly string[];
  applySetIds: readonly string[];
  owner: Owner | undefined;
  /** Index keys of the referenced templates. The key of `spec.templateRef` is first. */
  templateKeys: string[];
  /** `namespace/name` of the connection Secret. */
  secretKey: string | undefined;
  /**
   * Set if the object is not confirmed to be stored: `cache` if it comes from an informer and the live read
   * failed, and `manifest` if it comes from an input manifest without `status.applied`.
   */
  source?: 'cache' | 'manifest';
}

export interface WorkspaceSummary {
  isTerminating: boolean;
  retainsInfrastructure: boolean;
  /** A hash of the spec fields that drift detection compares. */
  fingerprint: string;
}

export interface ProviderConfigSummary {
  exists: boolean;
  /** The closest existing name, if `exists` is false. */
  suggestedName?: string;
  /** The variables and outputs that `spec.configuration` may add to a module. */
  declaredNames: string[];
  /** Whether a credentials file could be a Terraform var file. */
  mayHaveVarFile: boolean;
}

/** The template that a DELETE request targets. */
export interface DeletionTarget extends ObjectReference {
  applySetIds: readonly string[];
  /**
   * The keys under which the referrer index lists the objects that reference this template, from
   * `getTemplateIndexKeys`. The kubeconfig template has extra keys for its version-specific references.
   */
  templateKeys: string[];
}

/** The objects that refer to a `DeletionTarget`. */
export interface ReferrerList {
  /** Referrers in the template's namespace. */
  localReferrers: ObjectReference[];
  /** Referrers in other namespaces are only counted, because the requester may not be allowed to list them. */
  otherNamespaceCount: number;
  /** Whether every referrer is in the template's apply set. */
  areInSameApplySet?: boolean;
  /** Whether more referrers exist than were collected. */
  isTruncated?: boolean;
  /** The kinds whose LIST failed, so that their referrers may be missing from the result. */
  unreadableKinds: string[];
}
