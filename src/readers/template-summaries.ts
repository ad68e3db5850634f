import { LRUCache } from 'lru-cache';
import { TEMPLATE_SPEC_PATH } from '../capt/workspace.ts';
import {
  ABSENT,
  getNamespacedName,
  getObjectKey,
  type KubeObject,
  type NamespacedName,
} from '../kube/objects.ts';
import { terraformParser } from '../terraform/parser.ts';
import { getModuleSource, summarizeTemplate, type TemplateSummary } from '../terraform/template-summary.ts';
import { getNestedField } from '../util/json.ts';

const MAX_CACHE_BYTES = 2 * 1024 * 1024;

export async function parseTemplate(template: KubeObject, deadline: number): Promise<TemplateSummary> {
  const spec = getNestedField(template, TEMPLATE_SPEC_PATH);
  const source = getModuleSource(spec, true);
  return summarizeTemplate(spec, source ? await terraformParser.parseModule(source, deadline) : ABSENT);
}

/** An LRU cache of WorkspaceTemplate summaries. An entry is valid for one resourceVersion. */
export class TemplateSummaryCache {
  readonly #entries = new LRUCache<string, { resourceVersion: string | undefined; summary: TemplateSummary }>(
    {
      maxSize: MAX_CACHE_BYTES,
      sizeCalculation: (entry) => JSON.stringify(entry).length,
    },
  );

  get(name: NamespacedName, resourceVersion: string | undefined): TemplateSummary | undefined {
    const entry = this.#entries.get(getObjectKey(name));
    return entry?.resourceVersion === resourceVersion ? entry?.summary : undefined;
  }

  async getOrParse(template: KubeObject, deadline: number): Promise<TemplateSummary> {
    const name = getNamespacedName(template);
    const { resourceVersion } = template.metadata;
    const cachedSummary = this.get(name, resourceVersion);
    if (cachedSummary) return cachedSummary;
    const summary = await parseTemplate(template, deadline);
    if (summary.module.state !== 'unknown')
      this.#entries.set(getObjectKey(name), { resourceVersion, summary });
    return summary;
  }
}
