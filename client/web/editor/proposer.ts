import type * as Y from 'yjs';
import type { Suggestions } from '../../index.js';
import { type Anchors, anchorsOf, indexOf } from './positions.js';
import type { Proposal, Revision } from './proposals.js';

/** A proposal as undo remembers it. Each time that it is made again, it has a new id. */
interface Kept extends Pick<Proposal, 'proposed' | 'note'> {
  readonly anchors: Anchors;
  id: string | undefined;
}

interface Step {
  readonly made: readonly Kept[];
  readonly unmade: readonly Kept[];
}

/** Keys that follow each other within this time are undone together. */
const PAUSE_MS = 500;

/** Stores one member's proposals as suggestions, and can take each step back. */
export class Proposer {
  readonly #steps = { undo: [] as Step[], redo: [] as Step[] };
  readonly #kept = new Map<string | undefined, Kept>();
  #last = 0;

  constructor(
    readonly root: Y.Text,
    readonly suggestions: Suggestions,
    readonly member: string,
  ) {}

  /** The member's suggestions that can be typed in: those that are still for the words they were made for, and apart. */
  own(): Proposal[] {
    const all = this.suggestions
      .get()
      .filter(({ author, conflict, stale }) => author === this.member && !conflict && !stale)
      .map(({ id, index, passage, proposed, note }) => ({ id, from: index, to: passage?.to ?? index, proposed, note }));
    let reach = -1;
    return all
      .sort((a, b) => a.from - b.from || a.to - b.to)
      .filter(({ from, to }) => {
        if (from < reach || to === reach) return false;
        reach = to;
        return true;
      });
  }

  revise(revisions: readonly Revision[]): void {
    const step = { made: [] as Kept[], unmade: [] as Kept[] };
    for (const { made, unmade, idle } of revisions) {
      const stored = unmade.filter(({ id }) => id);
      const [first, ...others] = stored.flatMap(({ id }) => id ?? []);
      const isSame = (one: Proposal) => one.from === made.from && one.to === made.to && one.proposed === made.proposed;
      if (stored.length === 1 && stored.some(isSame)) continue;
      const id = idle ? undefined : this.suggestions.add(made, made.proposed, { note: made.note, replaces: first });
      const gone = idle && first ? [first, ...others] : others;
      if (gone.length > 0) this.suggestions.dismiss(gone);
      if (id) step.made.push(this.#keep({ ...made, id }));
      step.unmade.push(...stored.map((one) => this.#kept.get(one.id) ?? this.#keep(one)));
      for (const one of stored) this.#kept.delete(one.id);
    }
    if (step.made.length + step.unmade.length > 0) this.#record(step);
  }

  /** Undoes or redoes a step, unless someone has decided on it since. Gives the index at which that happened. */
  travel(way: 'undo' | 'redo'): number | undefined {
    const open = new Set<string | undefined>(this.own().map(({ id }) => id));
    const steps = this.#steps[way];
    let step = steps.pop();
    while (step && !step.made.every(({ id }) => open.has(id))) step = steps.pop();
    if (!step) return undefined;
    const { made, unmade } = step;
    for (const kept of unmade) {
      const [from = 0, to = 0] = kept.anchors.map((anchor) => indexOf(this.root, anchor));
      kept.id = this.suggestions.add({ from: Math.min(from, to), to }, kept.proposed, { note: kept.note });
      this.#kept.set(kept.id, kept);
    }
    if (made.length > 0) this.suggestions.dismiss(made.flatMap(({ id }) => id ?? []));
    this.#steps[way === 'undo' ? 'redo' : 'undo'].push({ made: unmade, unmade: made });
    this.#last = 0;
    return indexOf(this.root, (unmade.at(-1) ?? made.at(-1))?.anchors[1]);
  }

  #keep({ id, from, to, proposed, note }: Proposal): Kept {
    const kept = { id, proposed, note, anchors: anchorsOf(this.root, from, to) };
    this.#kept.set(id, kept);
    return kept;
  }

  #record(step: Step): void {
    const { undo, redo } = this.#steps;
    const last = undo.at(-1);
    const continues = last?.made.length === step.unmade.length && last.made.every((one) => step.unmade.includes(one));
    const now = Date.now();
    if (last && continues && step.unmade.length > 0 && now - this.#last < PAUSE_MS)
      undo.splice(-1, 1, { made: step.made, unmade: last.unmade });
    else undo.push(step);
    redo.length = 0;
    this.#last = now;
  }
}
