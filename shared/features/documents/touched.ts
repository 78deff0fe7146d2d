import type * as Y from 'yjs';
import { addressOf, rootName } from '../../base/roots.js';
import { fragmentsOf } from '../../rich/fragments.js';
import { SCHEMAS } from '../../state/content.js';
import { keyInSlot } from '../../state/register.js';
import { mapRoot, textRoot } from '../../yjs/roots.js';
import { unfinished, WrittenSlots } from '../../yjs/structs.js';
import { FACT_MAPS } from './layout.js';

const TEXT = rootName('text', '');

/** Gathers the ids whose text or facts have been written, at a cost that does not grow with the number of documents. */
export class TouchedIds {
  readonly #doc: Y.Doc;
  readonly #maps: readonly WrittenSlots[];
  readonly #names = new Map<unknown, string>();
  /** Every text's name, and those that nothing observes yet. */
  readonly #known = new Set<string>();
  readonly #new: string[] = [];
  readonly #ids = new Set<string>();

  /** At first every id counts as written. */
  constructor(doc: Y.Doc) {
    this.#doc = doc;
    const maps = [...FACT_MAPS, SCHEMAS].map((name) => mapRoot(doc, name));
    this.#maps = maps.map((map) => new WrittenSlots(map));
    for (const map of maps) for (const slot of map.keys()) this.#ids.add(keyInSlot(slot));
    for (const root of doc.share.keys()) this.#note(root);
    for (const root of doc.share.keys()) if (addressOf(root).kind === 'doc') this.#ids.add(root);
    fragmentsOf(doc)
      .listeners()
      .add((name) => this.#ids.add(name));
    // Yjs has no event for a new root, but makes each through `get`, those of an update too.
    const get = doc.get.bind(doc);
    doc.get = (root, Type) => {
      this.#note(root);
      return get(root, Type);
    };
  }

  /** Gives each once. What the caller does not get to is given by the next call. */
  *take(): Generator<string> {
    fragmentsOf(this.#doc).catchUp();
    for (const slots of this.#maps) for (const slot of slots.take()) this.#ids.add(keyInSlot(slot));
    for (const { changed } of unfinished(this.#doc)) for (const type of changed.keys()) this.#touch(type);
    for (let name = this.#new.pop(); name !== undefined; name = this.#new.pop()) {
      const text = textRoot(this.#doc, name);
      this.#names.set(text, name);
      text.observe(this.#observer);
      // Reading a text makes its root too, which is no change.
      if (text.length === 0) continue;
      this.#ids.delete(name);
      yield name;
    }
    for (const id of this.#ids) if (this.#ids.delete(id)) yield id;
  }

  readonly #observer = ({ target }: Y.YTextEvent): void => this.#touch(target);

  #touch(type: unknown): void {
    const name = this.#names.get(type);
    if (name !== undefined) this.#ids.add(name);
  }

  #note(root: string): void {
    if (!root.startsWith(TEXT) || this.#known.has(root)) return;
    this.#known.add(root);
    this.#new.push(root.slice(TEXT.length));
  }
}
