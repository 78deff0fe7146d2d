import { z } from 'zod';
import { CoslateError, quote } from '../../base/errors.js';
import { compareText, freeze } from '../../base/json.js';
import { nameSchema } from '../../base/names.js';
import { randomId } from '../../base/runtime.js';
import { argument } from '../../base/schema.js';
import { bindStore } from '../../state/external-store.js';
import { hasShape } from '../../state/fitting.js';
import { ValueMap } from '../../state/map.js';
import { type Source, type Unsubscribe, unsubscribeAll } from '../../state/source.js';
import { mapRoot } from '../../yjs/roots.js';
import { CONTEXT_PREFIX } from '../messages/message.js';

export const GOALS = `${CONTEXT_PREFIX}goals`;
/** By the id of a goal or step. It is a map of its own, so that parallel calls can each finish a step. */
export const PROGRESS = `${CONTEXT_PREFIX}progress`;

const text = z.string().refine((words) => words.trim() !== '', 'it needs some text');
const statusSchema = z.enum(['pending', 'active', 'done', 'failed', 'skipped']);
export const progressSchema = z.object({ status: statusSchema, note: z.string().optional() });
export const planSchema = z.array(text).readonly();
export const newGoalSchema = z.object({ text, steps: planSchema.default([]), id: nameSchema.optional() });

const stepSchema = progressSchema.extend({ id: z.string(), text: z.string() });
export const goalSchema = stepSchema.extend({ steps: z.array(stepSchema).readonly() });

/** How far a goal or a step is. A new one is `pending`. */
export type GoalStatus = z.infer<typeof statusSchema>;

/** One step of a goal's plan. */
export type Step = {
  /** Pass it to `setStatus`. */
  readonly id: string;
  /** What is to be done. */
  readonly text: string;
  /** As it was last set. A goal's status does not follow from its steps. */
  readonly status: GoalStatus;
  /** What was given with the status, such as the outcome. */
  readonly note?: string | undefined;
};

/** Something that a member is trying to do. */
export type Goal = Step & {
  /** Its plan, in order. */
  readonly steps: readonly Step[];
};

const storedSchema = z.object({
  text: z.string(),
  rank: z.number(),
  /** How many steps it has ever had, so that a new step never gets the id of an old one. */
  issued: z.int(),
  steps: z.array(z.object({ id: z.string(), text: z.string() })),
});
type StoredGoal = z.infer<typeof storedSchema>;
const isStored = hasShape(storedSchema);
const isProgress = hasShape(progressSchema);

const noSuchGoal = (id: string): CoslateError =>
  new CoslateError('not_found', `You have no goal or step ${quote(String(id))}. List your goals for their ids.`);

/**
 * What a member is trying to do, each goal with its plan. They are private, and its prompts show them.
 * @example const goal = me.goals.add('Publish the report', { steps: ['Draft', 'Review'] });
 */
export class Goals {
  readonly #source: Source;
  readonly #goals: ValueMap<unknown>;
  readonly #progress: ValueMap<unknown>;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
    this.#goals = new ValueMap(source, GOALS);
    this.#progress = new ValueMap(source, PROGRESS);
    bindStore(this, 'get');
  }

  /** All goals, in the order in which they were added. */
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
    const goal = argument(newGoalSchema, { ...options, text }, 'add the goal');
    const id = goal.id ?? randomId(this.#source.host.runtime, 4);
    if (!isStored(this.#goals.get(id))) {
      const rank = (this.#stored().at(-1)?.rank ?? 0) + 1;
      this.#write(id, { text, rank, issued: 0, steps: [] }, goal.steps);
    }
    return this.#goal(id);
  }

  /** Replaces a goal's steps. A step whose text stays keeps its id and status. Throws `not_found` for an unknown goal. */
  plan(id: string, steps: readonly string[]): Goal {
    argument(planSchema, steps, 'set the plan');
    const stored = this.#stored().find((goal) => goal.id === id);
    if (!stored) throw noSuchGoal(id);
    this.#write(id, stored, steps);
    return this.#goal(id);
  }

  /** Sets the status of a goal or a step. A note can hold the outcome, or why it failed. Throws `not_found`. */
  setStatus(id: string, status: GoalStatus, note?: string): void {
    const progress = argument(progressSchema, { status, note }, 'set the status');
    if (!this.#stored().some((goal) => [goal, ...goal.steps].some((part) => part.id === id))) throw noSuchGoal(id);
    this.#progress.set(id, progress);
  }

  /** Removes a goal with its steps. Throws `not_found` if there is none with this id. */
  remove(id: string): void {
    const goal = this.#goal(id);
    this.#source.host.transact(() => {
      this.#goals.delete(id);
      for (const part of [goal, ...goal.steps]) this.#progress.delete(part.id);
    });
  }

  /** Calls `listener` with all goals after each change. Gives a function that stops it. */
  subscribe(listener: (goals: readonly Goal[]) => void): Unsubscribe {
    const notify = (): void => listener(this.get());
    return unsubscribeAll([GOALS, PROGRESS].map((name) => this.#source.watch((doc) => mapRoot(doc, name), notify)));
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
    throw noSuchGoal(id);
  }
}
