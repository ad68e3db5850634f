import picomatch from 'picomatch';

/** Compiles a glob in which `*` also matches `/` and `.`. */
export function compileFlatGlob(glob: string): (text: string) => boolean {
  const isMatch = picomatch(maskSeparators(glob), { nonegate: true, noext: true });
  return (text) => isMatch(maskSeparators(text));
}

/** Replaces `/` and `.`, which picomatch treats specially, with private-use code points. */
function maskSeparators(text: string): string {
  return text.replaceAll('/', '\ue000').replaceAll('.', '\ue001');
}
