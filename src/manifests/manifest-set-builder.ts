import { ALL_CAPT_KINDS } from '../capt/kinds.ts';
import type { Crd } from '../kube/crd.ts';
import { isCrd, isManifest } from '../kube/manifest-validator.ts';
import { type KubeObject, type Resource, SECRET } from '../kube/objects.ts';
import type { YamlDocument } from '../kube/yaml/documents.ts';
import { SourceError } from '../kube/yaml/source-file.ts';
import { createInvalidObjectFinding } from '../rules/evaluation.ts';
import {
  getNestedField,
  getOwnProperty,
  isRecord,
  type JsonRecord,
  type Path,
  setOwnProperty,
  withNestedField,
} from '../util/json.ts';
import { quote, truncate } from '../util/text.ts';
import { findEmbeddedObject } from './embedded-objects.ts';
import { detectContextResource, detectResource, isInCaptGroup } from './kind-detection.ts';
import {
  belongsToOtherProvider,
  createKindMatcher,
  type ManifestOrigin,
  type ManifestSet,
  type Substitution,
} from './manifests.ts';
import { UnknownValueMap } from './unknown-values.ts';

/** Describes how kubectl or a GitOps tool transforms documents before it applies them. */
export interface LoadOptions {
  /** The default for objects without `metadata.namespace`. */
  namespace: string;
  /** If set, an object with a different namespace is an error, as with `kubectl --namespace`. */
  isNamespaceEnforced: boolean;
  /** Transforms each object before it is added: sets the target namespace, and substitutes Flux's variables. */
  transformObject?: (value: unknown) => { value: unknown; substitution?: Substitution };
  /** Whether the CAPT objects embedded in `document` are evaluated from another source. */
  isEvaluatedElsewhere?: (document: YamlDocument) => boolean;
}

interface FileContext extends LoadOptions {
  origin: ManifestOrigin;
  documentsWithoutKind: YamlDocument[];
}

const NAMESPACE_PATH = ['metadata', 'namespace'];

/** Classifies documents into a `ManifestSet`. A malformed CAPT object is reported, never silently skipped. */
export class ManifestSetBuilder {
  readonly manifestSet: ManifestSet;

  constructor(unknownValues = new UnknownValueMap()) {
    this.manifestSet = {
      manifests: [],
      crds: [],
      contextObjects: [],
      skippedCount: 0,
      findings: [],
      errors: [],
      unrenderedSources: [],
      gitOpsResources: [],
      unknownValues,
    };
  }

  addFile(documents: Iterable<YamlDocument | Error>, origin: ManifestOrigin, options: LoadOptions): void {
    const { manifests, errors } = this.manifestSet;
    const previousManifestCount = manifests.length;
    const context: FileContext = { ...options, origin, documentsWithoutKind: [] };
    for (const document of documents) {
      if (document instanceof Error) errors.push(document);
      else this.#addDocument(document, context);
    }

    // In a file with CAPT objects, a document without `kind` is probably a fragment of such an object.
    const hasCaptObjects = manifests
      .slice(previousManifestCount)
      .some((manifest) => !belongsToOtherProvider(manifest));
    for (const document of context.documentsWithoutKind) {
      if (hasCaptObjects || isMalformedCaptObject(document.value)) {
        this.#addFinding(document, {
          path: ['kind'],
          message: 'this document has no kind, so kubectl rejects it',
          remediation: getMissingKindRemediation(document.value),
        });
      } else this.#addUnvalidatedDocument(document, context);
    }
  }

  #addDocument(document: YamlDocument, context: FileContext): void {
    const { value } = document;
    const kind = getOwnProperty(value, 'kind');
    const resource = detectResource(value);
    const isCaptRelated = (candidateResource: Resource | undefined) =>
      candidateResource !== undefined &&
      !belongsToOtherProvider({ resource: candidateResource, object: value as KubeObject });

    const overwrittenKinds = document.duplicateKeys
      .filter(({ path }) => path.join() === 'kind')
      .map(({ overwrittenValue }) => overwrittenValue);
    const isMissingSeparator = overwrittenKinds.length > 0;
    if (isMissingSeparator) {
      const overwrittenResources = overwrittenKinds.map((overwrittenKind) =>
        detectResource({ kind: overwrittenKind }),
      );
      if ([resource, ...overwrittenResources].some(isCaptRelated)) {
        this.#addFinding(document, {
          path: ['apiVersion'],
          message: `a "---" separator is missing before this object, so kubectl will drop the ${quote(overwrittenKinds[0])} above it`,
          remediation: 'insert a "---" line between the objects',
        });
      }
    }

    if (Array.isArray(value) && value.some((item) => isCaptRelated(detectResource(item)))) {
      this.#addFinding(document, {
        path: [],
        message: 'kubectl rejects a top-level list of objects',
        remediation: 'move the objects into the items of a "kind: List", or into separate documents',
      });
      for (const item of getItemDocuments(document, [])) this.#addDocument(item, context);
    } else if (
      typeof kind === 'string' &&
      kind.endsWith('List') &&
      Array.isArray(getOwnProperty(value, 'items'))
    ) {
      for (const item of getItemDocuments(document, ['items']))
        this.#addDocument(withListType(item, value), context);
    } else if (resource) {
      // A missing separator causes the other duplicate keys, so they are not reported.
      this.#addManifest(
        resource,
        isMissingSeparator ? { ...document, duplicateKeys: [] } : document,
        context,
      );
    } else if (typeof kind === 'string' && kind !== '') {
      this.#addUnvalidatedDocument(document, context);
    } else if (value !== null) {
      context.documentsWithoutKind.push(document);
    }
  }

  #addManifest(resource: Resource, document: YamlDocument, context: FileContext): void {
    const { duplicateKeys, getLocation } = document;
    const { origin, namespace: defaultNamespace, isNamespaceEnforced, transformObject } = context;
    const { value, substitution } = transformObject?.(document.value) ?? { value: document.value };
    const object = withoutNulls(value) as KubeObject;
    const namespace = getNestedField(object, NAMESPACE_PATH) ?? '';
    const hasOtherNamespace =
      namespace !== '' && namespace !== defaultNamespace && !quote(namespace).includes('${');
    if (hasOtherNamespace && isNamespaceEnforced && !belongsToOtherProvider({ resource, object })) {
      const message = `the object's namespace ${quote(namespace)} does not match --namespace ${quote(defaultNamespace)}`;
      this.manifestSet.errors.push(new SourceError(getLocation(NAMESPACE_PATH), message));
      return;
    }
    this.manifestSet.manifests.push({
      ...origin,
      resource,
      object: namespace === '' ? withNestedField(object, NAMESPACE_PATH, defaultNamespace) : object,
      hasExplicitNamespace: (getNestedField(document.value, NAMESPACE_PATH) ?? '') !== '',
      duplicateKeyPaths: duplicateKeys.map(({ path }) => path),
      getLocation,
      substitution,
      variableScope: origin.gitOpsResource ?? origin.directorySegments.join('/'),
    });
  }

  /** Handles a document that no rule validates, but that may be a CRD, a context object or a wrapper of objects. */
  #addUnvalidatedDocument(document: YamlDocument, context: FileContext): void {
    const { value } = document;
    this.manifestSet.skippedCount++;
    const contextResource = detectContextResource(value);
    if (contextResource) this.#addContextObject(contextResource, value, context);
    else if (isCaptCrd(value)) this.manifestSet.crds.push({ ...context.origin, spec: value.spec });
    else this.#reportEmbeddedObject(document, context);
  }

  #addContextObject(resource: Resource, value: unknown, context: FileContext): void {
    const { origin, transformObject } = context;
    // Only the name and namespace of a Secret are retained.
    const redactedValue =
      resource === SECRET ? { kind: SECRET.kind, metadata: getOwnProperty(value, 'metadata') } : value;
    const object = withoutNulls(transformObject ? transformObject(redactedValue).value : redactedValue);
    if (!isManifest(object)) return;
    const { name, namespace = context.namespace } = object.metadata;
    this.manifestSet.contextObjects.push({
      ...origin,
      resource,
      object: resource === SECRET ? { metadata: { name, namespace } } : object,
    });
  }

  #reportEmbeddedObject(document: YamlDocument, { origin, isEvaluatedElsewhere }: FileContext): void {
    const path = findEmbeddedObject(document.value);
    if (!path || isEvaluatedElsewhere?.(document)) return;
    const kind = getOwnProperty(document.value, 'kind');
    this.manifestSet.unrenderedSources.push({
      ...origin,
      location: document.getLocation(path),
      message: `this ${typeof kind === 'string' ? truncate(kind) : 'document'} contains embedded CAPT objects`,
      remediation: 'move them to separate files, or pipe the rendered objects to: capt-webhook check -',
      mayDefineKind: createKindMatcher(JSON.stringify(document.value)),
    });
  }

  #addFinding(
    document: YamlDocument,
    fieldError: { path: Path; message: string; remediation: string },
  ): void {
    this.manifestSet.findings.push({
      finding: createInvalidObjectFinding(fieldError),
      location: document.getLocation(fieldError.path),
    });
  }
}

/** Returns each item of the list at `listPath` as a separate document. */
function getItemDocuments(
  { value, duplicateKeys, getLocation }: YamlDocument,
  listPath: Path,
): YamlDocument[] {
  return (getNestedField(value, listPath) as unknown[]).map((item, index) => ({
    value: item,
    duplicateKeys: duplicateKeys
      .filter(({ path }) => path[listPath.length] === index)
      .map((duplicateKey) => ({ ...duplicateKey, path: duplicateKey.path.slice(listPath.length + 1) })),
    getLocation: (path) => getLocation([...listPath, index, ...path]),
  }));
}

/** The items of a typed list, such as a CaptMachineTemplateList, may omit `apiVersion` and `kind`. */
function withListType(item: YamlDocument, list: unknown): YamlDocument {
  if (!isRecord(item.value) || item.value.kind || item.value.apiVersion) return item;
  const typeMeta = {
    apiVersion: getOwnProperty(list, 'apiVersion'),
    kind: String(getOwnProperty(list, 'kind')).slice(0, -'List'.length),
  };
  return { ...item, value: { ...item.value, ...typeMeta } };
}

function isMalformedCaptObject(value: unknown): boolean {
  // Without a space after the colon, as in `apiVersion:infrastructure…`, the document parses as one string.
  if (typeof value === 'string') return /^apiVersion\W*(?:infrastructure|controlplane)\.cluster/.test(value);
  if (!isRecord(value)) return false;
  return (
    isInCaptGroup(value) || detectResource({ kind: value[findMisspelledKindKey(value) ?? ''] }) !== undefined
  );
}

function findMisspelledKindKey(value: unknown): string | undefined {
  return Object.keys(isRecord(value) ? value : {}).find((key) => key !== 'kind' && /^\W*kind\W*$/i.test(key));
}

function getMissingKindRemediation(value: unknown): string {
  const misspelledKey = findMisspelledKindKey(value);
  return misspelledKey
    ? `rename the key ${quote(misspelledKey)} to "kind"`
    : 'set kind, or remove an extra "---" above the document';
}

/** Whether `value` is the CRD of a CAPT kind. False for a kustomize patch of a CRD, which has no schemas. */
function isCaptCrd(value: unknown): value is Crd {
  if (getOwnProperty(value, 'kind') !== 'CustomResourceDefinition' || !isCrd(value)) return false;
  const { group, names } = value.spec;
  return ALL_CAPT_KINDS.some((resource) => resource.group === group && resource.plural === names.plural);
}

/** Removes null fields recursively, as the API server does before admission and schema validation. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const result: JsonRecord = {};
  for (const key of Object.keys(value))
    if (value[key] !== null) setOwnProperty(result, key, withoutNulls(value[key]));
  return result;
}
