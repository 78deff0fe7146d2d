import { CoslateError, quote } from '../../../shared/base/errors.js';
import type { Table } from './table.js';
import { keyOf, runIndex, runOf, type Step, Thread, threadIn, valuesIn, type Write, writesKey } from './thread.js';

const keyTo = ({ namespace, id }: Step): string => keyOf(namespace, id);

async function stepsOf(thread: Thread): Promise<Step[]> {
  const steps: Step[] = [];
  for await (const step of thread.steps()) steps.push(step);
  return steps;
}

/** Reads all that some steps need. The function that it gives stores that in a thread, and no byte that only others had. */
async function gather(from: Thread, steps: readonly Step[]): Promise<(to: Thread, name?: string) => Promise<void>> {
  const early = await from.earlyWrites();
  const earlyValues = early.flatMap(([, writes]) => writes.map(({ value }) => value));
  const links = await from.values.read([...steps.flatMap(valuesIn), ...earlyValues]);
  const storeTranscripts = await from.transcripts.gather(
    steps.flatMap(({ namespace, channels }) =>
      channels.flatMap(({ transcript }) => (transcript ? [[namespace, transcript] as const] : [])),
    ),
  );
  return async (to, name) => {
    await to.values.restore(links);
    await storeTranscripts(to.transcripts);
    for (const [key, writes] of early) await to.rows.put(key, writes);
    for (const { writes, ...checkpoint } of steps) {
      await to.save({ ...checkpoint, thread: name ?? checkpoint.thread });
      const byTask = new Map<string, Write[]>(writes.map(({ task }) => [task, []]));
      for (const write of writes) byTask.get(write.task)?.push(write);
      for (const [task, own] of byTask) await to.rows.put(writesKey(checkpoint.namespace, checkpoint.id, task), own);
    }
  };
}

/** Values share bytes, so the way to erase some steps is to erase the thread and store the others again. */
async function keepOnly(thread: Thread, steps: readonly Step[], kept: readonly Step[]): Promise<void> {
  const store = await gather(thread, kept);
  await thread.all.erase();
  for (const step of steps) thread.unlist(step);
  await store(thread);
}

/** The ancestors without which a checkpoint's delta channels would come out wrong. */
async function neededBy(thread: Thread, checkpoint: Step): Promise<Step[]> {
  const chain: Step[] = [];
  let length = 0;
  const replays = checkpoint.replays.filter((name) => !checkpoint.channels.some((channel) => channel.name === name));
  for await (const [step, open] of thread.replayed(checkpoint, replays)) {
    chain.push(step);
    if (step.channels.some(({ name }) => open.has(name)) || step.writes.some(({ channel }) => open.has(channel)))
      length = chain.length;
  }
  return chain.slice(0, length);
}

export async function copy(root: Table<unknown>, source: string, target: string): Promise<void> {
  const [from, to] = [threadIn(root, source), threadIn(root, target)];
  if (await to.index.first(''))
    throw new CoslateError(
      'already_exists',
      `The thread ${quote(target)} has checkpoints. Delete it, or copy to another.`,
    );
  await (await gather(from, await stepsOf(from)))(to, target);
}

export async function erase(thread: Thread): Promise<void> {
  if (!(await thread.all.first(''))) return;
  for await (const step of thread.steps()) thread.unlist(step);
  await thread.all.erase();
}

export async function prune(thread: Thread): Promise<void> {
  const steps = await stepsOf(thread);
  const kept = new Map<string, Step>();
  for (const latest of steps.filter(({ namespace }, index) => namespace !== steps[index - 1]?.namespace))
    for (const step of [latest, ...(await neededBy(thread, latest))]) kept.set(keyTo(step), step);
  if (kept.size < steps.length) await keepOnly(thread, steps, [...kept.values()]);
}

export async function eraseRuns(root: Table<unknown>, runs: readonly string[]): Promise<void> {
  const named = new Set<unknown>(runs);
  const threads = new Set<string>();
  for (const run of runs)
    for await (const [entry] of runIndex(root, run).list()) threads.add(entry.split('/')[1] ?? '');
  for (const hash of threads) {
    const thread = new Thread(root, hash);
    const steps = await stepsOf(thread);
    const doomed = new Set(steps.filter((step) => named.has(runOf(step))).map(keyTo));
    const kept = steps.filter((step) => !doomed.has(keyTo(step)));
    for (const step of kept) {
      if (!step.parent || !doomed.has(keyOf(step.namespace, step.parent))) continue;
      if ((await neededBy(thread, step)).length === 0) continue;
      throw new CoslateError(
        'conflict',
        `A later checkpoint of the thread ${quote(step.thread)} rebuilds a DeltaChannel from these runs. Delete the later runs too.`,
      );
    }
    await keepOnly(thread, steps, kept);
  }
}
