import assert from 'node:assert/strict';
import { test } from 'node:test';

test("loading the server's modules and parsing YAML format nothing with ICU, whose data would stay resident", async (context) => {
  const formatters = [
    context.mock.method(Number.prototype, 'toLocaleString'),
    ...['ListFormat', 'NumberFormat', 'DateTimeFormat', 'Collator'].map((name) =>
      context.mock.method(Intl, name),
    ),
  ];
  await import('../../../src/cli/program.ts');
  await import('../../../src/cli/serve-command.ts');
  const { readDocuments } = await import('../../../src/kube/yaml/documents.ts');
  const { SourceFile } = await import('../../../src/kube/yaml/source-file.ts');
  const [document] = readDocuments(new SourceFile('config', Buffer.from('kind: Config')));
  assert.deepEqual(document.value, { kind: 'Config' });
  assert.deepEqual(
    formatters.flatMap(({ mock }) => mock.calls.map(({ stack }) => stack.stack)),
    [],
  );
});
