import { z } from 'zod';
import { jsonSchema } from '../protocol/operations/operation.js';
import { assertJson, type Json } from '../state/json.js';
import { List } from '../state/list.js';
import { argument } from '../state/schema.js';
import type { Source, Unsubscribe } from '../state/source.js';
import { CONTEXT_PREFIX, fitting } from './view.js';

export const newObservationSchema = z.object({ content: jsonSchema, source: z.string().optional() });
export const observationSchema = newObservationSchema.extend({ time: z.number() });

/** `time` is by the clock of whoever added it. */
export type Observation = Readonly<z.infer<typeof observationSchema>>;

const isObservation = fitting(observationSchema);

/** What a member has seen, such as a tool's output or a sensor's reading. They lie in its private partition. */
export class Observations {
  readonly #source: Source;
  readonly #list: List<unknown>;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
    this.#list = new List(source, `${CONTEXT_PREFIX}observations`);
  }

  /** Oldest first. */
  get(): readonly Observation[] {
    return Object.freeze(this.#list.get().filter(isObservation));
  }

  add(content: Json, { source }: { source?: string | undefined } = {}): void {
    assertJson(content, 'content', this.#source.host.limits.valueDepth);
    const observation = argument(newObservationSchema, { content, source }, 'add the observation');
    this.#list.push({ ...observation, time: this.#source.host.runtime.now() });
  }

  /** Removes those that this replica has seen. */
  clear(): void {
    this.#list.clear();
  }

  subscribe(listener: (observations: readonly Observation[]) => void): Unsubscribe {
    return this.#list.subscribe(() => listener(this.get()));
  }
}
