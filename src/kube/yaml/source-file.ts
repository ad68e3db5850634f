import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { escapeControlChars } from '../../util/text.ts';

export interface SourceLocation {
  file: string;
  line: number;
  column: number;
}

export class SourceFile {
  readonly name: string;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(name: string, bytes: Uint8Array) {
    this.name = name;
    this.text = legacyHookDecode(bytes, 'utf-8');
  }

  getLocation(offset: number): SourceLocation {
    const lineStarts = (this.#lineStarts ??= [
      0,
      ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1),
    ]);
    let [lowIndex, highIndex] = [0, lineStarts.length - 1];
    while (lowIndex < highIndex) {
      const middleIndex = Math.ceil((lowIndex + highIndex) / 2);
      if ((lineStarts[middleIndex] as number) <= offset) lowIndex = middleIndex;
      else highIndex = middleIndex - 1;
    }
    return { file: this.name, line: lowIndex + 1, column: offset - (lineStarts[lowIndex] as number) + 1 };
  }
}

export function formatLocation({ file, line, column }: SourceLocation): string {
  return `${escapeControlChars(file)}:${line}:${column}`;
}

/** A file that cannot be parsed or is invalid. `message` is `reason` prefixed with the location. */
export class FileError extends Error {
  readonly location: Partial<SourceLocation>;
  readonly reason: string;

  constructor(file: string, reason: string, location?: SourceLocation) {
    super(`${location ? formatLocation(location) : escapeControlChars(file)}: ${reason}`);
    this.location = location ?? { file };
    this.reason = reason;
  }
}

/** A `FileError` with a line and a column. */
export class SourceError extends FileError {
  constructor(location: SourceLocation, reason: string) {
    super(location.file, reason, location);
  }
}
