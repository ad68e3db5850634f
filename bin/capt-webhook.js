#!/usr/bin/env node
// Uses no recent syntax, so that an unsupported Node version prints the version error and not a SyntaxError.
const MIN_NODE_MAJOR_VERSION = 26;
const SIGNAL_NUMBERS = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 };

if (Number.parseInt(process.versions.node, 10) < MIN_NODE_MAJOR_VERSION) {
  console.error(
    `capt-webhook requires Node ${MIN_NODE_MAJOR_VERSION} or later, but the current version is ${process.versions.node}.`,
  );
  process.exit(2);
}

// The kernel discards a signal for which PID 1 of a container has no handler. These handlers emulate the
// default action, unless a command has registered its own handler for the signal.
if (process.pid === 1) {
  for (const [signal, signalNumber] of Object.entries(SIGNAL_NUMBERS)) {
    process.on(signal, () => {
      if (process.listenerCount(signal) === 1) process.exit(128 + signalNumber);
    });
  }
}
void import('../dist/main.js');
