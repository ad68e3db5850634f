import { CommanderError } from 'commander';
import { createProgram } from './cli/program.ts';
import { ExitCode } from './cli/exit-code.ts';
import { getErrorMessage, escapeControlChars } from './util/text.ts';

// EPIPE, as in `capt-webhook check | head`, is not a command failure and must not terminate `serve`.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE') return;
  console.error(`capt-webhook: cannot write the output: ${error.message}`);
  process.exit(ExitCode.error);
});

try {
  await createProgram((exitCode) => (process.exitCode = exitCode)).parseAsync();
} catch (error) {
  // Commander prints usage errors and help text before it throws a `CommanderError`.
  const isCommanderError = error instanceof CommanderError;
  if (!isCommanderError) {
    for (const line of getErrorMessage(error).split('\n'))
      console.error(`capt-webhook: ${escapeControlChars(line)}`);
  }
  process.exitCode = isCommanderError && error.exitCode === 0 ? ExitCode.success : ExitCode.error;
}
