import { CoslateError, quote } from '../base/errors.js';
import { compareText, freeze, isObject } from '../base/json.js';
import { randomId } from '../base/runtime.js';
import { argument } from '../base/schema.js';
import { atOnce } from '../base/slices.js';
import type { TextConflict } from '../merge/outcome.js';
import { noteSchema } from '../protocol/operations/annotations.js';
import type { CallOptions } from '../protocol/operations/table.js';
import { editOf } from '../rich/quotations.js';
import { bindReading } from '../state/external-store.js';
import { eraseKeys } from '../state/map.js';
import { assertTakes } from '../state/rich-writes.js';
import { cleanText } from '../yjs/characters.js';
import type { Anchors } from './anchors.js';
import { type AnnotatedText, addressOfText, anchorsOf, queuedFor, writerOf } from './annotated.js';
import type { Thread } from './comments.js';
import { spotOn } from './exact-places.js';
import { assertChanges, idOf } from './new-suggestion.js';
import { findPassage, type Passage } from './passages.js';
import {
  deleterOf,
  exactSuggestion,
  isStale,
  type OpenSuggestion,
  openIn,
  rangeOf,
  type StoredSuggestion,
  store,
} from './stored-suggestions.js';

/** A change that waits for someone to accept or dismiss it. It comes from `suggest`, or from a rewrite's conflict. */
export interface Suggestion extends Readonly<TextConflict> {
  /** Names it in `accept` and `dismiss`. What an id proposes never changes. */
  readonly id: string;
  /** The member who proposed it, and whose words they will be. */
  readonly author: string;
  /** When it was made, in milliseconds since 1970. */
  readonly time: number;
  /** What accepting it would replace. It follows edits and moves, and is `undefined` for an insertion or once deleted. */
  readonly passage: Thread['passage'];
  /** Where the passage starts, or where the proposed text would be inserted. */
  readonly index: number;
  /** Why its author proposes it. */
  readonly note?: string;
  /** The same for all suggestions of one `suggest` call. */
  readonly group?: string;
  /** Whether someone else changed the same passage while its author was writing. */
  readonly conflict: boolean;
  /** Whether its passage has changed since, so that accepting it would replace words that its author never read. */
  readonly stale: boolean;
}

/** Some suggestions: one or several, each as itself or by its id, or a whole group, such as the result of `suggest`. */
export type SuggestionChoice =
  string | { readonly id: string } | readonly (string | { readonly id: string })[] | { readonly group: string };

/** The options of `suggestions.accept`. */
export interface AcceptOptions extends CallOptions {
  /** Accepts stale suggestions too. They replace their passages as those are by then. */
  readonly force?: boolean | undefined;
}

/** The options of `suggestions.add`. */
export interface NewSuggestion {
  /** Why, for whoever decides. */
  readonly note?: string | undefined;
  /** The id of a suggestion of your own, which this one takes the place of. That is how one grows as a person types. */
  readonly replaces?: string | undefined;
}

type Selection = { readonly ids?: readonly string[] | undefined; readonly group?: string | undefined };

const noSuchSuggestion = (id: string): CoslateError =>
  new CoslateError('not_found', `There is no suggestion ${quote(String(id))}. Someone may have settled it.`);

/** A suggestion has a `group` too, but stands only for itself. */
function selectionOf(choice: SuggestionChoice): Selection {
  const named = (one: unknown): string => String(isObject(one) ? one.id : one);
  if (Array.isArray(choice)) return { ids: choice.map(named) };
  if (typeof choice !== 'object' || choice === null || 'id' in choice) return { ids: [named(choice)] };
  return { group: 'group' in choice ? choice.group : undefined };
}

/** The suggestions that a selection names. It throws for an id that is not open, unless that `mayBeGone`. */
export function select(
  open: readonly OpenSuggestion[],
  { ids, group }: Selection,
  mayBeGone: (id: string) => boolean = () => false,
): OpenSuggestion[] {
  if ((ids === undefined) === (group === undefined))
    throw new CoslateError('invalid_input', 'Name the suggestions either by their "ids" or by their "group".');
  if (!ids) return open.filter(({ stored }) => stored.group === group);
  const byId = new Map(open.map((one) => [one.id, one]));
  return [...new Set(ids)].flatMap((id) => {
    if (!byId.has(id) && !mayBeGone(id)) throw noSuchSuggestion(id);
    return byId.get(id) ?? [];
  });
}

export function assertOwn(suggestions: readonly OpenSuggestion[], member: string): void {
  const other = suggestions.find(({ author }) => author !== member);
  if (!other) return;
  throw new CoslateError(
    'forbidden',
    `The suggestion ${quote(other.id)} is by "${other.author}", and you may withdraw or replace only your own. Leave a comment instead.`,
  );
}

function viewOf({ id, author, stored }: OpenSuggestion, anchors: Anchors): Suggestion {
  const { base, current, proposed, time, note, group, exact } = stored;
  const { from, to } = rangeOf(stored, anchors);
  const passage = from < to ? { from, to, text: anchors.text.slice(from, to) } : undefined;
  const state = { index: from, conflict: !exact, stale: isStale(stored, anchors) };
  return {
    id,
    author,
    time,
    base,
    current,
    proposed,
    passage,
    ...state,
    ...(note && { note }),
    ...(group && { group }),
  };
}

/**
 * The changes to a text that wait for a decision: those that members suggested, and the conflicts of rewrites.
 * @example
 * for (const { id, author } of plan.suggestions.get()) if (author === 'ada') await plan.suggestions.accept(id);
 */
export class Suggestions {
  readonly #text: AnnotatedText;

  /** @internal */
  constructor(text: AnnotatedText) {
    this.#text = text;
    bindReading(this, 'get');
  }

  /** The open suggestions, oldest first. */
  get(): readonly Suggestion[] {
    const open = this.#open();
    if (open.length === 0) return freeze([]);
    const anchors = anchorsOf(this.#text);
    return freeze(open.map((one) => viewOf(one, anchors)).sort((a, b) => a.time - b.time || compareText(a.id, b.id)));
  }

  /**
   * Suggests new words for one passage, and gives the suggestion's id. An empty range inserts, and `''` removes. It
   * applies at once and works offline.
   * @example plan.suggestions.add('Friday', 'Monday', { note: 'Friday is a holiday.' });
   */
  add(passage: Passage, proposed: string, { note, replaces }: NewSuggestion = {}): string {
    const { source, names, label } = this.#text;
    const { runtime } = source.host;
    argument(noteSchema, note, 'suggest with that note');
    const words = cleanText(proposed, 'of a suggestion');
    const anchors = anchorsOf(this.#text);
    const range = findPassage(anchors, passage, label, 'suggest');
    const stored = exactSuggestion(anchors, range, words, { note, time: runtime.now() });
    assertChanges(stored.current, words);
    if (anchors.rich) atOnce(assertTakes(source.doc, names.text, anchors.rich, [editOf(range, words)]));
    if (replaces !== undefined) assertOwn(select(this.#open(), { ids: [replaces] }), writerOf(source));
    const [salt, anchor] = [randomId(runtime, 8), { ...spotOn(range, anchors), quote: stored.current }];
    const id = idOf(salt, anchor, words);
    if (source.queue) {
      const input = { ...addressOfText(this.#text), anchor, proposed: words, note, replaces, salt };
      // A stored suggestion is JSON.
      const content = { stored: stored as never, removes: replaces === undefined ? [] : [replaces] };
      source.queue.send(
        { kind: 'map', name: names.suggestions, action: 'set', key: id, content },
        'suggestion.add',
        input,
      );
    } else {
      source.host.transact(() => {
        store(this.#text, id, stored);
        if (replaces !== undefined) eraseKeys(source, names.suggestions, [replaces]);
      });
    }
    return id;
  }

  /**
   * Applies suggestions, all or none, and each once however many members accept it. The new words are their suggester's.
   * Rejects with `conflict` if two overlap, or if one that was suggested on purpose is `stale`. A rewrite's conflict
   * replaces its passage as this replica shows it.
   */
  async accept(choice: SuggestionChoice, { force, ...options }: AcceptOptions = {}): Promise<void> {
    const selection = selectionOf(choice);
    // One that this replica has yet to hear of is left to the server. So is a retry, which gets its first answer.
    const isNews = (id: string): boolean => options.id !== undefined || deleterOf(this.#text, id) === undefined;
    const conflicts = select(this.#open(), selection, isNews).filter(({ stored }) => !stored.exact);
    const anchors = conflicts.length > 0 && !force && options.id === undefined ? anchorsOf(this.#text) : undefined;
    const seen = anchors && conflicts.map((one) => ({ id: one.id, passage: viewOf(one, anchors).passage?.text ?? '' }));
    const input = { ...addressOfText(this.#text), ...selection, force, seen };
    await this.#text.source.host.call('suggestion.accept', input, options);
  }

  /**
   * Removes suggestions, and leaves the text as it is. Throws `not_found` for an id that is settled already. A commenter
   * may remove only its own.
   */
  dismiss(choice: SuggestionChoice): void {
    const { source, names } = this.#text;
    const chosen = select(this.#open(), selectionOf(choice));
    const ids = chosen.map(({ id }) => id);
    if (!source.queue) {
      eraseKeys(source, names.suggestions, ids);
      return;
    }
    assertOwn(chosen, writerOf(source));
    const write = { kind: 'map', name: names.suggestions, action: 'delete', content: { removes: ids } } as const;
    source.queue.send(write, 'suggestion.dismiss', { ...addressOfText(this.#text), ids });
  }

  /** The stored ones, as they will be once the queued writes have been made. */
  #open(): OpenSuggestion[] {
    const { source } = this.#text;
    const open = new Map(openIn(this.#text).map((one) => [one.id, one]));
    for (const { key: id, content } of queuedFor(this.#text, 'suggestions')) {
      // `add` and `dismiss` queued it.
      const { stored, removes } = content as { stored?: StoredSuggestion; removes: string[] };
      for (const removed of removes) open.delete(removed);
      if (id && stored && !open.has(id)) open.set(id, { id, author: writerOf(source), stored });
    }
    return [...open.values()];
  }
}
