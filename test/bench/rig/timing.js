import { setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds. */
export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

export const quantile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

export const median = (values) => quantile(values, 0.5);

/** The milliseconds of each run. What `prepare` does is not counted, and `action` gets its result. */
export async function repeated(runs, action, prepare = (run) => run) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const prepared = await prepare(run);
    times.push(await timed(() => action(prepared)));
  }
  return times;
}

export async function until(condition) {
  while (!condition()) await sleep(1);
}

/** Gives `action(index)` for each index, with up to `width` running at once. */
export async function inParallel(count, width, action) {
  const results = [];
  let next = 0;
  const work = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await action(index);
  };
  await Promise.all(Array.from({ length: width }, work));
  return results;
}
