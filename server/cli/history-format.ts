import { documentSentence } from '../../shared/features/documents/wording.js';
import { describeChange } from '../../shared/features/tasks/changes.js';
import { SPECS } from '../../shared/features/tasks/records.js';
import { joinRun } from '../../shared/history/entries.js';
import type { Difference, HistoryEntry } from '../../shared/protocol/operations/history.js';
import { formatTime } from './output.js';

const SHOWN_CHARACTERS = 200;
const CONTEXT_CHARACTERS = 40;
/** A longer pause ends a run of typing or streaming. */
const RUN_GAP_MS = 5000;
const MAX_WAITING = 200;

export interface Shape {
  /** Show long values and passages whole, and in a log the records of tasks. */
  readonly full?: boolean | undefined;
}

function shown(value: unknown, { full }: Shape): string {
  const json = JSON.stringify(value) ?? '(nothing)';
  if (full || json.length <= SHOWN_CHARACTERS) return json;
  const half = SHOWN_CHARACTERS / 2;
  return `${json.slice(0, half)} … ${json.length - 2 * half} more … ${json.slice(-half)}`.toWellFormed();
}

const replaced = (before: { length: number }, after: { length: number }, shape: Shape): string =>
  [before.length > 0 ? `-${shown(before, shape)}` : [], after.length > 0 ? `+${shown(after, shape)}` : []]
    .flat()
    .join(' ');

/**
 * A difference on one line, for several edits on one line each, and for bookkeeping on none. Users' text is quoted, so
 * it cannot forge a line.
 */
export function formatDifference(difference: Difference, shape: Shape, oldText?: string): string {
  const { partition, kind, path: name = difference.name } = difference;
  const sentence = documentSentence(difference, (value) => shown(value, shape));
  if (sentence !== undefined) return sentence && `${partition} ${sentence}`;
  if (kind === 'purge') return `${partition} was purged`;
  const key = difference.kind === 'map' ? `[${JSON.stringify(difference.key)}]` : '';
  const subject = `${partition} ${kind} ${/^[\w./~-]+$/.test(name) ? name : JSON.stringify(name)}${key}`;
  if (kind === 'doc') return `${subject} changed`;
  if ('edits' in difference) {
    const lines = difference.edits.map(({ index, before, after }) => {
      const edit = replaced(before, after, shape);
      if (oldText === undefined) return `at ${index}: ${edit}`;
      const end = index + before.length;
      const around = (from: number, to: number): string =>
        shown(oldText.slice(Math.max(0, from), to).toWellFormed(), shape);
      return `at ${index}: ${around(index - CONTEXT_CHARACTERS, index)} ${edit} ${around(end, end + CONTEXT_CHARACTERS)}`;
    });
    return [subject, ...lines].join(lines.length > 1 || oldText !== undefined ? '\n    ' : ' ');
  }
  const lost = 'lost' in difference && difference.lost ? ' (lost to a concurrent write)' : '';
  return `${subject}: ${shown(difference.before, shape)} -> ${shown(difference.after, shape)}${lost}`;
}

/** A change to a task as a sentence, which is empty for bookkeeping. Gives nothing for any other change. */
function taskLine(entry: HistoryEntry, shape: Shape): string | undefined {
  if (shape.full || entry.kind !== 'map') return undefined;
  const wording = describeChange(entry, entry, (value) => shown(value, shape));
  if (!wording) return undefined;
  if (wording.sentence) return `${entry.partition} ${wording.sentence}`;
  // Archiving and deleting are no news to an agent, but a log must show them.
  if (entry.name !== SPECS || (entry.before !== undefined && entry.after !== undefined)) return '';
  return `${entry.partition} task ${entry.key} ${entry.after === undefined ? 'left' : 'came back to'} the board`;
}

type Run = { readonly entry: HistoryEntry; readonly first: number };

/** Turns entries into lines, with each run of keystrokes or tokens as one, even while others work elsewhere. */
export class LogWriter {
  readonly #shape: Shape;
  readonly #print: (line: string) => void;
  readonly #waiting: Run[] = [];

  constructor(shape: Shape, print: (line: string) => void) {
    this.#shape = shape;
    this.#print = print;
  }

  add(entry: HistoryEntry): void {
    const waiting = this.#waiting;
    while (waiting[0] && (waiting[0].entry.time < entry.time - RUN_GAP_MS || waiting.length >= MAX_WAITING))
      this.#write(waiting.splice(0, 1));
    const index = waiting.findLastIndex(
      ({ entry: { partition, kind, name } }) =>
        partition === entry.partition && kind === entry.kind && name === entry.name,
    );
    const run = waiting[index];
    const joined = run && joinRun(run.entry, entry);
    if (joined) waiting.splice(index, 1);
    waiting.push(joined ? { entry: joined, first: run.first } : { entry, first: entry.revision });
  }

  flush(): void {
    this.#write(this.#waiting.splice(0));
  }

  #write(runs: readonly Run[]): void {
    for (const { entry, first } of runs) {
      const revisions = first === entry.revision ? `${first}` : `${first}-${entry.revision}`;
      const how = entry.operation ? ` (${entry.operation})` : '';
      const what = taskLine(entry, this.#shape) ?? formatDifference(entry, this.#shape);
      if (what) this.#print(`${revisions.padEnd(6)} ${formatTime(entry.time)}  ${entry.author}${how}  ${what}`);
    }
  }
}
