import { readDocuments, type YamlDocument } from '../kube/yaml/documents.ts';
import { SourceFile } from '../kube/yaml/source-file.ts';

const VARIABLE = /\$\{([A-Za-z_][^{}\n]*)\}/g;
/** Two private-use characters replace the braces, which preserves all offsets. */
const MASKED_VARIABLE = /\$\ue000(.*?)\ue001/g;

/**
 * Like `readDocuments`, but accepts clusterctl variables that are invalid YAML until they are substituted,
 * such as `[${ZONES}]`. Such a variable is parsed as a string.
 */
export function readTemplateDocuments(file: SourceFile): (YamlDocument | Error)[] {
  const documents = [...readDocuments(file)];
  if (countErrors(documents) === 0 || !file.text.includes('${')) return documents;
  const maskedText = file.text.replace(VARIABLE, '$$\ue000$1\ue001');
  const maskedDocuments = [...readDocuments(new SourceFile(file.name, Buffer.from(maskedText)))];
  if (countErrors(maskedDocuments) >= countErrors(documents)) return documents;
  return maskedDocuments.map((document) =>
    document instanceof Error ? document : { ...document, value: unmaskVariables(document.value) },
  );
}

function countErrors(documents: (YamlDocument | Error)[]): number {
  return documents.filter((document) => document instanceof Error).length;
}

function unmaskVariables(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value).replace(MASKED_VARIABLE, '$${$1}'));
}
