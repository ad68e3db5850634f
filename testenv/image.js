import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY_ROOT } from './processes.js';

/** Returns the V8 flags of the Dockerfile's ENTRYPOINT, which is their only definition. */
export function readImageV8Flags() {
  const dockerfile = readFileSync(join(REPOSITORY_ROOT, 'Dockerfile'), 'utf8');
  const [, entrypointJson] = /^ENTRYPOINT (.*)/m.exec(dockerfile);
  return JSON.parse(entrypointJson).filter((arg) => arg.startsWith('--'));
}
