import type { Replica } from '../../index.js';
import { FinalError } from './skills.js';

/** With room for fewer tokens than this, a reply would only be cut short. */
const SMALLEST_REPLY = 100;

/** What all the agents have spent on the article, in every run. */
export function tokensUsed(me: Replica): number {
  const { inputTokens, outputTokens } = me.usage.get().total;
  return inputTokens + outputTokens;
}

/** Keeps the calls of this process within a number of tokens, by setting aside the most that each can take. */
export class Budget {
  readonly #limit: number;
  readonly #underWay = new Set<{ tokens: number; done: Promise<unknown> }>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Gives `call` the tokens that its reply may have: `reply`, or fewer at the budget's end. It records its own usage. */
  async spend<T>(me: Replica, prompt: number, reply: number, call: (room: number) => Promise<T>): Promise<T> {
    for (;;) {
      // A call that ends during the refresh may not be in the usage yet.
      const earlier = [...this.#underWay];
      await me.refresh();
      const others = [...new Set([...earlier, ...this.#underWay])];
      const room = others.reduce((left, { tokens }) => left - tokens, this.#limit - tokensUsed(me) - prompt);
      if (room < reply && others.length > 0) {
        await Promise.race(others.map(({ done }) => done));
        continue;
      }
      if (room < SMALLEST_REPLY) throw this.#spent(me);
      const result = call(Math.min(room, reply));
      const held = { tokens: prompt + Math.min(room, reply), done: Promise.allSettled([result]) };
      this.#underWay.add(held);
      try {
        return await result;
      } catch (error) {
        // The reply may have been cut short for want of room.
        throw this.#limit - tokensUsed(me) - prompt < SMALLEST_REPLY ? this.#spent(me) : error;
      } finally {
        this.#underWay.delete(held);
      }
    }
  }

  #spent(me: Replica): Error {
    return new FinalError(
      `The team has used ${tokensUsed(me)} tokens on this article, and its budget is ${this.#limit}. That leaves too few for the next step. Run again with a larger --budget to go on.`,
    );
  }
}
