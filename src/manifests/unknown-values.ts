import { hash } from 'node:crypto';
import { truncate } from '../util/text.ts';

export const UNKNOWN_VALUE_TOKEN = /x[\da-f]{8}x/g;

/**
 * Maps variables with unknown values to tokens. A token is valid in any name and is derived from the
 * variable's name, so the object can still be validated and its references still match.
 */
export class UnknownValueMap {
  readonly #expressionsByToken = new Map<string, string>();

  createToken(variableName: string): string {
    const token = `x${hash('sha1', variableName).slice(0, 8)}x`;
    this.#expressionsByToken.set(token, `\${${truncate(variableName)}}`);
    return token;
  }

  /** Replaces each token in `text` with its `${name}` expression. */
  restoreVariables(text: string): string {
    if (this.#expressionsByToken.size === 0) return text;
    return text.replace(UNKNOWN_VALUE_TOKEN, (token) => this.#expressionsByToken.get(token) ?? token);
  }
}
