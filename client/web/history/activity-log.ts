import { type HistoryEntry, joinRun } from '../../index.js';
import { type Action, actionsOf } from './actions.js';
import { keyOf, type Target } from './targets.js';

/** An action, or a run of the same one, such as typing. */
export interface Line extends Action {
  readonly id: number;
  readonly author: string;
  readonly time: number;
  /** The revision at which it began. */
  readonly revision: number;
  /** The partition that a revert of it concerns. */
  readonly partition: string;
  readonly changes: HistoryEntry[];
}

const SAME_ACTION_MS = 5 * 60_000;

const keyIn = (entry: HistoryEntry | undefined): string | undefined => (entry?.kind === 'map' ? entry.key : undefined);

/** Turns changes, oldest first, into lines. */
export class ActivityLog {
  readonly lines: Line[] = [];
  /** By author. */
  readonly #latest = new Map<string, Line>();
  /** The last name of each section and task, for the lines about those that are gone. */
  readonly #labels = new Map<string, string>();

  /** The entries must be those of whole commits. */
  add(entries: readonly HistoryEntry[]): void {
    let start = 0;
    for (const [index, entry] of entries.entries()) {
      const next = entries[index + 1];
      if (next?.revision === entry.revision && next.author === entry.author) continue;
      this.#addCommit(entry, entries.slice(start, index + 1));
      start = index + 1;
    }
  }

  labelled(target: Target): Target {
    return { ...target, label: this.#labels.get(keyOf(target)) ?? target.label };
  }

  #addCommit({ author, time, revision, partition }: HistoryEntry, commit: readonly HistoryEntry[]): void {
    for (const action of this.#withoutReplaced(author, actionsOf(commit))) {
      const { verb, target, detail, changes = [], alone } = action;
      if (/^(added|removed|renamed|deleted the)/.test(verb) && action.scope !== 'minor')
        this.#labels.set(keyOf(target), target.label);
      let line = this.#latest.get(author);
      const same = line?.verb === verb && keyOf(line.target) === keyOf(target) && line.detail === detail;
      if (!line || !same || alone || time - line.time > SAME_ACTION_MS) {
        const home = target.partition ?? (partition === 'ledger' || target.kind !== 'other' ? 'shared' : partition);
        line = { ...action, id: this.lines.length, author, time, revision, partition: home, changes: [] };
        this.#latest.set(author, line);
        this.lines.push(line);
      }
      for (const change of changes) {
        const last = line.changes.at(-1);
        const joined = last && !alone && joinRun(last, change);
        if (joined) line.changes.pop();
        line.changes.push(joined || change);
        this.#shiftOthers(change);
      }
    }
  }

  /** While a person types a suggestion, each key closes it and makes a longer one. Only the last is told. */
  #withoutReplaced(author: string, actions: readonly Action[]): readonly Action[] {
    const line = this.#latest.get(author);
    if (!line || !actions.some(({ verb }) => verb === line.verb)) return actions;
    return actions.filter(({ verb, changes = [] }) => {
      const replaces = verb.startsWith('closed') && keyIn(changes[0]) === keyIn(line.changes.at(-1));
      if (replaces) line.changes.pop();
      return !replaces;
    });
  }

  /** Keeps each other member's run of typing where it is in the text, so that its next key still joins it. */
  #shiftOthers(change: HistoryEntry): void {
    if (change.kind !== 'text') return;
    for (const { author, changes } of this.#latest.values()) {
      const last = changes.at(-1);
      if (author === change.author || last?.kind !== 'text') continue;
      if (last.name !== change.name || last.partition !== change.partition) continue;
      const edits = last.edits.map((edit) => {
        const earlier = change.edits.filter(({ index, before }) => index + before.length <= edit.index);
        return {
          ...edit,
          index: earlier.reduce((at, { before, after }) => at + after.length - before.length, edit.index),
        };
      });
      changes[changes.length - 1] = { ...last, edits };
    }
  }
}
