import { joinRun } from '../history/runs.js';
import { LEDGER } from '../protocol/names.js';
import type { HistoryEntry } from '../protocol/operations/history.js';
import { canonicalJson, freeze, type Json } from '../state/json.js';
import { articleChangeOf } from './article-changes.js';
import { type Block, quoted, shorten } from './block.js';
import { fit } from './budget.js';
import type { Message } from './mailbox.js';
import { messageBlock } from './own-blocks.js';
import { pathOf } from './paths.js';
import { type Omission, omissionsOf } from './prompt.js';
import type { CountTokens } from './tokenizer.js';

export interface Changes {
  /** For a model, with others' text quoted as in a prompt. */
  readonly text: string;
  /** The paths that others have changed. */
  readonly changed: readonly string[];
  /** The ids of the new unread messages that it shows. */
  readonly unread: readonly string[];
  readonly omitted: readonly Omission[];
}

const EXCERPT_LENGTH = 240;
const MOST_EDITS = 8;

export const pathOfEntry = (entry: HistoryEntry): string =>
  entry.kind === 'purge'
    ? entry.partition
    : pathOf(entry.partition, entry.name, 'key' in entry ? entry.key : undefined);

/** A comment, snippet or suggestion of the article is shown by its words, without the fields that place it. */
function excerpt(value: Json | undefined, name: string): string {
  const isPart = name.startsWith('article/') && typeof value === 'object' && value !== null;
  const { text, content, proposed, thread } = Object.fromEntries(isPart ? Object.entries(value) : []);
  const words = shorten(canonicalJson(text ?? content ?? proposed ?? value), EXCERPT_LENGTH);
  return typeof thread === 'string' ? `${words} (thread ${shorten(thread, EXCERPT_LENGTH)})` : words;
}

function editLines(entry: HistoryEntry): string[] {
  const show = (value: Json): string => excerpt(value, entry.name);
  if (entry.kind === 'list')
    return entry.edits.flatMap(({ before, after }) => [
      ...before.map((item) => `removed ${show(item)}`),
      ...after.map((item) => `added ${show(item)}`),
    ]);
  if (entry.kind !== 'text') return [];
  return entry.edits.map(({ before, after }) =>
    before && after
      ? `replaced ${show(before)} with ${show(after)}`
      : before
        ? `deleted ${show(before)}`
        : `inserted ${show(after)}`,
  );
}

/** What a series of changes to one path comes to. A value is shown once, as it is now. */
function describe(entries: readonly HistoryEntry[], last: HistoryEntry): string {
  if (last.kind === 'purge') return ' is new, or was started anew';
  if (last.kind === 'doc') return ' was edited';
  if (last.kind === 'text' || last.kind === 'list') {
    const lines = entries.flatMap(editLines);
    const earlier = lines.length > MOST_EDITS ? [`${lines.length - MOST_EDITS} earlier edits`] : [];
    return `:${[...earlier, ...lines.slice(-MOST_EDITS)].map((line) => `\n- ${line}`).join('')}`;
  }
  return last.after === undefined ? ' was removed' : ` is now ${excerpt(last.after, last.name)}`;
}

/** Gathers changes by path, so that a long stream of tokens is one insertion. */
export class ChangeLog {
  readonly #byPath = new Map<string, HistoryEntry[]>();

  add(entry: HistoryEntry): void {
    const id = `${entry.kind} ${pathOfEntry(entry)}`;
    const entries = this.#byPath.get(id) ?? [];
    const last = entries.at(-1);
    const joined = last && joinRun(last, entry);
    if (joined) entries.pop();
    entries.push(joined ?? entry);
    this.#byPath.set(id, entries);
  }

  summarize(messages: readonly Message[], maxTokens: number, count: CountTokens): Changes {
    const paths = [...this.#byPath.values()].flatMap((entries) => {
      const [first, last] = [entries[0], entries.at(-1)];
      if (!first || !last) return [];
      const name = pathOfEntry(last);
      const told = articleChangeOf(first, last, (value) => excerpt(value, last.name)) ?? { subject: name };
      return { entries, last, name, ...told };
    });
    const removed = new Set(paths.flatMap(({ key, removes }) => (removes ? key : [])));
    const changes = paths.flatMap(({ entries, last, name, key, subject, sentence, removes }): Block | [] => {
      const line = sentence ?? (subject && subject + describe(entries, last));
      if (!line || (removed.has(key) && !removes)) return [];
      const authors = entries.map(({ author }) => author);
      const quotations = [quoted('change', authors, line)];
      return {
        part: 'changes',
        name,
        rank: last.partition === LEDGER ? 'workflow' : 'state',
        age: -last.revision,
        quotations,
      };
    });
    const blocks = [...messages.map(messageBlock), ...changes];
    const changed = [...new Set(paths.map(({ name }) => name))];
    if (blocks.length === 0) return freeze({ text: 'Nothing has changed.', changed, unread: [], omitted: [] });
    const { text, kept } = fit(blocks, maxTokens, count);
    return freeze({
      text,
      changed,
      unread: blocks.filter((block) => block.part === 'messages' && kept.has(block)).map(({ name }) => name),
      omitted: omissionsOf(blocks, kept),
    });
  }
}
