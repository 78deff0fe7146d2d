import { z } from 'zod';
import { assertJson, type Json } from '../../base/json.js';
import { argument } from '../../base/schema.js';
import { atOnce, type Work } from '../../base/slices.js';
import { jsonSchema } from '../../protocol/operation.js';
import { scanningList } from '../../state/elements.js';
import { bindStore } from '../../state/external-store.js';
import { hasShape } from '../../state/fitting.js';
import { List } from '../../state/list.js';
import type { Source, Unsubscribe } from '../../state/source.js';
import { listRoot } from '../../yjs/roots.js';
import { CONTEXT_PREFIX } from '../messages/message.js';

export const newObservationSchema = z.object({ content: jsonSchema, source: z.string().optional() });
export const observationSchema = newObservationSchema.extend({ time: z.number() });

/** Something that a member has seen. */
export type Observation = {
  /** Any JSON. */
  readonly content: Json;
  /** Where it was seen, such as a tool's name. */
  readonly source?: string | undefined;
  /** When it was added, in milliseconds since 1970 by its writer's clock. */
  readonly time: number;
};

export const OBSERVATIONS = `${CONTEXT_PREFIX}observations`;
const isObservation = hasShape(observationSchema);

/** What a member has seen, such as a tool's output or a sensor's reading. They are private, and its prompts show them. */
export class Observations {
  readonly #source: Source;
  readonly #list: List<unknown>;

  /** @internal */
  constructor(source: Source) {
    this.#source = source;
    this.#list = new List(source, OBSERVATIONS);
    bindStore(this, 'get');
  }

  /** All observations, oldest first. */
  get(): readonly Observation[] {
    return Object.freeze(atOnce(this.latest(Infinity)));
  }

  /** The newest ones, oldest first. @internal */
  *latest(count: number): Work<Observation[]> {
    const { elements } = yield* scanningList(listRoot(this.#source.doc, OBSERVATIONS));
    const found: Observation[] = [];
    for (let place = elements.length - 1; place >= 0 && found.length < count; place--) {
      const value = elements[place]?.value;
      if (isObservation(value)) found.push(value);
      yield;
    }
    return found.reverse();
  }

  /** Records something with the present time. Throws if `content` is not JSON. */
  add(content: Json, { source }: { source?: string | undefined } = {}): void {
    assertJson(content, 'content', this.#source.host.limits.valueDepth);
    const observation = argument(newObservationSchema, { content, source }, 'add the observation');
    this.#list.push({ ...observation, time: this.#source.host.runtime.now() });
  }

  /** Removes all observations. One that another replica adds at the same time stays. */
  clear(): void {
    this.#list.clear();
  }

  /** Calls `listener` with all observations after each change. Gives a function that stops it. */
  subscribe(listener: (observations: readonly Observation[]) => void): Unsubscribe {
    return this.#list.subscribe(() => listener(this.get()));
  }
}
