import { CoslateError, quote } from '../../base/errors.js';
import { canonicalJson, fieldOf, type Json } from '../../base/json.js';
import type { Work } from '../../base/slices.js';
import { scanningList } from '../../state/elements.js';
import { List } from '../../state/list.js';
import type { Source } from '../../state/source.js';
import { listRoot } from '../../yjs/roots.js';
import { CONVERSATION_PREFIX, isSummary, MESSAGES_PER_WRITE } from './conversation.js';

/** The hash of the binary file that holds an item whole, if the thread has only a short form of it. */
export function fileOf(item: Json): string | undefined {
  const hash = fieldOf(item, 'coslateFile');
  return typeof hash === 'string' ? hash : undefined;
}

/**
 * A thread as a framework keeps it: items of any shape, exactly as they were given and in that order. Prompts and search
 * see those that are messages. Its writes are for a handler, which is undone whole.
 */
export class ThreadItems {
  readonly #source: Source;
  readonly #thread: string;
  readonly #list: List<unknown>;

  constructor(source: Source, thread: string) {
    this.#source = source;
    this.#thread = thread;
    this.#list = new List(source, CONVERSATION_PREFIX + thread);
  }

  /** Oldest first, each with its index in the list. */
  *last(count: number): Work<{ index: number; item: Json }[]> {
    const root = listRoot(this.#source.doc, CONVERSATION_PREFIX + this.#thread);
    const { elements } = yield* scanningList(root, 'borrow');
    const found: { index: number; item: Json }[] = [];
    for (let index = elements.length - 1; index >= 0 && found.length < count; index--, yield) {
      const item = elements[index]?.value ?? null;
      if (!isSummary(item)) found.push({ index, item });
    }
    return found.reverse();
  }

  *pop(): Work<Json> {
    const [last] = yield* this.last(1);
    if (last) this.#list.remove(last.index);
    return last?.item ?? null;
  }

  /** Appends items, in place of all others or of those that the thread must end with. */
  *record(items: readonly Json[], replaces: 'all' | readonly Json[] = []): Work {
    if (replaces === 'all') this.#list.clear();
    else if (replaces.length > 0) yield* this.#removeEnd(replaces);
    for (let from = 0; from < items.length; from += MESSAGES_PER_WRITE, yield) {
      const some = items.slice(from, from + MESSAGES_PER_WRITE);
      if (some.some(isSummary))
        throw new CoslateError('invalid_input', 'An item has the shape of a summary. Give it a "type" or a "role".');
      this.#list.push(...some);
    }
  }

  *#removeEnd(expected: readonly Json[]): Work {
    const end = yield* this.last(expected.length);
    for (const [at, item] of expected.entries()) {
      if (end.length < expected.length || canonicalJson(item) !== canonicalJson(end[at]?.item)) {
        const what = `the thread ${quote(this.#thread)} no longer ends with those items`;
        throw new CoslateError('changed', `Nothing was replaced: ${what}. Read it again.`);
      }
      yield;
    }
    const doomed = new Set(end.map(({ index }) => index));
    this.#list.remove((_, index) => doomed.has(index));
  }
}
