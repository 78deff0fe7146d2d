import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Claim, Frozen, Replica, Section, SectionStatus } from '../index.js';
import { Lessons } from './lessons.js';
import type { CallOptions, DraftTask, Skills, Usage } from './skills/index.js';

/** One line of progress. `text` may hold words from the sources, a model or a person. */
export type Progress = { agent: string; section?: string | undefined; text: string };

export type AgentOptions = {
  skills: Skills;
  /** The agent's replica of the memory workspace. Without one it learns nothing from earlier articles. */
  memory?: Replica | undefined;
  /** The pause after each token of a draft. Other steps pause in proportion. By default none. */
  paceMs?: number | undefined;
  /** How long the work of an agent that has died waits before another takes it. By default 5 seconds. */
  ttlMs?: number | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
};

/** What an agent does to each section that is in one of some states. It may be cut off anywhere and run again. */
export type Job = {
  states: SectionStatus[];
  /** What the others see in the agent's presence, before the section's title. */
  activity: string;
  /** Holds a section back until this is true. */
  when?(agent: Agent, section: Section): boolean;
  run(agent: Agent, section: Section, turn: Turn): Promise<void>;
};

/** An agent's hold on a piece of work. */
export type Turn = { signal: AbortSignal; claim?: Claim };

const TOKENS_PER_PAUSE = 40;
const TTL_MS = 5000;
const CONTEXT_TOKENS = 1500;

/** A member of the team: its replica, its skills, and the habits that all roles share. */
export class Agent {
  readonly me: Replica;
  readonly skills: Skills;
  readonly lessons: Lessons | undefined;
  readonly ttlMs: number;
  readonly #options: AgentOptions;
  readonly #tasks: string[] = [];

  constructor(me: Replica, options: AgentOptions) {
    this.me = me;
    this.skills = options.skills;
    this.lessons = options.memory && new Lessons(options.memory);
    this.ttlMs = options.ttlMs ?? TTL_MS;
    this.#options = options;
  }

  get name(): string {
    return this.me.member.name;
  }

  get topic(): string {
    return this.me.article.topic ?? '';
  }

  /** Shows what it has done, and keeps that among its private working notes. */
  report(section: Section | undefined, text: string): void {
    this.me.observations.add(text, { source: section?.title });
    this.#options.onProgress?.({ agent: this.name, section: section?.title, text });
  }

  /** Uses a skill, unless the result of this step is stored already. */
  step<T>(
    key: string,
    section: Section | undefined,
    { signal, claim }: Turn,
    think: (options: CallOptions & Turn) => Promise<T>,
  ): Promise<Frozen<T>> {
    const { me } = this;
    return me.once(
      key,
      async (step) => {
        const spent: Usage[] = [];
        try {
          return await think({
            signal: step.signal,
            context: () => this.#context(section, step),
            onUsage: (usage) => spent.push(usage),
          });
        } finally {
          // Not awaited, so that a result that has been paid for never waits for the accounts.
          for (const usage of spent) this.#record(usage);
        }
      },
      { signal, claim, ttlMs: this.ttlMs },
    );
  }

  /** Shows the others what it is doing, for as long as `action` runs. */
  async during(task: string, action: () => Promise<void>): Promise<void> {
    const { presence } = this.me;
    this.#tasks.push(task);
    presence.set({ status: 'working', task });
    try {
      await action();
      presence.set({ error: null });
    } finally {
      this.#tasks.splice(this.#tasks.indexOf(task), 1);
      const other = this.#tasks.at(-1) ?? null;
      if (this.me.status !== 'closed') presence.set({ status: other ? 'working' : 'idle', task: other });
    }
  }

  noteError(error: unknown): void {
    this.me.presence.set({ error: error instanceof Error ? error.message : String(error) });
    this.#record({ errors: 1 });
  }

  /** Leaves out the section's own text and research: a skill's task has those, in a form that can be quoted exactly. */
  async #context(section: Section | undefined, { signal }: Turn): Promise<string> {
    const { text } = await this.me.context({
      parts: ['outline', 'workflow', 'goals', 'messages'],
      section: section?.id,
      thread: section?.id,
      maxTokens: CONTEXT_TOKENS,
      signal,
    });
    return text;
  }

  #record(spending: Partial<Usage> & { errors?: number }): void {
    // It fails only once the replica is closed or shut out, which its `error` event reports.
    this.me.usage.record(spending).catch(() => {});
  }

  /** Leaves a person time to see the last change. */
  pauseBetweenSteps({ signal }: Turn): Promise<void> {
    return this.#pause(TOKENS_PER_PAUSE, signal);
  }

  async *paced(tokens: AsyncIterable<string>, { signal }: Turn): AsyncIterable<string> {
    for await (const token of tokens) {
      // Tokens written offline would arrive after the section may have gone to another writer.
      await this.me.waitFor(() => this.me.status === 'connected', { signal });
      yield token;
      await this.#pause(1, signal);
    }
  }

  async #pause(tokens: number, signal: AbortSignal): Promise<void> {
    const { paceMs = 0 } = this.#options;
    if (paceMs > 0) await setTimeout(paceMs * tokens, undefined, { signal });
  }
}

/**
 * Names the work on a section in its present state. Every move of its machine gives a new name, and so does removing
 * the section and adding it again.
 */
export function stepKey(step: string, section: Section, ...inputs: string[]): string {
  const { transitions } = section;
  const digest = createHash('sha256').update(JSON.stringify([transitions[0]?.time, ...inputs]));
  return `${step}/${section.id}/${transitions.length}/${digest.digest('hex').slice(0, 8)}`;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

/** What the writing and reviewing skills need to know of a section. */
export function taskOf({ topic }: Agent, { title, description, snippets }: Section): DraftTask {
  return { topic, title, description, snippets: snippets.map(({ source, content }) => ({ source, content })) };
}
