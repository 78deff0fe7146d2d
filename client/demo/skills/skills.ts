/** A Markdown or plain-text file, decoded. `path` is relative to the folder of sources. */
export type Source = { path: string; text: string };

/** A query is either words to search for or a place to read, written like a snippet's `source`. */
export type SectionPlan = { title: string; description: string; queries: string[] };

/** `source` is `path` or `path#heading`. `content` is Markdown that reads the same outside its file. */
export type Snippet = { source: string; content: string };

/** A comment on a passage. In what `review` gives, `quote` occurs once in the draft. Empty, it means all of it. */
export type Fault = { quote: string; comment: string };

/** `addressed` is false when the writer left the passage alone, so the thread should stay open. */
export type Reply = { text: string; addressed: boolean };

/** `replies` has one entry per thread, in the order of the threads. */
export type Revision = { text: string; replies: Reply[] };

/** Of two sections that say the same, only the later is faulted, so concurrent revisions cannot both drop it. */
export type OtherDraft = { title: string; draft: string; earlier: boolean };

export type Usage = { inputTokens: number; outputTokens: number };

export type CallOptions = {
  signal?: AbortSignal;
  /** Gives the start of a prompt, as things stand at that moment. Skills that use no model never call it. */
  context?: () => Promise<string>;
  /** Called once per answer of a model. */
  onUsage?: (usage: Usage) => void;
};

/** `outline` is the whole outline, and `title` names one of its sections. */
export type ResearchTask = { topic: string; outline: readonly SectionPlan[]; title: string };
export type DraftTask = {
  topic: string;
  title: string;
  description: string;
  snippets: readonly Snippet[];
  /** Comments that were acted on in earlier articles. A draft that heeds them need not be sent back for them. */
  lessons?: readonly Fault[];
};
/** `isFirst`: nobody has asked for a change yet, so nothing in the draft is there by request. */
export type ReviewTask = DraftTask & { draft: string; others: readonly OtherDraft[]; isFirst?: boolean };
export type ReviseTask = DraftTask & { draft: string; threads: readonly Fault[] };

/**
 * What the demo's agents think. Tasks and results are plain JSON and no call depends on an earlier one, so any agent,
 * in any process, can continue from what another stored.
 */
export interface Skills {
  /** How the work is done, for a progress line. */
  readonly label: string;
  /** Whether wishes in plain words, which reach a skill through its context, have any effect. */
  readonly takesWishes: boolean;
  /** Gives sections with distinct titles, in reading order. Rejects when the sources say nothing on the topic. */
  plan(task: { topic: string }, options?: CallOptions): Promise<SectionPlan[]>;
  /** Sections of one outline never get the same passage. A section that the sources do not cover gets none. */
  research(task: ResearchTask, options?: CallOptions): Promise<Snippet[]>;
  /** The passages that best answer a question, apart from what the text `known` says already. */
  lookUp(task: { question: string; known: string }, options?: CallOptions): Promise<Snippet[]>;
  /** Yields the section's Markdown, without its heading, in small tokens. */
  draft(task: DraftTask, options?: CallOptions): AsyncIterable<string>;
  /** No faults means that the draft can be approved. */
  review(task: ReviewTask, options?: CallOptions): Promise<Fault[]>;
  revise(task: ReviseTask, options?: CallOptions): Promise<Revision>;
}

/** A failure that the user can mend. Its message is one line, with the cause and the remedy. */
export class SkillError extends Error {
  override readonly name = 'SkillError';
}

/** Makes a skill of a plain function. Like one that asks a model, it rejects once its signal has aborted. */
export const asSkill =
  <Task, Result>(work: (task: Task) => Result) =>
  async (task: Task, options?: CallOptions): Promise<Result> => {
    options?.signal?.throwIfAborted();
    return work(task);
  };
