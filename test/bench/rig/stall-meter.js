import { existsSync, readFileSync } from 'node:fs';
import { PerformanceObserver } from 'node:perf_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';

const SCHEDULER = '/proc/thread-self/schedstat';
const NOTABLE_MS = 4;

/** How long this thread has waited for a core, which Linux tells. */
const queuedMs = existsSync(SCHEDULER) ? () => Number(readFileSync(SCHEDULER, 'latin1').split(' ')[1]) / 1e6 : () => 0;

/**
 * Times the gaps in which this process's event loop serves nobody. It gives a function that stops it, with the longest
 * gap less its garbage collection, and the longest collection. The share that other processes took is left out.
 */
export function meterStalls() {
  const origin = Number(process.hrtime.bigint()) / 1e6 - performance.now();
  const gaps = [];
  const collections = [];
  const observer = new PerformanceObserver((list) => collections.push(...list.getEntries()));
  observer.observe({ entryTypes: ['gc'] });
  let last = { at: performance.now(), queued: queuedMs() };
  const look = () => {
    const now = { at: performance.now(), queued: queuedMs() };
    const ms = now.at - last.at;
    if (ms > NOTABLE_MS)
      gaps.push({ from: last.at, to: now.at, own: Math.max(0, 1 - (now.queued - last.queued) / ms) });
    last = now;
  };
  const timer = setInterval(look, 1).unref();
  return async () => {
    look();
    clearInterval(timer);
    // Node reports a collection a turn later.
    await nextTurn();
    collections.push(...observer.takeRecords());
    observer.disconnect();
    const longest = { stallMs: 0, collectionMs: 0 };
    for (const { from, to, own } of gaps) {
      const within = collections
        .filter(({ startTime }) => startTime >= from && startTime < to)
        .map(({ duration }) => duration);
      const stallMs = own * (to - from - within.reduce((sum, ms) => sum + ms, 0));
      // By the clock of a CPU profile, which shows what ran then.
      if (stallMs > longest.stallMs) Object.assign(longest, { stallMs, from: origin + from, to: origin + to });
      longest.collectionMs = Math.max(longest.collectionMs, own * Math.max(0, ...within));
    }
    return longest;
  };
}
