import { setIfUndefined } from 'lib0/map';
import type * as Y from 'yjs';
import { addressOf } from '../base/roots.js';
import type { Work } from '../base/slices.js';
import { type Derived, derived } from '../yjs/derived.js';
import { unfinished } from '../yjs/structs.js';
import { enclosingItem, parentOf, type Type } from '../yjs/types.js';
import { childrenOf } from './nodes.js';
import { type Block, printBlock } from './print.js';

/** A block, and where it begins in the whole text. */
export interface Placed {
  readonly block: Block;
  readonly from: number;
  readonly to: number;
}

/** A fragment as Markdown, at one moment. */
export interface RichText {
  readonly root: Type;
  readonly text: string;
  /** Those that show anything. A blank line stands between two. */
  readonly blocks: readonly Placed[];
}

type Listener = (name: string) => void;

const BLOCKS_PER_STEP = 256;

/** Follows the roots of a Y.Doc that belong to no handle. It prints again only the top-level nodes that have changed. */
export class Fragments implements Derived {
  readonly #doc: Y.Doc;
  readonly #names = new WeakMap<object, string>();
  readonly #blocks = new WeakMap<object, Block>();
  readonly #texts = new WeakMap<object, RichText>();
  readonly #listeners = new Map<string | undefined, Set<Listener>>();
  readonly #everRead = new WeakSet<object>();
  #hasRoots = false;
  #changes = 0;

  constructor(doc: Y.Doc) {
    this.#doc = doc;
    for (const [name, root] of doc.share) this.#note(name, root);
    // Yjs has no event for a new root, and replaces one when it is first asked for with a class.
    const get = doc.get.bind(doc);
    doc.get = (name, Class) => this.#note(name, get(name, Class));
    doc.on('beforeObserverCalls', (transaction) => this.#follow(transaction));
  }

  /** It lasts as long as the Y.Doc. */
  detach(): void {}

  /** Those who are told of each change to one root, at any depth, or to any of them. */
  listeners(name?: string): Set<Listener> {
    return setIfUndefined(this.#listeners, name, () => new Set<Listener>());
  }

  /** Takes note of what open transactions have written, and says whether there are any. */
  catchUp(): boolean {
    const open = unfinished(this.#doc);
    for (const transaction of open) this.#follow(transaction, true);
    return open.length > 0;
  }

  /** Whether a root has never been read to its end, so that all of it has yet to be printed. */
  isUnread(root: Type): boolean {
    return !this.#everRead.has(root);
  }

  *read(root: Type): Work<RichText> {
    // A transaction does not list changes inside what it has made itself, so nothing that it shows is kept.
    const isOpen = this.catchUp();
    const known = this.#texts.get(root);
    if (known) return known;
    const changes = this.#changes;
    const isSettled = (): boolean => !isOpen && changes === this.#changes;
    const blocks: Placed[] = [];
    let text = '';
    for (const node of childrenOf(root)) {
      let block = this.#blocks.get(node);
      if (!block) {
        block = yield* printBlock(node);
        if (isSettled()) this.#blocks.set(node, block);
      }
      if (!block.text) continue;
      const from = text ? text.length + 2 : 0;
      text += text ? `\n\n${block.text}` : block.text;
      if (blocks.push({ block, from, to: text.length }) % BLOCKS_PER_STEP === 0) yield;
    }
    const read = { root, text, blocks };
    if (isSettled()) this.#texts.set(root, read);
    this.#everRead.add(root);
    return read;
  }

  #note<T extends object>(name: string, root: T): T {
    if (this.#names.has(root) || addressOf(name).kind !== 'doc') return root;
    this.#names.set(root, name);
    this.#hasRoots = true;
    return root;
  }

  /** One who watches a single root is told only when the transaction ends. */
  #follow({ changed }: Y.Transaction, early = false): void {
    for (const type of this.#hasRoots ? changed.keys() : []) {
      let [root, top]: [Type, Type] = [type, type];
      for (let item = enclosingItem(root); item; item = enclosingItem(root)) [top, root] = [root, parentOf(item)];
      const name = this.#names.get(root);
      if (name === undefined) continue;
      this.#changes++;
      this.#blocks.delete(top);
      this.#texts.delete(root);
      for (const key of early ? [undefined] : [undefined, name])
        for (const listener of this.#listeners.get(key) ?? []) listener(name);
    }
  }
}

export const fragmentsOf = (doc: Y.Doc): Fragments => derived(doc, Fragments);
