/** `denied`: the findings fail the command. `error`: the command could not run to completion. */
export const ExitCode = { success: 0, denied: 1, error: 2 } as const;
