import { readFileSync } from 'node:fs';
import type { Logger } from 'pino';
import { evaluatePolicyDefault } from '../engine/index.ts';
import { compilePolicy } from '../policy/compile.ts';
import { DEFAULT_POLICY, type Policy } from '../policy/policy.ts';
import { pollFiles } from '../util/files.ts';
import { getOwnProperty } from '../util/json.ts';
import { getErrorMessage } from '../util/text.ts';

const READ_ERRORS_BY_CODE = new Map([
  ['ENOENT', 'no such file'],
  ['EISDIR', 'the path is a directory'],
  ['EACCES', 'permission denied'],
]);

/** The last valid policy that was loaded from a file. */
export class PolicyFile {
  policy: Policy;
  isLastReloadSuccessful = true;
  readonly #path: string;
  readonly #initialContent: Buffer;

  /** Throws if the file is unreadable or invalid. */
  constructor(path: string) {
    this.#path = path;
    this.#initialContent = readPolicyFile(path);
    this.policy = compilePolicy(path, this.#initialContent, evaluatePolicyDefault);
  }

  watch(signal: AbortSignal, log: Logger, onReload: () => void): Promise<void> {
    return pollFiles({ paths: [this.#path], initialContents: [this.#initialContent], signal }, (contents) => {
      try {
        if (contents instanceof Error) throw contents;
        const policy = compilePolicy(this.#path, contents[0] as Buffer, evaluatePolicyDefault);
        // An interrupted write or an empty Helm rendering must not disable all validations.
        if (policy === DEFAULT_POLICY && this.policy !== DEFAULT_POLICY)
          throw new Error(`${this.#path} is empty; write {} for an empty policy`);
        this.policy = policy;
        this.isLastReloadSuccessful = true;
        log.info({ file: this.#path }, 'reloaded the policy');
        onReload();
      } catch (error) {
        this.isLastReloadSuccessful = false;
        log.error(
          { problem: getErrorMessage(error) },
          'could not reload the policy; keeping the last valid one',
        );
      }
    });
  }
}

function readPolicyFile(path: string): Buffer {
  if (path === '') throw new Error('--config is empty; specify the policy file, or omit the flag');
  try {
    return readFileSync(path);
  } catch (error) {
    const reason = READ_ERRORS_BY_CODE.get(String(getOwnProperty(error, 'code'))) ?? getErrorMessage(error);
    throw new Error(`cannot read the policy file ${path}: ${reason}`, { cause: error });
  }
}
