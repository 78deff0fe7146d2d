import { setIfUndefined } from 'lib0/map';
import * as Y from 'yjs';
import { createDoc } from './doc.js';
import type { Moment } from './moment.js';
import { fillingGaps, structsIn } from './structs.js';
import { connect, parentOf, type Type } from './types.js';

/** With more changes than this, making an excerpt would keep other work waiting, and a replay is not much slower. */
const MOST_SPANS = 10_000;

/** From one item to another of the same chain. Null stands for the chain's start, or its end. */
type Span = readonly [first: Y.Item | null, last: Y.Item | null];

/** The items of a sequence, or all that one slot has ever held, and the parts of them that are needed. */
interface Needed {
  /** Any item of it. */
  readonly item: Y.Item;
  readonly spans: Span[];
}

type Chains = Map<Type, Map<string | null, Needed>>;

/** Content of which only the length matters. */
const blank = (length: number): Y.ContentString => new Y.ContentString(' '.repeat(length));

function need(chains: Chains, item: Y.Item, [first, last]: Span = [item, item]): void {
  const type = parentOf(item);
  if (type._item && !chains.has(type)) need(chains, type._item);
  const ofType = setIfUndefined(chains, type, () => new Map<string | null, Needed>());
  const { spans } = setIfUndefined(ofType, item.parentSub, (): Needed => ({ item, spans: [] }));
  // A slot's value is its last item.
  spans.push([first, item.parentSub === null ? last : null]);
}

/** What has been deleted since, and all that Yjs looked at to place each new item. */
function changedChains(moment: Moment): Chains | undefined {
  const { doc } = moment;
  const chains: Chains = new Map();
  let spans = 0;
  for (const [client, clock] of moment.clocks) {
    for (const item of structsIn(doc, client, clock)) {
      if (!(item instanceof Y.Item) || ++spans > MOST_SPANS) return undefined;
      const find = (id: Y.ID | null): Y.Item | null => id && Y.getItem(doc.store, id);
      const span: Span = [item.id.clock < clock ? item : find(item.origin), find(item.rightOrigin)];
      // Only a forged item has its neighbours elsewhere.
      if (span.some((end) => end && (end.parent !== item.parent || end.parentSub !== item.parentSub))) return undefined;
      need(chains, item, span);
    }
  }
  for (const [client, deletions] of moment.deletions) {
    for (const { id, content } of deletions) {
      const end = Math.min(id.clock + content.getLength(), moment.clockOf(client));
      for (const item of structsIn(doc, client, id.clock, end)) {
        if (!(item instanceof Y.Item) || ++spans > MOST_SPANS) return undefined;
        need(chains, item);
      }
    }
  }
  return chains;
}

/** Gives the live items that must be in an excerpt for some changed slots of a root to be read as in the document. */
type Rivals = (root: Type, name: string, slots: Iterable<string | null>) => Y.Item[];

/** The first and last item of a stretch that holds all the spans. It walks both ways, so the stretch is about the least. */
function stretchOf({ item, spans }: Needed, fromStart: boolean): [Y.Item, Y.Item] {
  const missing = new Set(spans.flat());
  const toStart = fromStart || spans.some(([first]) => !first);
  const toEnd = spans.some(([, last]) => !last);
  let [first, last] = [item, item];
  missing.delete(null);
  missing.delete(item);
  while (missing.size > 0 && (first.left || last.right)) {
    [first, last] = [first.left ?? first, last.right ?? last];
    missing.delete(first);
    missing.delete(last);
  }
  while (toStart && first.left) first = first.left;
  while (toEnd && last.right) last = last.right;
  return [first, last];
}

/**
 * The parts of a document, as of a recent moment, that the updates since then touch. Applying those updates to it does
 * just what it did to the whole document. Every other item is left out as if Yjs had collected it, and in a sequence a
 * blank stands for each run of them.
 */
export class Excerpt {
  readonly doc = createDoc();
  readonly #moment: Moment;
  readonly #types = new Map<Type, Type>();

  /**
   * Gives nothing if the moment does not tell enough, or too much has changed. Unless `indexed`, the indexes in each
   * sequence are all too low by one amount, which spares walking it from its start.
   */
  static of(moment: Moment, indexed: boolean, rivals: Rivals): Excerpt | undefined {
    const chains = moment.complete ? changedChains(moment) : undefined;
    return chains && new Excerpt(moment, chains, indexed, rivals);
  }

  private constructor(moment: Moment, chains: Chains, indexed: boolean, rivals: Rivals) {
    this.#moment = moment;
    let roots = [...chains.keys()].filter((type) => !type._item).length;
    for (const [name, root] of moment.doc.share) {
      if (roots === 0) break;
      const ofRoot = chains.get(root);
      if (!ofRoot) continue;
      roots--;
      this.#types.set(root, this.doc.get(name));
      for (const item of rivals(root, name, ofRoot.keys())) need(chains, item);
    }

    const byClient = new Map<number, Y.Item[]>();
    for (const [type, ofType] of chains) {
      for (const [slot, chain] of ofType) {
        for (const item of this.#copy(chain, indexed && slot === null && !type._item)) {
          setIfUndefined(byClient, item.id.client, (): Y.Item[] => []).push(item);
          // Yjs looks up the origin of each item that it passes.
          if (item.origin) setIfUndefined(byClient, item.origin.client, (): Y.Item[] => []);
        }
      }
    }
    for (const [client, items] of byClient) this.#store(client, items);
    // An update may repeat old deletions, of items that are left out.
    this.doc.on('afterTransaction', () => {
      this.doc.store.pendingDs = null;
    });
  }

  /** Gives the next update in a form that the excerpt can take: without the items that the document already had. */
  fit(update: Uint8Array): Uint8Array {
    const { store } = this.doc;
    let repeats = false;
    for (const [client, from] of Y.parseUpdateMeta(update).from) {
      if (!store.clients.has(client)) this.#store(client, []);
      repeats ||= from < Y.getState(store, client);
    }
    return repeats ? Y.diffUpdate(update, Y.encodeStateVector(this.doc)) : update;
  }

  #store(client: number, items: Y.Item[]): void {
    items.sort((a, b) => a.id.clock - b.id.clock);
    const structs = fillingGaps(client, 0, this.#moment.clockOf(client), items);
    if (structs.length > 0) this.doc.store.clients.set(client, structs);
  }

  #typeFor(type: Type): Type {
    return setIfUndefined(this.#types, type, () => type._copy());
  }

  /** Links copies of a chain's needed items into the excerpt, and gives them. */
  #copy(chain: Needed, fromStart: boolean): Y.Item[] {
    const { parentSub } = chain.item;
    const type = this.#typeFor(parentOf(chain.item));
    /** How many more spans go on after an item than before it. Null has those that begin at the start. */
    const opened = new Map<Y.Item | null, number>();
    for (const [first, last] of chain.spans) {
      opened.set(first, (opened.get(first) ?? 0) + 1);
      if (last) opened.set(last, (opened.get(last) ?? 0) - 1);
    }

    const copies: Y.Item[] = [];
    let left: Y.Item | null = null;
    const link = (id: Y.ID, origin: Y.ID | null, rightOrigin: Y.ID | null, content: Y.Item['content']): Y.Item => {
      const item = new Y.Item(id, left, origin, null, rightOrigin, type, parentSub, content);
      item.deleted = content instanceof Y.ContentDeleted;
      if (content instanceof Y.ContentType) content.type._integrate(this.doc, item);
      connect(type, left, item, parentSub);
      connect(type, item, null, parentSub);
      left = item;
      return item;
    };

    const [first, last] = stretchOf(chain, fromStart);
    let open = opened.get(null) ?? 0;
    let skipped = 0;
    for (let item: Y.Item | null = first; item && item !== last.right; item = item.right) {
      const change = opened.get(item);
      if (open === 0 && change === undefined) {
        // It has not changed since the moment, or it would be in a span.
        if (item.countable && !item.deleted) skipped += item.length;
        continue;
      }
      open += change ?? 0;
      if (skipped > 0) link(item.id, null, null, blank(skipped));
      skipped = 0;
      const { client } = item.id;
      for (const { clock, length, content = this.#standIn(item, length) } of this.#moment.pieces(item)) {
        const origin = clock === item.id.clock ? item.origin : Y.createID(client, clock - 1);
        copies.push(link(Y.createID(client, clock), origin, item.rightOrigin, content));
      }
    }
    return copies;
  }

  /** The content for a piece that has not been deleted since the moment. Nothing reads it, unless it is in a slot. */
  #standIn({ deleted, content, countable, parentSub }: Y.Item, length: number): Y.Item['content'] {
    if (deleted) return new Y.ContentDeleted(length);
    if (content instanceof Y.ContentType) return new Y.ContentType(this.#typeFor(content.type));
    return countable && parentSub === null ? blank(length) : content.copy();
  }
}
