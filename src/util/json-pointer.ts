import jsonPatch from 'fast-json-patch';
import type { Path } from './json.ts';

export function toPointer(path: Path): string {
  return path.map((key) => `/${jsonPatch.escapePathComponent(String(key))}`).join('');
}

export function parsePointer(pointer: string): string[] {
  return pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent);
}
