import { isDeepStrictEqual } from 'node:util';
import type { Replica } from '../../client/replica.js';
import { CoslateError } from '../../shared/base/errors.js';
import type { Partition } from '../../shared/features/partition.js';
import type { Agent } from './agent.js';
import { AFTERTHOUGHT, checkMoment, checkReads } from './checks.js';
import type { Mark } from './marks.js';
import { LIMITS } from './server.js';
import { NAMES, TEAM, type World } from './world.js';

/** Something that a member does, given one of the partitions that it holds. */
type Deed = (agent: Agent, me: Replica, partition: Partition) => unknown;

export const MACHINE = {
  name: 'door',
  definition: {
    initial: 'shut',
    transitions: [
      { event: 'open', from: 'shut', to: 'ajar' },
      { event: 'close', from: 'ajar', to: 'shut' },
    ],
  },
};

/** Writes an object that claims another author, and changes it afterwards. */
function handOver(mark: Mark, write: (content: { mark: string; author: string; notes: string[] }) => void): void {
  const content = { mark: mark.text, author: 'somebody', notes: ['first'] };
  write(content);
  content.notes.push(AFTERTHOUGHT);
}

const push = (agent: Agent, partition: Partition, kind: Mark['kind'] = 'item') =>
  agent.merge(kind, partition.name, (mark) => handOver(mark, (content) => partition.list('log').push(content)));

const bulk =
  (bytes: number): Deed =>
  (agent, _me, partition) =>
    agent.merge('other', partition.name, ({ text }) => partition.map('files').set('big', text.padEnd(bytes, '.')));

export function decidedMark(agent: Agent, kind: Mark['kind'], ...partitions: string[]): Mark {
  return Object.assign(agent.world.model.marks.make(agent.name, kind, ...partitions), { decided: true });
}

/** Makes a decided write, and holds the server to its answer. */
async function decide(agent: Agent, me: Replica, mark: Mark, write: () => Promise<unknown>): Promise<void> {
  const { trace } = agent.world;
  const earlier = [...agent.written];
  try {
    await write();
  } catch (error) {
    // `not_found` is also the answer to a retry about a partition that has since been lost.
    if (error instanceof CoslateError && error.code !== 'not_found' && me.status !== 'closed')
      mark.reported = 'refused';
    throw error;
  }
  const { revision, text } = mark;
  if (revision === undefined) return trace.broke('no silent loss', `${text} was confirmed, but is not stored.`);
  if (me.revision < revision) trace.broke('causal order', `${text} was confirmed before its sender could see it.`);
  if (me.status === 'connected') checkMoment(agent.world, me);
  for (const before of earlier) {
    if (!before.reported && (before.revision ?? Infinity) > revision)
      trace.broke('causal order', `${text} overtook its sender's ${before.text}.`);
  }
}

function message(
  agent: Agent,
  me: Replica,
  partitions: string[],
  to: { to: string } | { team: string } | { everyone: true },
) {
  const mark = decidedMark(agent, 'message', ...partitions);
  return decide(agent, me, mark, () => me.send({ ...to, content: mark.text }));
}

/** Requests that any later run of the same member may make again, with the first answer that each got. */
interface Repeatable {
  readonly member: string;
  readonly joined: unknown;
  send(me: Replica, altered: boolean): Promise<object>;
  answer?: object;
}
const repeatables = new WeakMap<World, Repeatable[]>();

/** Changes when the name is given to a new member, who inherits no answers. */
const joinedAt = ({ model }: World, name: string, revision: number) =>
  model.moments.findLastIndex(({ members }, at) => at <= revision && !members.has(name));

async function ask({ trace }: World, me: Replica, request: Repeatable, altered = false): Promise<void> {
  const first = request.answer;
  const answer = await request.send(me, altered);
  if (altered) return trace.broke('once only', 'An id was accepted with another input.');
  const expected = first && 'token' in first ? { ...first, token: null } : first;
  if (first && !isDeepStrictEqual(answer, expected))
    trace.broke('once only', `A retry got ${JSON.stringify(answer)}, not ${JSON.stringify(expected)}.`);
  if (first) trace.note('replayed');
  request.answer ??= answer;
}

function askFirst({ world, name }: Agent, me: Replica, send: (id: string) => Repeatable['send']): Promise<void> {
  const all = repeatables.get(world) ?? [];
  const request = { member: name, joined: joinedAt(world, name, me.revision), send: send(`request-${all.length}`) };
  repeatables.set(world, [...all, request]);
  return ask(world, me, request);
}

const somePast = ({ world }: Agent, me: Replica) => me.revision - world.random.below(Math.min(me.revision, 8));

export const DEEDS: Record<string, Deed> = {
  push: (agent, _me, partition) => push(agent, partition),
  append: (agent, _me, partition) =>
    agent.merge('text', partition.name, ({ text }) => partition.text('notes').append(`${text} 🌊.\n`)),
  // Each token carries on from the last, so the server joins those that reach it in one tick.
  async type(agent, _me, partition) {
    const { random } = agent.world;
    const padding = random.pick([0, 0, 0, LIMITS.partitionBytes / 5]);
    for (let left = 2 + random.below(6); left > 0; left--) {
      agent.merge('text', partition.name, ({ text }) =>
        partition.text('notes').append(`${text} 🌊${'~'.repeat(padding)}.\n`),
      );
      if (random.chance(0.2)) await agent.process.sleep(random.below(20));
    }
  },
  set(agent, _me, partition) {
    const topic = partition.value('topic');
    agent.merge('value', partition.name, (mark) => {
      mark.replaces = agent.world.model.marks.in([topic.get(), topic.conflicts()]);
      handOver(mark, (content) => topic.set(content));
    });
  },
  transact: (agent, me, partition) =>
    me.transact(() => {
      for (const one of [partition, me.private]) {
        push(agent, one, 'tallied');
        one.counter('tally').add(1);
      }
    }),
  scribble({ world: { random } }, _me, partition) {
    const text = partition.text('scratch');
    const index = random.below(text.get().length + 1);
    text.splice(index, Math.min(random.below(4), text.get().length - index), random.pick(['', 'ab', '😀😁']));
    if (random.chance(0.3)) partition.map('files').clear();
  },
  stream: ({ process }, _me, partition) =>
    partition.text('scratch').stream(
      (async function* () {
        for (const token of ['tide \ud83c', '\udf0a', ' turns']) yield await process.sleep(15).then(() => token);
      })(),
    ),
  'large write': bulk(LIMITS.partitionBytes * 0.45),
  'write past the partition limit': bulk(LIMITS.partitionBytes + 1),
  'write past the frame limit': bulk(LIMITS.frameBytes + 1),
  saved: (agent, me) => agent.saved(me),
  read: ({ world }, me) => checkReads(world, me),
  presence: (_agent, me) => me.presence.set({ status: 'working' }),
  async refresh({ world }, me) {
    const { revision } = world.model;
    await me.refresh();
    if (me.revision < revision) world.trace.broke('causal order', `refresh() stopped short of revision ${revision}.`);
  },

  update(agent, me, partition) {
    const mark = decidedMark(agent, 'swap', partition.name);
    const swapped = partition.value<{ count: number; mark: string }>('swapped');
    return decide(agent, me, mark, () => swapped.update((old) => ({ count: (old?.count ?? 0) + 1, mark: mark.text })));
  },
  async rewrite(agent, _me, partition) {
    const mark = decidedMark(agent, 'text', partition.name);
    const { conflicts } = await partition.text('notes').rewrite(async (read) => {
      await agent.process.sleep(agent.world.random.below(60));
      return `${mark.text} leads.\n${read}`;
    });
    if (mark.revision === undefined && !agent.world.model.marks.in(conflicts).includes(mark))
      agent.world.trace.broke('no silent loss', `The rewrite ${mark.text} is neither stored nor a conflict.`);
  },
  replace: ({ world }, _me, partition) => partition.text('scratch').replace(world.random.pick(['ab', '😀']), 'c'),
  transition(agent, me) {
    const mark = decidedMark(agent, 'other', 'ledger');
    const input = { name: MACHINE.name, event: agent.world.random.pick(['open', 'close']), payload: mark.text };
    return decide(agent, me, mark, () => me.call('machine.send', input));
  },
  async claim(agent, me) {
    const claim = await me.claim('job', { ttlMs: 4000 });
    if (!claim) return;
    agent.claim = claim;
    await agent.process.sleep(agent.world.random.below(300));
    await claim.release();
  },
  fenced(agent, me) {
    const { claim } = agent;
    if (!claim) return undefined;
    const mark = Object.assign(decidedMark(agent, 'item', 'shared'), { fence: claim.fence });
    return decide(agent, me, mark, () => me.call('list.push', { name: 'log', items: [mark.text] }, { claim }));
  },
  whisper(agent, me) {
    const to = agent.world.random.pick(NAMES);
    return message(agent, me, [`private/${to}`, me.private.name], { to });
  },
  'message the team': (agent, me) => message(agent, me, [`team/${TEAM}`], { team: TEAM }),
  'message everyone': (agent, me) => message(agent, me, ['ledger'], { everyone: true }),
  'reset context': (_agent, me) => me.reset(),
  'request with an id'(agent, me, { name: partition }) {
    const { text } = decidedMark(agent, 'item', partition);
    return askFirst(
      agent,
      me,
      (id) => (me, altered) =>
        me.call('list.push', { partition, name: 'log', items: [altered ? 'another' : text] }, { id }),
    );
  },
  'token with an id': (agent, me) =>
    askFirst(
      agent,
      me,
      (id) => (me, altered) => me.call('token.create', { member: agent.name, ttlMs: altered ? 1 : undefined }, { id }),
    ),
  retry({ world, name }, me) {
    const joined = joinedAt(world, name, me.revision);
    const own = repeatables.get(world)?.filter((one) => one.member === name && one.joined === joined) ?? [];
    // A replica that started from its storage may belong to an earlier member of this name.
    if (own.length === 0 || me.status !== 'connected') return undefined;
    const request = world.random.pick(own);
    return ask(world, me, request, request.answer !== undefined && world.random.chance(0.25));
  },
  pry: ({ world: { random } }, me) =>
    me.call('list.get', { name: 'log', partition: random.pick([`private/${random.pick(NAMES)}`, `team/${TEAM}`]) }),
};

/** These cost more, or blunt the check that content is the sum of its writes, so fewer runs have them. */
export const RARE_DEEDS: Record<string, Deed> = {
  history: (agent, me) => me.call('history.list', { since: somePast(agent, me) }),
  restore: (agent, me, { name }) => me.restore(somePast(agent, me), { partition: name }),
  revert: (agent, me, { name }) => me.revert(agent.world.random.pick(NAMES), somePast(agent, me), { partition: name }),
  purge: (_agent, me, { name }) => me.purge(name),
};
