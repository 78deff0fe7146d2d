import { z } from 'zod';
import type { Replica, Section, ValueMap } from '../index.js';
import type { CallOptions, Fault } from './skills/index.js';

/** What the writers have learnt outlives each article, so it is a workspace of its own. */
export const MEMORY = 'demo-memory';

const TAGS = ['lesson'];
const MAX_RECALLED = 20;
const lessonSchema = z.object({ quote: z.string(), comment: z.string(), places: z.array(z.string()) });

const placesOf = ({ snippets }: Section): string[] => [...new Set(snippets.map(({ source }) => source))];

/** Comments that a writer has acted on, kept so that nobody has to make them again in a later article. */
export class Lessons {
  readonly #memory: Replica;
  /** By the id of the note through which each is found. */
  readonly #details: ValueMap<unknown>;

  constructor(memory: Replica) {
    this.#memory = memory;
    this.#details = memory.shared.map('lessons');
  }

  async learn(section: Section, faults: readonly Fault[], { signal }: CallOptions): Promise<void> {
    const memory = this.#memory;
    const places = placesOf(section);
    memory.transact(() => {
      for (const { quote, comment } of faults) {
        const text = `On "${quote}" in "${section.title}" (${places.join(', ')}): ${comment}`;
        this.#details.set(memory.shared.remember(text, { tags: TAGS }), { quote, comment, places });
      }
    });
    await memory.saved({ signal });
  }

  /** The lessons from sections that rested on some of the same places in the sources, oldest first. */
  async recall(section: Section, { signal }: CallOptions): Promise<Fault[]> {
    const places = placesOf(section);
    const query = [section.title, ...places].join(' ');
    const hits = await this.#memory.recall(query, { tags: TAGS, limit: MAX_RECALLED, signal });
    return hits
      .toSorted((a, b) => (a.time ?? 0) - (b.time ?? 0))
      .flatMap(({ id }) => lessonSchema.safeParse(this.#details.get(id)).data ?? [])
      .filter((lesson) => lesson.places.some((place) => places.includes(place)))
      .map(({ quote, comment }) => ({ quote, comment }));
  }
}
