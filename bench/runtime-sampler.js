// Preloaded into the server to report the maximum event loop delay and the live heap size on SIGUSR2.
// Throughput and latency measurements do not load this module.
import { monitorEventLoopDelay } from 'node:perf_hooks';

const delayHistogram = monitorEventLoopDelay({ resolution: 1 });
delayHistogram.enable();

process.on('SIGUSR2', () => {
  const maxDelayMs = delayHistogram.max / 1e6;
  globalThis.gc();
  const heapMiB = process.memoryUsage().heapUsed / 2 ** 20;
  // The reset is deferred so that the forced garbage collection does not count toward the next sample.
  setTimeout(() => {
    delayHistogram.reset();
    console.error(JSON.stringify({ maxDelayMs, heapMiB }));
  }, 20);
});
