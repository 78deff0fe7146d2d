import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { setIfUndefined } from 'lib0/map';
import type { Tinypool } from 'tinypool';
import { CoslateError } from '../../shared/base/errors.js';
import { parseJson } from '../../shared/base/large-json.js';
import type { Runtime } from '../../shared/base/runtime.js';
import { inSlices } from '../../shared/base/slices.js';

/** More than a small machine has cores, so that a short job need not wait for a long one to end. */
const FEWEST_THREADS = 4;
const IDLE_MS = 60_000;

/** What a thread answers. A result is JSON text, which the main thread can read in slices. */
export type Outcome = { readonly json: string } | { readonly error: ReturnType<CoslateError['toJSON']> };

async function startPool(minThreads: number): Promise<Tinypool> {
  const { Tinypool } = await import('tinypool');
  return new Tinypool({
    // package.json maps it to the built file, since a thread cannot load TypeScript.
    filename: createRequire(import.meta.url).resolve('#jobs'),
    minThreads,
    maxThreads: Math.max(FEWEST_THREADS, availableParallelism()),
    idleTimeout: IDLE_MS,
    // The flags of the program that embeds the server, such as --input-type, may be wrong for a thread.
    execArgv: [],
  });
}

/**
 * Gives a `Runtime.offload` for the functions of `jobs.ts`. A thread starts when it is needed, and an idle one does not
 * keep the process alive. A function with much to load sets `keepsThread`, and gets a pool that keeps one for it.
 */
export function offloadToThreads(): Runtime['offload'] {
  const pools = new Map<string, Promise<Tinypool>>();
  return async function (this: Runtime, job, input) {
    const keepsThread = 'keepsThread' in job;
    const pool = setIfUndefined(pools, keepsThread ? job.name : '', () => startPool(keepsThread ? 1 : 0));
    const outcome: Outcome = await (await pool).run({ name: job.name, input });
    if ('error' in outcome) throw CoslateError.from(outcome.error);
    // The thread ran the same function, whose result is plain data.
    return (await inSlices(this, parseJson(outcome.json))) as Awaited<ReturnType<typeof job>>;
  };
}
