import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Json, Replica, Section, SectionStatus } from '../index.js';
import type { CallOptions, Skills } from './skills/index.js';

/** One line of progress. `text` may hold words from the sources, a model or a person. */
export type Progress = { agent: string; section?: string | undefined; text: string };

export type AgentOptions = {
  skills: Skills;
  /** The pause after each token of a draft. Other steps pause in proportion. By default none. */
  paceMs?: number | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
};

/** What an agent does to each section that is in one of some states. It may be cut off anywhere and run again. */
export type Job = {
  states: SectionStatus[];
  /** Holds a section back until this is true. */
  when?(agent: Agent, section: Section): boolean;
  run(agent: Agent, section: Section, turn: Turn): Promise<void>;
};

/** Passed to every operation of a job. */
export type Turn = { signal: AbortSignal };

const TOKENS_PER_BREATH = 40;

/** A member of the team: its replica, its skills, and the habits that all roles share. */
export class Agent {
  readonly me: Replica;
  readonly skills: Skills;
  readonly #options: AgentOptions;

  constructor(me: Replica, options: AgentOptions) {
    this.me = me;
    this.skills = options.skills;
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
    this.me.private.list('journal').push({ section: section?.title, text });
    this.#options.onProgress?.({ agent: this.name, section: section?.title, text });
  }

  /** Uses a skill, unless the result of this step is stored already. */
  async step<T extends Json>(key: string, turn: Turn, think: (options: CallOptions) => Promise<T>): Promise<T> {
    const stored = this.me.shared.map<Json>('steps');
    if (stored.has(key)) return stored.get(key) as T;
    const result = await think({ signal: turn.signal });
    stored.set(key, result);
    return result;
  }

  /** Leaves a person time to see the last change. */
  breathe({ signal }: Turn): Promise<void> {
    return this.#pause(TOKENS_PER_BREATH, signal);
  }

  async *paced(tokens: AsyncIterable<string>, { signal }: Turn): AsyncIterable<string> {
    for await (const token of tokens) {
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
