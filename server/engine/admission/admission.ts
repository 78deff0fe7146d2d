import { CoslateError } from '../../../shared/base/errors.js';
import type { Limits } from '../../../shared/base/limits.js';
import { type Member, startedAnew } from '../../../shared/base/names.js';
import type { Work } from '../../../shared/base/slices.js';
import { LARGE_BYTES } from '../../../shared/yjs/apply.js';
import { isCompaction } from '../../../shared/yjs/compaction.js';
import { PIECE_BYTES } from '../../../shared/yjs/split-update.js';
import { nextClock, structsByClient } from '../../../shared/yjs/structs.js';
import type { Contents } from '../contents/contents.js';
import type { Document } from '../contents/document.js';
import type { AuthoredUpdate } from '../contents/entry.js';
import { compactedSince, rebasingSessions, toldGeneration } from '../contents/generations.js';
import { assertReadable, assertWritable, canWrite } from './access.js';
import type { Awareness } from './awareness.js';
import { assertOwnId, foreignId, recordAuthor } from './client-ids.js';
import { type Effect, type Findings, inspect, inspectInSlices } from './inspection.js';
import type { Push, Sender } from './push.js';
import { assertCount, assertPartitionQuota, HEADROOM, SMALL_WRITE_BYTES } from './quota.js';
import { assertTrueRepeat, onlyMarks, type Range, WaitingStructs } from './stock-write.js';
import { joinTyping } from './typing.js';

/** Each sender's first refusal. */
export type Refusals = Map<Sender, { push: Push; error: CoslateError }>;

/** The admitted updates that wait for one document, and what they add to it. */
class Admitted {
  readonly updates: (AuthoredUpdate & { push: Push })[] = [];
  readonly clocks = new Map<number, number>();
  /** By member, once the document has too many client ids for all members to be within the limit. */
  claimed: Map<string, number> | undefined;
  bytes = 0;
  /** See `Effect`. */
  deletes = 0;
  #structs: WaitingStructs | undefined;

  /** `items` counts those that the document has too. */
  constructor(public items: number) {}

  get structs(): WaitingStructs {
    this.#structs ??= new WaitingStructs(this.updates);
    return this.#structs;
  }
}

/** Deleting fewer characters or values than this takes a few milliseconds, however they are split into items. */
const WIDE_DELETION = 8192;

/**
 * To encode a small change, Yjs searches all roots for the name of each new key or root. Up to this product of the
 * updates' bytes and the roots, that takes some milliseconds. A large change is encoded without the search.
 */
const SHORT_SEARCH = 20_000_000;

const isLarge = (document: Document, bytes: number, deletes: number): boolean =>
  bytes > LARGE_BYTES || deletes > WIDE_DELETION || bytes * document.doc.share.size > SHORT_SEARCH;

const applyLarge = (document: Document, updates: readonly AuthoredUpdate[], deletes: number): Work<boolean> =>
  document.applyLarge(updates, deletes > WIDE_DELETION);

/**
 * One attempt at a run of pushes: each is admitted or not, and then all are applied together. Starting a generator costs
 * more than most steps of a small write, so those that only large ones need are started only for them.
 */
class Run {
  readonly #contents: Contents;
  readonly #awareness: Awareness;
  readonly #limits: Limits;
  readonly #waiting = new Map<Document, Admitted>();

  constructor(contents: Contents, awareness: Awareness, limits: Limits) {
    this.#contents = contents;
    this.#awareness = awareness;
    this.#limits = limits;
  }

  /** Throws to refuse the push, and gives false if it has a gap. Either way nothing has changed. */
  *admit(push: Push, member: Member): Work<boolean> {
    const checked: { document: Document; bytes: Uint8Array; effect: Effect }[] = [];
    for (const { partition, generation, bytes } of push.parts) {
      const document = this.#open(member, partition, generation);
      if (checked.some((part) => part.document === document))
        throw new CoslateError('malformed', 'A push names one partition twice.');
      const effect = yield* this.#check(push.sender, member, document, bytes);
      if (effect === 'gap') return false;
      checked.push({ document, bytes, effect });
    }
    for (const { document, bytes, effect } of checked) {
      if (effect.items === 0 && !effect.deletes) continue;
      const waiting = this.#waitingFor(document);
      waiting.updates.push({ author: member.name, bytes, push });
      waiting.bytes += bytes.length;
      waiting.items += effect.items;
      waiting.deletes += effect.deletes;
      for (const [client, clock] of effect.clocks) {
        if (!waiting.clocks.has(client)) this.#recordId(push.sender, member, document.name, client);
        waiting.clocks.set(client, clock);
      }
    }
    return true;
  }

  /** Gives false if Yjs could not apply it all. */
  *apply(): Work<boolean> {
    for (const [{ name }, { updates, bytes, deletes }] of this.#waiting) {
      if (updates.length === 0) continue;
      const document = this.#contents.edit(name);
      const large = isLarge(document, bytes, deletes);
      if (!(large ? yield* applyLarge(document, updates, deletes) : document.apply(updates))) return false;
    }
    return true;
  }

  /** Slower, but gives the push that Yjs could not apply. In one transaction, it may throw only after the last. */
  *applySingly(): Work<Push | undefined> {
    for (const [{ name }, { updates, deletes }] of this.#waiting) {
      for (const update of updates) {
        const document = this.#contents.edit(name);
        const large = isLarge(document, update.bytes.length, deletes);
        if (!(large ? yield* applyLarge(document, [update], deletes) : document.apply([update]))) return update.push;
        yield;
      }
    }
    return undefined;
  }

  #recordId({ rebasingSession }: Sender, member: Member, partition: string, client: number): void {
    const { directory } = this.#contents;
    recordAuthor(directory, partition, client, member.name);
    if (rebasingSession && !rebasingSessions(directory).get(`${client}`))
      rebasingSessions(directory).set(`${client}`, rebasingSession);
  }

  #open(member: Member, partition: string, generation: number | undefined): Document {
    const { directory } = this.#contents;
    assertReadable(directory, member, partition);
    const told = toldGeneration(directory, partition) ?? 0;
    if (generation !== undefined && generation !== told) {
      const began = directory.partitions.get(partition)?.generation ?? 0;
      throw began <= generation && generation < told ? compactedSince(partition) : startedAnew(partition);
    }
    return this.#contents.document(partition);
  }

  *#check(sender: Sender, member: Member, document: Document, bytes: Uint8Array): Work<Effect | 'gap'> {
    if (isCompaction(bytes)) throw new CoslateError('malformed', 'Cannot read the Yjs update: a client has no items.');
    const { name } = document;
    const doc = document.built ?? (yield* document.load());
    const waiting = this.#waitingFor(document);
    const isStock = sender.client === undefined;
    const isReader = !canWrite(member, name);
    const ranges: Range[] = [];
    const findings: Findings = {};
    if (isStock) findings.repeats = (item) => assertTrueRepeat(item, doc, waiting.structs);
    // A reader's update is refused at its first item, rather than after all of it has been read.
    if (isReader) findings.adds = () => assertWritable(member, name);
    if (isReader) findings.deletes = (...range) => ranges.push(range);
    const clockOf = (client: number): number => waiting.clocks.get(client) ?? nextClock(doc, client);
    const effect =
      bytes.length > PIECE_BYTES
        ? yield* inspectInSlices(bytes, doc, clockOf, this.#limits, findings)
        : inspect(bytes, doc, clockOf, this.#limits, findings);
    if (effect !== 'gap' && effect.items === 0 && !effect.deletes) return effect;
    // Yjs deletes redundant format marks by itself, in a reader too. That is no write.
    if (effect !== 'gap' && isStock && isReader && (yield* onlyMarks(doc, ranges))) return { ...effect, deletes: 0 };
    assertWritable(member, name);
    if (effect === 'gap') return effect;
    for (const client of effect.clocks.keys()) {
      assertOwnId(this.#contents.directory, name, client, member.name, sender.client);
      // Awareness shows a client's id before its first write, and nobody may claim it in between.
      if (
        client !== sender.client &&
        !structsByClient(doc).has(client) &&
        this.#awareness.heldByAnother(name, client, member.name)
      ) {
        throw foreignId(client);
      }
    }
    if (effect.items > 0) {
      const growth = { bytes: waiting.bytes + bytes.length, items: waiting.items + effect.items };
      const factor = effect.deletes && bytes.length <= SMALL_WRITE_BYTES ? HEADROOM : 1;
      const room = this.#limits.partitionBytes * factor - growth.bytes;
      if (document.needsMeasuring(room)) yield* document.measure(room);
      assertPartitionQuota(document, growth, this.#limits, factor);
    }
    this.#countIds(member.name, document, waiting, effect);
    return effect;
  }

  /** Each client id slows every transaction in its document, for everyone. */
  #countIds(member: string, { doc, name }: Document, waiting: Admitted, { clocks }: Effect): void {
    if (structsByClient(doc).size + waiting.clocks.size + clocks.size <= this.#limits.clientIds) return;
    const authors = this.#contents.directory.authors(name);
    const added = [...clocks.keys()].filter((client) => !authors.get(`${client}`)).length;
    if (added === 0) return;
    waiting.claimed ??= new Map();
    const held =
      waiting.claimed.get(member) ??
      [...authors.entries()].filter(([, author]) => author.member === member && !author.retired).length;
    const what = 'Yjs client ids for a member in a partition';
    assertCount(held + added, this.#limits, 'clientIds', what, 'Keep one Y.Doc open');
    waiting.claimed.set(member, held + added);
  }

  #waitingFor(document: Document): Admitted {
    let waiting = this.#waiting.get(document);
    if (!waiting) {
      waiting = new Admitted(document.items());
      this.#waiting.set(document, waiting);
    }
    return waiting;
  }
}

/**
 * Puts into the open commit every push that can be admitted, and gives each sender's first refusal. If Yjs throws on
 * an admitted update all the same, the commit is undone and made again without it.
 */
export function* takePushes(
  pushes: readonly Push[],
  contents: Contents,
  awareness: Awareness,
  limits: Limits,
): Work<Refusals> {
  const refusals: Refusals = new Map();
  let candidates = joinTyping(pushes);
  let culprit: Push | undefined;
  for (let singly = false; ; singly = true) {
    const run = new Run(contents, awareness, limits);
    const admitted: Push[] = [];
    const blocked = new Set<Sender>();
    // The next is last. An inner generator function would be plainer, but making one costs as much as a small write.
    const left = candidates.toReversed();
    for (let push = left.pop(); push; push = left.pop()) {
      const { sender, onGap, pieces } = push;
      if (!sender.writer || blocked.has(sender)) continue;
      try {
        if (push === culprit) throw new CoslateError('malformed', 'Yjs could not apply the update.');
        if (yield* run.admit(push, sender.writer)) admitted.push(push);
        else if (onGap && !pieces) onGap();
        else throw new CoslateError('stale', 'The update depends on changes that the server does not have.');
      } catch (error) {
        if (!(error instanceof CoslateError)) throw error;
        if (pieces) left.push(...pieces.toReversed());
        else {
          blocked.add(sender);
          refusals.set(sender, { push, error });
        }
      }
      yield;
    }
    candidates = admitted;
    culprit = singly ? yield* run.applySingly() : undefined;
    if (singly ? !culprit : yield* run.apply()) break;
    contents.rollBack();
  }

  if (contents.edited().some(({ slowToSeal }) => slowToSeal)) yield* contents.prepareToSeal(false);
  const last = new Map<Sender, Push>();
  for (const push of candidates) last.set(push.sender, push);
  for (const push of last.values()) push.sender.accepted(push);
  return refusals;
}
