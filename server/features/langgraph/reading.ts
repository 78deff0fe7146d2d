import type { Parsed, Result } from '../../../shared/protocol/operations/table.js';
import { descending, hashOf, type Table } from './table.js';
import { allIndex, entryOf, keyOf, type Step, Thread, threadIn, valuesIn, type Write } from './thread.js';
import { bytesIn, referenceTo, type Stored, serializedOf } from './values.js';

/** A page ends once it has looked at so many checkpoints, or its values come to so many bytes. */
const PAGE = { checkpoints: 1000, bytes: 32 * 1024 * 1024 };

type Query = Parsed<'langgraph.list'>;

const shown = ({ task, channel, value }: Write): Result<'langgraph.replay'>['channels'][number]['writes'][number] => ({
  task,
  channel,
  value: referenceTo(value),
});

/** The steps that may match, newest first. */
async function* candidates(
  root: Table<unknown>,
  { thread, namespace, id, before, after }: Query,
): AsyncGenerator<Step> {
  const prefix = id === undefined ? '' : descending(id);
  // A tilde sorts after whatever may follow an id in a key.
  const from = after ?? (before === undefined ? '' : `${descending(before)}~`);
  if (thread !== undefined && namespace !== undefined) {
    const own = `${hashOf(namespace)}/`;
    return yield* threadIn(root, thread).steps({ prefix: own + prefix, after: from && `${own}${from.split('/')[0]}~` });
  }
  const index = thread === undefined ? allIndex(root) : threadIn(root, thread).index;
  for await (const [entry] of index.list({ prefix, after: from })) {
    const [key, inThread = '', inNamespace] = entry.split('/');
    const step = await new Thread(root, inThread).step(`${inNamespace}/${key}`);
    if (step) yield step;
  }
}

const matches = (step: Step, { namespace = step.namespace, labels }: Query): boolean =>
  namespace === step.namespace &&
  labels.every(([name, value]) => step.labels.some((label) => label[0] === name && label[1] === value));

export async function list(root: Table<unknown>, query: Query): Promise<Result<'langgraph.list'>> {
  const found: Step[] = [];
  const byThread = new Map<string, Stored[]>();
  let [looked, bytes] = [0, 0];
  let next: string | null = null;
  for await (const step of candidates(root, query)) {
    if (matches(step, query)) {
      found.push(step);
      const values = valuesIn(step);
      byThread.set(step.thread, values.concat(byThread.get(step.thread) ?? []));
      for (const value of [step.checkpoint, step.metadata, ...values]) bytes += bytesIn(value);
    }
    if (found.length < query.limit && ++looked < PAGE.checkpoints && bytes < PAGE.bytes) continue;
    next = entryOf(step);
    break;
  }
  const values = [];
  for (const [thread, stored] of byThread) values.push(await threadIn(root, thread).values.send(stored, query.held));
  const checkpoints = found.map(({ labels: _, replays: __, ...step }) => ({
    ...step,
    checkpoint: serializedOf(step.checkpoint),
    metadata: serializedOf(step.metadata),
    channels: step.channels.map(({ name, value }) => ({ name, value: referenceTo(value) })),
    writes: step.writes.map(shown),
  }));
  return { checkpoints, values: values.flat(), next };
}

export async function replay(
  thread: Thread,
  { namespace, id, channels, held }: Parsed<'langgraph.replay'>,
): Promise<Result<'langgraph.replay'>> {
  const target = await thread.step(id === undefined ? `${hashOf(namespace)}/` : keyOf(namespace, id));
  const seeds = new Map<string, Stored>();
  const writes = new Map(channels.map((name): [string, Write[]] => [name, []]));
  const values: Stored[] = [];
  for await (const [step, open] of target ? thread.replayed(target, channels) : []) {
    for (const { name, value } of step.channels) if (open.has(name)) seeds.set(name, value);
    for (const write of step.writes.filter(({ channel }) => open.has(channel)).reverse()) {
      writes.get(write.channel)?.push(write);
      values.push(write.value);
    }
  }
  return {
    channels: [...writes].map(([name, since]) => {
      const seed = seeds.get(name);
      return { name, seed: seed && referenceTo(seed), writes: since.reverse().map(shown) };
    }),
    values: await thread.values.send([...seeds.values(), ...values], held),
  };
}
