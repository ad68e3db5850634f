/** Git variables that only configure the transport. A private remote kustomize base requires them. */
const GIT_TRANSPORT_VARIABLE =
  /^GIT_(?:SSH|SSL_|ASKPASS$|PROXY_|HTTP_|ALLOW_PROTOCOL$|TERMINAL_PROMPT$|CONFIG_(?:GLOBAL$|SYSTEM$|NOSYSTEM$|COUNT$|KEY_|VALUE_))/;

/**
 * Returns the environment for a child process, without Git's repository variables. Git sets `GIT_DIR`
 * and `GIT_INDEX_FILE` for a hook, and a child that inherited them would run Git commands against the
 * hook's repository.
 */
export function createChildEnvironment(overrides: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const inheritedEntries = Object.entries(process.env).filter(
    ([name]) => !name.startsWith('GIT_') || GIT_TRANSPORT_VARIABLE.test(name),
  );
  return { ...Object.fromEntries(inheritedEntries), ...overrides };
}
