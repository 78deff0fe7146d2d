import * as Y from 'yjs';
import { groupBy } from '../../shared/base/arrays.js';
import { CoslateError, quote } from '../../shared/base/errors.js';
import { addressOf } from '../../shared/base/roots.js';
import { atOnce } from '../../shared/base/slices.js';
import type { DeletedText, Source } from '../../shared/state/source.js';
import { readRuns } from '../../shared/yjs/character-ids.js';
import { textRoot } from '../../shared/yjs/roots.js';
import { itemAt, nextClock } from '../../shared/yjs/structs.js';
import { parentOf } from '../../shared/yjs/types.js';
import type { Events } from './events.js';
import type { LocalUpdate } from './mirror.js';
import type { Mirrors } from './mirrors.js';
import type { Outbox } from './outbox.js';

/** A deletion that had not seen a saved write comes soon after it, so only the texts written last are watched. */
const WATCHED_TEXTS = 16;

interface Written {
  readonly partition: string;
  readonly name: string;
  /** Those saved since the last check. */
  readonly saved: LocalUpdate[];
  /** By client id, the clock up to which the writer has been told. */
  readonly told: Map<number, number>;
}

const rootNames = new WeakMap<Y.Text, string>();

/** The texts that an update wrote into. An editor's typing names none, so its items are looked up. */
function textsOf({ writes, bytes }: LocalUpdate, doc: Y.Doc): string[] {
  if (writes.length > 0) return writes.flatMap(({ kind, name }) => (kind === 'text' ? name : []));
  return Y.decodeUpdate(bytes).structs.flatMap(({ id }) => {
    const item = itemAt(doc, id);
    const text = item && parentOf(item);
    if (!(text instanceof Y.Text) || text.parent) return [];
    const root = rootNames.get(text) ?? Y.findRootTypeKey(text);
    rootNames.set(text, root);
    const { kind, name } = addressOf(root);
    return kind === 'text' ? name : [];
  });
}

/** The characters of a text that these client ids wrote from these clocks on. Separate passages get a line each. */
function wordsSince(root: Y.Text, clocks: ReadonlyMap<number, number>): string {
  const { text, runs } = atOnce(readRuns(root));
  let [words, end] = ['', 0];
  for (const { from, to, client, clock } of runs) {
    const start = from + Math.max(0, (clocks.get(client) ?? Infinity) - clock);
    if (start >= to) continue;
    words += (words && start > end ? '\n' : '') + text.slice(start, to);
    end = to;
  }
  return words;
}

/**
 * Tells a writer of the words that it wrote into a text that was deleted meanwhile. The server stores them like any
 * others, so they come back if the deletion is undone, but until then no view shows them.
 */
export class LostWords {
  /** Each feature that can delete a text says whether it has. */
  finders: readonly ((source: Source, name: string) => DeletedText | undefined)[] = [];
  readonly #mirrors: Mirrors;
  readonly #outbox: Outbox;
  readonly #events: Events;
  /** The one written last comes last. */
  readonly #written = new Map<string, Written>();
  #saved: LocalUpdate[] = [];

  constructor(mirrors: Mirrors, outbox: Outbox, events: Events) {
    this.#mirrors = mirrors;
    this.#outbox = outbox;
    this.#events = events;
  }

  noteSaved(updates: readonly LocalUpdate[]): void {
    this.#saved = this.#saved.concat(updates);
  }

  /** Call it after each message from the server, once the replica holds all that came before the saved updates. */
  check(): void {
    const saved = this.#saved.splice(0);
    if (saved.length === 0 && this.#written.size === 0) return;
    const sources = new Map(this.#mirrors.held().map((mirror) => [mirror.name, mirror]));
    for (const update of saved) {
      const { partition } = update;
      const source = sources.get(partition);
      for (const name of source ? textsOf(update, source.doc) : []) {
        const key = `${partition} ${name}`;
        const written: Written = this.#written.get(key) ?? { partition, name, saved: [], told: new Map() };
        written.saved.push(update);
        this.#written.delete(key);
        this.#written.set(key, written);
      }
    }
    for (const [key, written] of this.#written) {
      const source = sources.get(written.partition);
      const deleted = source && this.finders.map((find) => find(source, written.name)).find(Boolean);
      if (deleted) this.#tell(source, written, deleted);
      written.saved.length = 0;
      if (this.#written.size > WATCHED_TEXTS) this.#written.delete(key);
    }
  }

  #tell({ doc }: Source, { partition, name, saved, told }: Written, { what, remedy, emptied }: DeletedText): void {
    if (saved.length === 0 && (!emptied || told.size > 0)) return;
    // The writes that still wait are told of now too, so that one notice has all the words.
    const updates = [...saved, ...this.#outbox.updates().filter((update) => update.partition === partition)];
    const firsts = updates.flatMap(({ bytes }) => [...Y.parseUpdateMeta(bytes).from]);
    if (emptied) firsts.push([doc.clientID, 0]);
    const clocks = new Map<number, number>();
    for (const [client, all] of groupBy(firsts, ([client]) => client)) {
      const first = all.reduce((least, [, clock]) => Math.min(least, clock), Infinity);
      clocks.set(client, Math.max(first, told.get(client) ?? 0));
      told.set(client, nextClock(doc, client));
    }
    const text = wordsSince(textRoot(doc, name), clocks);
    if (!text.trim()) return;
    const error = new CoslateError('not_found', `${what} while you were writing ${quote(text)} in it. ${remedy}`, {
      details: { deleted: name, partition, text },
      unsaved: [{ partition, kind: 'text', name, action: 'edit', content: text }],
    });
    if (!this.#events.emitOrKeep(error)) console.error(`coslate: ${error.message} The whole text:\n${text}`);
  }
}
