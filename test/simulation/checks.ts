import { isDeepStrictEqual } from 'node:util';
import * as Y from 'yjs';
import type { Replica } from '../../client/replica.js';
import { annotationNames } from '../../shared/features/documents/layout.js';
import type { Partition } from '../../shared/features/partition.js';
import type { Mark } from './marks.js';
import { reads, view } from './model.js';
import type { World } from './world.js';

/** What a writer puts into its own object after the write has taken it. */
export const AFTERTHOUGHT = 'afterthought';

const isDeeplyFrozen = (value: unknown): boolean =>
  typeof value !== 'object' || value === null || (Object.isFrozen(value) && Object.values(value).every(isDeeplyFrozen));

/** A connected replica holds all of each commit up to its revision, in every partition, and nothing later but its own. */
export function checkMoment({ model, trace }: World, me: Replica): undefined {
  const { name } = me.member;
  const moment = model.moments[me.revision];
  if (!moment) return trace.broke('stored before seen', `${name} is at revision ${me.revision}, which is unstored.`);
  const held = me.partitions;
  for (const partition of moment.partitions.keys()) {
    if (held.includes(partition) !== reads(moment, name, partition))
      return trace.broke(
        held.includes(partition) ? 'isolation' : 'causal order',
        `At revision ${me.revision}, ${name} holds ${held}.`,
      );
  }
  const exact = !me.hasUnsaved;
  for (const partition of held) {
    const { store } = me.partition(partition).doc;
    const clocks = moment.clocks.get(partition);
    for (const [client, clock] of clocks ?? []) {
      if (Y.getState(store, client) < clock)
        trace.broke('causal order', `${name} is at revision ${me.revision}, but lacks part of it in ${partition}.`);
    }
    for (const client of exact ? store.clients.keys() : []) {
      if (Y.getState(store, client) > (clocks?.get(client) ?? 0))
        trace.broke(
          'convergence',
          `${name} has nothing unsaved, but more in ${partition} than revision ${me.revision}.`,
        );
    }
  }
}

/** What a replica reads is frozen, is as it was written, and names its true author. */
export function checkReads({ model, trace }: World, me: Replica): void {
  const signed = (content: unknown, author: string | undefined): void => {
    for (const mark of model.marks.in(content)) {
      if (mark.author !== author) trace.broke('true authorship', `${mark.author}'s ${mark.text} reads as ${author}'s.`);
    }
  };
  const inbox = me.inbox.get();
  const readings: unknown[] = [inbox];
  for (const name of me.partitions) {
    const partition = me.partition(name);
    const value = partition.value('topic');
    const entries = [...partition.list('log').entries(), ...value.conflicts()];
    readings.push(...entries, value.get(), partition.list('log').get());
    if (model.rewound.has(name)) continue;
    for (const { value, author } of entries) signed(value, author);
    signed(value.get(), value.author());
  }
  if (model.rewound.size === 0) for (const { content, from } of inbox) signed(content, from);
  if (!readings.every(isDeeplyFrozen)) trace.broke('no dead copies', `${me.member.name} read something unfrozen.`);
  if (JSON.stringify(readings).includes(AFTERTHOUGHT)) trace.broke('no dead copies', 'A write was changed afterwards.');
}

/** Whether a document has just the items and deletions that the log gives. */
export function matchesLog({ model }: World, partition: string, doc: Y.Doc): boolean {
  const logged = model.docs.get(partition);
  return logged ? Y.equalSnapshots(Y.snapshot(doc), Y.snapshot(logged)) : doc.store.clients.size === 0;
}

/** At rest: every replica shows what the log gives. */
export function checkConverged(world: World, replicas: readonly Replica[]): void {
  const { model, trace } = world;
  const logged = new Map([...model.docs].map(([name, doc]) => [name, view(name, doc).toJSON()]));
  for (const me of replicas) {
    checkMoment(world, me);
    checkReads(world, me);
    for (const name of me.partitions) {
      const partition = me.partition(name);
      const same = !logged.has(name) || isDeepStrictEqual(partition.toJSON(), logged.get(name));
      if (!same || !matchesLog(world, name, partition.doc))
        trace.broke('convergence', `${me.member.name}'s ${name} differs from the log.`);
    }
  }
}

/** At rest: each write is stored or was reported, and each partition is the sum of the writes stored in it. */
export function checkAccounts(world: World): void {
  const { model, trace } = world;
  for (const { text, author, revision, reported, forfeit, decided } of model.marks.all) {
    if (revision === undefined && !reported && !forfeit && !decided)
      trace.broke('no silent loss', `${author}'s ${text} is neither stored nor reported.`);
    if (revision !== undefined && reported === 'refused')
      trace.broke('no silent loss', `${author} was told that ${text} was refused, but revision ${revision} has it.`);
  }
  for (const [name, doc] of model.docs) {
    if (model.rewound.has(name)) continue;
    const place = `${name}@${model.latest.partitions.get(name)?.generation}`;
    checkSum(
      world,
      view(name, doc),
      model.marks.all.filter(({ places }) => places.has(place)),
    );
  }
}

function checkSum({ model, trace }: World, partition: Partition, stored: readonly Mark[]): void {
  const ofKind = (kind: Mark['kind']) => stored.filter((mark) => mark.kind === kind);
  const holds = (what: string, content: unknown, marks: readonly Mark[]): void => {
    const [found, expected] = [model.marks.in(content), marks].map((some) => `${some.map(({ text }) => text).sort()}`);
    if (found !== expected)
      trace.broke('no silent loss', `${partition.name}'s ${what} has [${found}], not [${expected}].`);
  };
  const topic = partition.value('topic');
  const replaced = new Set(stored.flatMap((mark) => mark.replaces ?? []));
  holds('list', partition.list('log').get(), [...ofKind('item'), ...ofKind('tallied')]);
  const landed = ofKind('text').filter(({ conflicted }) => !conflicted);
  holds('text', partition.text('notes').get(), landed);
  const suggestions = partition.map(annotationNames('notes').suggestions);
  const suggested = model.marks.in(suggestions.keys().map((id) => suggestions.get(id)));
  for (const mark of ofKind('text').filter(({ conflicted }) => conflicted))
    if (!suggested.includes(mark)) trace.broke('no silent loss', `The conflict of ${mark.text} is not on its text.`);
  holds(
    'value',
    [topic.get(), topic.conflicts()],
    ofKind('value').filter((mark) => !replaced.has(mark)),
  );
  if (partition.counter('tally').get() !== ofKind('tallied').length)
    trace.broke('no silent loss', `${partition.name}'s counter is not ${ofKind('tallied').length}.`);
  if ((partition.value<{ count: number }>('swapped').get()?.count ?? 0) !== ofKind('swap').length)
    trace.broke('no silent loss', `One of ${ofKind('swap').length} updates of ${partition.name} overwrote another.`);

  const steps = partition.name === 'ledger' ? partition.toJSON().lists : {};
  for (const [name, list] of Object.entries(steps)) {
    // The server alone writes these lists, as steps.
    const moves = name.startsWith('transitions/') ? (list as readonly { from: string; to: string }[]) : [];
    if (moves.some(({ from }, index) => index > 0 && from !== moves[index - 1]?.to))
      trace.broke('workflow', `${name} left a state that it was not in.`);
  }
}
