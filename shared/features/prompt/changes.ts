import { canonicalJson, freeze, type Json } from '../../base/json.js';
import { LEDGER } from '../../base/names.js';
import { mapping, type Work } from '../../base/slices.js';
import { joinRun, pathOfEntry, storedPathOf } from '../../history/entries.js';
import type { Feature } from '../../protocol/feature.js';
import type { HistoryEntry } from '../../protocol/operations/history.js';
import type { Block } from './block.js';
import type { Fit } from './budget.js';
import { hooksOf, omissionsOf } from './build.js';
import type { PromptHooks } from './hooks.js';
import type { Omission } from './prompt.js';
import { quoted, shorten } from './quotation.js';

/** What others have changed since a revision, in a few lines for a model. */
export interface Changes {
  /** The summary, with others' text quoted as in a prompt. */
  readonly text: string;
  /** The paths that others have changed. */
  readonly changed: readonly string[];
  /** The ids of the new unread messages that it shows. */
  readonly unread: readonly string[];
  /** What did not fit in `maxTokens`. */
  readonly omitted: readonly Omission[];
}

export const EXCERPT_LENGTH = 240;
const MOST_EDITS = 8;

type Show = (value: Json) => string;

const excerpt: Show = (value) => shorten(canonicalJson(value), EXCERPT_LENGTH);

/** Each line is printed only when it is asked for, since few of a long series are shown. */
function editLines(entry: HistoryEntry, show: Show): (() => string)[] {
  if (entry.kind === 'list')
    return entry.edits.flatMap(({ before, after }) => [
      ...before.map((item) => () => `removed ${show(item)}`),
      ...after.map((item) => () => `added ${show(item)}`),
    ]);
  if (entry.kind !== 'text') return [];
  return entry.edits.map(({ before, after }) => () => {
    if (before && after) return `replaced ${show(before)} with ${show(after)}`;
    return before ? `deleted ${show(before)}` : `inserted ${show(after)}`;
  });
}

/** What a series of changes to one path comes to. A value is shown once, as it is now. */
function describe(entries: readonly HistoryEntry[], last: HistoryEntry, show: Show): string {
  if (last.kind === 'purge') return ' is new, or was started anew';
  if (last.kind === 'doc') return ' was edited';
  if (last.kind === 'text' || last.kind === 'list') {
    const lines = entries.flatMap((entry) => editLines(entry, show));
    const earlier = lines.length > MOST_EDITS ? [`${lines.length - MOST_EDITS} earlier edits`] : [];
    return `:${[...earlier, ...lines.slice(-MOST_EDITS).map((print) => print())].map((line) => `\n- ${line}`).join('')}`;
  }
  return last.after === undefined ? ' was removed' : ` is now ${show(last.after)}`;
}

/** Gathers changes by path, so that a long stream of tokens is one insertion. */
export class ChangeLog {
  readonly #byPath = new Map<string, HistoryEntry[]>();

  add(entry: HistoryEntry): void {
    const id = `${entry.kind} ${storedPathOf(entry)}`;
    const entries = this.#byPath.get(id) ?? [];
    const last = entries.at(-1);
    const joined = last && joinRun(last, entry);
    if (joined) entries.pop();
    entries.push(joined ?? entry);
    this.#byPath.set(id, entries);
  }

  /** `arrived` is what else has reached the member, such as messages. */
  *summarize(features: readonly Feature[], arrived: readonly Block[], maxTokens: number, fit: Fit): Work<Changes> {
    const hooks = hooksOf(features);
    const firstAnswer = <T>(ask: (hooks: PromptHooks) => T): T | undefined => hooks.map(ask).find(Boolean);
    const told = yield* mapping(this.#byPath.values(), (entries) => {
      const [first, last] = [entries[0], entries.at(-1)];
      if (!first || !last) return undefined;
      const name = pathOfEntry(last);
      const show: Show = (value) =>
        firstAnswer(({ showValue }) => showValue?.(value, last.name, excerpt)) ?? excerpt(value);
      const wording = firstAnswer(({ describeChange }) => describeChange?.(first, last, show)) ?? { subject: name };
      return { entries, last, name, show, ...wording };
    });
    const paths = told.filter((path) => path !== undefined);
    const removed = new Set(paths.filter(({ removes }) => removes).map(({ key }) => key));
    const blocks = [...arrived];
    const changed = new Set<string>();
    for (const { entries, last, name, show, key, subject, sentence, removes } of paths) {
      yield;
      changed.add(name);
      const line = sentence ?? (subject && subject + describe(entries, last, show));
      if (!line || (removed.has(key) && !removes)) continue;
      const authors = entries.map(({ author }) => author);
      const rank = last.partition === LEDGER ? 'workflow' : 'state';
      blocks.push({ part: 'changes', name, rank, age: -last.revision, quotations: [quoted('change', authors, line)] });
    }
    if (blocks.length === 0)
      return freeze({ text: 'Nothing has changed.', changed: [...changed], unread: [], omitted: [] });
    const { text, kept } = yield* fit(blocks, maxTokens);
    return freeze({
      text,
      changed: [...changed],
      unread: blocks.filter((block) => block.part === 'messages' && kept.has(block)).map(({ name }) => name),
      omitted: yield* omissionsOf(blocks, kept),
    });
  }
}
