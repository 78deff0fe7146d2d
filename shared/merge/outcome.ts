/** Sentences, or lines of code, that a rewrite and someone else both changed. A side that has none is empty. */
export interface TextConflict {
  /** The passage as the rewrite read it. */
  base: string;
  /** The passage as someone else made it. This is what stays. */
  current: string;
  /** The passage as the rewrite wanted it. */
  proposed: string;
}

export interface PlacedConflict extends TextConflict {
  /** Where `current` stands in the merged text. If that is empty, where `proposed` would go. */
  place: { from: number; to: number };
}

/** What a merge comes to. */
export interface Outcome {
  readonly text: string;
  readonly conflicts: readonly PlacedConflict[];
}

/** The outcome when no part of a rewrite can safely land. */
export function refusedWhole(base: string, current: string, proposed: string): Outcome {
  return { text: current, conflicts: [{ base, current, proposed, place: { from: 0, to: current.length } }] };
}
