import { type ModuleSource, parseModule } from './parse.ts';

// The entry point of the child process of `TerraformParser`. Each IPC request is a `ModuleSource`, and each
// response has its `summary`, which is null if the parser failed.

process.on('message', (source: ModuleSource) => {
  void parseModule(source)
    .catch(() => null)
    .then((summary) => process.send?.({ summary }));
});
process.on('disconnect', () => process.exit());
