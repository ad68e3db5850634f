import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';

/** Replaces each `*-validator.ts` module with Ajv's standalone code, so that no schema is compiled at run time. */
export const precompileValidatorsPlugin = {
  name: 'precompile-validators',
  setup({ onLoad }) {
    onLoad({ filter: /src[\\/][\w-]+[\\/][\w-]+-validator\.ts$/ }, async ({ path }) => {
      const options = { bundle: true, write: false, format: 'cjs', platform: 'node', packages: 'external' };
      const { outputFiles } = await build({ ...options, entryPoints: [path] });
      const validatorModule = {};
      // oxlint-disable-next-line typescript/no-implied-eval
      new Function('module', 'require', outputFiles[0].text)(validatorModule, createRequire(path));
      const { ajv, ...validatorsByName } = validatorModule.exports;
      const exportNames = Object.keys(validatorsByName);
      for (const name of exportNames) ajv.addSchema(validatorsByName[name].schema, name);
      const contents = standaloneCode(ajv, Object.fromEntries(exportNames.map((name) => [name, name])));
      return { contents, resolveDir: dirname(path) };
    });
  },
};
