import { hash } from 'node:crypto';
import { type InformerOptions, toCacheEntry } from '../cache/options.ts';
import type { CacheEntry, Indexer } from '../cache/store.ts';
import { ACKNOWLEDGE_ANNOTATION, ALLOW_MISSING_REFERENCE_ANNOTATION } from '../capt/annotations.ts';
import {
  CONNECTION_SECRET_PATH,
  getAwaitedWorkspaceNames,
  getNestedSecretRef,
  getOwnedApplyName,
  getWorkspaceName,
  isApplied,
} from '../capt/applies.ts';
import { diffMachineTemplateSpecs } from '../capt/changes.ts';
import {
  APPLY,
  type CaptKind,
  MACHINE_TEMPLATE,
  type ReferrerKind,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { getControllerOwner, type Owner } from '../capt/owners.ts';
import { isPlaceholderField } from '../capt/placeholders.ts';
import { getReferenceIndexKey, getTemplateRef, listTemplateReferences } from '../capt/references.ts';
import { getApplySetIds } from '../clients/apply-sets.ts';
import {
  getAnnotation,
  getObjectKey,
  isTerminating,
  type KubeObject,
  NAMESPACE,
  type NamespacedName,
} from '../kube/objects.ts';
import type { ApplySummary, TemplateMetadata } from '../rule-api/summaries.ts';
import { withNestedField } from '../util/json.ts';
import { SECRET_INDEX } from './provider-entries.ts';

// Cache entries contain names and references, and never Terraform or an unbounded annotation.

export type TemplateEntry = CacheEntry & TemplateMetadata;

/** The fields that classify a referrer or one of its owners. */
export interface OwnedEntry extends TemplateEntry {
  applySetIds: readonly string[];
  owner: Owner | undefined;
}

export interface ReferrerEntry extends OwnedEntry {
  /** The kind as the installed CRD spells it. */
  kind: string;
  /** `getReferenceIndexKey` of each template reference. */
  templateKeys: string[];
}

export interface CaptEntry extends ReferrerEntry {
  ownedApplyName: string | undefined;
  templateRef: NamespacedName | undefined;
  /** Equal for semantically equal specs. */
  fingerprint: string;
  /** Only the annotations that suppress findings. */
  annotations: Record<string, string> | undefined;
  generation: number | undefined;
  /** Milliseconds since the epoch. */
  createdAt: number;
}

export type ApplyEntry = CaptEntry & ApplySummary;

export interface NamespaceEntry extends CacheEntry {
  object: KubeObject;
}

export const TEMPLATE_INDEX = 'template';
export const WORKSPACE_INDEX = 'workspace';
export const OWNED_APPLY_INDEX = 'ownedApply';

const MAX_ANNOTATION_LENGTH = 4096;

const TEMPLATE_INDEXER: Indexer<ReferrerEntry> = {
  name: TEMPLATE_INDEX,
  indexFunc: ({ templateKeys }) => templateKeys,
};

const OWNED_APPLY_INDEXER: Indexer<CaptEntry> = {
  name: OWNED_APPLY_INDEX,
  indexFunc: ({ namespace, ownedApplyName: name }) => (name ? [getObjectKey({ namespace, name })] : []),
};

export const WORKSPACE_TEMPLATES: InformerOptions<TemplateEntry> = {
  resource: WORKSPACE_TEMPLATE,
  metadataOnly: true,
  transform: toTemplateEntry,
};

export const APPLIES: InformerOptions<ApplyEntry> = {
  resource: APPLY,
  transform(object) {
    const secretRef = getNestedSecretRef(object, CONNECTION_SECRET_PATH);
    return Object.assign(toCaptEntry(APPLY, object), {
      isApplied: isApplied(object),
      awaitedWorkspaces: getAwaitedWorkspaceNames(object),
      secretKey: secretRef && getObjectKey(secretRef),
    });
  },
  indexers: [
    TEMPLATE_INDEXER,
    { name: WORKSPACE_INDEX, indexFunc: ({ name }) => [getWorkspaceName(name)] },
    { name: SECRET_INDEX, indexFunc: ({ secretKey }) => (secretKey ? [secretKey] : []) },
  ],
};

/** A policy can read any field of a Namespace, so only `managedFields` is dropped. */
export const NAMESPACES: InformerOptions<NamespaceEntry> = {
  resource: NAMESPACE,
  transform: (object) =>
    Object.assign(toCacheEntry(object), {
      object: withNestedField(object, ['metadata', 'managedFields'], undefined),
    }),
};

/** `InformerFactory` shares an informer only between callers with equal options. */
const INFORMER_OPTIONS_BY_KIND = new Map<ReferrerKind, InformerOptions<ReferrerEntry>>([[APPLY, APPLIES]]);

export function getReferrerInformerOptions(kind: ReferrerKind): InformerOptions<ReferrerEntry> {
  return INFORMER_OPTIONS_BY_KIND.getOrInsertComputed(kind, () =>
    'templateRefPath' in kind
      ? {
          resource: kind,
          transform: (object) => toCaptEntry(kind, object),
          indexers: [TEMPLATE_INDEXER, OWNED_APPLY_INDEXER],
        }
      : {
          resource: kind,
          transform: (object) => toReferrerEntry(kind, object),
          indexers: [TEMPLATE_INDEXER],
        },
  );
}

export function getCaptInformerOptions(kind: CaptKind): InformerOptions<CaptEntry> {
  return getReferrerInformerOptions(kind) as InformerOptions<CaptEntry>;
}

/** Whether `referrer` is not terminating and refers to one of `templateKeys`. */
export function hasActiveReference(referrer: ReferrerEntry, templateKeys: string[]): boolean {
  return !referrer.isTerminating && referrer.templateKeys.some((key) => templateKeys.includes(key));
}

function toTemplateEntry(object: KubeObject): TemplateEntry {
  return Object.assign(toCacheEntry(object), { isTerminating: isTerminating(object) });
}

export function toOwnedEntry(object: KubeObject): OwnedEntry {
  return Object.assign(toTemplateEntry(object), {
    applySetIds: getApplySetIds(object),
    owner: getControllerOwner(object),
  });
}

function toReferrerEntry(kind: ReferrerKind, object: KubeObject): ReferrerEntry {
  return Object.assign(toOwnedEntry(object), {
    kind: object.kind ?? kind.kind,
    templateKeys: listTemplateReferences(kind, object).map(getReferenceIndexKey),
  });
}

function toCaptEntry(kind: CaptKind, object: KubeObject): CaptEntry {
  const isPlaceholder =
    (kind === MACHINE_TEMPLATE || kind.isRefNameOptional) &&
    isPlaceholderField(object, [...kind.templateRefPath, 'name']);
  return Object.assign(toReferrerEntry(kind, object), {
    ownedApplyName: getOwnedApplyName(kind, object),
    templateRef: isPlaceholder ? undefined : getTemplateRef(kind, object, object.metadata.namespace ?? ''),
    fingerprint: computeSpecFingerprint(kind, object),
    annotations: pickSuppressionAnnotations(object),
    generation: object.metadata.generation,
    createdAt: Date.parse(object.metadata.creationTimestamp ?? '') || 0,
  });
}

function pickSuppressionAnnotations(object: KubeObject): Record<string, string> | undefined {
  const acknowledgedRules = getAnnotation(object, ACKNOWLEDGE_ANNOTATION);
  if (acknowledgedRules === undefined) return undefined;
  const allowsMissingReference = getAnnotation(object, ALLOW_MISSING_REFERENCE_ANNOTATION) === 'true';
  return {
    // A V8 sliced string retains its parent string, so the slice is copied.
    [ACKNOWLEDGE_ANNOTATION]: structuredClone(acknowledgedRules.slice(0, MAX_ANNOTATION_LENGTH)),
    [ALLOW_MISSING_REFERENCE_ANNOTATION]: String(allowsMissingReference),
  };
}

function computeSpecFingerprint(kind: CaptKind, object: KubeObject): string {
  if (kind !== MACHINE_TEMPLATE) return hash('sha256', JSON.stringify(object.spec ?? null), 'base64url');
  // The API server sorts keys, so the diff against an empty object has a stable order.
  const fields = diffMachineTemplateSpecs({ metadata: {} }, object, object.metadata.namespace ?? '');
  return hash('sha256', JSON.stringify(fields, omitEmptyTaintValue), 'base64url');
}

function omitEmptyTaintValue(key: string, value: unknown): unknown {
  return key === 'value' && value === '' ? undefined : value;
}
