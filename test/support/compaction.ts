import type * as Y from 'yjs';
import type { Replica } from '../../client/index.js';
import { startWorld, type World } from './world.js';

/** A workspace whose partitions are compacted at a quarter of `partitionItems` tombstones. */
export async function smallWorld(partitionItems = 1000) {
  const world = await startWorld({ limits: { partitionItems } });
  await world.create(['owner', 'ann', 'bob', 'cy', 'viewer']);
  return { world, owner: await world.join('owner'), ann: await world.join('ann'), bob: await world.join('bob') };
}

/** Writes a status and a counter in turn, which leaves two tombstones a step, and saves after every so many steps. */
export async function churn(me: Replica, steps: number, every = 100, prefix = '', partition = me.shared) {
  const name = (word: string) => `${prefix} ${word}`.trim();
  for (let step = 0; step < steps; step++) {
    partition.value(name('status')).set(`step ${step}`);
    partition.counter(name('steps')).add(1);
    if (step % every === every - 1) await me.saved();
  }
  await me.saved();
}

/** The partition of each compaction so far. */
export const compactionsIn = ({ logs }: Pick<World, 'logs'>): string[] =>
  logs.map((line) => JSON.parse(line)).flatMap(({ msg, partition }) => (msg === 'compacted' ? partition : []));

export const itemsIn = ({ store }: Y.Doc) => [...store.clients.values()].flat().length;

/** Gathers the resets and errors of some replicas. */
export function watch(...replicas: Replica[]): unknown[] {
  const heard: unknown[] = [];
  for (const replica of replicas) {
    replica.on('reset', (reset) => heard.push(reset));
    replica.on('error', (error) => heard.push(error));
  }
  return heard;
}
