import { isDeepStrictEqual } from 'node:util';
import { getWorkspaceName } from '../capt/applies.ts';
import {
  APPLY,
  APPLY_KINDS,
  TEMPLATE_REF_KINDS,
  type CaptKind,
  PROVISIONING_KINDS,
  WORKSPACE_TEMPLATE,
} from '../capt/kinds.ts';
import { getResourceKey } from '../capt/references.ts';
import { getObjectKey, type NamespacedName } from '../kube/objects.ts';
import {
  APPLIES,
  type ApplyEntry,
  type CaptEntry,
  getCaptInformerOptions,
  OWNED_APPLY_INDEX,
  TEMPLATE_INDEX,
  type TemplateEntry,
  WORKSPACE_INDEX,
} from '../readers/cache-entries.ts';
import type { ClusterCache } from '../readers/cluster-cache.ts';
import { WORKSPACES } from '../readers/provider-entries.ts';
import type { AuditReconciler } from './audit-reconciler.ts';

// Event handlers that map informer events to the objects that an `AuditReconciler` must reconcile or scan.

/** A scan costs a GET and a parse, so above this count only referenced WorkspaceTemplates are tracked. */
const MAX_TEMPLATES_FOR_FULL_SCAN = 1000;

/**
 * Scans an added or updated WorkspaceTemplate after the grace period, which lets CAPT finish its own
 * updates.
 */
export function watchWorkspaceTemplates(
  reconciler: AuditReconciler<TemplateEntry>,
  cache: ClusterCache,
  signal: AbortSignal,
): void {
  const { informer } = reconciler;
  const referrerInformers = TEMPLATE_REF_KINDS.map((kind) =>
    cache.cluster.cache.getInformer(getCaptInformerOptions(kind)),
  );
  const isReferenced = (template: NamespacedName) =>
    referrerInformers.some(({ store }) => {
      const [referrer] = store.listByIndex(TEMPLATE_INDEX, getResourceKey(WORKSPACE_TEMPLATE, template));
      return referrer !== undefined;
    });
  const onTemplateChange = (template: TemplateEntry) => {
    if (
      informer.store.size <= MAX_TEMPLATES_FOR_FULL_SCAN ||
      reconciler.isTracked(template) ||
      isReferenced(template)
    )
      reconciler.scanAfterGracePeriod(template);
  };
  informer.addEventHandler(
    {
      onAdd: onTemplateChange,
      onUpdate(oldEntry, newEntry) {
        // A relist reports unchanged objects as updates.
        if (oldEntry.resourceVersion !== newEntry.resourceVersion || !reconciler.isTracked(newEntry))
          onTemplateChange(newEntry);
      },
      onDelete: (template) => reconciler.forget(template),
    },
    { signal },
  );

  const onReferrerChange = ({ templateRef }: CaptEntry) => {
    const template = templateRef && informer.store.get(templateRef);
    if (template && !reconciler.isTracked(template)) reconciler.scanAfterGracePeriod(template);
  };
  for (const referrerInformer of referrerInformers)
    referrerInformer.addEventHandler(
      { onAdd: onReferrerChange, onUpdate: (_, newEntry) => onReferrerChange(newEntry) },
      { signal },
    );
}

/** Watches a kind that refers to a WorkspaceTemplate, and the objects that its findings depend on. */
export function watchReferrers(
  reconciler: AuditReconciler<CaptEntry>,
  kind: CaptKind,
  cache: ClusterCache,
  signal: AbortSignal,
): void {
  const onAdd = (entry: CaptEntry) => {
    reconciler.track(entry);
    reconciler.scan(entry);
    reconciler.enqueue(entry);
  };
  const onUpdate = (oldEntry: CaptEntry, newEntry: CaptEntry) => {
    const state = reconciler.track(newEntry);
    // A CAPT upgrade prunes stored specs without incrementing `generation`. Such a change is not an edit,
    // so it resets the baseline of the condition `changed`.
    if (state.initialFingerprint === oldEntry.fingerprint && oldEntry.generation === newEntry.generation)
      state.initialFingerprint = newEntry.fingerprint;
    if (
      oldEntry.fingerprint !== newEntry.fingerprint ||
      !isDeepStrictEqual(oldEntry.annotations, newEntry.annotations)
    )
      reconciler.scan(newEntry);
    reconciler.enqueue(newEntry);
  };
  reconciler.informer.addEventHandler(
    { onAdd, onUpdate, onDelete: (entry) => reconciler.forget(entry) },
    { signal },
  );
  watchReferencedTemplates(reconciler, kind, cache, signal);
  if (APPLY_KINDS.includes(kind)) watchAppliesAndWorkspaces(reconciler, kind, cache, signal);
}

function watchReferencedTemplates(
  reconciler: AuditReconciler<CaptEntry>,
  kind: CaptKind,
  cache: ClusterCache,
  signal: AbortSignal,
): void {
  const onChange = (template: NamespacedName) => {
    reconciler.referenceChecker.invalidate(template);
    const templateKey = getResourceKey(WORKSPACE_TEMPLATE, template);
    for (const referrer of reconciler.informer.store.listByIndex(TEMPLATE_INDEX, templateKey)) {
      reconciler.enqueue(referrer);
      if (PROVISIONING_KINDS.includes(kind)) reconciler.scan(referrer);
    }
  };
  cache.templateInformer.addEventHandler(
    { onAdd: onChange, onUpdate: (_, newEntry) => onChange(newEntry), onDelete: onChange },
    { signal, skipInitialList: true },
  );
}

function watchAppliesAndWorkspaces(
  reconciler: AuditReconciler<CaptEntry>,
  kind: CaptKind,
  { cluster }: ClusterCache,
  signal: AbortSignal,
): void {
  const { store } = reconciler.informer;
  const applyInformer = cluster.cache.getInformer(APPLIES);
  const scanOwners = (apply: ApplyEntry) => {
    const { namespace, owner } = apply;
    const controller = owner?.resource === kind ? store.get({ namespace, name: owner.name }) : undefined;
    const owners = [
      ...(controller ? [controller] : []),
      ...store.listByIndex(OWNED_APPLY_INDEX, getObjectKey(apply)),
    ];
    for (const ownerEntry of new Set(owners)) reconciler.scan(ownerEntry);
  };
  // Scans every object of `kind` that maps to `workspaceName`, including objects with a name conflict.
  const scanByWorkspace = (workspaceName: string) => {
    for (const apply of applyInformer.store.listByIndex(WORKSPACE_INDEX, workspaceName)) {
      if (kind === APPLY) reconciler.scan(apply);
      else scanOwners(apply);
    }
  };
  applyInformer.addEventHandler(
    {
      onAdd(apply) {
        if (apply.isApplied) scanByWorkspace(getWorkspaceName(apply.name));
      },
      onUpdate(oldApply, newApply) {
        if (oldApply.isApplied !== newApply.isApplied || oldApply.fingerprint !== newApply.fingerprint)
          scanByWorkspace(getWorkspaceName(newApply.name));
      },
      onDelete(apply) {
        scanByWorkspace(getWorkspaceName(apply.name));
        if (kind !== APPLY) scanOwners(apply);
      },
    },
    { signal },
  );
  cluster.cache.getInformer(WORKSPACES).addEventHandler(
    {
      onAdd: ({ name }) => scanByWorkspace(name),
      onUpdate(oldWorkspace, newWorkspace) {
        if (oldWorkspace.fingerprint !== newWorkspace.fingerprint) scanByWorkspace(newWorkspace.name);
      },
      onDelete: ({ name }) => scanByWorkspace(name),
    },
    { signal },
  );
}
