import { ADMIN, privatePartition, SHARED } from '../../../shared/base/names.js';
import { mapping } from '../../../shared/base/slices.js';
import { notesFeature } from '../../../shared/features/notes/feature.js';
import { forget, readNote, readNotes, remember, selectNotes } from '../../../shared/features/notes/notes.js';
import type { Context } from '../../dispatch/context.js';
import { Deferred, type Handlers } from '../../dispatch/handler.js';
import type { Core, ServerFeature } from '../../operations/feature.js';
import { find } from '../../search/handlers.js';
import { overlap, QUERY_LENGTH, queryTermsOf } from '../../search/terms.js';
import { notePassages } from './passages.js';

/** The admin key has no private partition. */
const homeOf = ({ caller }: Context): string => (caller.name === ADMIN ? SHARED : privatePartition(caller.name));

/** Of this many results for a text, at most `SIMILAR_NOTES` are given as similar to it. */
const CANDIDATES = 20;
const SIMILAR_NOTES = 5;
/** "Lives in Leeds" and "Lives in York" have half of their terms in common. */
const SIMILAR_WORDS = 0.5;
const SIMILAR_MEANING = 0.75;

const handlers = ({ search }: Core): Handlers<keyof typeof notesFeature.operations> => ({
  'memory.remember': (context, { partition = homeOf(context), text, ...options }) => ({
    id: remember(context.writable(partition), text, options),
    partition,
  }),

  'memory.similar'(context, { partition = homeOf(context), text }) {
    const query = { query: text, kinds: ['note'], partitions: [partition], limit: CANDIDATES, repeats: true } as const;
    const searching = find(search, context, query, false);
    return new Deferred(async () => {
      const finish = await searching.work();
      return async (later) => {
        const found = await finish(later);
        const terms = new Set(queryTermsOf(text.slice(0, QUERY_LENGTH)));
        const close = ('results' in found ? found.results : []).filter(
          ({ text: other, similarity = 0 }) =>
            similarity >= SIMILAR_MEANING || overlap(terms, new Set(queryTermsOf(other))) >= SIMILAR_WORDS,
        );
        const ids = [...new Set(close.map(({ id }) => id))].slice(0, SIMILAR_NOTES);
        const source = later.source(partition);
        return { notes: ids.flatMap((id) => readNote(source, id) ?? []) };
      };
    });
  },

  async 'memory.forget'(context, { partition = homeOf(context), id, tags = [], expired }) {
    const source = context.writable(partition);
    const doomed = await context.run(selectNotes(source, id ?? (expired ? { expired } : { tags })));
    await context.run(mapping(doomed, (note) => forget(source, note.id)));
    return { forgotten: doomed.length };
  },

  async 'memory.list'(context, { partition = homeOf(context), from, limit }) {
    const all = await context.run(readNotes(context.source(partition)));
    const next = Math.min(from + (limit ?? all.length), all.length);
    return { notes: all.slice(from, next), next, length: all.length };
  },
});

export const notes: ServerFeature<keyof typeof notesFeature.operations> = {
  ...notesFeature,
  handlers,
  passages: notePassages,
};
