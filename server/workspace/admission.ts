import * as Y from 'yjs';
import { CoslateError } from '../../shared/protocol/errors.js';
import type { Limits } from '../../shared/protocol/limits.js';
import type { Member } from '../../shared/protocol/names.js';
import { assertReadable, assertWritable } from './access.js';
import type { Awareness } from './awareness.js';
import { assertCount, assertRoom, HEADROOM, SMALL_WRITE_BYTES } from './capacity.js';
import { assertOwnId, foreignId, recordAuthor } from './client-ids.js';
import type { Contents } from './contents.js';
import type { Document } from './document.js';
import type { AuthoredUpdate } from './entry.js';
import { type Effect, inspect } from './inspection.js';
import { joinTyping } from './typing.js';

/** A connection, as admission sees it. */
export interface Sender {
  /** Undefined while its writes are to be ignored. */
  readonly writer: Member | undefined;
  /** The client id that it has borrowed. */
  readonly client: number | undefined;
  /** Called for its last push that was taken, before the commit closes. */
  accepted(push: Push): void;
  /** Called after the commit closes. None of its later pushes in the same run were taken. */
  refused(push: Push, error: CoslateError): void;
}

/** Merging writes that land together or not at all. */
export interface Push {
  readonly sender: Sender;
  readonly seq: number;
  readonly parts: readonly { readonly partition: string; readonly generation?: number; readonly bytes: Uint8Array }[];
  /** If given, a push that depends on something missing is dropped and this is called, instead of refusing it. */
  readonly onGap?: (() => void) | undefined;
  /** The pushes that it was joined from. Unless it can be taken whole, each of them gets its own answer. */
  readonly pieces?: readonly Push[];
}

/** The admitted updates that wait for one document, and what they add to it. */
interface Waiting {
  readonly updates: (AuthoredUpdate & { push: Push })[];
  readonly clocks: Map<number, number>;
  /** By member, once the document has too many client ids for all members to be within the limit. */
  readonly claimed: Map<string, number>;
  bytes: number;
  /** Counting those that the document has. */
  items: number;
}

/** One attempt at a run of pushes: each is admitted or not, and then all are applied together. */
class Run {
  readonly #contents: Contents;
  readonly #awareness: Awareness;
  readonly #limits: Limits;
  readonly #waiting = new Map<Document, Waiting>();

  constructor(contents: Contents, awareness: Awareness, limits: Limits) {
    this.#contents = contents;
    this.#awareness = awareness;
    this.#limits = limits;
  }

  /** Throws to refuse the push, and gives false if it has a gap. Either way nothing has changed. */
  admit(push: Push, member: Member): boolean {
    const checked: { document: Document; bytes: Uint8Array; effect: Effect }[] = [];
    for (const { partition, generation, bytes } of push.parts) {
      const document = this.#open(member, partition, generation);
      if (checked.some((part) => part.document === document))
        throw new CoslateError('malformed', 'A push names one partition twice.');
      const effect = this.#check(push.sender, member, document, bytes);
      if (effect === 'gap') return false;
      checked.push({ document, bytes, effect });
    }
    for (const { document, bytes, effect } of checked) {
      if (effect.items === 0 && !effect.deletes) continue;
      const waiting = this.#waitingFor(document);
      waiting.updates.push({ author: member.name, bytes, push });
      waiting.bytes += bytes.length;
      waiting.items += effect.items;
      for (const [client, clock] of effect.clocks) {
        if (!waiting.clocks.has(client)) recordAuthor(this.#contents.directory, document.name, client, member.name);
        waiting.clocks.set(client, clock);
      }
    }
    return true;
  }

  /** Gives false if Yjs could not apply it all. */
  apply(): boolean {
    return [...this.#waiting].every(
      ([{ name }, { updates }]) => updates.length === 0 || this.#contents.edit(name).apply(updates),
    );
  }

  /** Slower, but gives the push that Yjs could not apply. In one transaction, it may throw only after the last. */
  applySingly(): Push | undefined {
    for (const [{ name }, { updates }] of this.#waiting) {
      const failed = updates.find((update) => !this.#contents.edit(name).apply([update]));
      if (failed) return failed.push;
    }
    return undefined;
  }

  #open(member: Member, partition: string, generation: number | undefined): Document {
    const { directory } = this.#contents;
    assertReadable(directory, member, partition);
    if (generation !== undefined && generation !== directory.partitions.get(partition)?.generation) {
      throw new CoslateError(
        'stale',
        `"${partition}" was started anew after this write was made. Make the write again.`,
      );
    }
    return this.#contents.document(partition);
  }

  #check(sender: Sender, member: Member, document: Document, bytes: Uint8Array): Effect | 'gap' {
    const { doc, name } = document;
    const waiting = this.#waitingFor(document);
    const effect = inspect(
      bytes,
      doc,
      (client) => waiting.clocks.get(client) ?? Y.getState(doc.store, client),
      this.#limits,
    );
    if (effect !== 'gap' && effect.items === 0 && !effect.deletes) return effect;
    assertWritable(member, name);
    if (effect === 'gap') return effect;
    for (const client of effect.clocks.keys()) {
      assertOwnId(this.#contents.directory, name, client, member.name, sender.client);
      // Awareness shows a client's id before its first write, and nobody may claim it in between.
      if (
        client !== sender.client &&
        !doc.store.clients.has(client) &&
        this.#awareness.heldByAnother(name, client, member.name)
      ) {
        throw foreignId(client);
      }
    }
    if (effect.items > 0) {
      const growth = { bytes: waiting.bytes + bytes.length, items: waiting.items + effect.items };
      assertRoom(document, growth, this.#limits, effect.deletes && bytes.length <= SMALL_WRITE_BYTES ? HEADROOM : 1);
    }
    this.#countIds(member.name, document, waiting, effect);
    return effect;
  }

  /** Each client id slows every transaction in its document, for everyone. */
  #countIds(member: string, { doc, name }: Document, waiting: Waiting, { clocks }: Effect): void {
    if (doc.store.clients.size + waiting.clocks.size + clocks.size <= this.#limits.clientIds) return;
    const authors = this.#contents.directory.authors(name);
    const added = [...clocks.keys()].filter((client) => !authors.get(`${client}`)).length;
    if (added === 0) return;
    const held =
      waiting.claimed.get(member) ??
      [...authors.entries()].filter(([, author]) => author.member === member && !author.retired).length;
    const what = 'Yjs client ids for a member in a partition';
    assertCount(held + added, this.#limits, 'clientIds', what, 'Keep one Y.Doc open');
    waiting.claimed.set(member, held + added);
  }

  #waitingFor(document: Document): Waiting {
    let waiting = this.#waiting.get(document);
    if (!waiting) {
      waiting = { updates: [], clocks: new Map(), claimed: new Map(), bytes: 0, items: document.items() };
      this.#waiting.set(document, waiting);
    }
    return waiting;
  }
}

/**
 * Puts into the open commit every push that can be admitted, and gives each sender's first refusal. If Yjs throws on
 * an admitted update all the same, the commit is undone and made again without it.
 */
export function takePushes(
  pushes: readonly Push[],
  contents: Contents,
  awareness: Awareness,
  limits: Limits,
): Map<Sender, { push: Push; error: CoslateError }> {
  const refusals = new Map<Sender, { push: Push; error: CoslateError }>();
  let candidates = joinTyping(pushes);
  let culprit: Push | undefined;
  for (let singly = false; ; singly = true) {
    const run = new Run(contents, awareness, limits);
    const admitted: Push[] = [];
    const blocked = new Set<Sender>();
    const consider = (push: Push): void => {
      const { sender, onGap, pieces } = push;
      if (!sender.writer || blocked.has(sender)) return;
      try {
        if (push === culprit) throw new CoslateError('malformed', 'Yjs could not apply the update.');
        if (run.admit(push, sender.writer)) admitted.push(push);
        else if (onGap && !pieces) onGap();
        else throw new CoslateError('stale', 'The update depends on changes that the server does not have.');
      } catch (error) {
        if (!(error instanceof CoslateError)) throw error;
        if (pieces) {
          pieces.forEach(consider);
          return;
        }
        blocked.add(sender);
        refusals.set(sender, { push, error });
      }
    };
    candidates.forEach(consider);
    candidates = admitted;
    culprit = singly ? run.applySingly() : undefined;
    if (singly ? !culprit : run.apply()) break;
    contents.rollBack();
  }

  for (const [sender, push] of new Map(candidates.map((push) => [push.sender, push]))) sender.accepted(push);
  return refusals;
}
