import { createContext, Script } from 'node:vm';

export const EVALUATION_TIMEOUT_MS = 500;

/** Up to this input size, an expression of quadratic cost finishes well within `EVALUATION_TIMEOUT_MS`. */
export const MAX_UNTIMED_INPUT_SIZE = 4000;

const vmContext = createContext({});
const callbackScript = new Script('callback()');

/**
 * Returns false if `callback` was interrupted. The CEL library has no cost limit, and two nested
 * macros over a user's map can block the event loop.
 */
export function runWithTimeout(callback: () => void): boolean {
  vmContext.callback = callback;
  try {
    callbackScript.runInContext(vmContext, { timeout: EVALUATION_TIMEOUT_MS });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return false;
  } finally {
    vmContext.callback = undefined;
  }
}
