// Loaded into each server's process, to report its CPU time, memory and stalls.
import { meterStalls } from './stall-meter.js';

let stopMetering;
process.on('message', async (question) => {
  if (question === 'stop metering') return process.send(await stopMetering());
  if (question === 'start metering') stopMetering = meterStalls();
  // Buffers are freed by the collection after the one that finds them dead.
  if (question === 'memory') for (let pass = 0; pass < 3; pass++) globalThis.gc();
  const { user, system } = process.cpuUsage();
  const { heapUsed, external, rss } = process.memoryUsage();
  process.send({ cpuMs: (user + system) / 1000, live: heapUsed + external, rss });
});
// No server outlives a benchmark that was killed.
process.on('disconnect', () => process.exit());
process.channel.unref();
