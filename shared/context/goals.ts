import { z } from 'zod';
import { CoslateError, quote } from '../protocol/errors.js';
import { nameSchema } from '../protocol/names.js';
import { randomId } from '../protocol/runtime.js';
import { compareText, freeze } from '../state/json.js';
import { ValueMap } from '../state/map.js';
import { argument } from '../state/schema.js';
import { type Source, type Unsubscribe, unsubscribeAll } from '../state/source.js';
import { CONTEXT_PREFIX, fitting } from './view.js';

const GOALS = `${CONTEXT_PREFIX}goals`;
/** By the id of a goal or step. It is a map of its own, so that parallel calls can each finish a step. */
const PROGRESS = `${CONTEXT_PREFIX}progress`;

const text = z.string().refine((words) => words.trim() !== '', 'it needs some text');
const statusSchema = z.enum(['pending', 'active', 'done', 'failed', 'skipped']);
export const progressSchema = z.object({ status: statusSchema, note: z.string().optional() });
export const planSchema = z.array(text).readonly();
export const newGoalSchema = z.object({ text, steps: planSchema.default([]), id: nameSchema.optional() });

const stepSchema = progressSchema.extend({ id: z.string(), text: z.string() });
export const goalSchema = stepSchema.extend({ steps: z.array(stepSchema).readonly() });

export type GoalStatus = z.infer<typeof statusSchema>;
export type Step = Readonly<z.infer<typeof stepSchema>>;
export type Goal = Step & { readonly steps: readonly Step[] };

const storedSchema = z.object({
  text: z.string(),
  rank: z.number(),
  /** How many steps it has ever had, so that a new step never gets the id of an old one. */
  issued: z.int(),
  steps: z.array(z.object({ id: z.string(), text: z.string() })),
});
type StoredGoal = z.infer<typeof storedSchema>;
const isStored = fitting(storedSchema);
const isProgress = fitting(progressSchema);

/** What a member is trying to do, each goal with its plan. They lie in the member's private partition. */
export class Goals {
  readonly #source: Source;
  readonly #goals: ValueMap<unknown>;
  readonly #progress: ValueMap<unknown>;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
    this.#goals = new ValueMap(source, GOALS);
    this.#progress = new ValueMap(source, PROGRESS);
  }

  /** In the order in which they were added. */
  get(): readonly Goal[] {
    const progress = new Map(Object.entries(this.#progress.toJSON()));
    const track = ({ id, text }: { id: string; text: string }): Step => {
      const known = progress.get(id);
      const { status, note } = isProgress(known) ? known : { status: 'pending' as const, note: undefined };
      return { id, text, status, ...(note !== undefined && { note }) };
    };
    return freeze(this.#stored().map((goal) => ({ ...track(goal), steps: goal.steps.map(track) })));
  }

  /** Gives the new goal. If `id` exists, gives that goal unchanged, so an agent may add its goals at each start. */
  add(text: string, options: { steps?: readonly string[] | undefined; id?: string | undefined } = {}): Goal {
    const { id = randomId(this.#source.host.runtime, 4), steps } = argument(
      newGoalSchema,
      { ...options, text },
      'add the goal',
    );
    if (!isStored(this.#goals.get(id))) {
      const rank = (this.#stored().at(-1)?.rank ?? 0) + 1;
      this.#write(id, { text, rank, issued: 0, steps: [] }, steps);
    }
    return this.#goal(id);
  }

  /** Replaces a goal's steps. A step whose text stays keeps its id and status. */
  plan(id: string, steps: readonly string[]): Goal {
    argument(planSchema, steps, 'set the plan');
    const stored = this.#stored().find((goal) => goal.id === id);
    if (!stored) throw this.#missing(id);
    this.#write(id, stored, steps);
    return this.#goal(id);
  }

  /** Sets the status of a goal or a step. A note can hold the outcome, or why it failed. */
  setStatus(id: string, status: GoalStatus, note?: string): void {
    const progress = argument(progressSchema, { status, note }, 'set the status');
    if (!this.#stored().some((goal) => [goal, ...goal.steps].some((part) => part.id === id))) throw this.#missing(id);
    this.#progress.set(id, progress);
  }

  remove(id: string): void {
    const goal = this.#goal(id);
    this.#source.host.transact(() => {
      this.#goals.delete(id);
      for (const part of [goal, ...goal.steps]) this.#progress.delete(part.id);
    });
  }

  subscribe(listener: (goals: readonly Goal[]) => void): Unsubscribe {
    const notify = (): void => listener(this.get());
    return unsubscribeAll(
      [GOALS, PROGRESS].map((name) => this.#source.watch((doc) => doc.getMap(`map:${name}`), notify)),
    );
  }

  #stored(): (StoredGoal & { id: string })[] {
    return Object.entries(this.#goals.toJSON())
      .flatMap(([id, goal]) => (isStored(goal) ? { ...goal, id } : []))
      .sort((a, b) => a.rank - b.rank || compareText(a.id, b.id));
  }

  #write(id: string, { text, rank, issued, steps: old }: StoredGoal, plan: readonly string[]): void {
    const unused = [...old];
    let count = issued;
    const steps = plan.flatMap((step) => {
      const index = unused.findIndex((known) => known.text === step);
      return index < 0 ? { id: `${id}/${++count}`, text: step } : unused.splice(index, 1);
    });
    this.#source.host.transact(() => {
      this.#goals.set(id, { text, rank, issued: count, steps });
      for (const step of unused) this.#progress.delete(step.id);
    });
  }

  #goal(id: string): Goal {
    const goal = this.get().find((known) => known.id === id);
    if (goal) return goal;
    throw this.#missing(id);
  }

  #missing(id: string): CoslateError {
    return new CoslateError(
      'not_found',
      `You have no goal or step ${quote(String(id))}. List your goals for their ids.`,
    );
  }
}
