import { diffMachineTemplateSpecs, type FieldChange } from '../capt/changes.ts';
import { buildDesiredApplies, type DesiredApply } from '../capt/desired-applies.ts';
import type { CaptFeatures } from '../capt/features.ts';
import { type CaptKind, WORKSPACE_TEMPLATE } from '../capt/kinds.ts';
import {
  getNodeGroupEntries,
  type NodeGroup,
  type NodeGroupEntry,
  readNodeGroup,
  TAG_FIELDS,
} from '../capt/node-group.ts';
import { getTemplateRef, isValidTemplateRef } from '../capt/references.ts';
import type { WithClient } from '../clients/request-client.ts';
import { type AdmissionRequest, simulateDelete } from '../kube/admission.ts';
import type { KubeObject, NamespacedName, Resource } from '../kube/objects.ts';
import { getNestedField, type Path } from '../util/json.ts';
import type { RequestReader } from './request-reader.ts';
import type { Mode } from './rule.ts';

/**
 * The caller of the engine. The background scanner counts as `audit`; the commands `plan` and `next` count
 * as `check`.
 */
export type EnforcementPoint = 'server' | 'check' | 'audit';

/** The options that all contexts of one request share. */
export interface RuleContextOptions {
  reader: RequestReader;
  enforcementPoint: EnforcementPoint;
  /** The mode of the rule `cross-namespace-reference`. */
  accessMode: Mode;
  /** Whether a match condition has already found that the requester may not get `templateRef`. */
  isAccessDenied?: boolean;
}

/** The argument of `Rule.validate`. Values that several rules derive from `object` are computed once. */
export class RuleContext<Kind extends Resource = Resource> {
  readonly kind: Kind;
  readonly request: AdmissionRequest & WithClient;
  readonly reader: RequestReader;
  readonly enforcementPoint: EnforcementPoint;
  /** The new object, or the stored object in a DELETE. */
  readonly object: KubeObject;
  /** Defined only in an UPDATE. */
  readonly oldObject: KubeObject | undefined;
  readonly namespace: string;
  readonly name: string;
  /** The referenced WorkspaceTemplate, if `kind` has such a reference. */
  readonly templateRef: NamespacedName | undefined;
  readonly #options: RuleContextOptions;
  #nodeGroup: NodeGroup | undefined;
  #labels: NodeGroupEntry[] | undefined;
  #tags: NodeGroupEntry[] | undefined;
  #specChanges: FieldChange[] | undefined;
  #oldContext: RuleContext<Kind> | undefined;

  constructor(kind: Kind, request: AdmissionRequest & WithClient, options: RuleContextOptions) {
    this.kind = kind;
    this.request = request;
    this.reader = options.reader;
    this.enforcementPoint = options.enforcementPoint;
    this.object = (request.object ?? request.oldObject) as KubeObject;
    this.oldObject = (request.object && request.oldObject) ?? undefined;
    this.namespace = request.namespace;
    this.name = this.object.metadata.name ?? '';
    this.templateRef = this.#isCaptKind()
      ? getTemplateRef(this.kind, this.object, this.namespace)
      : undefined;
    this.#options = options;
  }

  /** In an UPDATE, the context of a CREATE of `oldObject`. */
  get oldContext(): RuleContext<Kind> | undefined {
    if (!this.oldObject) return undefined;
    return (this.#oldContext ??= new RuleContext(
      this.kind,
      { ...this.request, operation: 'CREATE', object: this.oldObject, oldObject: null },
      this.#options,
    ));
  }

  /** Creates the context of the cascading DELETE of `dependent`, on behalf of the same requester. */
  createDeletionContext<DependentKind extends Resource>(
    kind: DependentKind,
    dependent: KubeObject,
  ): RuleContext<DependentKind> {
    const { client, userInfo } = this.request;
    return new RuleContext(kind, { ...simulateDelete(kind, dependent), client, userInfo }, this.#options);
  }

  /** The semantic changes that an UPDATE makes to a CaptMachineTemplate's spec. */
  get specChanges(): FieldChange[] {
    return (this.#specChanges ??= this.oldObject
      ? diffMachineTemplateSpecs(this.oldObject, this.object, this.namespace)
      : []);
  }

  /** The node group fields, which are siblings of the template reference. */
  get nodeGroup(): NodeGroup {
    return (this.#nodeGroup ??= readNodeGroup(getNestedField(this.object, this.getNodeGroupPath())));
  }

  get labels(): NodeGroupEntry[] {
    return (this.#labels ??= getNodeGroupEntries(this.nodeGroup, ['labels']));
  }

  get tags(): NodeGroupEntry[] {
    return (this.#tags ??= getNodeGroupEntries(this.nodeGroup, TAG_FIELDS));
  }

  /** The path at which to report an error in the referenced WorkspaceTemplate. */
  get referencePath(): Path {
    return this.#isCaptKind() ? [...this.kind.templateRefPath, 'name'] : ['spec'];
  }

  getNodeGroupPath(...relativePath: Path): Path {
    return this.#isCaptKind() ? [...this.kind.templateRefPath.slice(0, -1), ...relativePath] : relativePath;
  }

  buildDesiredApplies(features: CaptFeatures): DesiredApply[] {
    return this.#isCaptKind() ? buildDesiredApplies(this.kind, this.object, this.namespace, features) : [];
  }

  /** Whether a finding may disclose the content of `template` to the requester. */
  canReadTemplate(template: NamespacedName): boolean | Promise<boolean> {
    const { accessMode, isAccessDenied } = this.#options;
    const { userInfo } = this.request;
    if (template.namespace === this.namespace || !userInfo || accessMode === 'off') return true;
    if (isAccessDenied) return false;
    if (!isValidTemplateRef(template)) return true;
    return this.reader.checkAccess(userInfo, {
      verb: 'get',
      group: WORKSPACE_TEMPLATE.group,
      resource: WORKSPACE_TEMPLATE.plural,
      namespace: template.namespace,
      name: template.name,
    });
  }

  /** Whether a rule may look `template` up. Even the latency of the lookup discloses whether it exists. */
  canLookUpTemplate(template: NamespacedName): boolean | Promise<boolean> {
    return this.#options.accessMode !== 'deny' || this.canReadTemplate(template);
  }

  #isCaptKind(): this is { kind: CaptKind } {
    return 'templateRefPath' in this.kind;
  }
}
