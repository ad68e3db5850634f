// Classifies files by text search, so that unrelated files are never parsed and cannot cause an error.

import { closeSync, openSync, readSync } from 'node:fs';

const CAPT_MARKERS = [
  /cluster\.x-k8s\.io|(?:infrastructure|controlplane)\.cluster\./,
  /kind["']?\s*:\s*["']?(?:capt(?:machine|cluster|controlplane)|workspacetemplateappl)/i,
];
/**
 * Both patterns must match, because other projects also define WorkspaceTemplate, but without `forProvider`.
 */
const WORKSPACE_TEMPLATE_MARKERS = [/\bforProvider\b/, /kind["']?\s*:\s*["']?workspacetemplate/i];
const CAPT_KIND = /\bkind["']?\s*:\s*["']?(?:capt(?:machine|cluster|controlplane)|workspacetemplate)/i;
const TEMPLATED_KIND =
  /^apiVersion: *["']?(?:infrastructure|controlplane)\.cluster\.x-k8s\.io.*\s+kind: *["']?\{\{/m;
const CRD_KIND = /\bkind["']?\s*:\s*["']?CustomResourceDefinition/;
const CONTEXT_OBJECT_KIND = /\bkind["']?\s*:\s*["']?(?:Namespace|Secret|ProviderConfig|Workspace)\b/;
const GITOPS_RESOURCE_MARKERS = [
  [/apiVersion["']?\s*:\s*["']?kustomize\.toolkit\.fluxcd\.io\//, /\bkind["']?\s*:\s*["']?Kustomization\b/],
  [/apiVersion["']?\s*:\s*["']?argoproj\.io\//, /\bkind["']?\s*:\s*["']?Application(?:Set)?\b/],
  // The chart of a HelmRelease with any other source kind is not in the repository.
  [
    /apiVersion["']?\s*:\s*["']?helm\.toolkit\.fluxcd\.io\//,
    /\bkind["']?\s*:\s*["']?(?:GitRepository|Bucket)\b/,
  ],
];
const REFERENCEABLE_KIND_IN_BLOCK =
  /^(?:- | {2})?["']?kind["']?\s*:\s*["']?(?:ConfigMap|Secret|GitRepository|ArtifactGenerator)\b|configMapGenerator/m;
const REFERENCEABLE_KIND_IN_FLOW =
  /^\s*\{[^]*?\bkind["']?\s*:\s*["']?(?:ConfigMap|Secret|GitRepository|ArtifactGenerator)\b/;
const GENERATED_CAPT_KIND =
  /\bkind["']?\s*[:=]+\s*["']?(?:capt(?:machine|cluster|controlplane)|workspacetemplate)/i;

const CHUNK_BYTES = 1024 * 1024;
/** Consecutive chunks overlap, so that a marker on a chunk boundary is found. */
const CHUNK_OVERLAP_BYTES = 200;

/** Whether `text` contains a Cluster API group, which CAPT shares, or a kind that only CAPT defines. */
function hasCaptMarker(text: string): boolean {
  return (
    CAPT_MARKERS.some((pattern) => pattern.test(text)) ||
    WORKSPACE_TEMPLATE_MARKERS.every((pattern) => pattern.test(text))
  );
}

/** Whether `text` appears to define or reference a CAPT object. CRDs and other providers' objects do not count. */
export function containsCaptObjects(text: string): boolean {
  const isCaptDocument = (documentText: string) =>
    (CAPT_KIND.test(documentText) || TEMPLATED_KIND.test(documentText)) && !CRD_KIND.test(documentText);
  return hasCaptMarker(text) && text.split(/^---/m).some(isCaptDocument);
}

/** Whether a CAPT kind occurs in `text`, in any syntax. False for the templates of other providers. */
export function containsCaptKindName(text: string): boolean {
  return /capt(?:machine|cluster|controlplane)|workspacetemplate/i.test(text) || TEMPLATED_KIND.test(text);
}

export interface ContentSummary {
  /** Whether the text contains a Cluster API group or a kind that only CAPT defines. */
  mentionsCapt: boolean;
  hasCaptKindName: boolean;
  hasCaptObjects: boolean;
  hasContextObjects: boolean;
  /** Whether the text contains a Flux Kustomization or HelmRelease, or an Argo CD Application or ApplicationSet. */
  hasGitOpsResources: boolean;
  /** A superset of the names of the objects that a GitOps resource can reference, such as ConfigMaps. */
  referenceableNames: string[];
}

export function summarizeContent(text: string): ContentSummary {
  const mentionsCapt = hasCaptMarker(text);
  return {
    mentionsCapt,
    hasCaptKindName: mentionsCapt && containsCaptKindName(text),
    hasCaptObjects: mentionsCapt && containsCaptObjects(text),
    hasContextObjects: CONTEXT_OBJECT_KIND.test(text),
    hasGitOpsResources: GITOPS_RESOURCE_MARKERS.some((patterns) =>
      patterns.every((pattern) => pattern.test(text)),
    ),
    referenceableNames: findReferenceableNames(text),
  };
}

function findReferenceableNames(text: string): string[] {
  if (!/ConfigMap|Secret|GitRepository|ArtifactGenerator|configMapGenerator/.test(text)) return [];
  const matches = text
    .split(/^---/m)
    .filter(
      (documentText) =>
        REFERENCEABLE_KIND_IN_BLOCK.test(documentText) || REFERENCEABLE_KIND_IN_FLOW.test(documentText),
    )
    .flatMap((documentText) => [...documentText.matchAll(/\bname["']?\s*:\s*(?:&\S+\s+)?["']?([\w.-]+)/g)]);
  // Copies each name, because a V8 substring retains the entire `text`.
  return [...new Set(matches.map(([, name = '']) => Buffer.from(name).toString()))];
}

/** Returns the offset at which a generator's source, such as Jsonnet, sets `kind` to a CAPT kind. */
export function findGeneratedCaptKind(text: string): number | undefined {
  const isCaptRelated = hasCaptMarker(text) || /capt(?:machine|cluster|controlplane)/i.test(text);
  return isCaptRelated && !CRD_KIND.test(text) ? GENERATED_CAPT_KIND.exec(text)?.index : undefined;
}

export function isRelevant(summary: ContentSummary): boolean {
  return summary.mentionsCapt || summary.hasContextObjects || summary.hasGitOpsResources;
}

/** Computes `mentionsCapt` in chunks, for a file that is too large to load. */
export function largeFileMentionsCapt(path: string): boolean {
  const fileDescriptor = openSync(path, 'r');
  try {
    const chunk = Buffer.alloc(CHUNK_BYTES);
    for (let position = 0; ; position += CHUNK_BYTES - CHUNK_OVERLAP_BYTES) {
      const byteCount = readSync(fileDescriptor, chunk, 0, CHUNK_BYTES, position);
      for (const encoding of ['latin1', 'utf16le'] as const)
        if (hasCaptMarker(chunk.toString(encoding, 0, byteCount))) return true;
      if (byteCount < CHUNK_BYTES) return false;
    }
  } finally {
    closeSync(fileDescriptor);
  }
}

/** Serializes `value` with unescaped line breaks, so that the patterns above match embedded YAML. */
export function toSearchableText(value: unknown): string {
  return JSON.stringify(value).replaceAll('\\n', '\n');
}
